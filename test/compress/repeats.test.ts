import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compress } from "../../src/compress/index.ts";
import { numbered, program, read, shell, shown, source } from "./conversation.ts";
import { decodeRepeats } from "./decode-text.ts";

const file = program(60);
const call = read("/srv/app/src/load.ts");
const earlier = [source("c1", call, numbered(file))];

test("a re-read becomes a reference that names the call and the lines, between two landmarks", () => {
  const view = compress(numbered(file), { level: "lossless", call, earlier });
  expect(view).toMatchObject({ loss: "none", compressor: "repeats", dependsOn: ["result of c1"] });
  expect(view?.text.split("\n")).toEqual([
    `     1→${file[0]}`,
    "[trimtab: lines 2-59 same as lines 2-59 of Read `src/load.ts` (call c1)]",
    `    60→${file[59]}`,
  ]);
});

test("what changed stays with a line on each side, and later lines are found under their old numbers", () => {
  const edited = file.toSpliced(30, 0, "\tretry();");
  const view = shown(numbered(edited), { call, earlier });
  expect(view).toContain(numbered(edited.slice(29, 32), 30));
  expect(view).toContain("[trimtab: lines 33-60 same as lines 32-59 of that call]");
});

test("a line that differs only in its indentation is shown", () => {
  const edited = file.with(30, `  ${file[30]?.trim()}`);
  expect(shown(numbered(edited), { call, earlier })).toContain(`    31→${edited[30]}`);
});

test("a file just written, or added by a patch, is found in the call's own input", () => {
  const write = source(
    "c2",
    { name: "Write", input: { file_path: "a.ts" } },
    ["a.ts", ...file].join("\n"),
    "arguments",
  );
  expect(shown(file.join("\n"), { earlier: [write] })).toContain(
    "58 lines same as input lines 3-60 of Write `a.ts`",
  );
  const patch = ["*** Add File: a.ts", ...file.map((line) => `+${line}`)].join("\n");
  const patched = source("c3", { name: "apply_patch", input: patch }, patch, "arguments");
  const view = shown(file.join("\n"), { earlier: [patched] });
  expect(view).toContain("the new side of input lines 3-60 of apply_patch");
  expect(decodeRepeats(view, { c3: patch })).toBe(file.join("\n"));
});

test("a model that asks for the line numbers of a file it has seen gets one every thirty lines or so", () => {
  const long = program(200);
  const view = shown(numbered(long, 1, "\t"), {
    call: shell("nl -ba a.ts"),
    earlier: [source("c1", shell("cat a.ts"), long.join("\n"))],
  });
  expect([...view.matchAll(/^ +(\d+)\t/gm)].map(([, number]) => Number(number))).toEqual([
    1, 32, 63, 94, 125, 156, 200,
  ]);
});

test("numbers that a source prints twice are not cited", () => {
  const two = `${numbered(program(120).slice(60))}\n${numbered(file)}`;
  expect(shown(numbered(file), { earlier: [source("c1", shell("nl b.ts; nl a.ts"), two)] })).toContain(
    "same as output lines 62-119",
  );
});

test("a repeated result of one long line becomes the reference alone", () => {
  const line = file.join(" ");
  expect(shown(line, { earlier: [source("toolu_0123456789abcdef", shell("curl localhost"), line)] })).toBe(
    "[trimtab: 1 line same as output line 1 of Bash `curl localhost` (call …abcdef)]",
  );
});

test("with nothing earlier, a file is shown whole", () => {
  expect(compress(numbered(file), { level: "balanced", call, earlier: [] })).toBeUndefined();
});

test("any mix of edits, gutters and line endings decodes to the original", async () => {
  const line = fc.oneof(
    fc.constantFrom(...file),
    fc.constantFrom("", "}", "\t}", "// 完了しました 🎉 終わり"),
  );
  const style = fc.record({
    separator: fc.constantFrom("", "→", "\t"),
    first: fc.integer({ min: 1, max: 990 }),
    crlf: fc.boolean(),
  });
  const print = (lines, { separator, first, crlf }) =>
    `${separator ? numbered(lines, first, separator) : lines.join("\n")}\n`.replaceAll(
      "\n",
      crlf ? "\r\n" : "\n",
    );
  const edits = fc.array(fc.tuple(fc.nat(80), fc.nat(5), fc.array(line, { maxLength: 4 })), { maxLength: 5 });
  let references = 0;
  await fc.assert(
    fc.property(
      fc.array(line, { minLength: 40, maxLength: 90 }),
      edits,
      style,
      style,
      style,
      (lines, changes, a, b, c) => {
        const edited = changes.reduce((all, [at, gone, added]) => all.toSpliced(at, gone, ...added), lines);
        const sources = { c1: print(lines.slice(0, 50), a), c2: print(lines.slice(30), b) };
        const original = print(edited, c);
        const view = shown(original, {
          call,
          earlier: Object.entries(sources).map(([id, text]) => source(id, call, text)),
        });
        if (view !== original) references++;
        expect(decodeRepeats(view, sources)).toBe(original);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
  expect(references).toBeGreaterThan(250);
});
