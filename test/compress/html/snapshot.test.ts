import * as fc from "fast-check";
import { expect, test } from "vitest";
import { html } from "../../../src/compress/html/index.ts";

const viewOf = (lines, level) => html.compress(lines.join("\n"), { level });
const links = Array.from({ length: 40 }, (_, at) => [
  `  uid=1_${2 * at + 1} link "Page ${at}" url="https://example.com/${at}"`,
  `    uid=1_${2 * at + 2} StaticText "Page ${at}"`,
]).flat();

test("a large tree loses text that repeats a control's name, and keeps every other id and each link's address", () => {
  const others = [
    '  uid=1_81 StaticText "Page 39"',
    '  uid=1_82 button "Star"',
    '    uid=1_83 StaticText "225k"',
  ];
  const view = viewOf([...links, ...others], "balanced");
  expect(view.loss).toBe("recoverable");
  expect(view.text.split("\n").slice(-4)).toEqual([
    '  1_79 link "Page 39" url="https://example.com/39"',
    '  1_81 "Page 39"',
    '  1_82 button "Star"',
    '    1_83 "225k"',
  ]);
});

test("a line that a filter put under a stranger is not taken for its child", () => {
  expect(viewOf([...links.slice(0, -1), '    uid=1_900 StaticText "Page 39"'], "balanced").text).toContain(
    "1_900",
  );
});

test("a long description is cut, and what follows it stays", () => {
  const line = `  uid=1_81 button "Send" description="${"very ".repeat(100)}long" disableable disabled`;
  expect(viewOf([...links, line], "balanced").text).toMatch(
    /description="(?:very ){20,40}…" disableable disabled$/,
  );
});

const name = fc.stringMatching(/^[\w :"=[\]-]{0,12}$/);
const indent = fc.nat(3).map((depth) => "  ".repeat(depth));

test("a lossless view of a DevTools tree decodes to the original", async () => {
  const node = fc.tuple(indent, fc.constantFrom("link", "StaticText", "image"), name);
  await fc.assert(
    fc.property(fc.array(node, { minLength: 8 }), (nodes) => {
      const lines = nodes.map(([space, role, text], at) => `${space}uid=4_${at} ${role} "${text}"`);
      const view = viewOf(lines, "lossless");
      const decoded = view.text
        .split("\n")
        .slice(1)
        .map((line) => line.replace(/^( *\d+_\d+) "/, '$1 StaticText "').replace(/^ */, "$&uid="));
      expect([view.loss, decoded]).toEqual(["none", lines]);
    }),
    { seed: 13, numRuns: 100 },
  );
});

test("a view of a Playwright tree decodes to the original", async () => {
  const item = fc.oneof(
    name.map((text) => [`- link ${JSON.stringify(text)} [ref=e2] [cursor=pointer]:`, "  - /url: /docs?a=1"]),
    name.map((text) => [`- button ${JSON.stringify(text)} [ref=e3]`]),
    fc.constant(["- list [ref=e4]:", "  - text: Choose one:"]),
  );
  await fc.assert(
    fc.property(fc.array(item, { minLength: 8 }), (items) => {
      const lines = items.flat();
      const decoded = viewOf(lines, "balanced")
        .text.split("\n")
        .flatMap((line) =>
          line.replace(/ pointer\] url=(\S+)$/, "] [cursor=pointer]\n  /url: $1").split("\n"),
        )
        .map((line, at, all) => line.replace(/^ */, "$&- ") + (all[at + 1]?.startsWith(" ") ? ":" : ""));
      expect(decoded).toEqual(lines);
    }),
    { seed: 17, numRuns: 100 },
  );
});

test("a large tree in Playwright's spelling loses only text that repeats the name above it", () => {
  const items = Array.from({ length: 40 }, (_, at) => [
    `- link "Page ${at}" [ref=e${at}]`,
    `  - StaticText "Page ${at}"`,
  ]);
  const lines = [
    ...items.flat(),
    '- StaticText "Page 39"',
    '- button "Star" [ref=e90]',
    '  - StaticText "225k"',
  ];
  expect(viewOf(lines, "balanced").text.split("\n").slice(-4)).toEqual([
    'link "Page 39" [ref=e39]',
    'StaticText "Page 39"',
    'button "Star" [ref=e90]',
    '  StaticText "225k"',
  ]);
  expect(viewOf(lines, "lossless").text.split("\n")).toHaveLength(lines.length);
});
