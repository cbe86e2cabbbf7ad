// Lines that look repetitive, and that a reader still needs.
import { expect, test } from "vitest";
import { keptLines, shell, shown, times, word } from "./conversation.ts";

const at = (i: number) => new Date(Date.UTC(2026, 0, 1, 9, 0, i)).toISOString();
const disk = (i: number) => `host web${i} has used ${i === 33 ? 97 : 20 + (i % 40)}% of its disk`;

test.each([
  [
    "a query's rows that start with a time",
    "psql -At",
    times(190, (i) => `${at(i)}|${i}|paid by card at the north counter|${i}.50`),
  ],
  ["a script's answers", "./check.sh", times(80, disk)],
  [
    "the lines that a search picked out",
    "grep refund app.log",
    times(60, (i) => `${at(i)} INFO refund of ${i * 7}`),
  ],
])("%s stay whole", (_, command, lines) => {
  expect(shown(lines.join("\n"), { call: shell(command) })).toBe(lines.join("\n"));
});

test("hundreds of such lines are thinned, and the greatest value stays", () => {
  const kept = keptLines(shown(times(400, disk).join("\n")));
  expect(kept).toContain(disk(33));
  expect(kept.length).toBeLessThan(20);
});

test("a training run keeps its course and its worst reading", () => {
  const lines = times(
    401,
    (i) => `${at(i)} INFO epoch ${i} accuracy ${(i === 77 ? 0.1 : 0.5 + i / 1000).toFixed(3)}`,
  );
  const kept = keptLines(shown(lines.join("\n")));
  expect(kept).toEqual(expect.arrayContaining([0, 77, 100, 200, 300, 400].map((i) => lines[i])));
  expect(kept.length).toBeLessThan(20);
});

test("an error keeps the line before it, which says what was being done", () => {
  const lines = times(300, (i) => `${at(i)} INFO importing customer ${5000 + i}`);
  const error = `${at(40)} ERROR constraint violated`;
  expect(shown(lines.toSpliced(41, 0, error).join("\n"))).toContain(`${lines[40]}\n${error}`);
});

test("the lines of several files are counted under their own headings", () => {
  const ticks = times(50, (i) => `${at(i)} INFO tick ${i}`);
  const view = shown(["a", "b", "c"].flatMap((name) => [`==> ${name}.log <==`, ...ticks]).join("\n"));
  expect(view).toContain(`==> b.log <==\n${ticks[0]}\n[trimtab: 48 more like this]`);
});

test.each([
  [
    "gcc",
    (n) => `a.c:${n}:7: warning: unused variable\n${String(n).padStart(5)} |   int x;\n      |       ^`,
  ],
  ["rustc", (n) => `warning: unused variable\n  --> a.rs:${n}:7\n   |\n${n} |   let x;\n   |       ^\n`],
  [
    "ruff",
    (n) => `F841 Unused variable\n  --> a.py:${n}:7\n   |\n${n} |   x = 1\n   |   ^\n   |\nhelp: Remove it\n`,
  ],
])("%s: a repeated warning is shown once with its snippet, and then by every place", (_, warning) => {
  const view = shown(times(60, (i) => warning(10 + i)).join("\n"));
  expect(view).toContain(`${warning(10).trimEnd()}\n[trimtab: `);
  expect(view.match(/[ :]\d\d:7/g)).toHaveLength(60);
});

test("a snippet of tsc's stays under its own error", () => {
  const errors = times(
    40,
    (i) =>
      `a.ts:${i}:5 - error TS2304: Cannot find name '${word(i)}'.\n\n${i} let v${i} = x${i};\n      ~~\n`,
  );
  const view = shown(errors.join("\n"));
  for (const error of errors) expect(view).toContain(error);
});

test.each([
  ["a value", ["primary is now db-1", "primary is now db-2", "primary is now db-3"]],
  ["a word, and back", ["circuit is open", "circuit is closed", "circuit is open"]],
  ["one of many turns", times(24, (i) => (i % 2 ? `leader is node-${i}` : "election has begun"))],
])("the last state stays where it changes by %s", (_, states) => {
  for (const stamp of [(i) => `${at(i)} `, () => ""]) {
    const lines = times(
      400,
      (i) => `${stamp(i)}INFO ${(i % 15 === 5 && states[(i - 5) / 15]) || `served /orders/${i}`}`,
    );
    const view = shown(lines.join("\n"));
    expect(view).toContain("this view omits");
    const kept = keptLines(view).filter((line) => !line.includes("served"));
    expect(kept.slice(-2)).toEqual(lines.filter((line) => !line.includes("served")).slice(-2));
  }
});

test("the last state stays in output that has neither times nor levels", () => {
  const states = { 10: "link up", 20: "link down", 30: "link up" };
  const lines = times(400, (i) => states[i] ?? `sent packet number ${i}`);
  expect(shown(lines.join("\n")).match(/link \w+/g)).toEqual(Object.values(states));
});

test("the last state of each of a few hosts stays", () => {
  const lines = times(
    300,
    (i) => `${at(i)} INFO node-${i < 100 ? 1 + (i % 2) : 2} is ${i % 3 ? "serving" : "drained"}`,
  );
  expect(keptLines(shown(lines.join("\n"))).findLast((line) => line.includes("node-1"))).toBe(lines[98]);
});

test("a level that rises and falls in an ordinary log is shown along its length", () => {
  const lines = times(401, (i) => `${at(i)} INFO the queue holds ${900 - Math.abs(200 - i) * 4} jobs`);
  expect(keptLines(shown(lines.join("\n")))).toEqual(
    expect.arrayContaining([100, 200, 300].map((i) => lines[i])),
  );
});
