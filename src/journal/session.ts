import { Buffer } from "node:buffer";
import { DAY_MS } from "../days.ts";
import { within } from "../deadline.ts";
import type { Env } from "../env.ts";
import { Digest } from "../json/digest.ts";
import { causeOf, log } from "../log.ts";
import type { ReplyEntry, StepEntry } from "../planner/entries.ts";
import { replyKeyAt, type Step } from "../planner/history/steps.ts";
import type { Records } from "../planner/state.ts";
import type { Turn } from "../protocols/shape.ts";
import type { Principal } from "../tenancy/principal.ts";
import { type Copy, copyOf, dropCopy, keepCopy } from "./copies.ts";
import { callShard, formerAddress, type ShardAddress } from "./registry.ts";
import type { Found, Row, Write, WritePrecondition } from "./rows.ts";

const FORMAT = 1;
/** A shard's first use can take a few hundred milliseconds, and giving up risks a changed prefix. */
const DEADLINE_MS = 3000;
const LOOKUP_MS = 500;

/** Equal for two entries that forward their step alike. */
function effectOf({ parts, fold, reply = {} }: StepEntry): string {
  return JSON.stringify([parts, fold, reply.hidden, reply.note, reply.fold, reply.thinkingFrom]);
}

/** What the isolate's copies lack. */
interface Gaps {
  steps: string[];
  /** The step that each reply opens, by the reply's key. */
  replies: Map<string, string>;
  /** Of the copies that were used. */
  epochs: Set<string>;
}

/** One request's dealings with the journal. It never throws: a failure only clears `reachable`. */
export class JournalSession implements Records {
  readonly steps = new Map<string, StepEntry>();
  readonly replies = new Map<string, ReplyEntry>();
  reachable = true;
  address: ShardAddress;
  readonly #env: Env;
  readonly #principal: Principal;
  readonly #history: Step[];
  readonly #turns: Turn[];
  readonly #unsaved = new Map<string, StepEntry>();
  #precondition: WritePrecondition | undefined;
  /** The conversation that this request has seen the journal accept a write for. */
  #written: string | undefined;

  constructor(env: Env, principal: Principal, history: Step[], turns: Turn[]) {
    this.#history = history;
    this.#turns = turns;
    this.#env = env;
    this.#principal = principal;
    const { tenantId, ownerId, settings } = principal;
    const name = new Digest().text(tenantId).text(ownerId);
    this.address = {
      shard: name.text(history[0]?.key ?? "").finish(),
      jurisdiction: settings.journalJurisdiction,
    };
  }

  /**
   * An isolate that relayed the last reply itself already has all that it needs. If a write is to follow,
   * which can check that, the round trip is saved.
   */
  async read(willWrite: boolean): Promise<void> {
    if (this.#history.every(({ replyTurn }) => replyTurn === undefined)) return;
    const gaps = this.#useCopies();
    this.#precondition = willWrite ? this.#preconditionFor(gaps) : undefined;
    if (this.#precondition) return;
    await this.#attempt("read", () => this.#fill(gaps));
    if (!this.reachable || this.#holdsFirstReply()) return;
    const former = await within(LOOKUP_MS, formerAddress(this.#env, this.address)).catch(() => undefined);
    if (!former) return;
    for (const address of [former, this.address]) {
      this.address = address;
      const missing = this.#useCopies();
      if (this.reachable) await this.#attempt("read", () => this.#fill(missing));
      if (this.#holdsFirstReply()) return;
    }
  }

  /** Whether the conversation's pins are on record. */
  get knowsConversation(): boolean {
    return (
      this.steps.values().some(({ reply }) => reply?.pins) || this.replies.values().some(({ pins }) => pins)
    );
  }

  #holdsFirstReply(): boolean {
    const key = this.#history.find(({ replyTurn }) => replyTurn !== undefined)?.key ?? "";
    return this.steps.has(key) || this.replies.has(key);
  }

  /** Returns whether these entries now stand. If not, the plan must be made again from those that do. */
  async write(conversationId: string, entries: ReadonlyMap<string, StepEntry>): Promise<boolean> {
    const all = new Map([...this.#unsaved, ...entries]);
    if (all.size === 0) return true;
    const rows = await Promise.all([...all].map((pair) => this.#seal(...pair)));
    const write = { ...this.#writeOf(conversationId, rows, []), precondition: this.#precondition };
    this.#precondition = undefined;
    const epoch = this.reachable ? await this.#attempt("write", () => this.#send(write)) : undefined;
    if (this.reachable && epoch === undefined) {
      await this.read(false);
      return false;
    }
    if (epoch !== undefined) this.#written = conversationId;
    for (const row of rows) {
      const whole = all.get(row.key) as StepEntry;
      // A fold that is not on record could not be replayed by another isolate.
      const entry = this.reachable ? whole : { ...whole, fold: undefined };
      keepCopy(this.address, row, entry, epoch);
      this.steps.set(row.key, entry);
    }
    this.#unsaved.clear();
    return this.reachable || ![...entries.values()].some(({ fold }) => fold);
  }

  /** Lets later plans of this request treat entries as written. */
  assume(entries: ReadonlyMap<string, StepEntry>): void {
    for (const [key, entry] of entries) if (!this.steps.has(key)) this.steps.set(key, entry);
  }

  /** Another isolate may replace a reply's entry, so its copy is only trusted as far as the journal agrees. */
  async writeReply(conversationId: string, key: string, entry: ReplyEntry): Promise<void> {
    const row = await this.#seal(key, entry);
    keepCopy(this.address, row, entry);
    const write = {
      ...this.#writeOf(conversationId, [], [row]),
      continues: this.#written === conversationId,
    };
    const epoch = await this.#attempt("write_reply", () => this.#send(write));
    if (epoch !== undefined) keepCopy(this.address, row, entry, epoch);
    else if (this.reachable) dropCopy(this.address, key);
  }

  #useCopies(): Gaps {
    const gaps: Gaps = { steps: [], replies: new Map(), epochs: new Set() };
    for (const held of [this.steps, this.replies, this.#unsaved]) held.clear();
    for (const [index, { key }] of this.#history.entries()) {
      const copy = copyOf(this.address, key);
      if (copy) this.steps.set(key, copy.entry as StepEntry);
      if (copy?.epoch !== undefined) {
        gaps.epochs.add(copy.epoch);
        continue;
      }
      if (copy) this.#unsaved.set(key, copy.entry as StepEntry);
      gaps.steps.push(key);
      const replyKey = replyKeyAt(this.#history, index, this.#turns);
      if (!replyKey) continue;
      gaps.replies.set(replyKey, key);
      const reply = copyOf(this.address, replyKey);
      if (reply?.epoch !== undefined) gaps.epochs.add(reply.epoch);
      if (reply) this.replies.set(key, reply.entry as ReplyEntry);
    }
    return gaps;
  }

  #preconditionFor({ replies, epochs }: Gaps): WritePrecondition | undefined {
    const [key = ""] = replies.keys();
    const { epoch, tag = "" } = copyOf(this.address, key) ?? {};
    const isWhole = replies.size === 1 && epochs.size === 1 && this.#unsaved.size === 0;
    return isWhole && epoch !== undefined ? { epoch, reply: { key, tag } } : undefined;
  }

  async #fill({ steps, replies, epochs }: Gaps): Promise<void> {
    const keys = [...steps, ...replies.keys()];
    const { epoch, rows } = await callShard<Found>(this.#env, this.address, (shard) => shard.read(keys));
    const opened = await this.#open(rows);
    // An answer that comes after the deadline must not change what the plan was made from.
    if (!this.reachable) return;
    if ([...epochs].some((held) => held !== epoch)) {
      for (const key of [...this.steps.keys(), ...replies.keys()]) dropCopy(this.address, key);
      return this.#fill(this.#useCopies());
    }
    const refutes = ([{ key }, entry]: (typeof opened)[number]): boolean => {
      const guess = this.#unsaved.get(key);
      return guess !== undefined && effectOf(guess) !== effectOf(entry as StepEntry);
    };
    if (opened.some(refutes)) this.#dropGuesses();
    for (const [row, entry] of opened) {
      const stepKey = replies.get(row.key);
      if (stepKey) this.replies.set(stepKey, entry as ReplyEntry);
      else {
        keepCopy(this.address, row, entry, epoch);
        this.#unsaved.delete(row.key);
        this.steps.set(row.key, entry as StepEntry);
      }
    }
  }

  /** These were planned in an outage, on top of guesses that the journal has now shown to be wrong. */
  #dropGuesses(): void {
    for (const key of this.#unsaved.keys()) {
      dropCopy(this.address, key);
      this.steps.delete(key);
    }
    this.#unsaved.clear();
  }

  async #attempt<Result>(action: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await within(DEADLINE_MS, work());
    } catch (error) {
      log("warn", "journal_unreachable", {
        action,
        tenantId: this.#principal.tenantId,
        cause: causeOf(error),
      });
      this.reachable = false;
      return undefined;
    }
  }

  #send(write: Write): Promise<string | undefined> {
    return callShard(this.#env, this.address, (shard) => shard.write(write));
  }

  #writeOf(conversationId: string, steps: Row[], replies: Row[]): Write {
    const retentionMs = this.#principal.settings.journalRetentionDays * DAY_MS;
    return { conversationId, retentionMs, steps, replies };
  }

  async #seal(key: string, entry: Copy["entry"]): Promise<Row> {
    return { key, sealed: await this.#principal.cipher.seal(Buffer.from(JSON.stringify([FORMAT, entry]))) };
  }

  #open(rows: Row[]): Promise<[Row, Copy["entry"]][]> {
    return Promise.all(
      rows.map(async (row) => {
        const [format, entry] = JSON.parse(
          new TextDecoder().decode(await this.#principal.cipher.open(row.sealed)),
        );
        if (format !== FORMAT) throw new Error(`The journal holds format ${format}, from a later version.`);
        return [row, entry];
      }),
    );
  }
}
