import * as z from "zod";
import { changeOf, intervalOf, ratioOf, type Scale, shareIntervalOf, type Unit } from "./intervals.ts";

/** What one whole conversation came to, or in a large sample the sum of a few. */
export interface Observation {
  conversations: number;
  /** Null unless every request had a price. */
  costUsd: number | null;
  turns: number;
  promptTokens: number;
  cacheReadTokens: number;
  outputTokens: number;
  repeatedCalls: number;
  /** How many solved their task, or null when the client reported no outcome. */
  solved: number | null;
}

/** With fewer conversations than this on either side, no interval is given. */
export const MIN_CONVERSATIONS = 30;

/**
 * No sample can prove a difference of exactly nothing, so "no lower" means not shown to be lower, and shown
 * to be within a margin.
 */
export const TARGETS = { successMargin: 0.05, cacheReadMargin: 0.02, tokensPerSolvedChange: -0.2 };

/** The rise in uncached tokens that is too small to matter. */
const UNCACHED_MARGIN = 0.1;

const tokensOf = (one: Observation): number => one.promptTokens + one.outputTokens;

/** Each metric is a ratio of sums. A conversation that says nothing about it has no unit. */
const METRICS = {
  costPerConversation: { scale: "relative", unit: (c) => unitOf(c.costUsd, c.conversations) },
  tokensPerConversation: { scale: "relative", unit: (c) => [tokensOf(c), c.conversations] },
  turns: { scale: "relative", unit: (c) => [c.turns, c.conversations] },
  cacheReadRatio: { scale: "absolute", unit: (c) => [c.cacheReadTokens, c.promptTokens] },
  uncachedTokens: { scale: "relative", unit: (c) => [c.promptTokens - c.cacheReadTokens, c.conversations] },
  repeatedCalls: { scale: "absolute", unit: (c) => [c.repeatedCalls, c.conversations] },
  successRate: { scale: "absolute", unit: (c) => unitOf(c.solved, c.conversations) },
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
    cacheReadRatio: cachingKept(metrics),
    tokensPerSolved: atMost(metrics.tokensPerSolved, TARGETS.tokensPerSolvedChange),
  };
  const results = Object.values(checks);
  const worst = (["fail", "not_enough_data"] as const).find((verdict) => results.includes(verdict));
  return { metrics, checks, verdict: worst ?? "pass" };
}

export function measure(name: MetricName, treated: Observation[], control: Observation[]): Metric {
  const { scale, unit } = METRICS[name];
  const a = sideOf(treated, unit);
  const b = sideOf(control, unit);
  const described = {
    treated: { conversations: a.conversations, value: finite(a.value) },
    control: { conversations: b.conversations, value: finite(b.value) },
    scale,
    change: finite(changeOf(a.value, b.value, scale)),
  };
  const unknown = { ...described, interval: null, finding: "not_enough_data" } as const;
  if (Math.min(a.conversations, b.conversations) < MIN_CONVERSATIONS) return unknown;

  const interval =
    name === "successRate" ? shareIntervalOf(a.units, b.units) : intervalOf(a.units, b.units, scale);
  if (!Number.isFinite(interval.high - interval.low)) return unknown;
  // Sums taken in another order differ in their last digits, which must not pass for a finding.
  const noise = 1e-9;
  const finding = interval.high < -noise ? "lower" : interval.low > noise ? "higher" : "no_clear_difference";
  return { ...described, interval, finding };
}

function sideOf(
  group: Observation[],
  unit: (one: Observation) => Unit | undefined,
): { units: Unit[]; conversations: number; value: number } {
  const units = group.map(unit).filter((part) => part !== undefined);
  const conversations = group.reduce((sum, one) => sum + (unit(one) ? one.conversations : 0), 0);
  return { units, conversations, value: ratioOf(units) };
}

function noLower({ interval, finding }: Metric, margin: number): Verdict {
  if (finding === "lower") return "fail";
  return interval && interval.low >= -margin ? "pass" : "not_enough_data";
}

/**
 * Removing tokens that would have been read from the cache lowers the ratio, and that is the saving at work.
 * Caching has only suffered if more tokens are also paid for at the full rate.
 */
function cachingKept({ cacheReadRatio, uncachedTokens }: Comparison["metrics"]): Verdict {
  const ratio = noLower(cacheReadRatio, TARGETS.cacheReadMargin);
  const { interval, finding } = uncachedTokens;
  if (ratio === "pass" || (interval && interval.high <= UNCACHED_MARGIN)) return "pass";
  return ratio === "fail" && finding === "higher" ? "fail" : "not_enough_data";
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
