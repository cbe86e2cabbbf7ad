import { sum } from "../planner/history/draft.ts";
import { costOfCall, ratesOfRound } from "../prices/calls.ts";
import type { PriceOverrides } from "../prices/index.ts";
import { type Rates, type ReportedUsage, totalUsage, type Usage } from "../tokens/usage.ts";

/** One call to a provider. Whatever its purpose, it is priced and booked by the code here. */
export interface Attempt {
  /** "retrieval" is a hidden round, which follows the gateway's answer to its own tool. */
  purpose: "request" | "retrieval" | "summary" | "renewal";
  upstream: string;
  model: string;
  /** Nothing if no response came. */
  status: number | undefined;
  startedAt: number;
  /** When the response's headers came, or the call failed. */
  answeredAt: number;
  endedAt: number;
  /** Nothing for a call that the provider refused, and so does not bill. */
  usage: ReportedUsage | undefined;
  /** The provider did not report all of the usage, so some of it is our own count. */
  estimated: boolean;
  /** Its reply broke off, and another attempt took its place. */
  discarded?: boolean;
  /** The share of the output that called the gateway's own tool. */
  hiddenOutput?: number;
}

export type BilledAttempt = Attempt & { usage: ReportedUsage };

export const isBilled = (attempt: Attempt): attempt is BilledAttempt => attempt.usage !== undefined;

/** The billed attempts that made up the client's reply: its own request first, then each hidden round. */
export const roundsIn = (attempts: readonly Attempt[]): BilledAttempt[] =>
  attempts.filter(isBilled).filter(({ purpose, discarded }) => purpose !== "summary" && !discarded);

/** On what terms a call is paid for. */
export interface Payer {
  /** A flat fee, so that its calls have no price. */
  subscription: boolean;
  prices: PriceOverrides;
}

/** The rates of the round that read the call's own prompt, on the terms that its usage names. */
export function ratesOf(
  { subscription, prices }: Payer,
  { model, usage }: { model: string; usage: ReportedUsage },
): Rates | undefined {
  return subscription ? undefined : ratesOfRound(model, usage, prices);
}

export type PricedAttempt = Attempt & { costUsd: number | undefined };

export function priceEach(payer: Payer, attempts: readonly Attempt[]): PricedAttempt[] {
  return attempts.map((attempt) => ({ ...attempt, costUsd: billFor(payer, [attempt]).costUsd }));
}

export interface Bill {
  usage: Usage;
  /** Unknown as soon as any one price is. */
  costUsd: number | undefined;
  /** On a flat fee, what the calls would have cost at API prices. */
  subscriptionValueUsd: number | undefined;
  estimated: boolean;
}

export function billFor(payer: Payer, attempts: readonly Attempt[]): Bill {
  const billed = attempts.filter(isBilled);
  const costs = billed.map(({ model, usage }) => costOfCall(model, usage, payer.prices));
  const total = costs.includes(undefined) ? undefined : sum(costs, (cost) => cost ?? 0);
  return {
    usage: totalUsage(billed.map(({ usage }) => usage)),
    costUsd: payer.subscription ? undefined : total,
    subscriptionValueUsd: payer.subscription ? total : undefined,
    estimated: billed.some(({ estimated }) => estimated),
  };
}
