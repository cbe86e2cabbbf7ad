import { sum } from "../planner/history/draft.ts";
import { costOf, type PriceOverrides, ratesFor } from "../prices/index.ts";
import { NO_USAGE, promptTokensOf, type Rates, type Usage } from "../tokens/usage.ts";

/** One call to a provider. Whatever its purpose, it is priced and booked by the code here. */
export interface Attempt {
  /** "retrieval" is a hidden round, which follows the gateway's answer to its own tool. */
  purpose: "request" | "retrieval" | "summary";
  upstream: string;
  model: string;
  /** Nothing if no response came. */
  status: number | undefined;
  startedAt: number;
  /** When the response's headers came, or the call failed. */
  answeredAt: number;
  endedAt: number;
  /** Nothing for a call that the provider refused, and so does not bill. */
  usage: Usage | undefined;
  /** The provider did not report all of the usage, so some of it is our own count. */
  estimated: boolean;
  /** The share of the output that called the gateway's own tool. */
  hiddenOutput?: number;
}

export type BilledAttempt = Attempt & { usage: Usage };

export const isBilled = (attempt: Attempt): attempt is BilledAttempt => attempt.usage !== undefined;

/** The billed attempts that made up the client's reply: its own request first, then each hidden round. */
export const roundsIn = (attempts: readonly Attempt[]): BilledAttempt[] =>
  attempts.filter(isBilled).filter(({ purpose }) => purpose !== "summary");

/** On what terms a call is paid for. */
export interface Payer {
  /** A flat fee, so that its calls have no price. */
  subscription: boolean;
  prices: PriceOverrides;
}

export function ratesOf(
  { subscription, prices }: Payer,
  { model, usage }: { model: string; usage: Usage },
): Rates | undefined {
  return subscription
    ? undefined
    : ratesFor(model, { promptTokens: promptTokensOf(usage), overrides: prices });
}

export interface Bill {
  usage: Usage;
  /** Unknown as soon as any one price is. */
  costUsd: number | undefined;
  estimated: boolean;
}

export function billFor(payer: Payer, attempts: readonly Attempt[]): Bill {
  const billed = attempts.filter(isBilled);
  const costs = billed.map((attempt) => {
    const rates = ratesOf(payer, attempt);
    return rates && costOf(attempt.usage, rates);
  });
  const tiers = Object.keys(NO_USAGE) as (keyof Usage)[];
  const totals = tiers.map((tier) => [tier, sum(billed, ({ usage }) => usage[tier])]);
  return {
    usage: { ...NO_USAGE, ...Object.fromEntries(totals) },
    costUsd: payer.subscription || costs.includes(undefined) ? undefined : sum(costs, (cost) => cost ?? 0),
    estimated: billed.some(({ estimated }) => estimated),
  };
}
