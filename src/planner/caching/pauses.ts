// What to do about a pause: renew the cache so many times, and then let it expire.
import type { Rates } from "../../tokens/usage.ts";
import { chanceOfLasting, LONGEST_PAUSE_MS, type PauseCounts, type PauseKind } from "./pause-odds.ts";

/** A renewal is sent this long before the cache expires, because alarms can be late and a 429 needs a retry. */
export const RENEWAL_MARGIN_MS = 30_000;
/** Renewals never make a conversation dearer than going direct by more than this share. */
export const MAX_LOSS_SHARE = 0.1;

/** The cached prompt that a pause puts at risk, in the provider's tokens. */
export interface CachedPrompt {
  cachedTokens: number;
  /** What follows the last marker, which every renewal pays for in full. */
  plainTokens: number;
  /** The start that other conversations keep warm anyway. */
  sharedTokens: number;
  /** What a fold would remove for free if the cache were cold. */
  foldableTokens: number;
  lifetimeMs: number;
}

export interface Pause extends CachedPrompt {
  kind: PauseKind;
  /** Per token, in any one unit. `cacheWrite` is the price for this cache's lifetime. */
  rates: Pick<Rates, "input" | "cacheRead" | "cacheWrite">;
  /**
   * The most that this pause's renewals may cost, in the same unit: `MAX_LOSS_SHARE` of what the
   * conversation would have cost direct so far, plus all that it has saved, less all that it has lost.
   */
  allowance: number;
  /** No renewal is sent later than this after the request. */
  maxMs: number;
}

/** The lifetime counts from when a request starts, and so do these intervals. */
export const renewalIntervalMs = (lifetimeMs: number): number => lifetimeMs - RENEWAL_MARGIN_MS;

export function renewalCost({ cachedTokens, plainTokens, rates }: Pause): number {
  return cachedTokens * rates.cacheRead + plainTokens * rates.input;
}

/** The rewrite that a warm cache avoids. What a cold fold would remove would not be written again. */
export function valueOfWarmth({ cachedTokens, sharedTokens, foldableTokens, rates }: Pause): number {
  return Math.max(0, cachedTokens - sharedTokens - foldableTokens) * (rates.cacheWrite - rates.cacheRead);
}

/**
 * How many renewals a pause gets. Each costs a read if the conversation is still silent when it is due,
 * and earns the value of a warm cache if the conversation comes back in the time that it adds. The number
 * with the best expected sum wins. Zero means to let the cache expire, and fold for free on return.
 */
export function renewalsFor(pause: Pause, evidence: PauseCounts[] = []): number {
  const lasts = chanceOfLasting(pause.kind, evidence);
  const [interval, cost, value] = [
    renewalIntervalMs(pause.lifetimeMs),
    renewalCost(pause),
    valueOfWarmth(pause),
  ];
  const most = Math.min(pause.allowance / cost, Math.min(pause.maxMs, LONGEST_PAUSE_MS) / interval);
  let [best, bestGain, gain] = [0, 0, 0];
  for (let count = 1; count <= most; count++) {
    const expiry = count * interval + pause.lifetimeMs;
    gain += value * (lasts(expiry - interval) - lasts(expiry)) - cost * lasts(count * interval);
    if (gain > bestGain) [best, bestGain] = [count, gain];
  }
  return best;
}

/** What becomes of a pause of a known length, if it may have so many renewals. Infinity never ends. */
export function playPause(
  lifetimeMs: number,
  renewals: number,
  pauseMs: number,
): { sent: number; isWarm: boolean } {
  const interval = renewalIntervalMs(lifetimeMs);
  const sent = Math.min(renewals, Math.floor(pauseMs / interval));
  return { sent, isWarm: pauseMs <= sent * interval + lifetimeMs };
}
