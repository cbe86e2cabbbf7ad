import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compress } from "../../src/compress/index.ts";
import { keptLines, numbered, read, shell, shown, times, word } from "./conversation.ts";
import { decodeRuns } from "./decode-text.ts";

const at = (i: number) => new Date(Date.UTC(2026, 0, 1, 9, 0, i)).toISOString();
const served = (count: number) =>
  times(count, (i) => `${at(i)} INFO served /orders/${1000 + i} status=200 in ${10 + (i % 37)}ms`);
const amid = (lines: string[], ...odd: string[]) => lines.toSpliced(lines.length >> 1, 0, ...odd).join("\n");

test("a repeated template becomes its first line, a count and the end of the log", () => {
  const lines = served(400);
  expect(shown(lines.join("\n")).split("\n")).toEqual([
    expect.stringMatching(/^\[trimtab: this view omits 396 of 400 lines.* ref=r\d{20}\]$/),
    lines[0],
    "[trimtab: 396 more like this]",
    ...lines.slice(-3),
  ]);
});

test.each([
  ["an error", "ERROR the disk is full"],
  ["an error in another script", "INFO 数据库连接失败"],
  ["a line with no alarming word", "INFO pool size changed from 50 to 5"],
  ["a rare status", "INFO served /orders/77 status=503 in 12ms"],
  ["an outlier", "INFO served /orders/78 status=200 in 30000ms"],
])("%s stays amid a thousand ordinary lines", (_, message) => {
  const view = shown(amid(served(1000), `${at(500)} ${message}`));
  expect(view).toContain(`${at(500)} ${message}`);
  expect(view.length).toBeLessThan(1000);
});

test("a download that failed is not counted with those that did not", () => {
  const failed = "Downloading numpy.whl (18 MB) failed: connection reset";
  const view = shown(
    amid(
      times(200, (i) => `Downloading ${word(i)}.whl (${i} kB)`),
      failed,
    ),
  );
  expect(view).toContain(`more like this]\n${failed}`);
});

test("a line that the user names stays", () => {
  expect(shown(served(400).join("\n"), { userText: "What happened to order 1234?" })).toContain(
    "/orders/1234 ",
  );
});

test("no number of planted errors crowds out a real one, nor one that differs only in its code", () => {
  const planted = times(
    3000,
    (i) => `${at(i)} ERROR ${i % 2 ? `job ${i} failed with code 1` : `cannot open ${word(i)}`}`,
  );
  const real = [`${at(9)} ERROR job 7 failed with code 137`, `${at(9)} ERROR cannot open ledger`];
  expect(keptLines(shown(amid(planted, ...real)))).toEqual(expect.arrayContaining(real));
});

test("a repeated stack trace stays once, whole, and one with another cause stays too", () => {
  const trace = (cause: string) =>
    [...times(60, (i) => `\tat com.shop.${word(i)}.run(Job.java:${i})`), `Caused by: ${cause}`].join("\n");
  const log = times(
    30,
    (i) =>
      `${at(i)} ERROR charge ${i % 2} broke\n${trace(i === 12 ? "java.io.EOFException" : "java.net.ConnectException")}`,
  ).join("\n");
  for (const [text, call] of [
    [log, shell("kubectl logs shop")],
    [numbered(log.split("\n")), read("shop.log")],
  ] as const) {
    const view = shown(text, { call });
    expect(view.length).toBeLessThan(text.length / 4);
    expect(view.replace(/^ *\d+→/gm, "")).toContain(trace("java.io.EOFException"));
  }
});

test.each(["lossless", "balanced"] as const)(
  "%s: the frames of a runaway recursion are shown once, with a count",
  (level) => {
    const cycle = ["walk", "visit", "visit"].map((name) => `\tat com.shop.Tree.${name}(Tree.java:9)`);
    const trace = [
      "java.lang.StackOverflowError",
      ...times(300, () => cycle).flat(),
      "\tat com.shop.Main.main(Main.java:3)",
    ];
    expect(shown(trace.join("\n"), { level }).split("\n")).toEqual([
      trace[0],
      ...cycle,
      "[trimtab: the 3 lines above 299 more times]",
      trace.at(-1),
    ]);
  },
);

const RUNNERS = {
  go: {
    pass: (i) => `=== RUN   TestCase${i}\n--- PASS: TestCase${i} (0.00s)`,
    fail: (n) => `=== RUN   TestSum/${n}\n    sum_test.go:14: sum is ${n}\n--- FAIL: TestSum/${n} (0.00s)`,
    total: "FAIL\texample.org/sum\t0.4s",
  },
  pytest: {
    pass: (i) => `tests/test_sum.py::test_error_${i} PASSED [ ${i}%]`,
    fail: (n) =>
      `_____ test_sum[${n}] _____\n\n    def test_sum(n):\n>       assert total(n) == 0\nE       assert ${n} == 0\n\ntests/test_sum.py:9: AssertionError`,
    total: "===== 20 failed, 200 passed in 1.2s =====",
  },
  jest: {
    pass: (i) => `    ✓ handles error ${word(i)} (${i} ms)`,
    fail: (n) =>
      `  ● sum › case ${n}\n\n    Expected: 0\n    Received: ${n}\n\n      at Object.run (sum.test.js:9:3)`,
    total: "Tests:       20 failed, 200 passed, 220 total",
  },
  cargo: {
    pass: (i) => `test sum::${word(i)} ... ok`,
    fail: (n) =>
      `---- sum::case_${n} stdout ----\nthread 'main' panicked at src/lib.rs:9:5:\nThe total was off\n  left: ${n}\n right: 0`,
    total: "test result: FAILED. 200 passed; 20 failed",
  },
  unittest: {
    pass: (i) => `test_${i} (sum.Case.test_${i}) ... ok`,
    fail: (n) => `test_${n} (sum.Case.test_${n}) ... ERROR`,
    total: "FAILED (errors=20)",
  },
  tap: {
    pass: (i) => `ok ${i} - ${word(i)}\n  ---\n  duration_ms: 0.${i}\n  ...`,
    fail: (n) => `not ok ${n} - case ${n}\n  ---\n  actual: ${n}\n  ...`,
    total: "# fail 20",
  },
  vitest: {
    pass: (i) => ` ✓ sum.test.js > adds ${i} 1ms`,
    fail: (n) =>
      `⎯⎯⎯⎯[${n}/20]⎯\n\n FAIL  sum.test.js > case ${n}\nTypeError: no total\n\n ❯ sum.test.js:${n}:9\n`,
    total: "      Tests  20 failed | 200 passed (220)",
  },
  phpunit: {
    pass: (i) => ` ✔ Adds ${i}`,
    fail: (n) =>
      `${n}) SumTest::case${n}\nThe totals differ.\n--- Expected\n+++ Actual\n@@ @@\n-'total 0'\n+'total ${n}'`,
    total: "Tests: 220, Failures: 20.",
  },
  minitest: {
    pass: (i) => `PASS case ${i}`,
    fail: (n) => `SumTest#test_${word(n)}:\nExpected: 0\n  Actual: ${n}`,
    total: "220 runs, 20 failures",
  },
  plain: {
    pass: (i) => `PASS case ${i}`,
    fail: (n) => `FAIL case ${n}\nthe total was off`,
    total: "20 failed",
  },
};

test.each(Object.entries(RUNNERS))(
  "%s: passes become a count; each failure and the totals stay",
  (_, { pass, fail, total }) => {
    const failures = times(20, fail);
    const view = shown(["run", ...times(200, pass), ...failures, total].join("\n"));
    for (const text of [...failures, total]) expect(keptLines(view).join("\n")).toContain(text);
    expect(view).toContain("[trimtab: 199 more like this]");
  },
);

test("a failing test's own logging is thinned, but not the values that its assertion quotes", () => {
  const quoted = ["    sum_test.go:9: got:", ...times(8, () => "        The same line again")];
  const logged = times(60, (i) => `    log.go:3: ${at(i)} INFO polled the queue`);
  const view = shown(
    ["--- FAIL: TestSum (0.1s)", ...logged, ...quoted, "FAIL", "FAIL", "exit status 1"].join("\n"),
  );
  expect(view).toContain(quoted.join("\n"));
  expect(view.match(/polled the queue/g)).toHaveLength(3);
});

test("a compiler's repeated error keeps every place", () => {
  const errors = times(
    60,
    (i) =>
      `src/${i < 30 ? "a" : "b"}.ts(${i + 1},5): error TS2304: Cannot find name '${i === 40 ? "v8" : "v9"}'.`,
  );
  const view = shown(errors.join("\n"));
  expect(view).toContain(errors[40]);
  expect(view).toContain("more, at src/a.ts 2,5 3,5");
  for (let line = 1; line <= 60; line++) expect(view).toMatch(new RegExp(`[ (]${line},5`));
});

test("colour codes go in every mode; redrawn progress goes only with a ref, and an error drawn over stays", () => {
  const coloured = times(20, (i) => `\x1b[1;32m${word(i)}\x1b[0m ready`).join("\n");
  expect(shown(coloured, { level: "lossless" })).toBe(times(20, (i) => `${word(i)} ready`).join("\n"));
  const progress = `${amid(
    times(100, (i) => `Receiving objects: ${i + 1}%`),
    "error: retrying at 50%",
  ).replaceAll("\n", "\r")}\n`;
  expect(keptLines(shown(progress))).toEqual([
    "Receiving objects: 50%",
    "error: retrying at 50%",
    "Receiving objects: 100%",
    "",
  ]);
  expect(compress(progress, { level: "lossless" })).toBeUndefined();
});

test.each(["\r\n", "\r", "\r\r\n"])(
  "a log with a byte-order mark and lines that end in %j gives the same lines",
  (ending) => {
    const lines = served(100).map((line) => line.replace("2026-01-01T", "2026/01/01 "));
    expect(keptLines(shown(`\uFEFF${lines.join(ending)}`).slice(1))).toEqual(
      keptLines(shown(lines.join("\n"))),
    );
  },
);

test.each([
  ["a program", times(300, (i) => `register(${i}, "the handler for port ${i}");`)],
  ["YAML", times(200, (i) => `- name: worker ${i}\n  image: shop worker\n  port: ${i}`)],
  ["a dated listing", times(300, (i) => `2026-01-01 09:00:00 ${i} backups/${word(i)}.tar`)],
])("%s is not thinned as a log", (_, lines) => {
  expect(compress(lines.join("\n"), { level: "balanced", disabled: ["table"] })?.loss).not.toBe(
    "recoverable",
  );
});

const anyLog = fc
  .array(
    fc.tuple(
      fc.constantFrom(
        "INFO sent #",
        "WARN slow query took #ms",
        "ERROR lost shard #",
        "INFO 完了 # 件",
        "ERROR no route\n  at find (a.js:#)",
        "[trimtab: # more like this]",
      ),
      fc.nat(500),
      fc.integer({ min: 1, max: 6 }),
    ),
    { minLength: 40, maxLength: 120 },
  )
  .map((rows) =>
    rows
      .flatMap(([text, n, copies], i) => times(copies, () => `${at(i)} ${text.replace("#", String(n))}`))
      .join("\n"),
  );

test("the lossless view of any log decodes to the original", async () => {
  await fc.assert(
    fc.property(anyLog, (log) => {
      const view = shown(log, { level: "lossless", disabled: ["prose", "table"] });
      expect(view.length).toBeLessThan(log.length);
      expect(decodeRuns(view)).toBe(log);
    }),
    { seed: 4, numRuns: 60 },
  );
});

test("the lossy view of any log is its own lines in order, with every wording and a true count", async () => {
  const wordings = (lines: string[]) => new Set(lines.map((line) => line.replace(/\d+/g, "")));
  await fc.assert(
    fc.property(anyLog, (log) => {
      const lines = log.split("\n");
      const view = shown(log, { disabled: ["table"] });
      const kept = keptLines(view);
      let from = 0;
      for (const line of kept) {
        from = lines.indexOf(line, from) + 1;
        expect(from).toBeGreaterThan(0);
      }
      expect(wordings(kept)).toEqual(wordings(lines));
      expect(view).toContain(`omits ${lines.length - kept.length} of ${lines.length} lines`);
    }),
    { seed: 5, numRuns: 60 },
  );
});
