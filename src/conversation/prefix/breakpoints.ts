import type { Lifetime } from "../../protocols/shape.ts";
import type { Replay } from "../replay.ts";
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
}

/** How long the provider keeps this request's history, or 0 if it does not cache it at all. */
export function historyLifetimeMs(replay: Replay): number {
  const { conversation, situation, pins } = replay;
  if (situation.cache.kind !== "markers")
    return situation.cache.kind === "none" ? 0 : situation.cache.lifetimeMs;
  const last = conversation.markers.findLast(({ place }) => place !== "preamble");
  if (!last && !isStabilised(replay)) return 0;
  return LIFETIME_MS[pins.longCache ? "1h" : (last?.lifetime ?? "5m")];
}

/**
 * The provider only finds prefixes that ended at a marker, within 20 blocks of one. A fold edits far
 * behind the tail, so one marker waits where the next edit is expected to begin, and keeps that
 * prefix warm. The request that folds reads from the place before its own edit.
 */
function anchorOf({ draft }: Replay): number | undefined {
  const turn = draft.unseenFold?.intactUpTo ?? draft.lastFold?.settledUpTo;
  return turn !== undefined && turn >= 0 ? turn : undefined;
}

/** Hidden rounds take up to four of the 20 blocks each, and can push the last marker out of reach. */
function beforeLongReply({ draft }: Replay): number | undefined {
  const reply = draft.turns.findLast(({ source }) => source.side === "model");
  return reply?.hidden && reply.hidden.rounds.length > ROUNDS_IN_LOOKBACK ? reply.index - 1 : undefined;
}

/** After two pauses in a row that the cache did not outlast, a third write would be wasted too. */
function isTooSlow({ draft, situation }: Replay, lifetime: Lifetime): boolean {
  const visit = draft.previous?.visit;
  return (
    visit !== undefined && Math.min(situation.now - visit.at, visit.pauseMs ?? 0) > LIFETIME_MS[lifetime]
  );
}

/** A preamble that changes on every request, as when documents are put in it, is never read again. */
function keepsChanging({ draft }: Replay, { sent }: Preamble): boolean {
  const visit = draft.previous?.visit;
  return visit !== undefined && !visit.steady && !samePreamble(visit.sent, sent);
}

function besideClientMarkers(replay: Replay): Breakpoints {
  const { conversation, draft, pins } = replay;
  const { markers } = conversation;
  const turns = new Map<number, Lifetime>();
  const anchor = (draft.unseenFold ? undefined : beforeLongReply(replay)) ?? anchorOf(replay);
  const messages = anchor === undefined ? [] : draft.turn(anchor).source.messages;
  const [from, to] = [messages[0]?.node.id ?? 0, messages.at(-1)?.node.nextId ?? 0];
  // Hour-long markers must come first, which holds if ours copies the one after it.
  const next = markers.find(({ place, node }) => place === "end" || (place === "history" && node.id > from));
  const isTaken = next?.place === "history" && next.node.id < to;
  if (anchor !== undefined && next && !isTaken && markers.length < MAX_MARKERS) {
    turns.set(anchor, pins.longCache ? "1h" : next.lifetime);
  }
  const lengthened = pins.longCache === true && markers.some(({ lifetime }) => lifetime === "5m");
  return { preamble: undefined, turns, lengthened };
}

export function planBreakpoints(replay: Replay, preamble: Preamble): Breakpoints {
  const { conversation, situation, draft, pins, isNew, seed } = replay;
  const none: Breakpoints = { preamble: undefined, turns: new Map(), lengthened: false };
  if (situation.cache.kind !== "markers" || pins.mode === "off") return none;
  if (conversation.markers.length > 0) return besideClientMarkers(replay);
  if (!isStabilised(replay)) return none;

  const lifetime = pins.longCache ? "1h" : "5m";
  const minimum = minimumCachedTokens(conversation.model) * COUNT_MARGIN;
  // A write costs more than plain input, so only what has come back once is written.
  const start = `${conversation.model} ${preamble.sent.tools} ${preamble.sent.system}`;
  const isShared = situation.sharesPreamble(start);
  const sharesSeed = isNew && seed !== undefined && situation.sharesPreamble(`${start} ${seed}`);
  const isRunning = !isNew || (situation.journal === "unreachable" && draft.turns.length > 1);
  const isWasted = isTooSlow(replay, lifetime) || keepsChanging(replay, preamble);
  // A request that is likely to be the last still reads what the one before it wrote.
  const onlyReads = situation.usuallyLast === true && !draft.unseenFold;
  const cameBack = isRunning && !isWasted && (!onlyReads || draft.previous?.visit.marked);
  const marksPreamble = (cameBack || isShared) && preamble.tokens >= minimum;
  const tail = draft.turns.findLastIndex(({ source }) => source.side === "client");
  // The previous tail is marked too, in case more blocks than the lookback have come since.
  const running = [anchorOf(replay) ?? -1, tail - 2, onlyReads ? -1 : tail];
  const wanted = cameBack ? running : sharesSeed ? [tail - 2] : [];
  const turns = wanted.filter(
    (turn) =>
      turn >= 0 && !draft.turn(turn).removedBy && preamble.tokens + draft.sentTokens(0, turn + 1) >= minimum,
  );
  const wasMarked = (key: string): boolean =>
    pins.mode === "shadow" && situation.sharesPreamble(`marked ${key}`);
  const isStartWarm = marksPreamble && wasMarked(start);
  const isSeedWarm = sharesSeed && turns.length > 0 && wasMarked(`${start} ${seed}`);
  return {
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
