import type { Usage } from "../tokens/usage.ts";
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

const TOKENS =
  "(input_tokens + cache_read_tokens + cache_write_tokens + cache_write_1h_tokens + output_tokens)";
const IS_SHADOW = "mode = 'shadow'";
const IS_RENEWAL = "purpose = 'renewal'";

/**
 * Every figure that the roll-ups add up, by column, with the SQL for what one ledger row adds to it.
 * The request counts tell a sum of $0 from an unknown one.
 */
export const SUMS = {
  requests: `NOT ${IS_RENEWAL}`,
  failed_requests: `NOT ${IS_RENEWAL} AND outcome = 'failed'`,
  estimated_requests: `NOT ${IS_RENEWAL} AND estimated`,
  priced_requests: `cost_usd IS NOT NULL AND ${TOKENS} > 0`,
  unpriced_requests: `cost_usd IS NULL AND NOT subscription AND ${TOKENS} > 0`,
  subscription_requests: "subscription",
  subscription_tokens: `iif(subscription, ${TOKENS}, 0)`,
  shadow_requests: IS_SHADOW,
  input_tokens: "input_tokens",
  cache_read_tokens: "cache_read_tokens",
  cache_write_tokens: "cache_write_tokens",
  cache_write_1h_tokens: "cache_write_1h_tokens",
  output_tokens: "output_tokens",
  tokens_before: "tokens_before",
  tokens_after: `iif(${IS_SHADOW}, tokens_before, tokens_after)`,
  omissions: `iif(${IS_SHADOW}, 0, omissions)`,
  retrievals: "retrievals",
  repeated_calls: "repeated_calls",
  folds: `NOT ${IS_SHADOW} AND detail -> 'fold' IS NOT NULL`,
  gateway_misses: "miss_cause = 'gateway'",
  cost_usd: "cost_usd",
  compression_usd: "compression_usd",
  folds_usd: "folds_usd",
  stabilisation_usd: "stabilisation_usd",
  lifetime_usd: "lifetime_usd",
  overhead_usd: "overhead_usd",
  shadow_cost_usd: `iif(${IS_SHADOW}, cost_usd, 0)`,
  shadow_saved_usd: "shadow_saved_usd",
  subscription_value_usd: "subscription_value_usd",
  renewals: `${IS_RENEWAL} AND ${TOKENS} > 0`,
  renewal_cost_usd: `iif(${IS_RENEWAL}, cost_usd, 0)`,
  renewal_earned_usd: "detail ->> 'renewalEarnedUsd'",
  deferring_requests: "detail -> 'deferral' IS NOT NULL",
  tool_searches: "detail ->> '$.deferral.searches'",
  deferral_usd: "detail ->> '$.deferral.savedUsd'",
};

export type Sums = Record<keyof typeof SUMS, number>;

export const SUM_COLUMNS = Object.keys(SUMS) as (keyof Sums)[];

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
