import { promptTokensOf, type Usage } from "../tokens/usage.ts";
import type { LedgerEntry, Savings } from "./entry.ts";

export function netOf(savings: Savings): number {
  return savings.compression + savings.folds + savings.stabilisation + savings.lifetime + savings.overhead;
}

/** What the request really saved. In shadow mode nothing was changed, so that is nothing. */
export function realSavingsOf(entry: LedgerEntry): Savings | undefined {
  if (entry.mode !== "shadow") return entry.savings;
  return entry.savings && { compression: 0, folds: 0, stabilisation: 0, lifetime: 0, overhead: 0 };
}

export function shadowSavingOf(entry: LedgerEntry): number | undefined {
  return entry.mode === "shadow" && entry.savings ? netOf(entry.savings) : undefined;
}

/** Every figure that the roll-ups add up, by column. */
export const SUM_COLUMNS = [
  "requests",
  "failed_requests",
  "estimated_requests",
  "priced_requests",
  "unpriced_requests",
  "subscription_requests",
  "subscription_tokens",
  "shadow_requests",
  "input_tokens",
  "cache_read_tokens",
  "cache_write_tokens",
  "cache_write_1h_tokens",
  "output_tokens",
  "tokens_before",
  "tokens_after",
  "omissions",
  "retrievals",
  "repeated_calls",
  "folds",
  "gateway_misses",
  "cost_usd",
  "compression_usd",
  "folds_usd",
  "stabilisation_usd",
  "lifetime_usd",
  "overhead_usd",
  "shadow_cost_usd",
  "shadow_saved_usd",
  "subscription_value_usd",
  "renewals",
  "renewal_cost_usd",
  "renewal_earned_usd",
  "deferring_requests",
  "tool_searches",
  "deferral_usd",
] as const;

export type Sums = Record<(typeof SUM_COLUMNS)[number], number>;

export type TokenColumns = Record<
  `${"input" | "cache_read" | "cache_write" | "cache_write_1h" | "output"}_tokens`,
  number
>;

export function tokenColumnsOf(usage: Usage): TokenColumns {
  return {
    input_tokens: usage.input,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    cache_write_1h_tokens: usage.cacheWrite1h,
    output_tokens: usage.output,
  };
}

/** What one request adds to each roll-up. The request counts tell a sum of $0 from an unknown one. */
export function sumsOf(entry: LedgerEntry): Sums {
  const tokens = promptTokensOf(entry.usage) + entry.usage.output;
  const shadow = entry.mode === "shadow";
  const isRenewal = entry.purpose === "renewal";
  const priced = entry.costUsd !== undefined;
  const saved = realSavingsOf(entry);
  const omissions = entry.views.filter((view) => view.lossy).length + (entry.fold?.refs.length ?? 0);
  return {
    requests: Number(!isRenewal),
    failed_requests: Number(!isRenewal && entry.outcome === "failed"),
    estimated_requests: Number(!isRenewal && entry.estimated),
    priced_requests: Number(priced && tokens > 0),
    unpriced_requests: Number(!priced && !entry.subscription && tokens > 0),
    subscription_requests: Number(entry.subscription),
    subscription_tokens: entry.subscription ? tokens : 0,
    shadow_requests: Number(shadow),
    ...tokenColumnsOf(entry.usage),
    tokens_before: entry.tokensBefore,
    tokens_after: shadow ? entry.tokensBefore : entry.tokensAfter,
    omissions: shadow ? 0 : omissions,
    retrievals: entry.retrievals,
    repeated_calls: entry.repeatedCalls,
    folds: Number(!shadow && entry.fold !== undefined),
    gateway_misses: Number(entry.miss?.cause === "gateway"),
    cost_usd: entry.costUsd ?? 0,
    compression_usd: saved?.compression ?? 0,
    folds_usd: saved?.folds ?? 0,
    stabilisation_usd: saved?.stabilisation ?? 0,
    lifetime_usd: saved?.lifetime ?? 0,
    overhead_usd: saved?.overhead ?? 0,
    shadow_cost_usd: shadow ? (entry.costUsd ?? 0) : 0,
    shadow_saved_usd: shadowSavingOf(entry) ?? 0,
    renewals: Number(isRenewal && tokens > 0),
    renewal_cost_usd: isRenewal ? (entry.costUsd ?? 0) : 0,
    renewal_earned_usd: entry.renewalEarnedUsd ?? 0,
    deferring_requests: Number(entry.deferral !== undefined),
    tool_searches: entry.deferral?.searches ?? 0,
    deferral_usd: entry.deferral?.savedUsd ?? 0,
    subscription_value_usd: entry.subscriptionValueUsd ?? 0,
  };
}
