// What a request's tokens cost, and how they would have been billed had something been different.
import { familyRates } from "../../simulator/models.ts";
import { costOfCall, ratesOfRound } from "../../src/prices/calls.ts";
import { costOf } from "../../src/prices/index.ts";
import { promptTokensOf, type Rates, type ReportedUsage, type Usage } from "../../src/tokens/usage.ts";

/** A model with no price is priced as its family's default, and the report says so. */
export const ratesOf = (model: string, usage: ReportedUsage): Rates =>
  ratesOfRound(model, usage) ?? familyRates(model);

export const priceOf = (model: string, usage: ReportedUsage): number =>
  costOfCall(model, usage) ?? costOf(usage, familyRates(model));

/** How much of a prompt the next request could read from the cache. */
export function cachedAfter(usage: Usage): number {
  const wrote = usage.cacheWrite + usage.cacheWrite1h > 0;
  return promptTokensOf(usage) - (wrote ? usage.input : 0);
}

/** The same request with another length or another cache read. The rest is written as the request wrote. */
export function resized(usage: ReportedUsage, promptTokens: number, wantedRead: number): ReportedUsage {
  const cacheRead = Math.max(0, Math.min(wantedRead, promptTokens));
  const written = usage.cacheWrite + usage.cacheWrite1h;
  const uncached = promptTokens - cacheRead;
  if (written === 0) return { ...usage, cacheRead, input: uncached };
  const input = Math.min(usage.input, uncached);
  const cacheWrite1h = ((uncached - input) * usage.cacheWrite1h) / written;
  return { ...usage, cacheRead, input, cacheWrite: uncached - input - cacheWrite1h, cacheWrite1h };
}

/** The same request, if all that the previous one cached had still been there. */
export function rewarmed(usage: ReportedUsage, previous: Usage): ReportedUsage {
  return resized(usage, promptTokensOf(usage), Math.max(usage.cacheRead, cachedAfter(previous)));
}
