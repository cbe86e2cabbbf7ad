import * as z from "zod";

const dollars = z.number().min(0).max(1e9).nullable();
const rate = z.int().min(1).max(1e12).nullable();

/** The same four limits apply to a tenant and to a key. Null means none. */
export const limitsSchema = z.strictObject({
  budgetUsd: dollars.describe("Dollars per calendar month, UTC."),
  dailyBudgetUsd: dollars.describe("Dollars per day, UTC."),
  requestsPerMinute: rate.describe("Requests per minute."),
  tokensPerMinute: rate.describe("Input and output tokens per minute, cached ones included."),
});

export type Limits = z.infer<typeof limitsSchema>;

export const NO_LIMITS: Limits = {
  budgetUsd: null,
  dailyBudgetUsd: null,
  requestsPerMinute: null,
  tokensPerMinute: null,
};

/** Something that use is counted against. */
export interface Meter {
  id: string;
  of: "tenant" | "key";
  limits: Limits;
}

export function hasBudget(limits: Limits): boolean {
  return limits.budgetUsd !== null || limits.dailyBudgetUsd !== null;
}

export function hasRate(limits: Limits): boolean {
  return limits.requestsPerMinute !== null || limits.tokensPerMinute !== null;
}

/** Why a request may not go ahead. It is plain data, because an error loses its class over RPC. */
export interface Denial {
  code: "budget_exceeded" | "budget_reserved" | "rate_limited";
  message: string;
  retryAfterSeconds: number;
}
