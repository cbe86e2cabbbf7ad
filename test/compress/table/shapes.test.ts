// Text whose shape is easy to guess wrongly. A view of it must claim nothing that the original contradicts.
import { describe, expect, test } from "vitest";
import { table } from "../../../src/compress/table/index.ts";
import { shown, times, word } from "../conversation.ts";

const padded = (widths, ...cells) => cells.map((cell, at) => String(cell).padEnd(widths[at] ?? 0)).join("");
const summariesOf = (lines) => shown(lines.join("\n")).match(/^… the \d+ rows not shown have .*/gm) ?? [];

describe.each(["lossless", "balanced"] as const)("in %s, nothing is said of every row", (level) => {
  const tools = [
    padded([22, 14], "TOOL", "INSTALLED", "STATE"),
    ...times(20, (i) => padded([22, 14], `tool-${i}`, `1.${i}.0`, "up to date")),
  ];
  const csv = ["id,name,state", ...times(30, (i) => `${i},${word(i)},up to date`)];
  const boxed = [
    "| id   | state      |",
    "|------|------------|",
    ...times(30, (i) => `| ${1000 + i} | up to date |`),
  ];

  test.each([
    [
      "when the last row is too long for its columns",
      [...tools, "zz-a-very-long-tool-name-here 1.2.0 outdated"],
    ],
    ["when more rows follow a blank line", [...tools, "", padded([22, 14], "tool-x", "0.1.0", "outdated")]],
    ["when the client has cut the rest", [...tools, "... 312 lines truncated ..."]],
    ["when the last row has a cell too many", [...csv, "30,Smith, Jo,outdated"]],
    ["when the last row lacks a cell", [...csv, "30,outdated"]],
    ["when the last row has a bar in a cell", [...boxed, "| a|b | outdated |"]],
  ])("%s", (_, lines) => {
    const view = shown(lines.join("\n"), { level });
    expect(view).not.toMatch(/every row|\d rows[,\]]/);
    expect(view).toContain(lines.at(-1));
  });

  test("unless all that follows the rows is a database's count of them", () => {
    expect(shown([...boxed, "(30 rows)"].join("\n"), { level })).toContain(
      "every row has state = up to date",
    );
  });
});

describe("two tables in one text", () => {
  const sales = ["id,name,sales", ...times(240, (i) => `${i},n${i},${100 + i}`)];
  const refunds = times(240, (i) => `${i},m${i},${-1 - i}`);

  test.each([
    ["after a blank line", ["", "id,name,refunds"]],
    ["with nothing between them", ["id,name,refunds"]],
    ["under a title, with no label in common", ["", "Refunds of May", "key,client,refunds"]],
  ])("are each summarised by themselves %s", (_, between) => {
    expect(summariesOf([...sales, ...between, ...refunds])).toEqual([
      expect.stringMatching(/; sales: 105 to 334$/),
      expect.stringMatching(/; refunds: -235 to -6$/),
    ]);
  });

  test("stay whole when each is too short to sample", () => {
    const text = [...sales.slice(0, 121), "", "id,name,refunds", ...refunds.slice(0, 120)].join("\n");
    expect(shown(text)).toBe(text);
  });

  test("are left alone when it is unclear whether the second is one", () => {
    expect(summariesOf([...sales, "key,client,refunds", ...refunds])).toEqual([]);
    expect(summariesOf([...sales, "", "Refunds", ...refunds])).toEqual([]);
  });

  test("are not merged when they are padded alike", () => {
    const rows = (from) => times(150, (i) => padded([20, 20], `item-${from + i}`, from + i, "ok"));
    const lines = [
      padded([20, 20], "POD", "RESTARTS", "STATE"),
      ...rows(0),
      padded([20, 20], "VOLUME", "SIZE", "PHASE"),
      ...rows(900),
    ];
    expect(shown(lines.join("\n"))).not.toMatch(/not shown have|\d rows/);
  });

  test("are not seen in one table with empty rows, or with a word for a missing number", () => {
    const lines = ["name,age", ...times(300, (i) => `${word(i)},${i === 150 ? "unknown" : 20 + (i % 50)}`)];
    expect(summariesOf(lines.toSpliced(100, 0, ""))).toEqual([expect.stringMatching(/age: 20 to 69$/)]);
  });
});

test.each([
  [
    "records of keys and values",
    times(40, (i) => [`name,${word(i)}`, ...times(14, (n) => `${word(n)},${word(i * 99 + n)}`), ""]).flat(),
  ],
  [
    "a database's expanded records",
    times(40, (i) => [
      `-[ RECORD ${i + 1} ]--+----`,
      ...times(14, (n) => `${word(n).padEnd(8)} | ${word(i * 99 + n)}`),
    ]).flat(),
  ],
  ["rows of words with no header", times(300, (i) => `${word(i)},${word(i + 1000)}`)],
  [
    "rows with an index that their header lacks",
    ["name,town", ...times(300, (i) => `${word(i)},${word(i + 1000)},${word(i + 2000)}`)],
  ],
])("%s are not summarised as columns", (_, lines) => {
  expect(shown(lines.join("\n"))).not.toMatch(/not shown have|every row/);
});

test("a title with a comma in it is not the header", () => {
  const lines = ["Sales report, March", "name,sales", ...times(300, (i) => `n${i},${i}`)];
  expect(summariesOf(lines)).toEqual([expect.stringMatching(/name: \d+ distinct; sales: 5 to 294$/)]);
});

test("a data frame's index is a column of its own, not a part of the first", () => {
  const row = (index, price, stock) =>
    String(index).padEnd(3) + String(price).padStart(12) + String(stock).padStart(12);
  const view = shown(
    [row("", "Price", "Stock"), ...times(300, (i) => row(i, 500 + (i % 50), i % 20))].join("\n"),
  );
  expect(view).toContain("\n\tPrice\tStock\n0\t500\t0\n");
  expect(view).toContain("Price: 500 to 549; Stock: 0 to 19");
});

test.each([
  ["Due Date", (i) => `Mar ${10 + i}`],
  ["LAST SEEN", (i) => `${2000 + i} days`],
  ["Unit Price", (i) => `${i}.50`.padStart(10)],
])("the heading %s stays one column", (label, cell) => {
  const lines = [["Item", label, "Owner"], ...times(20, (i) => [`item-${i}`, cell(i), word(i)])];
  const text = lines.map((cells) => padded([24, 24], ...cells)).join("\n");
  const view = table.compress(text, { level: "lossless" })?.text;
  expect(view).toContain(`\nItem\t${label}\tOwner\nitem-0\t${cell(0).trim()}\t${word(0)}\n`);
});

describe("a boxed table", () => {
  const row = (id, step) => `| ${id.padEnd(4)} | ${step.padEnd(40)} |`;
  const rule = `+${"-".repeat(6)}+${"-".repeat(42)}+`;
  const viewOf = (rows) => shown([rule, row("Id", "Operation"), rule, ...rows, rule].join("\n"));
  const steps = times(12, (i) => row(`${i}`, `${" ".repeat(i % 3)}SCAN ${word(i)}`));

  test("keeps the indentation that draws a query's plan", () => {
    expect(viewOf(steps)).toContain(`\n1\t SCAN ${word(1)}\n2\t  SCAN ${word(2)}\n`);
  });

  test("does not count wrapped lines as rows", () => {
    expect(viewOf([...steps, row("", "and the rest of it")])).toMatch(/^\[trimtab: tabs for padding\]\n/);
  });

  test("keeps a rule that sets some rows apart", () => {
    expect(viewOf(steps.toSpliced(11, 0, rule))).toContain(`${rule}\n${steps[11]}`);
  });
});

describe("a number's locale", () => {
  const viewOf = (amount, label = "Menge") =>
    shown([`Artikel;${label}`, ...times(300, (i) => `a${i};${amount(i)}`)].join("\n"));
  const usual = (i) => 100 + ((i * 7) % 800);

  test.each([
    ["dots between thousands", "9.250", "12.400"],
    ["commas between thousands", "9,250", "12,400"],
    ["dots and a decimal comma", "9.250,5", "1.012.400,25"],
    ["Indian groups", "9,250", "12,40,000"],
    ["negative amounts in brackets", "(5)", "(12.400)"],
  ])("with %s, the extreme rows stay and the range of the rest is true", (_, far, farthest) => {
    const view = viewOf((i) => ({ 150: far, 160: farthest })[i] ?? usual(i));
    expect(view).toContain(`\na160;${farthest}\n`);
    expect(view).toMatch(far === "(5)" ? /Menge: \(5\) to 896$/ : /Menge: 103 to 89[68]$/);
  });

  test("is not taken from the format around it", () => {
    const rows = times(300, (i) => ({
      item: `a${i}`,
      amount: i === 160 ? "12.400" : i === 150 ? "9.250" : `${usual(i)}`,
    }));
    for (const text of [JSON.stringify(rows), ["item,amount", ...rows.map(Object.values)].join("\n")])
      expect(shown(text)).toMatch(/^a160.+12\.400.*amount: 103 to 896$/ms);
  });

  test("that cannot be told gives no range", () => {
    expect(viewOf((i) => (i % 2 ? usual(i) : `${1 + (i % 9)}.${usual(i)}`))).toMatch(/Menge: \d+ distinct$/);
  });

  test("does not rank versions as fractions", () => {
    expect(viewOf((i) => `1.${i % 30}`, "Version")).toMatch(/Version: 30 distinct$/);
  });
});

test.each([
  ["CSV", (points) => ["date,visits", ...points].join("\n")],
  ["CSV with a total", (points) => ["date,visits", ...points, "Total,400000"].join("\n")],
  ["JSON", (points) => JSON.stringify(points.map(([date, visits]) => ({ date, visits })))],
  [
    "pairs of numbers",
    (points) => JSON.stringify(points.map(([date, visits]) => [Date.parse(date), visits])),
  ],
  ["bare numbers", (points) => JSON.stringify(points.map(([, visits]) => visits))],
])("a long time series in %s is shown along its whole length", (_, write) => {
  const day = (i) => new Date(Date.UTC(2024, 0, 1 + i)).toISOString().slice(0, 10);
  const view = shown(write(times(800, (i) => [day(i), 500 + Math.round(300 * Math.sin(i / 40))])));
  const gaps = [...view.matchAll(/^… (\d+) more$/gm)].map(([, count]) => Number(count));
  expect(gaps.length).toBeGreaterThanOrEqual(16);
  expect(Math.max(...gaps)).toBeLessThan(50);
});
