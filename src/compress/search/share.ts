import type { Level } from "../types.ts";

/** The most items that each group may keep if all groups together are to cost no more than the budget. */
export function fairShare(groups: readonly (readonly string[])[], budget: number): number {
  const costOfRank: number[] = [];
  for (const group of groups)
    group.forEach((item, rank) => {
      costOfRank[rank] = (costOfRank[rank] ?? 0) + item.length + 1;
    });
  let spent = 0;
  const over = costOfRank.findIndex((cost) => {
    spent += cost;
    return spent > budget;
  });
  return over < 0 ? costOfRank.length : over;
}

/** A grouped result is huge above this size, and is then cut to the smaller one. */
export function budgetFor(chars: number, level: Level): number | undefined {
  if (level === "lossless") return undefined;
  const budget = level === "balanced" ? 16_000 : 6_000;
  return chars > 2 * budget ? budget : undefined;
}
