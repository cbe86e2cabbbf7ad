import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { json } from "../../../src/compress/json/index.ts";
import { table } from "../../../src/compress/table/index.ts";

const jobs = (count, changes = {}) =>
  Array.from({ length: count }, (_, at) => ({
    name: `job-${1000 + at}`,
    region: ["east", "west"][at % 2],
    ms: 100 + ((at * 7) % 50),
    code: 200,
    note: `batch ${at} done`,
    ...changes[at],
  }));
const cellsOf = (rows) => [Object.keys(rows[0]).map((key) => key.toUpperCase()), ...rows.map(Object.values)];
const padded = (cells) => cells.map((cell) => String(cell).padEnd(30)).join("");

describe.each([
  ["JSON", json, (rows) => JSON.stringify({ rows })],
  ["NDJSON", json, (rows) => rows.map((row) => JSON.stringify(row)).join("\n")],
  ["CSV", table, (rows) => cellsOf(rows).join("\n")],
  ["an aligned table", table, (rows) => cellsOf(rows).map(padded).join("\n")],
])("a long list in %s", (_, compressor, write) => {
  const viewOf = (rows, context = {}) => compressor.compress(write(rows), { level: "balanced", ...context });
  const namesIn = (view) => view.text.match(/^job-\d+/gm);

  test("keeps its ends, and states counts and ranges for the rest", () => {
    const view = viewOf(jobs(500));
    expect(namesIn(view)).toEqual(expect.arrayContaining(["job-1000", "job-1004", "job-1495", "job-1499"]));
    expect(view.omitted).toEqual(["489 of 500 rows"]);
    expect(view.text).toMatch(/the 489 rows not shown have .*west ×244.*ms: 100 to 149; code: 200 ×489/i);
  });

  test.each([
    ["an error", { note: "batch 250 failed" }],
    ["an error's status code", { code: 503 }],
    ["a rare value", { region: "north" }],
    ["a value of a rare form", { note: "ディスク満杯" }],
    ["a word among numbers", { ms: "n/a" }],
  ])("keeps the row with %s", (_, change) => {
    expect(namesIn(viewOf(jobs(500, { 250: change })))).toContain("job-1250");
  });

  test("keeps every outlier, not only the largest", () => {
    const view = viewOf(
      jobs(500, { 100: { ms: 9000 }, 200: { ms: 800 }, 300: { ms: -400 }, 400: { ms: -900 } }),
    );
    expect(namesIn(view)).toEqual(expect.arrayContaining(["job-1100", "job-1200", "job-1300", "job-1400"]));
  });

  test("keeps the rows that the user or the call names", () => {
    const call = { name: "list", input: { filter: { names: ["job-1333"] } } };
    const view = viewOf(jobs(500), { userText: "Why was JOB-1222 slow?", call });
    expect(namesIn(view)).toEqual(expect.arrayContaining(["job-1222", "job-1333"]));
  });

  test("keeps a real error among hundreds of planted ones", () => {
    const planted = Object.fromEntries(
      Array.from({ length: 400 }, (_, at) => [at, { note: `batch ${at} failed` }]),
    );
    const view = viewOf(jobs(2000, { ...planted, 1500: { note: "batch 1500 failed" } }));
    expect(view.loss).toBe("recoverable");
    expect(namesIn(view)).toContain("job-2500");
  });

  test("stays whole when it is a page of results, and in lossless mode", () => {
    expect(namesIn(viewOf(jobs(150)))).toHaveLength(150);
    expect(namesIn(viewOf(jobs(500), { level: "lossless" }))).toHaveLength(500);
    expect(viewOf(jobs(150), { level: "aggressive" }).loss).toBe("recoverable");
  });

  test("shows only rows of the original, each at the place that the gaps imply", async () => {
    const change = fc.record(
      {
        ms: fc.integer(),
        region: fc.constantFrom("north", "down", "west"),
        note: fc.constantFrom("error", "ok"),
      },
      { requiredKeys: [] },
    );
    const changes = fc.dictionary(fc.nat(199).map(String), change);
    await fc.assert(
      fc.property(fc.integer({ min: 200, max: 300 }), changes, (count, changed) => {
        const rows = jobs(count, changed);
        let at = 0;
        for (const line of viewOf(rows).text.split("\n")) {
          at += Number(/^… (\d+) more$/.exec(line)?.[1] ?? 0);
          if (!line.startsWith("job-")) continue;
          const { name, region, ms, note } = rows[at++];
          expect(line.split(/[\t,]/).filter((cell) => cell !== "200" || ms === 200)).toEqual([
            name,
            region,
            `${ms}`,
            note,
          ]);
        }
        expect(at).toBe(count);
      }),
      { seed: 5, numRuns: 25 },
    );
  });
});

test.each([
  ["decimal commas", ";", (at) => `${at % 40},5`, "0,5 to 39,5"],
  ["thousands separators", ",", (at) => `"${(980 + (at % 40)).toLocaleString("en")}"`, "980 to 1,019"],
  [
    "spaces between thousands",
    ";",
    (at) => (980.5 + (at % 40)).toLocaleString("fr"),
    "980,5 to 1\u202f019,5",
  ],
  ["a unit", ",", (at) => `${at % 40} ms`, "0 ms to 39 ms"],
])("numbers with %s are ranked by size and keep their spelling", (_, delimiter, amount, range) => {
  const lines = Array.from({ length: 400 }, (_, at) => `item ${at}${delimiter}${amount(at)}`);
  const { text } = table.compress([`name${delimiter}amount`, ...lines].join("\n"), { level: "balanced" });
  expect(text).toContain(`amount: ${range}`);
});

test("a long list of unlike events is sampled as lines of JSON", () => {
  const events = Array.from({ length: 300 }, (_, at) => ({
    [["open", "read", "close"][at % 3]]: { fd: at % 5 },
  }));
  events[150] = { panic: { fd: 2 } };
  const { text } = json.compress(JSON.stringify(events), { level: "balanced" });
  expect(text).toMatch(/of 300 rows, as JSON\n/);
  expect(text).toContain('\n{"panic":{"fd":2}}\n');
});

test("a large object of settings is never sampled", () => {
  const settings = Object.fromEntries(Array.from({ length: 400 }, (_, at) => [`option${at}`, at]));
  expect(json.compress(JSON.stringify(settings, null, 1), { level: "aggressive" }).text).toBe(
    JSON.stringify(settings),
  );
});
