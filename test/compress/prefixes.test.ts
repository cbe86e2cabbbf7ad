import { expect, test } from "vitest";
import { numbered, program, read, shell, shown, times, word } from "./conversation.ts";
import { provenView } from "./round-trip.ts";

const FOLDER = "/home/runner/work/shop/shop/services/billing/";
const viewOf = (lines, command) => provenView(lines.join("\n"), { call: shell(command) })?.text.split("\n");
const stamped = (step, i) => `build\t${step}\t2026-03-01T10:00:${10 + i}.1234567Z ${word(i)} is done`;

test("a CI log states its job, step and date once for each step, and keeps every time whole", () => {
  const view = viewOf(
    ["Set up", "Run tests"].flatMap((step) => times(20, (i) => stamped(step, i))),
    "gh run view --log",
  );
  expect(view.slice(0, 2)).toEqual([
    "[trimtab: from here on, » stands for] build\tSet up\t2026-03-01T",
    `»10:00:10.1234567Z ${word(0)} is done`,
  ]);
  expect(view[21]).toBe("[trimtab: from here on, » stands for] build\tRun tests\t2026-03-01T");
  expect(view).toHaveLength(42);
});

test("a word of failure is never moved into a prefix", () => {
  const view = viewOf(
    times(30, (i) => `[pod/billing-7d9c6b/worker] ERROR: ${word(i)} is lost`),
    "kubectl logs --prefix",
  );
  expect(view[1]).toBe(`» ERROR: ${word(0)} is lost`);
});

test.each([
  ["du", (i) => `${4 * i}K\t${FOLDER}${word(i)}`, `0K\t…/${word(0)}`],
  ["make", (i) => `cc -I${FOLDER}include -c ${FOLDER}${word(i)}.c`, `cc -I…/include -c …/${word(0)}.c`],
  [
    "msbuild",
    (i) => `Copying C:\\agent\\work\\shop\\services\\billing\\${word(i)}.dll`,
    `Copying …\\${word(0)}.dll`,
  ],
])("%s writes its long folder once", (command, line, first) => {
  expect(viewOf(times(40, line), command).slice(0, 2)).toEqual([
    expect.stringMatching(/^\[trimtab: …. stands for /),
    first,
  ]);
});

test("source that a compiler quotes stays exact", () => {
  const quoted = `   12 | #include "${FOLDER}tax.h"`;
  const lines = times(20, (i) => [
    `In file included from ${FOLDER}${word(i)}.c:3,`,
    `  from ${FOLDER}main.c:1:`,
  ]).flat();
  expect(viewOf([...lines, quoted], "make")).toEqual(expect.arrayContaining([quoted, "  from …/main.c:1:"]));
});

test.each([
  ["a file", "cat build.sh"],
  ["what a search found", "grep -h cc build.sh"],
])("%s keeps its long paths", (_, command) => {
  expect(
    viewOf(
      times(40, (i) => `cc -c ${FOLDER}${word(i)}.c`),
      command,
    ),
  ).toBeUndefined();
});

test.each([shell("cat -n a.ts"), shell("nl -ba a.ts | sed -n '90,130p'"), read("a.ts"), undefined])(
  "line numbers from %j lose their padding, and the source stays exact",
  (call) => {
    const lines = [...program(40), "     7\ta padded number of the file's own"];
    expect(provenView(numbered(lines, 90, "\t"), { call })?.text).toBe(
      lines.map((line, i) => `${90 + i}\t${line}`).join("\n"),
    );
  },
);

test("padded numbers that are a file's own content stay", () => {
  const text = numbered(program(40), 1, "\t");
  expect(shown(text, { call: shell("cat expected.txt") })).toBe(text);
});
