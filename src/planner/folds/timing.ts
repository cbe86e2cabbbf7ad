// When a fold pays. It buys a rewrite of the cache now with the rent that later requests will not pay.

import { historyLifetimeMs } from "../caching/breakpoints.ts";
import { type Preamble, samePreamble } from "../caching/preamble.ts";
import { hasExpired } from "../caching/snapshot.ts";
import type { Fold } from "../entries.ts";
import { sum } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { type Exchange, isPersonsTurn } from "./exchanges.ts";
import { firstRewrittenTurn, rewritePrice, savingOf, startingPoints } from "./price.ts";

/** Rent paid must reach this multiple of the rewrite's price, which also has to cover retrievals. */
const RENT_MULTIPLE = 1.5;
/** Where thinking is bound, the next chance is a person's turn away: less rent is asked, and it takes more. */
const RARE_RENT_MULTIPLE = 0.75;
const RARE_LEAD = 6;
/** A fold must remove at least this much. */
const MIN_TOKENS = 800;
const MIN_SHARE = 0.05;
/** The written digests may fall this far short of the saving that was priced. */
const ESTIMATE_MARGIN = 0.7;
/** A few reads in a row are usually about to be used together. This many go when the rewrite is free. */
const LONG_RUN = 6;
/** A history seen for the first time is too short to have an old part, below this many calls. */
const MIN_UNSEEN_CALLS = 12;

export interface Choice {
  reason: Fold["reason"];
  chosen: Exchange[];
  /** The last turn whose cached prefix the fold will read, or -1. */
  settled: number;
  /** The fewest tokens that it must turn out to remove. */
  worthwhile: number;
}

export interface Pressure {
  /** The forwarded prompt, by our own count. */
  tokens: number;
  forced: "window" | "overflow" | undefined;
  addsTool: boolean;
}

/** Whether this request will write the whole history anyway. */
function isCold(state: PlannerState, preamble: Preamble): boolean {
  const { draft, conversation, isNew } = state;
  const snapshot = draft.previous?.snapshot;
  // Signed history that we have not touched may well be cached from before it came through here.
  if (!snapshot) return isNew && !draft.hasBoundThinking() && draft.calls.length >= MIN_UNSEEN_CALLS;
  return (
    hasExpired(state) || snapshot.model !== conversation.model || !samePreamble(snapshot.sent, preamble.sent)
  );
}

/** Prices a fold of what lies after `settled`. `extraTokens` lie before the history and are rewritten too. */
function byRent(
  state: PlannerState,
  { chosen: due, settled, worthwhile }: Omit<Choice, "reason">,
  extraTokens: number,
): (Choice & { gain: number }) | undefined {
  const { draft, inputs } = state;
  const { read } = inputs.cache;
  const chosen = due.filter(({ model }) => model.index > settled);
  const saving = sum(chosen, savingOf);
  if (saving < worthwhile) return undefined;
  const from = firstRewrittenTurn(state, chosen, settled);
  const price = rewritePrice(state, draft.sentTokens(from, draft.previous?.turn) - saving + extraTokens);
  const paid = read * sum(chosen, (exchange) => savingOf(exchange) * (1 + Math.max(0, exchange.overdue)));
  // A conversation tends to go on for as long again as it has so far.
  const ahead = read * saving * (draft.turns.length / 2);
  const asked = price * (draft.hasBoundThinking() ? RARE_RENT_MULTIPLE : RENT_MULTIPLE);
  if (paid < asked || ahead < price) return undefined;
  const needed = Math.max(worthwhile, (saving * asked * ESTIMATE_MARGIN) / (paid || 1));
  return { reason: "rent", chosen, settled, worthwhile: needed, gain: paid - price };
}

/** The exchanges that a fold would take. `isFree`: the history is being written again in any case. */
function dueAmong({ draft, policy }: PlannerState, exchanges: Exchange[], isFree: boolean): Exchange[] {
  const lead = draft.hasBoundThinking() ? RARE_LEAD : 0;
  // A token written now costs as much as a dozen requests' rent, so long runs of reads go early.
  const goesEarly = ({ run, inUse }: Exchange): boolean =>
    policy.collapse === "always" ? run > 0 : isFree && run >= LONG_RUN && !inUse;
  return exchanges.filter((each) => each.overdue >= -lead || goesEarly(each));
}

const leastWorthwhile = (tokens: number): number => Math.max(MIN_TOKENS, tokens * MIN_SHARE);

/** What a fold of a cold prompt of `tokens` is expected to remove, or 0 if that is too little to fold for. */
export function coldSaving(state: PlannerState, exchanges: Exchange[], tokens: number): number {
  const saving = sum(dueAmong(state, exchanges, true), savingOf);
  return saving >= leastWorthwhile(tokens) ? Math.round(saving) : 0;
}

/** Decides whether a fold is due, and what it should take. */
export function choose(
  state: PlannerState,
  preamble: Preamble,
  exchanges: Exchange[],
  { tokens, forced, addsTool }: Pressure,
): Choice | undefined {
  const { draft, policy } = state;
  const isBound = draft.hasBoundThinking();
  if (isBound && !forced && !isPersonsTurn(state, draft.turns.length - 1)) return undefined;

  const hasCache = historyLifetimeMs(state) > 0;
  const cold = hasCache && isCold(state, preamble);
  const chosen = dueAmong(state, exchanges, cold || forced !== undefined);
  const whole = { chosen, settled: -1, worthwhile: leastWorthwhile(tokens) };

  if (forced || cold || !hasCache) {
    if (sum(chosen, savingOf) >= whole.worthwhile) return { ...whole, reason: forced ?? "cold" };
  } else {
    // Either only what has fallen due since the last fold goes, or everything does, for a longer rewrite.
    const starts = addsTool ? [-1] : startingPoints(state);
    const options = starts.flatMap(
      (settled) => byRent(state, { ...whole, settled }, addsTool ? preamble.tokens : 0) ?? [],
    );
    if (options.length > 0) return options.reduce((best, each) => (each.gain > best.gain ? each : best));
  }
  const runs = policy.collapse === "always" ? exchanges.filter(({ run }) => run > 0) : [];
  return runs.length > 0 ? { reason: "always", chosen: runs, settled: -1, worthwhile: 1 } : undefined;
}
