import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Json } from "../../../src/json/node.ts";
import { inOrder, orderOf } from "../../../src/planner/caching/outline.ts";
import { volatileValues, withValues } from "../../../src/planner/caching/volatile.ts";

function reversed(value) {
  if (Array.isArray(value)) return value.map(reversed);
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value)
      .map(([name, each]) => [name, reversed(each)])
      .reverse(),
  );
}

it("puts tools and their fields back in their first order, byte for byte", () => {
  const tools = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), { maxLength: 5 });
  const property = fc.property(tools, fc.constantFrom(0, 2), (list, spacing) => {
    const spell = (tool) => JSON.stringify(tool, null, spacing);
    const shuffled = list.toReversed().map((tool) => Json.parse(spell(reversed(tool))));
    expect(inOrder(shuffled, orderOf(list.map(spell)))).toEqual(list.map(spell));
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

it("makes the first system prompt again from a later one and its values", () => {
  const first = "Today is 2026-03-01. Be brief.\nRequest id: ab-1, turn 9";
  const later = "Today is 2026-03-02. Be brief.\nRequest id: cdef-22, turn 10";
  expect(withValues(later, volatileValues(first))).toBe(first);
});
