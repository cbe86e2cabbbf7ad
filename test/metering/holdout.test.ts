import { describe, expect, it } from "vitest";
import { conversations } from "../../bench/holdout-traffic.ts";
import { answerOf } from "../../src/metering/holdout/answer.ts";
import { compare, measure } from "../../src/metering/holdout/compare.ts";
import { seeded } from "../../src/metering/holdout/intervals.ts";

describe("with no true difference", () => {
  it("heavy-tailed costs get a false finding no more often than 95% confidence allows", () => {
    const random = seeded(7);
    const trials = 500;
    const findings = Array.from({ length: trials }, () => {
      const group = (count) => conversations(count, { spread: 2 }, random);
      return measure("costPerConversation", group(170), group(30)).finding;
    });
    expect(findings).not.toContain("not_enough_data");
    expect(findings.filter((finding) => finding !== "no_clear_difference").length).toBeLessThanOrEqual(
      trials / 20,
    );
  });

  it("the verdict is never a pass", () => {
    const random = seeded(8);
    const group = () => conversations(150, { spread: 1 }, random);
    expect(Array.from({ length: 20 }, () => compare(group(), group()).verdict)).not.toContain("pass");
  });

  it("pooling a large sample hides none of its variance, even when costs drift over time", () => {
    const [one] = conversations(1, { spread: 1 }, seeded(9));
    const drifting = Array.from({ length: 5000 }, (_, index) => ({ ...one, costUsd: 1 + index / 5000 }));
    const { interval } = measure("costPerConversation", drifting, drifting);
    const textbook = (1.96 * Math.sqrt(2 / 12 / 5000)) / 1.5;
    expect((interval.high - interval.low) / 2 / textbook).toBeCloseTo(1, 0.5);
  });

  it("identical conversations differ in nothing", () => {
    const [one] = conversations(1, { spread: 1, successRate: 1 }, seeded(9));
    const { metrics } = compare(Array(90).fill(one), Array(31).fill(one));
    expect(new Set(Object.values(metrics).map((metric) => metric.finding))).toEqual(
      new Set(["no_clear_difference"]),
    );
  });
});

describe("the verdict", () => {
  const versusControl = (population, count = 4000) => {
    const random = seeded(10);
    const treated = conversations(count, { spread: 1, keeps: () => 0.6, ...population }, random);
    return compare(treated, conversations(count, { spread: 1 }, random));
  };

  it("passes when tokens per solved task fall and nothing else does", () => {
    const { verdict, metrics } = versusControl({});
    expect(verdict).toBe("pass");
    expect(metrics.costPerConversation.finding).toBe("lower");
    expect(metrics.costPerConversation.interval.low).toBeLessThan(-0.4);
    expect(metrics.costPerConversation.interval.high).toBeGreaterThan(-0.4);
  });

  it.each([
    ["success", { successRate: 0.62 }],
    ["cacheReadRatio", { cacheReadRatio: 0.6 }],
    ["tokensPerSolved", { keeps: () => 0.97 }],
  ])("fails on %s alone", (check, population) => {
    expect(versusControl(population)).toMatchObject({
      verdict: "fail",
      checks: { success: "pass", cacheReadRatio: "pass", tokensPerSolved: "pass", [check]: "fail" },
    });
  });

  it("does not fail a cache-read ratio that fell only because there was less to read", () => {
    const random = seeded(11);
    const group = (population) => conversations(45, { spread: 0.05, ...population }, random);
    const comparison = compare(
      group({ keeps: () => 0.3, cacheReadRatio: 0.7 }).map((one) => ({ ...one, solved: null })),
      group({ cacheReadRatio: 0.8 }).map((one) => ({ ...one, solved: null })),
    );
    expect(comparison.metrics.cacheReadRatio.finding).toBe("lower");
    expect(comparison.checks.cacheReadRatio).toBe("pass");
    expect(answerOf(comparison)).toEqual({
      action: "keep",
      text: expect.stringMatching(
        /^Keep this policy: a conversation costs (69|70)\.\d% less .* no outcomes are reported/,
      ),
    });
  });

  it.each([
    ["keep", {}, 4000, /less .*, and tasks are solved as often\.$/],
    [
      "change",
      { successRate: 0.5 },
      500,
      /tasks solved is \d+\.\d points lower .*, although a conversation costs/,
    ],
    ["change", { keeps: () => 2 }, 500, /turn optimising off: a conversation costs \d+\.\d% more/],
    ["wait", { keeps: () => 1 }, 60, /between \d+\.\d% less and \d+\.\d% more/],
    ["wait", {}, 10, /10 optimised and 10 untouched conversations, and needs at least 30 of each/],
    ["start", {}, 0, /^No holdout ran/],
  ])("answers %s in one sentence for %o", (action, population, count, text) => {
    expect(answerOf(versusControl(population, count))).toEqual({ action, text: expect.stringMatching(text) });
  });

  it("waits for thirty conversations on each side, however large the change", () => {
    const { verdict, metrics } = versusControl({ keeps: () => 0.01 }, 29);
    expect(verdict).toBe("not_enough_data");
    expect(metrics.costPerConversation).toMatchObject({ finding: "not_enough_data", interval: null });
  });

  it("does not take thirty successes of thirty for proof that success is no lower", () => {
    const group = (seed) => conversations(30, { spread: 1, successRate: 1 }, seeded(seed));
    expect(compare(group(1), group(2)).checks.success).toBe("not_enough_data");
  });

  it("leaves out of a metric the conversations that have no price or no outcome", () => {
    const group = conversations(40, { spread: 1 }, seeded(3)).map((one) => ({
      ...one,
      costUsd: null,
      solved: null,
    }));
    const { metrics } = compare(group, group);
    expect(metrics.costPerConversation.treated).toEqual({ conversations: 0, value: null });
    expect(metrics.successRate.finding).toBe("not_enough_data");
    expect(metrics.tokensPerConversation.finding).toBe("no_clear_difference");
  });
});
