import type { Entry } from "./entries.ts";
import { isMarked } from "./kinds.ts";
import { type Template, VALUE, VALUE_OR_PATH } from "./templates.ts";

/** A slot with more values than this holds ids or measurements; with fewer, codes or names. */
const MAX_CODES = 16;
const MAX_TRACKED = 256;
const MAX_SLOTS = 64;
const MAX_TOTALS = 30;
/** Fewer values than this have no rule, and no outlier. */
const MIN_VALUES = 10;
/** With fewer readings, chance alone makes some stretches look higher than others. */
const MIN_FOR_DRIFT = 64;
/** Readings drift if the means of two stretches lie this share of their whole range apart. */
const DRIFT_SHARE = 0.4;
const OUTLIER_RATIO = 10;
/** A series is shown at this many even steps. */
const SERIES_STEPS = 8;
const FRACTION = /^\d+\.\d+$/;
const ITERATION = /\b(?:epoch|step|iter|iteration|round|batch)\b/i;
const STATE =
  /\b(?:is|are|now|up|down|off|state|status|ready|lost|(?:dis|re)?connect\w*|(?:un)?(?:healthy|locked)|(?:en|dis)abled|st(?:art|opp)ed|open(?:ed)?|closed|paused|resumed|o(?:n|ff)line)\b/i;
const CLOCK = /\d:\d\d:\d\d/;

/** What one variable position of a template held. */
class Slot {
  readonly #seen = new Map<string, { first: number; last: number; count: number }>();
  readonly #amounts: number[] = [];
  #total = 0;
  #sum = 0;
  #largest = { value: 0, at: -1 };
  #least = { value: Number.POSITIVE_INFINITY, at: -1 };
  #fractions = 0;

  add(value: string, at: number): void {
    this.#total++;
    const seen = this.#seen.get(value);
    if (seen) {
      seen.count++;
      seen.last = at;
    } else if (this.#seen.size < MAX_TRACKED && !CLOCK.test(value))
      this.#seen.set(value, { first: at, last: at, count: 1 });
    // One id that does not read as a quantity makes the sum NaN, and so rules out an outlier.
    const amount = /^[\d.]+[a-zA-Z]{0,3}$/.test(value) ? Number.parseFloat(value) : Number.NaN;
    this.#sum += amount;
    this.#amounts.push(amount);
    if (amount > this.#largest.value) this.#largest = { value: amount, at };
    if (amount < this.#least.value) this.#least = { value: amount, at };
    if (FRACTION.test(value)) this.#fractions++;
  }

  /** Whether it holds readings, such as a loss or a temperature, whose course is the point. */
  get isSeries(): boolean {
    return this.#fractions === this.#total && this.#seen.size > MAX_CODES;
  }

  /** Whether its level moves over the log, as a queue's length does. An id or a counter only ever climbs. */
  get drifts(): boolean {
    const amounts = this.#amounts;
    if (amounts.length < MIN_FOR_DRIFT || Number.isNaN(this.#sum)) return false;
    if (amounts.every((amount, at) => amount > (amounts[at - 1] ?? -1))) return false;
    const size = Math.floor(amounts.length / SERIES_STEPS);
    const means = Array.from(
      { length: SERIES_STEPS },
      (_, step) => amounts.slice(step * size, (step + 1) * size).reduce((sum, amount) => sum + amount) / size,
    );
    return Math.max(...means) - Math.min(...means) > DRIFT_SHARE * (this.#largest.value - this.#least.value);
  }

  /** The entries with its least and its greatest value, if it holds quantities. */
  get extremes(): number[] {
    return this.#sum > 0 && this.#total >= MIN_VALUES ? [this.#least.at, this.#largest.at] : [];
  }

  /** The first and last entry with each value, if the values are few or one of them is the rule; and a far outlier. */
  notable(isSevere: boolean): number[] {
    const seen = [...this.#seen.values()];
    const isCode = seen.length <= (isSevere ? MAX_CODES : Math.min(MAX_CODES, this.#total / 5));
    const hasRule = this.#total >= MIN_VALUES && seen.some(({ count }) => count >= 0.9 * this.#total);
    const picks = isCode || hasRule ? seen.flatMap(({ first, last }) => [first, last]) : [];
    const { value, at } = this.#largest;
    const usual = (this.#sum - value) / (this.#total - 1);
    return this.#total >= MIN_VALUES && value > OUTLIER_RATIO * usual ? [...picks, at] : picks;
  }
}

/**
 * Whether a template's last entry may say how things stand now. Even in the words of the first, an event undoes
 * what another line has said in between. A test's or a build's chatter does not.
 */
function mayGiveState({ isTimed, lines, message }: Entry, first: Entry): boolean {
  if (isTimed || message !== first.message) return true;
  return lines.length === 1 && (isMarked(message) || STATE.test(message));
}

/** The entries that stand for a template: its first, its last, and those that differ in a way that may matter. */
export function examplesOf(
  { kind, members }: Template,
  entries: readonly Entry[],
  mayBeData: boolean,
): number[] {
  const examples = members.slice(0, 1);
  if (members.length === 1 || kind === "routine" || kind === "diagnostic") return examples;
  if (kind === "total" && members.length <= MAX_TOTALS) return members;
  const last = members.at(-1) as number;
  const { message } = entries[last] as Entry;
  if (kind === "total" || mayGiveState(entries[last] as Entry, entries[members[0] as number] as Entry))
    examples.push(last);
  if (kind === "exact") return examples;
  const slots: Slot[] = [];
  for (const at of members) {
    const values = entries[at]?.message.match(kind === "severe" ? VALUE : VALUE_OR_PATH) ?? [];
    for (let i = 0; i < Math.min(values.length, MAX_SLOTS); i++) {
      slots[i] ??= new Slot();
      slots[i]?.add(values[i] as string, at);
    }
  }
  for (const slot of slots) examples.push(...slot.notable(kind === "severe"));
  const isSeries =
    (slots.some((slot) => slot.isSeries) && (mayBeData || ITERATION.test(message))) ||
    slots.some((slot) => slot.drifts);
  if (mayBeData || isSeries) examples.push(...slots.flatMap((slot) => slot.extremes));
  for (let step = 1; isSeries && step <= SERIES_STEPS; step++)
    examples.push(members[Math.floor((step * (members.length - 1)) / SERIES_STEPS)] as number);
  return examples;
}
