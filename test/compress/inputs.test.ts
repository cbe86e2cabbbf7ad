// Inputs whose views once stated something false.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shown } from "./conversation.ts";
import { provenView } from "./round-trip.ts";

const input = (name) => readFileSync(new URL(`inputs/${name}`, import.meta.url), "utf8");

test("a ragged last row is not covered by a claim about every row", () => {
  const text = input("ragged-last-row.txt");
  for (const view of [shown(text), provenView(text)?.text]) {
    expect(view).toMatch(
      /^\[trimtab: 20 rows in columns and 1 other line, tabs for padding\]\nTOOL\t.*\tSTATE\n/,
    );
    expect(view).toContain("1.2.0 1.4.0 outdated");
  }
});

test("a log shows each change of its primary", () => {
  expect(shown(input("log-latest-state.log")).match(/db-\d/g)).toEqual(["db-1", "db-2", "db-3"]);
});

test("a page keeps its fraction and its power", () => {
  expect(shown(input("html-math.html"))).toContain("Take 1/2 cup and 10^3 mg.");
});

test("two tables are each summarised by themselves, once they are long enough to sample", () => {
  const text = input("two-tables.csv");
  expect(shown(text)).toBe(text);
  expect(shown(text, { level: "aggressive" }).match(/\w+: -?\d+ to -?\d+$/gm)).toEqual([
    "sales: 115 to 442",
    "refunds: -115 to -6",
  ]);
});

test("the greatest of numbers with dotted thousands stays", () => {
  expect(shown(input("dotted-thousands.csv"))).toMatch(/^a160;12\.400$.*Menge: 103 to 896$/ms);
});

test("dates and calls stay whole", () => {
  expect(shown(input("not-paths.txt"))).toBe(input("not-paths.txt"));
});
