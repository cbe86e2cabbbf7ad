import { z } from "zod";
import { changeOf, intervalOf, ratioOf, type Scale, shareIntervalOf, type Unit } from "./intervals.ts";

/** What one whole conversation came to. */
export interface Observation {
  /** Null unless every request had a price. */
  costUsd: number | null;
  turns: number;
  promptTokens: number;
  cacheReadTokens: number;
  outputTokens: number;
  repeatedCalls: number;
  /** 1 or 0, or null when the client reported no outcome. */
  solved: number | null;
}

/** With fewer conversations than this on either side, no interval is given. */
export const MIN_CONVERSATIONS = 30;

/**
 * No sample can prove a difference of exactly nothing, so "no lower" means not shown to be lower, and shown
 * to be within a margin.
 */
export const TARGETS = { successMargin: 0.05, cacheReadMargin: 0.02, tokensPerSolvedChange: -0.2 };

const tokensOf = (one: Observation): number => one.promptTokens + one.outputTokens;

/** Each metric is a ratio of sums. A conversation that says nothing about it has no unit. */
const METRICS = {
  costPerConversation: { scale: "relative", unit: (c) => unitOf(c.costUsd, 1) },
  tokensPerConversation: { scale: "relative", unit: (c) => [tokensOf(c), 1] },
  turns: { scale: "relative", unit: (c) => [c.turns, 1] },
  cacheReadRatio: { scale: "absolute", unit: (c) => [c.cacheReadTokens, c.promptTokens] },
  repeatedCalls: { scale: "absolute", unit: (c) => [c.repeatedCalls, 1] },
  successRate: { scale: "absolute", unit: (c) => unitOf(c.solved, 1) },
  costPerSolved: { scale: "relative", unit: (c) => unitOf(c.costUsd, c.solved) },
  tokensPerSolved: { scale: "relative", unit: (c) => unitOf(tokensOf(c), c.solved) },
} satisfies Record<string, { scale: Scale; unit(one: Observation): Unit | undefined }>;

export type MetricName = keyof typeof METRICS;
const METRIC_NAMES = Object.keys(METRICS) as [MetricName, ...MetricName[]];

const sideSchema = z.object({ conversations: z.int(), value: z.number().nullable() });

const metricSchema = z.object({
  treated: sideSchema,
  control: sideSchema,
  scale: z.enum(["relative", "absolute"]),
  change: z.number().nullable().describe("treated ÷ control − 1 if relative, treated − control if absolute."),
  interval: z.object({ low: z.number(), high: z.number() }).nullable().describe("95%, for the change."),
  finding: z.enum(["lower", "higher", "no_clear_difference", "not_enough_data"]),
});

const verdictSchema = z.enum(["pass", "fail", "not_enough_data"]);

export const comparisonSchema = z
  .object({
    metrics: z.record(z.enum(METRIC_NAMES), metricSchema),
    checks: z.object({
      success: verdictSchema,
      cacheReadRatio: verdictSchema,
      tokensPerSolved: verdictSchema,
    }),
    verdict: verdictSchema.describe("Passes when all three checks do, and fails when any does."),
  })
  .meta({ id: "Comparison" });

export type Metric = z.infer<typeof metricSchema>;
export type Verdict = z.infer<typeof verdictSchema>;
export type Comparison = z.infer<typeof comparisonSchema>;

export function compare(treated: Observation[], control: Observation[]): Comparison {
  const entries = METRIC_NAMES.map((name) => [name, measure(name, treated, control)]);
  const metrics = Object.fromEntries(entries) as Comparison["metrics"];
  const checks = {
    success: noLower(metrics.successRate, TARGETS.successMargin),
    cacheReadRatio: noLower(metrics.cacheReadRatio, TARGETS.cacheReadMargin),
    tokensPerSolved: atMost(metrics.tokensPerSolved, TARGETS.tokensPerSolvedChange),
  };
  const results = Object.values(checks);
  const worst = (["fail", "not_enough_data"] as const).find((verdict) => results.includes(verdict));
  return { metrics, checks, verdict: worst ?? "pass" };
}

export function measure(name: MetricName, treated: Observation[], control: Observation[]): Metric {
  const { scale, unit } = METRICS[name];
  const a = treated.map((one): Unit | undefined => unit(one)).filter((part) => part !== undefined);
  const b = control.map((one): Unit | undefined => unit(one)).filter((part) => part !== undefined);
  const described = {
    treated: { conversations: a.length, value: finite(ratioOf(a)) },
    control: { conversations: b.length, value: finite(ratioOf(b)) },
    scale,
    change: finite(changeOf(ratioOf(a), ratioOf(b), scale)),
  };
  const unknown = { ...described, interval: null, finding: "not_enough_data" } as const;
  if (Math.min(a.length, b.length) < MIN_CONVERSATIONS) return unknown;

  const interval = name === "successRate" ? shareIntervalOf(a, b) : intervalOf(a, b, scale);
  if (!Number.isFinite(interval.high - interval.low)) return unknown;
  // Sums taken in another order differ in their last digits, which must not pass for a finding.
  const noise = 1e-9;
  const finding = interval.high < -noise ? "lower" : interval.low > noise ? "higher" : "no_clear_difference";
  return { ...described, interval, finding };
}

function noLower({ interval, finding }: Metric, margin: number): Verdict {
  if (finding === "lower") return "fail";
  return interval && interval.low >= -margin ? "pass" : "not_enough_data";
}

function atMost({ interval }: Metric, limit: number): Verdict {
  if (interval && interval.low > limit) return "fail";
  return interval && interval.high <= limit ? "pass" : "not_enough_data";
}

function unitOf(numerator: number | null, denominator: number | null): Unit | undefined {
  return numerator === null || denominator === null ? undefined : [numerator, denominator];
}

function finite(value: number): number | null {
  return Number.isFinite(value) ? value : null;
}
