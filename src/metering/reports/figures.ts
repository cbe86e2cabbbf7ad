import * as z from "zod";
import { promptTokensOf, type Usage } from "../../tokens/usage.ts";
import type { Savings } from "../entry.ts";
import { netOf, SUM_COLUMNS, type Sums, type TokenColumns } from "../sums.ts";

export const dollars = z.number().nullable();

export const usageSchema = z
  .object({ input: z.int(), cacheRead: z.int(), cacheWrite: z.int(), cacheWrite1h: z.int(), output: z.int() })
  .meta({ id: "Tokens", description: "Tokens by price tier. The tiers do not overlap." });

export const savingsSchema = z
  .object({
    compression: z.number(),
    folds: z.number(),
    stabilisation: z.number(),
    lifetime: z.number(),
    overhead: z.number(),
  })
  .meta({ id: "Savings", description: "The parts of a saving in dollars. Each may be negative." });

export const figuresSchema = z.object({
  requests: z.int(),
  costUsd: dollars.describe("Of the requests with a known price. Null when none of them had one."),
  savedUsd: dollars.describe("Net, estimated against the same requests sent direct. Negative for a loss."),
  savedShare: z.number().nullable().describe("savedUsd ÷ (costUsd + savedUsd)."),
  savings: savingsSchema.nullable(),
  usage: usageSchema,
  tokensBefore: z.int(),
  tokensAfter: z.int(),
  cacheReadRatio: z.number().nullable().describe("The share of prompt tokens read from the cache."),
  omissions: z.int().describe("Results that were shortened with loss or folded away."),
  retrievals: z.int(),
  retrievalRate: z.number().nullable().describe("retrievals ÷ omissions."),
  repeatedCalls: z.int(),
  folds: z.int(),
  gatewayMisses: z.int().describe("Cache misses that Trimtab caused without a fold. Each is a bug."),
  failedRequests: z.int(),
  estimatedRequests: z.int().describe("Requests whose usage the provider did not fully report."),
  unpricedRequests: z.int().describe("Requests left out of the dollars because their price is unknown."),
  subscription: z.object({ requests: z.int(), tokens: z.int() }).describe("Flat-fee traffic: no dollars."),
  shadow: z
    .object({ requests: z.int(), costUsd: z.number(), wouldSaveUsd: z.number() })
    .describe("What shadow mode estimates that it would have saved. It is no part of savedUsd."),
  subscriptionValueUsd: z
    .number()
    .describe("What flat-fee traffic would have cost at API prices. It is no part of costUsd."),
  renewals: z
    .object({ count: z.int(), costUsd: z.number(), earnedUsd: z.number() })
    .describe("Cache renewals in pauses. They are not among the requests. Their net is in savings.lifetime."),
  deferredTools: z
    .object({ requests: z.int(), searches: z.int(), savedUsd: z.number() })
    .describe(
      "Requests that left tools out of the prompt. savedUsd is net of searches, and is in savings.compression.",
    ),
});

export type Figures = z.infer<typeof figuresSchema>;

/** Adds up roll-up rows. `total`, unlike `sum`, gives 0 for no rows. */
export const SELECT_SUMS = SUM_COLUMNS.map((column) => `total(${column}) AS ${column}`).join(", ");

export function addUp(rows: Sums[]): Sums {
  const total = (column: keyof Sums): number => rows.reduce((sum, row) => sum + row[column], 0);
  return Object.fromEntries(SUM_COLUMNS.map((column) => [column, total(column)])) as Sums;
}

export function figuresOf(sums: Sums): Figures {
  const known = sums.priced_requests > 0 || sums.unpriced_requests + sums.subscription_requests === 0;
  const usage = usageOf(sums);
  const savings = savingsOf(sums);
  const saved = netOf(savings);
  return {
    requests: sums.requests,
    costUsd: known ? sums.cost_usd : null,
    savedUsd: known ? saved : null,
    savedShare: ratio(saved, sums.cost_usd + saved),
    savings: known ? savings : null,
    usage,
    tokensBefore: sums.tokens_before,
    tokensAfter: sums.tokens_after,
    cacheReadRatio: ratio(usage.cacheRead, promptTokensOf(usage)),
    omissions: sums.omissions,
    retrievals: sums.retrievals,
    retrievalRate: ratio(sums.retrievals, sums.omissions),
    repeatedCalls: sums.repeated_calls,
    folds: sums.folds,
    gatewayMisses: sums.gateway_misses,
    failedRequests: sums.failed_requests,
    estimatedRequests: sums.estimated_requests,
    unpricedRequests: sums.unpriced_requests,
    subscription: { requests: sums.subscription_requests, tokens: sums.subscription_tokens },
    shadow: {
      requests: sums.shadow_requests,
      costUsd: sums.shadow_cost_usd,
      wouldSaveUsd: sums.shadow_saved_usd,
    },
    renewals: { count: sums.renewals, costUsd: sums.renewal_cost_usd, earnedUsd: sums.renewal_earned_usd },
    deferredTools: {
      requests: sums.deferring_requests,
      searches: sums.tool_searches,
      savedUsd: sums.deferral_usd,
    },
    subscriptionValueUsd: sums.subscription_value_usd,
  };
}

export function usageOf(row: TokenColumns): Usage {
  return {
    input: row.input_tokens,
    cacheRead: row.cache_read_tokens,
    cacheWrite: row.cache_write_tokens,
    cacheWrite1h: row.cache_write_1h_tokens,
    output: row.output_tokens,
  };
}

export function savingsOf(row: Pick<Sums, `${keyof Savings}_usd`>): Savings {
  return {
    compression: row.compression_usd,
    folds: row.folds_usd,
    stabilisation: row.stabilisation_usd,
    lifetime: row.lifetime_usd,
    overhead: row.overhead_usd,
  };
}

function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null;
}
