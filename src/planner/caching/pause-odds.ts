// How long people pause. It starts from a prior, and moves towards the pauses that have been counted.

/** "call": the reply ended in a tool call. Otherwise a person is next, "early" or "later" in the conversation. */
export type PauseKind = "call" | "early" | "later";

/** For each kind, how many pauses ended in each bucket. The last number is for those that never did. */
export type PauseCounts = Partial<Record<PauseKind, number[]>>;

const MINUTE = 60_000;
/** Shorter pauses cost nothing, and are not counted. */
export const SHORTEST_PAUSE_MS = 4.5 * MINUTE;
/** A conversation that is silent for longer is taken to have ended. */
export const LONGEST_PAUSE_MS = 240 * MINUTE;
/** Counts are stored, so these edges must never change. */
const EDGES_MS = [
  SHORTEST_PAUSE_MS,
  ...[7, 10, 15, 20, 30, 45, 60, 90, 120].map((m) => m * MINUTE),
  LONGEST_PAUSE_MS,
];
const NEVER = EDGES_MS.length - 1;

/** A conversation with this many replies is no longer a quick question. */
const LATER_FROM_REPLIES = 4;
/** A call waits for a permission, a test run or a subagent, and nearly always gets its result. */
const PRIOR_RETURN: Record<PauseKind, number> = { call: 0.85, early: 0.5, later: 0.65 };
/** What is believed beforehand weighs as much as this many counted pauses. Ten lengths take more evidence than one share. */
const PRIOR_WEIGHT = { returning: 20, lengths: 100 };
/** Counts are halved here, so that habits that change are followed. */
const MAX_COUNTED = 400;

const total = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);

export function pauseKindOf(endsInCall: boolean, replies: number): PauseKind {
  return endsInCall ? "call" : replies < LATER_FROM_REPLIES ? "early" : "later";
}

/** Adds a pause to the counts. Infinity is a conversation that never came back. */
export function countPause(counts: PauseCounts, kind: PauseKind, pauseMs: number): PauseCounts {
  if (pauseMs < SHORTEST_PAUSE_MS) return counts;
  const bucket = EDGES_MS.findLastIndex((edge) => edge <= pauseMs);
  const added = EDGES_MS.map((_, i) => (counts[kind]?.[i] ?? 0) + Number(i === bucket));
  return { ...counts, [kind]: total(added) > MAX_COUNTED ? added.map((count) => count / 2) : added };
}

/** The share of a range's pauses that are still going on at `ms`, if half as many last twice as long. */
function shareLeft(from: number, to: number, ms: number): number {
  return Math.min(1, Math.max(0, (1 / ms - 1 / to) / (1 / from - 1 / to)));
}

const PRIOR_LENGTHS = EDGES_MS.slice(0, NEVER).map(
  (from, i) =>
    shareLeft(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS, from) -
    shareLeft(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS, EDGES_MS[i + 1] as number),
);

/**
 * Returns the chance that a pause which is long enough to count is still going on after so many
 * milliseconds. `evidence` runs from the general to the particular: a tenant's counts, then an owner's.
 */
export function chanceOfLasting(kind: PauseKind, evidence: PauseCounts[]): (ms: number) => number {
  let [returning, lengths] = [PRIOR_RETURN[kind], PRIOR_LENGTHS];
  for (const { [kind]: counts = [] } of evidence) {
    const returned = total(counts.slice(0, NEVER));
    returning = (returning * PRIOR_WEIGHT.returning + returned) / (PRIOR_WEIGHT.returning + total(counts));
    lengths = lengths.map(
      (share, i) => (share * PRIOR_WEIGHT.lengths + (counts[i] ?? 0)) / (PRIOR_WEIGHT.lengths + returned),
    );
  }
  const left = (ms: number): number =>
    total(lengths.map((share, i) => share * shareLeft(EDGES_MS[i] as number, EDGES_MS[i + 1] as number, ms)));
  return (ms) => 1 - returning + returning * left(ms);
}
