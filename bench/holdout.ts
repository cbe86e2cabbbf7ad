// How often the holdout's cost comparison is wrong, and how often it finds a real saving.
// Usage: node bench/holdout.ts [trials]
import { measure, type Observation } from "../src/metering/holdout/compare.ts";
import { seeded } from "../src/metering/holdout/intervals.ts";
import { conversations, type Population } from "./holdout-traffic.ts";

const trials = Number(process.argv[2] ?? 1000);
const random = seeded(2026);

/** Long conversations save up to 40% and short ones nothing, which is how folds behave. */
const unevenly = (size: number): number => 1 - (0.4 * size) / (size + 5);
const CASES: [effect: string, treated: number, control: number, population: Population][] = [
  ["none", 270, 30, { spread: 1 }],
  ["none", 270, 30, { spread: 2 }],
  ["none", 900, 100, { spread: 1.5 }],
  ["none", 500, 500, { spread: 2 }],
  ["25% each", 900, 100, { spread: 1, keeps: () => 0.75 }],
  ["25% each", 500, 500, { spread: 1, keeps: () => 0.75 }],
  ["25% each", 2500, 2500, { spread: 1.5, keeps: () => 0.75 }],
  ["uneven", 900, 100, { spread: 1.5, keeps: unevenly }],
  ["uneven", 2500, 2500, { spread: 1.5, keeps: unevenly }],
];

function trueChange({ spread, keeps = () => 1 }: Population): number {
  // Weighted by size, a log-normal is the same log-normal moved up by its variance.
  let kept = 0;
  let weights = 0;
  for (let z = -8; z <= 8; z += 0.01) {
    const weight = Math.exp(-(z ** 2) / 2);
    kept += weight * keeps(Math.exp(spread * z + spread ** 2));
    weights += weight;
  }
  return kept / weights - 1;
}

/** The textbook comparison of two means, for contrast. */
function welchFindsDifference(a: Observation[], b: Observation[]): boolean {
  const summary = (group: Observation[]): [mean: number, variance: number] => {
    const costs = group.map((one) => one.costUsd ?? 0);
    const mean = costs.reduce((sum, cost) => sum + cost) / costs.length;
    return [
      mean,
      costs.reduce((sum, cost) => sum + (cost - mean) ** 2, 0) / (costs.length - 1) / costs.length,
    ];
  };
  const [[meanA, varianceA], [meanB, varianceB]] = [summary(a), summary(b)];
  return Math.abs(meanA - meanB) > 1.96 * Math.sqrt(varianceA + varianceB);
}

const share = (count: number): string => `${((100 * count) / trials).toFixed(1)}%`;

console.table(
  CASES.map(([effect, treated, control, population]) => {
    const truth = trueChange(population);
    const counts = { found: 0, welch: 0, covered: 0, overstated: 0 };
    for (let trial = 0; trial < trials; trial++) {
      const a = conversations(treated, population, random);
      const b = conversations(control, { spread: population.spread }, random);
      const { finding, interval } = measure("costPerConversation", a, b);
      if (finding === "lower" || finding === "higher") counts.found++;
      if (interval && interval.low <= truth && truth <= interval.high) counts.covered++;
      if (interval && interval.high < truth) counts.overstated++;
      if (welchFindsDifference(a, b)) counts.welch++;
    }
    return {
      effect,
      groups: `${treated} / ${control}`,
      spread: population.spread,
      "finds a difference": share(counts.found),
      "interval holds the truth": share(counts.covered),
      "overstates the saving": share(counts.overstated),
      "Welch's test finds one": share(counts.welch),
    };
  }),
);
