import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { longCachePays } from "../../../src/planner/caching/lifetime.ts";
import { chanceOfLasting, countPause } from "../../../src/planner/caching/pause-odds.ts";
import { playPause, renewalCost, renewalsFor } from "../../../src/planner/caching/pauses.ts";

const MINUTE = 60_000;
const rates = { input: 1, cacheRead: 0.05, cacheWrite: 1.25, cacheWrite1h: 2, output: 5 };
const pause = (changes = {}) => ({
  kind: "later",
  cachedTokens: 100_000,
  plainTokens: 0,
  sharedTokens: 0,
  foldableTokens: 0,
  lifetimeMs: 5 * MINUTE,
  rates,
  allowance: Infinity,
  maxMs: 120 * MINUTE,
  ...changes,
});
const counted = (minutes: number, times: number) =>
  Array.from({ length: times }).reduce((counts) => countPause(counts, "later", minutes * MINUTE), {});

describe("the renewals that a pause gets", () => {
  const usual = renewalsFor(pause());

  it("are more after a tool call, and where reads are cheap", () => {
    expect(usual).toBeGreaterThan(2);
    expect(renewalsFor(pause({ kind: "call" }))).toBeGreaterThan(usual);
    expect(renewalsFor(pause({ rates: { ...rates, cacheRead: 0.025 } }))).toBeGreaterThan(usual);
    expect(renewalsFor(pause({ rates: { ...rates, cacheRead: 0.1 } }))).toBeLessThan(usual);
  });

  it.each([
    ["others keep most of the prompt warm", { sharedTokens: 95_000 }],
    ["a cold fold would remove most of it", { foldableTokens: 90_000 }],
    ["most of it lies after the last marker", { cachedTokens: 5000, plainTokens: 50_000 }],
    ["nothing is cached", { cachedTokens: 0 }],
  ])("are none when %s", (_, changes) => expect(renewalsFor(pause(changes))).toBe(0));

  it("follow what has been learned, the owner's habits over the tenant's", () => {
    const [leaves, lunches] = [counted(Infinity, 300), counted(50, 300)];
    expect(renewalsFor(pause(), [leaves])).toBe(0);
    expect(playPause(5 * MINUTE, renewalsFor(pause(), [leaves, lunches]), 50 * MINUTE).isWarm).toBe(true);
    expect(playPause(5 * MINUTE, usual, 50 * MINUTE)).toEqual({ sent: usual, isWarm: false });
  });

  it("never pass the allowance or the longest time, whatever has been learned", () => {
    const pauses = fc.array(fc.oneof(fc.nat(300 * MINUTE), fc.constant(Infinity)), { maxLength: 500 });
    const property = fc.property(pauses, fc.nat(200_000), fc.nat(200 * MINUTE), (seen, allowance, maxMs) => {
      const counts = seen.reduce((all, ms) => countPause(all, "later", ms), {});
      const renewals = renewalsFor(pause({ allowance, maxMs }), [counts]);
      expect(renewals * renewalCost(pause())).toBeLessThanOrEqual(allowance);
      expect(renewals * 4.5 * MINUTE).toBeLessThanOrEqual(maxMs);
      const lasts = chanceOfLasting("later", [counts]);
      expect(lasts(4.5 * MINUTE)).toBeCloseTo(1);
      expect(lasts(maxMs + MINUTE)).toBeLessThanOrEqual(lasts(maxMs + 1) + 1e-12);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("the one-hour cache", () => {
  /** Every tenth request follows a pause, and rewrites everything. */
  const working = (minutes: number) =>
    Array.from({ length: 31 }, (_, i) => {
      const [cached, isCold] = [20_000 + 1000 * i, i % 10 === 0];
      const usage = {
        input: 0,
        cacheRead: isCold ? 0 : cached - 1000,
        cacheWrite: isCold ? cached : 1000,
        cacheWrite1h: 0,
        output: 0,
      };
      return { conversationId: "c", pauseMs: isCold && i > 0 ? minutes * MINUTE : 1000, usage };
    });

  it("is bought for short pauses only where they cannot be renewed, and for long ones either way", () => {
    const pays = (minutes: number, renewForMs: number) => longCachePays(working(minutes), rates, renewForMs);
    expect([pays(8, 0), pays(8, 120 * MINUTE), pays(55, 120 * MINUTE)]).toEqual([true, false, true]);
  });
});
