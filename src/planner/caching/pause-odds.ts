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
/** What is believed beforehand weighs as much as this many counted pauses. */
const PRIOR_WEIGHT = 20;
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

function priorOf(kind: PauseKind): number[] {
  const left = (i: number): number => shareLeft(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS, EDGES_MS[i] as number);
  return EDGES_MS.map((_, i) =>
    i === NEVER ? 1 - PRIOR_RETURN[kind] : PRIOR_RETURN[kind] * (left(i) - left(i + 1)),
  );
}

/**
 * Returns the chance that a pause which is long enough to count is still going on after so many
 * milliseconds. `evidence` runs from the general to the particular: a tenant's counts, then an owner's.
 */
export function chanceOfLasting(kind: PauseKind, evidence: PauseCounts[]): (ms: number) => number {
  const shares = evidence.reduce((believed, { [kind]: counts = [] }) => {
    const weight = PRIOR_WEIGHT + total(counts);
    return believed.map((share, i) => (share * PRIOR_WEIGHT + (counts[i] ?? 0)) / weight);
  }, priorOf(kind));
  return (ms) =>
    total(
      shares.map((share, i) =>
        i === NEVER ? share : share * shareLeft(EDGES_MS[i] as number, EDGES_MS[i + 1] as number, ms),
      ),
    );
}
