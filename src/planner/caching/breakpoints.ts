import type { Lifetime } from "../../protocols/shape.ts";
import type { PlannerState } from "../state.ts";
import { minimumCachedTokens } from "./minimum.ts";
import { isStabilised, type Preamble, samePreamble } from "./preamble.ts";

const MAX_MARKERS = 4;
const ROUNDS_IN_LOOKBACK = 3;
export const LIFETIME_MS: Record<Lifetime, number> = { "5m": 5 * 60_000, "1h": 60 * 60_000 };

/** Claude's tokenizers give more tokens than ours for the same text. */
const COUNT_MARGIN = 0.8;

export interface Breakpoints {
  preamble: Lifetime | undefined;
  /** Markers to add at the end of a client's turn. */
  turns: Map<number, Lifetime>;
  /** The client's own markers are raised to an hour. */
  lengthened: boolean;
  /** In `shadow` mode, how much of the start an earlier request would have left in the cache. */
  warmTokens?: number;
  /** The prefixes that this request sends, by which later requests learn that they come back. */
  prefixKeys?: string[];
}

/** How long the provider keeps this request's history, or 0 if it does not cache it at all. */
export function historyLifetimeMs(state: PlannerState): number {
  const { conversation, inputs, draft } = state;
  if (inputs.cache.kind !== "markers") return inputs.cache.kind === "none" ? 0 : inputs.cache.lifetimeMs;
  const last = conversation.markers.findLast(({ place }) => place !== "preamble");
  if (!last && !isStabilised(state)) return 0;
  return LIFETIME_MS[draft.longCache ? "1h" : (last?.lifetime ?? "5m")];
}

/**
 * Whether a hidden round can end with a marker that the next request will read. A five-minute entry is of
 * no known use to a one-hour marker, and a marker at the top level moves to the end by itself.
 */
export function mayMarkHiddenRound(plan: PlannerState & { breakpoints: Breakpoints }): boolean {
  const { markers, turns } = plan.conversation;
  const { preamble, turns: marked } = plan.breakpoints;
  const [tail, last] = [turns.at(-1)?.messages[0]?.node.id ?? Infinity, markers.at(-1)];
  const marksTail = marked.has(turns.length - 1) || (last?.place === "history" && last.node.id > tail);
  const used = markers.length + marked.size + Number(preamble !== undefined);
  return (
    marksTail && last?.place !== "end" && used < MAX_MARKERS && historyLifetimeMs(plan) === LIFETIME_MS["5m"]
  );
}

/**
 * The provider only finds prefixes that ended at a marker, within 20 blocks of one. A fold edits far
 * behind the tail, so one marker waits where the next edit is expected to begin, and keeps that
 * prefix warm. The request that folds reads from the place before its own edit.
 */
function anchorOf({ draft }: PlannerState): number | undefined {
  const turn = draft.unseenFold?.intactUpTo ?? draft.lastFold?.settledUpTo;
  return turn !== undefined && turn >= 0 ? turn : undefined;
}

/** Hidden rounds take up to four of the 20 blocks each, and can push the last marker out of reach. */
function beforeLongReply({ draft }: PlannerState): number | undefined {
  const reply = draft.turns.findLast(({ source }) => source.side === "model");
  return reply?.hidden && reply.hidden.rounds.length > ROUNDS_IN_LOOKBACK ? reply.index - 1 : undefined;
}

/** After two pauses in a row that the cache did not outlast, a third write would be wasted too. */
function isTooSlow({ draft, inputs }: PlannerState, lifetime: Lifetime): boolean {
  const snapshot = draft.previous?.snapshot;
  return (
    snapshot !== undefined &&
    Math.min(inputs.now - snapshot.at, snapshot.pauseMs ?? 0) > LIFETIME_MS[lifetime]
  );
}

/** A preamble that changes on every request, as when documents are put in it, is never read again. */
function keepsChanging({ draft }: PlannerState, { sent }: Preamble): boolean {
  const snapshot = draft.previous?.snapshot;
  return snapshot !== undefined && !snapshot.steady && !samePreamble(snapshot.sent, sent);
}

function besideClientMarkers(state: PlannerState): Breakpoints {
  const { conversation, draft } = state;
  const { markers } = conversation;
  const turns = new Map<number, Lifetime>();
  const anchor = (draft.unseenFold ? undefined : beforeLongReply(state)) ?? anchorOf(state);
  const messages = anchor === undefined ? [] : draft.turn(anchor).source.messages;
  const [from, to] = [messages[0]?.node.id ?? 0, messages.at(-1)?.node.nextId ?? 0];
  // Hour-long markers must come first, which holds if ours copies the one after it.
  const next = markers.find(({ place, node }) => place === "end" || (place === "history" && node.id > from));
  const isTaken = next?.place === "history" && next.node.id < to;
  if (anchor !== undefined && next && !isTaken && markers.length < MAX_MARKERS) {
    turns.set(anchor, draft.longCache ? "1h" : next.lifetime);
  }
  const lengthened = draft.longCache && markers.some(({ lifetime }) => lifetime === "5m");
  return { preamble: undefined, turns, lengthened };
}

export function planBreakpoints(state: PlannerState, preamble: Preamble): Breakpoints {
  const { conversation, inputs, draft, pins, isNew, seed } = state;
  const none: Breakpoints = { preamble: undefined, turns: new Map(), lengthened: false };
  if (inputs.cache.kind !== "markers" || pins.mode === "off") return none;
  if (conversation.markers.length > 0) return besideClientMarkers(state);
  if (!isStabilised(state)) return none;

  const lifetime = draft.longCache ? "1h" : "5m";
  const minimum = minimumCachedTokens(conversation.model) * COUNT_MARGIN;
  const prefixKeys: string[] = [];
  const wasSentLately = (key: string): boolean => {
    prefixKeys.push(key);
    return inputs.now - (inputs.prefixesSentAt?.get(key) ?? -Infinity) < LIFETIME_MS["5m"];
  };
  // A write costs more than plain input, so only what has come back once is written.
  const start = `${conversation.model} ${preamble.sent.tools} ${preamble.sent.system}`;
  const isShared = wasSentLately(start);
  const sharesSeed = isNew && seed !== undefined && wasSentLately(`${start} ${seed}`);
  const isRunning = !isNew || (inputs.journal === "unreachable" && draft.turns.length > 1);
  const isWasted = isTooSlow(state, lifetime) || keepsChanging(state, preamble);
  // A request that is likely to be the last still reads what the one before it wrote.
  const onlyReads = inputs.usuallyLast === true && !draft.unseenFold;
  const cameBack = isRunning && !isWasted && (!onlyReads || draft.previous?.snapshot.marked);
  const marksPreamble = (cameBack || isShared) && preamble.tokens >= minimum;
  const tail = draft.turns.findLastIndex(({ source }) => source.side === "client");
  // The previous tail is marked too, in case more blocks than the lookback have come since.
  const running = [anchorOf(state) ?? -1, tail - 2, onlyReads ? -1 : tail];
  const wanted = cameBack ? running : sharesSeed ? [tail - 2] : [];
  const turns = wanted.filter(
    (turn) =>
      turn >= 0 && !draft.turn(turn).removedBy && preamble.tokens + draft.sentTokens(0, turn + 1) >= minimum,
  );
  const wasMarked = (key: string): boolean => pins.mode === "shadow" && wasSentLately(`marked ${key}`);
  const isStartWarm = marksPreamble && wasMarked(start);
  const isSeedWarm = sharesSeed && turns.length > 0 && wasMarked(`${start} ${seed}`);
  return {
    prefixKeys,
    warmTokens: isSeedWarm
      ? preamble.tokens + draft.sentTokens(0, tail - 1)
      : isStartWarm
        ? preamble.tokens
        : 0,
    preamble: marksPreamble ? lifetime : undefined,
    turns: new Map(turns.map((turn) => [turn, lifetime])),
    lengthened: false,
  };
}
