import type { Observation } from "../src/metering/holdout/compare.ts";

export interface Population {
  /** The standard deviation of a conversation's log size. At 2, the top 1% make 37% of the bill. */
  spread: number;
  /** What is left of a conversation of this size after treatment. */
  keeps?: (size: number) => number;
  successRate?: number;
  cacheReadRatio?: number;
}

export function normal(random: () => number): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Simulated conversations with log-normal sizes. Longer ones read more of their prompt from the cache. */
export function conversations(count: number, population: Population, random: () => number): Observation[] {
  const { spread, keeps = () => 1, successRate = 0.7, cacheReadRatio = 0.92 } = population;
  return Array.from({ length: count }, () => {
    const size = Math.exp(spread * normal(random));
    const promptTokens = 200_000 * size * keeps(size);
    const turns = 1 + Math.round(10 * Math.sqrt(size));
    return {
      conversations: 1,
      costUsd: promptTokens * 7e-7,
      turns,
      promptTokens,
      cacheReadTokens: promptTokens * cacheReadRatio * (1 - random() / turns),
      outputTokens: promptTokens / 200,
      repeatedCalls: Math.floor(random() * turns * 0.2),
      solved: Number(random() < successRate),
    };
  });
}
