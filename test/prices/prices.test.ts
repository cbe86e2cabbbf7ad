import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { contextWindowOf, costOf, priceOverridesSchema, ratesFor } from "../../src/prices/index.ts";

/** Dollars per million tokens: input, cache read, cache write, one-hour write, output. */
function perMillion(model, options?) {
  const rates = ratesFor(model, options);
  return rates && Object.values(rates).map((rate) => Number((rate * 1e6).toFixed(4)));
}

describe("list prices", () => {
  it.each([
    "claude-sonnet-4-6",
    "Claude-Sonnet-4-6[1m]",
    "anthropic/claude-sonnet-4.6",
    "global.anthropic.claude-sonnet-4-6",
    "claude-sonnet-4-6@20260217",
    "projects/p/locations/global/publishers/anthropic/models/claude-sonnet-4-6",
  ])("%s is Sonnet 4.6", (model) => {
    expect(perMillion(model)).toEqual([3, 0.3, 3.75, 6, 15]);
  });

  it.each([
    "claude-opus-5-6",
    "claude-opus-5-6[1m]",
    "anthropic/claude-opus-5.6",
    "anthropic/claude-opus-5.6:nitro",
    "global.anthropic.claude-opus-5-6-v1",
    "arn:aws:bedrock:us-east-1:111122223333:inference-profile/global.anthropic.claude-opus-5-6-v1:0",
    "claude-opus-5-6@20261221",
  ])("%s is Opus 5.6, which the library lacks", (model) => {
    expect(perMillion(model)).toEqual([4, 0.2, 5, 8, 20]);
    expect(contextWindowOf(model)).toBe(1_000_000);
  });

  it("a regional Bedrock profile costs a tenth more", () => {
    expect(perMillion("us.anthropic.claude-opus-5-5")).toEqual([4.4, 0.22, 5.5, 8.8, 22]);
    expect(perMillion("eu.anthropic.claude-opus-5-6")).toEqual([4.4, 0.22, 5.5, 8.8, 22]);
  });

  it("a long prompt moves the whole request to the higher tier", () => {
    expect(perMillion("gpt-6.3-astra", { promptTokens: 272_000 })).toEqual([8, 0.4, 10, 20, 40]);
    expect(perMillion("gpt-6.3-astra", { promptTokens: 272_001 })).toEqual([16, 0.8, 20, 40, 60]);
    expect(perMillion("models/gemini-2.5-pro", { promptTokens: 300_000 })).toEqual([2.5, 0.25, 2.5, 2.5, 15]);
  });

  it.each(["claude-opus-9", "gpt-9-astra", "my-deployment", "", "constructor", "x".repeat(1000)])(
    "an unknown model has no price, not a zero one (%#)",
    (model) => {
      expect(ratesFor(model, { overrides: { "*": { discount: 0.1 } } })).toBeUndefined();
    },
  );

  it("no model name makes a look-up throw", async () => {
    const name = fc.string({ unit: fc.constantFrom("claude", "gpt-", "5", "/", ".", "@", ":", "us.", "é") });
    await fc.assert(
      fc.property(name, (model) => Object.values(ratesFor(model) ?? {}).every(Number.isFinite)),
      { seed: 1 },
    );
  });

  it("each token is charged once, at its own tier", () => {
    const usage = { input: 1e6, cacheRead: 2e6, cacheWrite: 3e6, cacheWrite1h: 4e6, output: 5e6 };
    expect(costOf(usage, ratesFor("claude-sonnet-4-6"))).toBeCloseTo(3 + 0.6 + 11.25 + 24 + 75);
  });
});

describe("overrides", () => {
  it("an exact name beats the longest prefix, which beats a shorter one", () => {
    const overrides = {
      "*": { discount: 0.1 },
      "claude-*": { discount: 0.5 },
      "claude-opus-5-6": { input: 1, output: 2 },
    };
    expect(perMillion("gpt-6.2-sol", { overrides })).toEqual([1.8, 0.09, 2.25, 4.5, 9]);
    expect(perMillion("anthropic/claude-sonnet-4.6", { overrides })).toEqual([1.5, 0.15, 1.875, 3, 7.5]);
    expect(perMillion("us.anthropic.claude-opus-5-6", { overrides })).toEqual([1, 0.05, 1.25, 2, 2]);
  });

  it("an unlisted model gets no cache discount unless one is given", () => {
    expect(perMillion("house", { overrides: { house: { input: 1, output: 2 } } })).toEqual([1, 1, 1, 1, 2]);
  });

  it("a malformed price is refused with the accepted forms", () => {
    const result = priceOverridesSchema.safeParse({ house: { input: 1 } });
    expect(result.error?.issues[0]?.message).toMatch(/dollars per million tokens/);
  });
});
