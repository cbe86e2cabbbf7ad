/** Tokens by price tier. The tiers do not overlap, whichever way the provider reports them. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  /** Written for the longer lifetime: an hour for Claude, twelve hours for GPT. */
  cacheWrite1h: number;
  output: number;
}

/** Dollars per token, by tier. */
export type Rates = Record<keyof Usage, number>;

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0, output: 0 };

export function promptTokensOf(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.cacheWrite1h;
}

export type ServiceTier = "flex" | "batch" | "priority" | "fast" | "ultrafast";

/** What sets the price of a token, beside the model. Without any, it is the standard price. */
export interface Terms {
  tier?: ServiceTier | undefined;
  /** The work was kept to one region, which some models charge more for. */
  regional?: boolean | undefined;
}

/**
 * All that a provider bills one call for. The tokens at the top are those of the round that read the
 * request's own prompt, so they can be compared with it.
 */
export interface ReportedUsage extends Usage, Terms {
  /** The model that ran the round, where the reply names one. */
  model?: string | undefined;
  /** Rounds that the provider ran by itself: a server tool's loop, an advisor, a compaction, a fallback. */
  otherRounds?: ReportedUsage[] | undefined;
  webSearches?: number | undefined;
  fileSearches?: number | undefined;
}

/** The tokens of all these calls, the provider's own rounds included. */
export function totalUsage(calls: readonly ReportedUsage[]): Usage {
  const total = { ...NO_USAGE };
  for (const round of calls.flatMap((call) => [call, ...(call.otherRounds ?? [])]))
    for (const tier of Object.keys(total) as (keyof Usage)[]) total[tier] += round[tier];
  return total;
}
