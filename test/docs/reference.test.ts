import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { REFERENCE, withFreshTables } from "../../scripts/reference.ts";

const page = readFileSync(REFERENCE, "utf8");

it("has reference tables that agree with the schemas and the commands", () => {
  expect(page, "Run `npm run docs` to bring docs/reference.md up to date.").toBe(withFreshTables(page));
});

it.each(["keepWarmMinutes", "storeOriginals", "budgetUsd", "TRIMTAB_SECRET", "--dry-run", "demo"])(
  "puts back the row of %s when it is missing",
  (name) => {
    const lines = page.split("\n").filter((line) => !line.startsWith(`| \`${name}\` |`));
    expect(lines.join("\n")).not.toBe(page);
    expect(withFreshTables(lines.join("\n"))).toBe(withFreshTables(page));
  },
);
