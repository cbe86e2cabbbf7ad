// How long an exchange earns its rent. Ages are counted in requests, back from the present one.
import type { CallFacts } from "./facts.ts";

/** The idle age at which output of about a thousand tokens goes. */
const OUTPUT_AGE = 4;
/** Output and edits are soon done with. Source, reports and what the model has fetched back are used for longer. */
const SOURCE_FACTOR = 4;
const UNRESOLVED_FACTOR = 1.5;
const SUPERSEDED_FACTOR = 0.5;
/** A person has spoken since, and the work has not come back to its files. */
const EARLIER_TASK_FACTOR = 0.5;
/** Nothing goes sooner than this, or is kept for its small size longer than that. */
const MIN_AGE = 4;
const MAX_AGE = 40;
/** A file that is touched again keeps its older reads alive, but they are ever more out of date. */
const AGEING_WHILE_TOUCHED = 0.25;
/** An agent that reads first and edits afterwards has not yet used what it read. */
const AGEING_WHILE_EXPLORING = 0.4;

export interface Staleness {
  /** Requests since it stopped earning its rent. Negative while it still does. */
  overdue: number;
  /** A file that it shows has been touched again lately. */
  inUse: boolean;
}

interface Outcome {
  tokens: number;
  failed: boolean;
  /** The reply holds a retrieval. */
  retrieved: boolean;
}

/** What has happened since an exchange, gathered by walking from the newest to the oldest. */
export class RecencyTracker {
  #age = 0;
  /** The age of the oldest edit, or person's turn, that is newer than the exchange at hand. */
  #actedAt = 0;
  #personSpoke = false;
  readonly #touchedAt = new Map<string, number>();
  readonly #asked = new Set<string>();

  /** Whether everything that the exchange asked for has been asked for again. */
  supersedes(calls: CallFacts[]): boolean {
    return calls.every(({ identity, kind }) => kind !== "edit" && this.#asked.has(identity));
  }

  judge(calls: CallFacts[], { tokens, failed, retrieved }: Outcome): Staleness {
    const age = this.#age;
    const files = filesIn(calls);
    const touched = Math.min(...files.map((file) => this.#touchedAt.get(file) ?? Infinity));
    const sinceTouch = touched + age * AGEING_WHILE_TOUCHED;
    const exploring = files.length > 0 && calls.every(({ kind }) => kind !== "edit");
    const idle = Math.min(
      sinceTouch,
      exploring ? this.#actedAt + (age - this.#actedAt) * AGEING_WHILE_EXPLORING : age,
      age,
    );
    // Keeping a text costs its size on every request, and fetching it back costs much the same
    // whatever its size. So the larger it is, the sooner it should go.
    const bySize = OUTPUT_AGE * ((1000 * calls.length) / (tokens || 1)) ** 0.25;
    const lasts =
      retrieved ||
      calls.some((call) => call.kind === "report" || (call.kind === "read" && call.files.length > 0));
    const usual = lasts ? SOURCE_FACTOR : failed ? UNRESOLVED_FACTOR : 1;
    const byKind = this.supersedes(calls) ? SUPERSEDED_FACTOR : usual;
    const byTask = this.#personSpoke && touched === Infinity ? EARLIER_TASK_FACTOR : 1;
    const keep = byTask * Math.min(MAX_AGE, Math.max(MIN_AGE, bySize) * byKind);
    return { overdue: Math.min(age - MIN_AGE, idle - keep), inUse: sinceTouch < Math.min(age, keep) };
  }

  /** Steps back past an exchange. */
  pass(calls: CallFacts[], personSpoke: boolean): void {
    if (personSpoke || calls.some(({ kind }) => kind === "edit")) this.#actedAt = this.#age;
    this.#personSpoke ||= personSpoke;
    for (const { identity } of calls) this.#asked.add(identity);
    for (const file of filesIn(calls)) if (!this.#touchedAt.has(file)) this.#touchedAt.set(file, this.#age);
    this.#age++;
  }
}

/** The files that calls show or change. */
export function filesIn(calls: CallFacts[]): string[] {
  return calls.flatMap(({ kind, files }) => (kind === "read" || kind === "edit" ? files : []));
}
