import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { excerpt, isRetrieved, PAGE_CHARS } from "../../src/compress/excerpt/index.ts";
import { marker, refOf } from "../../src/compress/marker.ts";

const numbered = (count) => Array.from({ length: count }, (_, i) => `row ${i + 1} is fine\n`).join("");
const nextOf = (answer) => answer.match(/\[trimtab: more[^\]]* lines="([^"]+)"\]$/)?.[1];

function pagesOf(original, find) {
  const pages = [excerpt(original, { find })];
  for (let lines = nextOf(pages[0]); lines; lines = nextOf(pages.at(-1)))
    pages.push(excerpt(original, { find, lines }));
  return pages;
}

/** A page's quoted text. One that ends inside a line has a line break added before its last marker. */
function textOf(page) {
  const body = page.slice(page.indexOf("\n") + 1);
  if (!nextOf(page)) return body;
  return body.slice(0, body.lastIndexOf("[trimtab: more") - (/^[^\n]*-\d+:\d+ of/.test(page) ? 1 : 0));
}

describe("lines", () => {
  it.each(["2-3", " 2 - 3 ", "L2-L3", "lines 2 to 3", "2..3", "2,3"])(
    "reads %j as lines 2 and 3",
    (lines) => {
      expect(excerpt("a\r\nb\r\nc\r\nd", { lines })).toBe("[trimtab: retrieved lines 2-3 of 4]\nb\r\nc\r\n");
    },
  );

  it("stops at the end of the original", () => {
    expect(excerpt("a\nb\n", { lines: "2-900" })).toBe("[trimtab: retrieved lines 2-2 of 2]\nb\n");
  });

  it("takes empty, null and numeric arguments as a model means them", () => {
    expect(excerpt("a\nb\nc", { find: "", lines: 2 })).toBe("[trimtab: retrieved lines 2-2 of 3]\nb\n");
    expect(excerpt("a", { find: null, lines: null })).toBe("[trimtab: retrieved lines 1-1 of 1]\na");
  });

  it.each([
    ["soon", 'such as "120-180"'],
    ["9-12", "only 3 lines"],
    ["3-1", "must start before it ends"],
  ])("explains what is wrong with %j", (lines, reason) => {
    expect(excerpt("a\nb\nc", { lines })).toContain(reason);
  });

  it("gives the whole original, exactly, to whoever follows the pages", async () => {
    const piece = fc.tuple(fc.constantFrom("x", "é\n", "😀", "\r\n", "a line\n"), fc.nat(20_000));
    await fc.assert(
      fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
        const original = `>${pieces.map(([text, times]) => text.repeat(times)).join("")}`;
        const pages = pagesOf(original);
        expect(pages.every((page) => page.length < PAGE_CHARS + 200 && page.isWellFormed())).toBe(true);
        expect(pages.map(textOf).join("") === original).toBe(true);
      }),
      { seed: 1, numRuns: 25 },
    );
  });
});

describe("find", () => {
  it("shows a match among its neighbours, and says where it is", () => {
    expect(excerpt(numbered(99), { find: "row 50 " })).toBe(
      `[trimtab: retrieved 1 of 1 match]\n[trimtab: lines 47-53]\n${numbered(53).slice(numbered(46).length)}`,
    );
  });

  it("is literal", () => {
    expect(excerpt("a.c\n", { find: "a.c" })).toContain("1 of 1 match");
    expect(excerpt("abc\n", { find: "a.c" })).toContain("no match");
  });

  it("cuts a window out of one huge line", () => {
    const answer = excerpt(`${"x".repeat(1e6)}needle=42${"y".repeat(1e6)}`, { find: "needle" });
    expect(answer).toContain("[trimtab: lines 1:999601-1:1000406]");
    expect(answer).toContain("needle=42");
  });

  it("finds text that a view unescaped, and says that the match is loose", () => {
    const answer = excerpt(JSON.stringify({ body: 'Set "Mode"\r\n  to C:\\x' }), {
      find: 'set "mode" to c:\\x',
    });
    expect(answer).toContain("1 of 1 match, ignoring case, spacing and escapes");
  });

  it("pages through every match once", () => {
    const pages = pagesOf(numbered(5000), "fine");
    expect(pages.length).toBeGreaterThan(3);
    expect(pages.reduce((sum, page) => sum + Number(page.match(/retrieved (\d+)/)[1]), 0)).toBe(5000);
  });
});

it("recognises excerpts and views inside another tool's wrapping, but not talk about them", () => {
  const view = `3 rows\n${marker("412 rows omitted", refOf("rows"))}`;
  for (const text of [excerpt("a", {}), excerpt("a", { find: "a" }), view])
    expect(isRetrieved(JSON.stringify({ content: [{ text }] }))).toBe(true);
  expect(isRetrieved("Markers look like [trimtab: … ref=REF] or [trimtab: retrieved lines].")).toBe(false);
});
