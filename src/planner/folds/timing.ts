// When a fold pays. It buys a rewrite of the cache now with the rent that later requests will not pay.

import { historyLifetimeMs } from "../caching/breakpoints.ts";
import { type Preamble, samePreamble } from "../caching/preamble.ts";
import { hasExpired } from "../caching/snapshot.ts";
import type { Fold } from "../entries.ts";
import { sum } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { deletable } from "./deletion.ts";
import { type Exchange, isPersonsTurn } from "./exchanges.ts";
import { rewritePrice, rewrittenTokens, savingOf, startingPoints } from "./price.ts";
import { remindersToKeep } from "./reminders.ts";

/** Rent paid must reach this multiple of the rewrite's price, which also has to cover retrievals. */
const RENT_MULTIPLE = 1.5;
/** Where a fold loses thinking, the next chance is a person's turn away: less rent is asked, and it takes more. */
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
  /** The provider's tokens for each of ours. */
  scale: number;
  forced: "window" | "overflow" | undefined;
  /** The tool is added to the list of tools, so the preamble is written again too. */
  changesTools: boolean;
  /** The fold only deletes whole exchanges, which costs no reasoning. */
  deletesOnly: boolean;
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

const losesThinking = ({ draft }: PlannerState, deletesOnly: boolean): boolean =>
  !deletesOnly && draft.hasBoundThinking();

const leastWorthwhile = (tokens: number): number => Math.max(MIN_TOKENS, tokens * MIN_SHARE);

/** Those of `exchanges` that can go in this kind of fold. */
function ableToGo({ draft }: PlannerState, exchanges: Exchange[], deletesOnly: boolean): Exchange[] {
  return deletesOnly && exchanges.length > 0
    ? deletable(draft, exchanges, remindersToKeep(draft))
    : exchanges;
}

/** The exchanges that a fold would take. `isPressing`: the rewrite is free, or the room is needed. */
function dueAmong(
  state: PlannerState,
  exchanges: Exchange[],
  isPressing: boolean,
  deletesOnly: boolean,
): Exchange[] {
  const lead = losesThinking(state, deletesOnly) ? RARE_LEAD : 0;
  // A token written now costs as much as a dozen requests' rent, so long runs of reads go early.
  const goesEarly = ({ run, inUse }: Exchange): boolean =>
    state.policy.collapse === "always" ? run > 0 : isPressing && run >= LONG_RUN && !inUse;
  return exchanges.filter((each) => each.overdue >= -lead || goesEarly(each));
}

/** What a fold of a cold prompt of `tokens` is expected to remove, or 0 if that is too little to fold for. */
export function coldSaving(
  state: PlannerState,
  exchanges: Exchange[],
  tokens: number,
  deletesOnly: boolean,
): number {
  const saving = sum(dueAmong(state, exchanges, true, deletesOnly), savingOf);
  return saving >= leastWorthwhile(tokens) ? Math.round(saving) : 0;
}

/** Prices a fold of `chosen`, which lie after `settled`. */
function byRent(
  state: PlannerState,
  preamble: Preamble,
  { chosen, settled }: Pick<Choice, "chosen" | "settled">,
  { tokens, changesTools, deletesOnly }: Pressure,
): (Choice & { gain: number }) | undefined {
  const { draft, inputs } = state;
  const { read } = inputs.cache;
  const saving = sum(chosen, savingOf);
  const worthwhile = leastWorthwhile(tokens);
  if (saving < worthwhile) return undefined;
  const rewritten = changesTools
    ? preamble.tokens + draft.sentTokens(0, draft.previous?.turn)
    : rewrittenTokens(state, chosen, settled);
  const price = rewritePrice(state, rewritten - saving);
  const paid = read * sum(chosen, (exchange) => savingOf(exchange) * (1 + Math.max(0, exchange.overdue)));
  // A conversation tends to go on for as long again as it has so far.
  const ahead = read * saving * (draft.turns.length / 2);
  const asked = price * (losesThinking(state, deletesOnly) ? RARE_RENT_MULTIPLE : RENT_MULTIPLE);
  if (paid < asked || ahead < price) return undefined;
  const needed = Math.max(worthwhile, (saving * asked * ESTIMATE_MARGIN) / (paid || 1));
  return { reason: "rent", chosen, settled, worthwhile: needed, gain: paid - price };
}

/** Past a price step every token costs more, so a fold back under it earns far more than its own rent. */
function byPriceStep(
  state: PlannerState,
  exchanges: Exchange[],
  { tokens, scale, deletesOnly }: Pressure,
): Choice | undefined {
  const { draft, inputs } = state;
  const { priceStep, cache } = inputs;
  const limit = (priceStep?.tokens ?? Infinity) / scale;
  if (!priceStep || tokens <= limit) return undefined;
  const chosen = ableToGo(state, dueAmong(state, exchanges, true, deletesOnly), deletesOnly);
  const after = tokens - sum(chosen, savingOf);
  const requests = draft.turns.length / 2;
  const growth = sum(draft.turns.slice(1), (turn) => draft.sizeOf(turn).received) / requests;
  const billOf = (prompt: number): number => cache.read * prompt + cache.write * growth;
  const gain =
    (priceStep.factor * billOf(tokens) - billOf(after)) * Math.min(requests, (limit - after) / growth);
  if (after >= limit || gain < RENT_MULTIPLE * rewritePrice(state, after)) return undefined;
  const worthwhile = Math.max(leastWorthwhile(tokens), tokens - limit + (limit - after) * ESTIMATE_MARGIN);
  return { reason: "rent", chosen, settled: -1, worthwhile };
}

/** Decides whether a fold is due, and what it should take. */
export function choose(
  state: PlannerState,
  preamble: Preamble,
  exchanges: Exchange[],
  pressure: Pressure,
): Choice | undefined {
  const { draft, policy } = state;
  const { tokens, forced, changesTools, deletesOnly } = pressure;
  const mustWait = losesThinking(state, deletesOnly) && !isPersonsTurn(state, draft.turns.length - 1);
  if (mustWait && !forced) return undefined;

  const hasCache = historyLifetimeMs(state) > 0;
  const cold = hasCache && isCold(state, preamble);
  const due = dueAmong(state, exchanges, cold || forced !== undefined, deletesOnly);
  const worthwhile = leastWorthwhile(tokens);
  if (forced || cold || !hasCache) {
    const chosen = ableToGo(state, due, deletesOnly);
    if (sum(chosen, savingOf) >= worthwhile)
      return { chosen, settled: -1, worthwhile, reason: forced ?? "cold" };
  } else {
    // Either only what has fallen due since the last fold goes, or everything does, for a longer rewrite.
    const options = (changesTools ? [-1] : startingPoints(state)).flatMap((settled) => {
      const later = due.filter(({ model }) => model.index > settled);
      // Finding what can go reads every result, so it waits until a fold is in sight.
      if (sum(later, savingOf) < worthwhile) return [];
      return (
        byRent(state, preamble, { chosen: ableToGo(state, later, deletesOnly), settled }, pressure) ?? []
      );
    });
    const best = byPriceStep(state, exchanges, pressure) ?? options.sort((a, b) => b.gain - a.gain)[0];
    if (best) return best;
  }
  const collapsible = policy.collapse === "always" ? exchanges.filter(({ run }) => run > 0) : [];
  const runs = ableToGo(state, collapsible, deletesOnly);
  return runs.length > 0 ? { reason: "always", chosen: runs, settled: -1, worthwhile: 1 } : undefined;
}
