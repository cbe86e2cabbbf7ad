import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { table } from "../../../src/compress/table/index.ts";

const viewOf = (text) => table.compress(text, { level: "balanced" })?.text;
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** The header and rows that a lossless view stands for, with each row as a record. */
function decode(view, separator) {
  const lines = view.slice(view.indexOf("[trimtab:")).split("\n").slice(1);
  const [constants, patterns, aliases] = [{}, {}, new Map()];
  for (; ; lines.shift()) {
    const [, name, value] = /^every row has (.*?) = (.*)$/.exec(lines[0]) ?? [];
    const [, column, pattern] = /^(.*) is short for (.*)$/.exec(lines[0]) ?? [];
    const [, alias, meaning] = /^(\*\d+) = (.*)$/.exec(lines[0]) ?? [];
    if (name) constants[name] = value;
    else if (column) patterns[column] = pattern;
    else if (alias) aliases.set(alias, meaning);
    else break;
  }
  const [header, ...rows] = lines.map((line) => line.split(separator));
  const expand = (name, cell) => patterns[name]?.replace(`\${${name}}`, () => cell) ?? cell;
  const entry = (name, cell) => [name, expand(name, aliases.get(cell) ?? cell)];
  return rows.map((cells) => ({
    ...constants,
    ...Object.fromEntries(header.map((name, at) => entry(name, cells[at]))),
  }));
}

describe("aligned tables", () => {
  const services = [
    "SERVICE ID      PORT  LAST SEEN           COMMAND",
    "gateway           80  2 minutes ago       serve --all",
    "billing         8080                      serve",
    "mailer            25  an hour ago           \\_ send  now",
  ];

  test("lose their padding, but not their empty cells, two-word labels or tree indentation", () => {
    expect(viewOf(services.join("\n")).split("\n")).toEqual([
      "[trimtab: 3 rows, tabs for padding]",
      "SERVICE ID\tPORT\tLAST SEEN\tCOMMAND",
      "gateway\t80\t2 minutes ago\tserve --all",
      "billing\t8080\t\tserve",
      "mailer\t25\tan hour ago\t  \\_ send  now",
    ]);
  });

  test("keep a title, a footer and a second table, with CRLF and a byte-order mark", () => {
    const text = ["Services of today", ...services, "", ...services, "", "6 listed."].join("\n");
    const view = viewOf(text);
    expect(view).toMatch(/^Services of today\n\[trimtab: 3 rows.*\n\n\[trimtab: 3 rows.*\n\n6 listed\.$/s);
    expect(viewOf(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toBe(view);
  });

  test("stay exact when a search found them in a file", () => {
    const call = { name: "Bash", input: { command: "grep -A5 SERVICE README.md" } };
    expect(table.compress(services.join("\n"), { level: "balanced", call })).toBeUndefined();
  });

  test("keep a line that does not fit, in its place", () => {
    const rows = times(12, (at) => `worker-${at}`.padEnd(20) + "Running".padEnd(20) + at);
    const notice = "... 312 lines truncated by the client, use a filter to see them ...";
    const view = viewOf(
      ["NAME                STATUS              AGE", ...rows.toSpliced(6, 0, notice)].join("\n"),
    );
    expect(view).toContain(`worker-5\tRunning\t5\n${notice}\nworker-6\tRunning\t6`);
  });

  test("are read by their gaps when wide characters shift the columns", () => {
    const lines = [
      "CITY                ZONE      CODE",
      ...times(9, (at) => `town ${at}              west      ${at}`),
    ];
    expect(viewOf([...lines, "東京都千代田区      east      77"].join("\n"))).toMatch(
      /\n東京都千代田区\teast\t77$/,
    );
  });
});

describe("delimited tables", () => {
  test("a constant column is stated once, and quoted cells stay as they are", () => {
    const rows = times(8, (at) => `${at};"production; EU";"said ""no""\nand left ${at}"`);
    const view = viewOf(["Export of 3 May", "", "id;stage;remark", ...rows].join("\n"));
    expect(view).toMatch(
      /^Export of 3 May\n\n\[trimtab: 8 rows\]\nevery row has stage = "production; EU"\nid;remark\n/,
    );
    expect(view).toContain('\n7;"said ""no""\nand left 7"');
  });

  test("a first row of data is not taken for a header", () => {
    expect(viewOf(times(300, (at) => `item,${at},production`).join("\n"))).toBeUndefined();
  });

  test("a table with nothing to lose is declined", () => {
    expect(viewOf(["x,y", ...times(50, (at) => `${at},${at * 2}`)].join("\n"))).toBeUndefined();
  });
});

test.each([
  ["a log with commas", (at) => `2026-01-05 10:00:${at % 60},123 INFO request ${at} served`],
  ["a log with padded levels", (at) => `${at ? "INFO " : "WARN "}  Worker Started      Queue`],
  ["search hits", (at) => `packages/server/source/handlers/file${at}.go:${at}:\t\treturn nil`],
  ["numbered source", (at) => `${String(at + 1).padStart(6)}\t\tcall(a, b)`],
  ["a list of calls", (at) => `register(handler${at}, options, true);`],
  ["keys and values", (at) => `Name${at}:        Value`],
])("%s is not a table", (_, line) => {
  expect(viewOf(times(300, line).join("\n"))).toBeUndefined();
});

describe("any lossless view decodes to the original's cells", () => {
  const word = fc.stringMatching(/^[a-z0-9*./é-]{1,9}$/);
  const column = fc.constantFrom(
    word,
    fc.constant("always-the-same"),
    fc.constantFrom("f".repeat(40), "0".repeat(40), "*1"),
    word.map((id) => `https://example.com/api/items/${id}/log`),
    fc.oneof(word, fc.constant("")),
  );
  const grids = fc
    .array(column, { minLength: 1, maxLength: 4 })
    .chain((columns) => fc.array(fc.tuple(word, ...columns), { minLength: 6, maxLength: 15 }))
    .map((rows) => [rows[0].map((_, at) => `COL_${"ABCDE"[at]}`), ...rows]);
  const pad = (grid, how) =>
    grid.map((cells) => cells.map((cell, at) => cell[how](Math.max(...grid.map((row) => row[at].length)))));
  const joined = (grid, gap) => grid.map((cells) => cells.join(gap));

  test.each([
    ["CSV", ",", (grid) => joined(grid, ",")],
    ["left-aligned", "\t", (grid) => joined(pad(grid, "padEnd"), "   ")],
    ["right-aligned", "\t", (grid) => joined(pad(grid, "padStart"), "  ")],
    ["psql", "\t", (grid) => joined(pad(grid, "padEnd"), " | ").toSpliced(1, 0, "------+------")],
    [
      "Markdown",
      "\t",
      (grid) =>
        joined(pad(grid, "padEnd"), " | ")
          .map((line) => `| ${line} |`)
          .toSpliced(1, 0, "|---|---|"),
    ],
  ])("%s", async (_, separator, write) => {
    await fc.assert(
      fc.property(grids, (grid) => {
        const view = viewOf(write(grid).join("\n"));
        fc.pre(view !== undefined);
        const [header, ...rows] = grid;
        const records = rows.map((cells) => Object.fromEntries(header.map((name, at) => [name, cells[at]])));
        expect(decode(view, separator)).toEqual(records);
      }),
      { seed: 7, numRuns: 150 },
    );
  });
});
