// Whether a conversation buys the one-hour cache, as weighed against five minutes with the renewals that
// `pauses.ts` would send. It can only be bought when everything is written: at the start, or on a cold return.
import { promptTokensOf, type Rates, type Usage } from "../../tokens/usage.ts";
import { rewrites } from "../pins.ts";
import type { PlannerState } from "../state.ts";
import { historyLifetimeMs, LIFETIME_MS } from "./breakpoints.ts";
import { MAX_LOSS_SHARE, type Pause, playPause, renewalCost, renewalsFor } from "./pauses.ts";
import { hasExpired } from "./snapshot.ts";

/** For a model whose price is unknown. Only the ratios count. */
const USUAL_RATES: Rates = { input: 1, cacheRead: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 5 };
/** Pauses are rare and uneven, so the past must favour the hour by this factor, on enough evidence. */
const MARGIN = 1.25;
const MIN_REQUESTS = 20;
const MIN_PAUSES = 2;

export interface PastRequest {
  conversationId: string | undefined;
  pauseMs: number | undefined;
  usage: Usage;
}

/** What the five-minute cache's renewals would have cost in a pause, and whether they would have bridged it. */
function renewing(
  tokens: number,
  pauseMs: number,
  rates: Rates,
  maxMs: number,
): { cost: number; isWarm: boolean } {
  const prompt = { cachedTokens: tokens, plainTokens: 0, sharedTokens: 0, foldableTokens: 0 };
  const pause: Pause = {
    ...prompt,
    kind: "later",
    lifetimeMs: LIFETIME_MS["5m"],
    rates,
    allowance: Infinity,
    maxMs,
  };
  const { sent, isWarm } = playPause(pause.lifetimeMs, renewalsFor(pause), pauseMs);
  return { cost: sent * renewalCost(pause), isWarm };
}

/**
 * Whether an owner's recent requests, oldest first, would have cost less with the hour, whichever they had.
 * `renewForMs` is how long a pause may be renewed for, and zero where it cannot be.
 */
export function longCachePays(requests: PastRequest[], rates = USUAL_RATES, renewForMs = 0): boolean {
  /** What the one-hour cache would hold for each conversation. */
  const holdings = new Map<string | undefined, number>();
  let [earned, premium, pauses] = [0, 0, 0];
  for (const { conversationId, pauseMs = 0, usage } of requests) {
    const written = usage.cacheWrite + usage.cacheWrite1h;
    const cached = usage.cacheRead + written;
    const before = holdings.get(conversationId);
    const isBridged = pauseMs > LIFETIME_MS["5m"] && pauseMs <= LIFETIME_MS["1h"];
    // A conversation that is too slow for five minutes goes unmarked, but would be marked for the hour.
    const held = cached || (isBridged && before ? promptTokensOf(usage) : 0);
    if (conversationId) holdings.set(conversationId, held);
    if (!isBridged || !before) {
      premium += written * (rates.cacheWrite1h - rates.cacheWrite);
      continue;
    }
    const kept = Math.min(before, held);
    const renewals = renewing(kept, pauseMs, rates, renewForMs);
    // What five minutes still had, such as a preamble that others keep warm, is no gain.
    const readAnyway = renewals.isWarm ? kept : usage.cacheWrite1h > 0 ? 0 : Math.min(kept, usage.cacheRead);
    const shortPrice = cached > 0 ? rates.cacheWrite : rates.input;
    earned += renewals.cost + (kept - readAnyway) * (shortPrice - rates.cacheRead);
    premium += (held - kept) * (rates.cacheWrite1h - shortPrice);
    pauses++;
  }
  return requests.length >= MIN_REQUESTS && pauses >= MIN_PAUSES && earned > MARGIN * premium;
}

/** How much less a pause that has ended would have cost with the hour, for each token, in input prices. */
export function hourAdvantageIn(
  pauseMs: number,
  had: ReturnType<typeof playPause>,
  { read, write }: { read: number; write: number },
): number {
  const hour = playPause(LIFETIME_MS["1h"], 1, pauseMs);
  const cost = ({ sent, isWarm }: typeof had, price: number): number =>
    sent * read + (isWarm ? 0 : price - read);
  return cost(had, write) - cost(hour, USUAL_RATES.cacheWrite1h);
}

/**
 * A conversation that has come back to a cold cache tends to pause and to grow as much again. It buys the
 * hour if that would be cheaper, and if it could end at once without losing more than it is allowed to.
 */
export function buysHourOnReturn(state: PlannerState, preambleTokens: number): boolean {
  const { inputs, draft, pins } = state;
  const { allowance = 0, hourAdvantage = 0 } = inputs.renewed ?? {};
  const isShort = inputs.cache.kind === "markers" && historyLifetimeMs(state) === LIFETIME_MS["5m"];
  if (!isShort || !hasExpired(state) || !rewrites(pins.mode) || inputs.paused || inputs.compacting)
    return false;
  const history = draft.sentTokens();
  const premium = USUAL_RATES.cacheWrite1h - inputs.cache.write;
  const tokens = preambleTokens + history;
  const billed = tokens * Math.max(1, draft.previous?.snapshot.scale ?? 1);
  const isAffordable = premium * billed <= allowance + MAX_LOSS_SHARE * inputs.cache.write * billed;
  return isAffordable && hourAdvantage * tokens > MARGIN * premium * (tokens + history);
}
