// Whether a new conversation buys the one-hour cache. The hour must be paid for on every write from the
// first, so it is weighed against the five-minute cache with the renewals that `pauses.ts` would send.
import { promptTokensOf, type Rates, type Usage } from "../../tokens/usage.ts";
import { LIFETIME_MS } from "./breakpoints.ts";
import { type Pause, playPause, renewalCost, renewalsFor } from "./pauses.ts";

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
  const prompt = { cachedTokens: tokens, plainTokens: 0, sharedTokens: 0, foldableTokens: 0, requests: 0 };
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
