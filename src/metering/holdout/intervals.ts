/** One conversation's part in a ratio of sums, such as its cost and 1, or its cache reads and its prompts. */
export type Unit = readonly [numerator: number, denominator: number];

/** How two figures are compared: -0.2 is a fifth less when relative, and twenty points less when absolute. */
export type Scale = "relative" | "absolute";

/** An end is infinite where the data cannot bound it. */
export interface Interval {
  low: number;
  high: number;
}

export const CONFIDENCE = 0.95;
const Z = 1.959964;
/** With 999 draws and the observation itself, the 25th from either end is exactly the 2.5% point. */
const DRAWS = 999;
const TAIL = Math.round(((DRAWS + 1) * (1 - CONFIDENCE)) / 2);
/** Larger samples are pooled into this many units, which bounds the work and leaves their sums unchanged. */
const MAX_UNITS = 500;

/** How many conversations can share a unit, when the smaller group has this many. */
export function poolSizeFor(smallerGroup: number): number {
  return Math.max(1, Math.ceil(smallerGroup / MAX_UNITS));
}

export function ratioOf(units: readonly Unit[]): number {
  const [numerator, denominator] = totalOf(units);
  return numerator / denominator;
}

export function changeOf(treated: number, control: number, scale: Scale): number {
  return scale === "relative" ? treated / control - 1 : treated - control;
}

/**
 * An interval for the change in a ratio of sums. It spans two, since each covers the other's weak spot.
 *
 * A few conversations make most of a bill, and on such data a t-test or a bootstrap alone finds differences
 * that are not there. An inverted permutation test keeps its error rate whatever the tail, but assumes that
 * the groups differ only by the change. The bootstrap does not assume that, and is right in large samples.
 */
export function intervalOf(treated: readonly Unit[], control: readonly Unit[], scale: Scale): Interval {
  // A fixed seed, so that the same data always gets the same verdict.
  const random = seeded(1);
  const permuted = middleOf(permutations(treated, control, random), scale);
  const resampled = middleOf(bootstraps(treated, control, random), scale);
  return { low: Math.min(permuted.low, resampled.low), high: Math.max(permuted.high, resampled.high) };
}

/** Newcombe's interval for a difference of shares. Resampling would call 30 successes of 30 a certainty. */
export function shareIntervalOf(treated: readonly Unit[], control: readonly Unit[]): Interval {
  const a = wilson(treated);
  const b = wilson(control);
  return {
    low: a.share - b.share - Math.hypot(a.share - a.low, b.high - b.share),
    high: a.share - b.share + Math.hypot(a.high - a.share, b.share - b.low),
  };
}

function wilson(units: readonly Unit[]): Interval & { share: number } {
  const [successes, n] = totalOf(units);
  const centre = (successes + Z ** 2 / 2) / (n + Z ** 2);
  const reach = (Z * Math.sqrt((successes * (n - successes)) / n + Z ** 2 / 4)) / (n + Z ** 2);
  return { share: successes / n, low: centre - reach, high: centre + reach };
}

type Draw = [treated: number, control: number];
type Random = () => number;

/** Typed arrays, because a report makes millions of draws in an isolate that is also relaying streams. */
interface Pools {
  numerators: Float64Array;
  denominators: Float64Array;
  order: Int32Array;
}

/**
 * Reassigning the groups at random swaps some treated units for as many controls. The change at which that
 * reassignment would look just like the real one is the change between the two swapped sets, so the middle
 * of those changes is every value that a permutation test would not reject.
 */
function permutations(treated: readonly Unit[], control: readonly Unit[], random: Random): Draw[] {
  const size = poolSizeFor(Math.min(treated.length, control.length));
  const a = pooled(treated, size, random);
  const b = pooled(control, size, random);
  const smaller = Math.min(a.order.length, b.order.length);
  const larger = Math.max(a.order.length, b.order.length);
  return Array.from({ length: DRAWS }, () => {
    // The number swapped is hypergeometric: deal the smaller group's places from all of the units.
    let swapped = 0;
    for (let dealt = 0; dealt < smaller; dealt++)
      if (random() * (smaller + larger - dealt) < larger - swapped) swapped++;
    return [drawnRatio(a, swapped, false, random), drawnRatio(b, swapped, false, random)];
  });
}

function bootstraps(treated: readonly Unit[], control: readonly Unit[], random: Random): Draw[] {
  const a = pooled(treated, poolSizeFor(treated.length), random);
  const b = pooled(control, poolSizeFor(control.length), random);
  return Array.from({ length: DRAWS }, () => [
    drawnRatio(a, a.order.length, true, random),
    drawnRatio(b, b.order.length, true, random),
  ]);
}

/** The ratio over `count` pools drawn at random. Without replacement, those drawn move to the front. */
function drawnRatio(
  { numerators, denominators, order }: Pools,
  count: number,
  replace: boolean,
  random: Random,
): number {
  let numerator = 0;
  let denominator = 0;
  for (let drawn = 0; drawn < count; drawn++) {
    const first = replace ? 0 : drawn;
    const place = first + ((random() * (order.length - first)) | 0);
    const pool = order[place] as number;
    order[place] = order[first] as number;
    order[first] = pool;
    numerator += numerators[pool] as number;
    denominator += denominators[pool] as number;
  }
  return numerator / denominator;
}

function middleOf(draws: Draw[], scale: Scale): Interval {
  const changes = Float64Array.from(draws, ([treated, control]) => changeOf(treated, control, scale));
  // A draw of 0 ÷ 0 could lie anywhere, so it counts against both ends.
  const known = changes.filter((change) => !Number.isNaN(change)).sort();
  const depth = TAIL - (changes.length - known.length);
  return { low: known[depth - 1] ?? -Infinity, high: known[known.length - depth] ?? Infinity };
}

/** Pools of about `size`, dealt at random: any order in the dealing would hide some of the variance. */
function pooled(units: readonly Unit[], size: number, random: Random): Pools {
  const count = Math.ceil(units.length / size);
  const shuffled = units.map((unit) => ({ unit, rank: random() })).sort((a, b) => a.rank - b.rank);
  const dealt = Map.groupBy(shuffled, (_, index) => index % count).values();
  const totals = [...dealt].map((pool) => totalOf(pool.map(({ unit }) => unit)));
  return {
    numerators: Float64Array.from(totals, (total) => total[0]),
    denominators: Float64Array.from(totals, (total) => total[1]),
    order: Int32Array.from(totals.keys()),
  };
}

function totalOf(units: readonly Unit[]): Unit {
  return [units.reduce((sum, unit) => sum + unit[0], 0), units.reduce((sum, unit) => sum + unit[1], 0)];
}

/** Mulberry32: uniform in [0, 1). */
export function seeded(seed: number): Random {
  // In a plain variable, every state beyond 31 bits would be a new object on the heap.
  const states = Int32Array.of(seed);
  return () => {
    const state = ((states[0] as number) + 0x6d2b79f5) | 0;
    states[0] = state;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}
