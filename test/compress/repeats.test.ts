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
    "[trimtab: lines 2-59 same as lines 2-59 of the previous Read `src/load.ts`]",
    `    60→${file[59]}`,
  ]);
});

test("what changed stays with a line on each side, and each reference names its source in full", () => {
  const edited = file.toSpliced(30, 0, "\tretry();");
  const view = shown(numbered(edited), { call, earlier });
  expect(view).toContain(numbered(edited.slice(29, 32), 30));
  expect(view).toContain("[trimtab: lines 33-60 same as lines 32-59 of the previous Read `src/load.ts`]");
});

test("calls that look alike are counted back, and calls on other files are not", () => {
  const since = [read("/srv/app/src/load.ts"), read("/srv/app/src/save.ts")];
  const first = { ...source("c1", call, numbered(file)), callsSince: () => since };
  expect(shown(numbered(file), { call, earlier: [first] })).toContain(
    "of the 2nd-last earlier Read `src/load.ts`]",
  );
});

test("a line that differs only in its indentation is shown", () => {
  const edited = file.with(30, `  ${file[30]?.trim()}`);
  expect(shown(numbered(edited), { call, earlier })).toContain(`    31→${edited[30]}`);
});

test("a file just written, or added by a patch, is found in the argument that holds it", () => {
  const text = file.join("\n");
  const write = { name: "Write", input: { file_path: "a.ts", content: text } };
  expect(shown(text, { earlier: [source("c2", write, `a.ts\n${text}`, "arguments")] })).toContain(
    `${file[0]}\n[trimtab: 58 lines same as after the line above in the content of the previous Write \`a.ts\`]`,
  );
  const patch = {
    name: "apply_patch",
    input: ["*** Add File: a.ts", ...file.map((line) => `+${line}`)].join("\n"),
  };
  const view = shown(text, { earlier: [source("c3", patch, patch.input, "arguments")] });
  expect(view).toContain("in the new side of the input of the previous apply_patch `a.ts`]");
  expect(decodeRepeats(view, [patch, call])).toBe(text);
});

test("the snippet that an edit prints is found in that call's own new text", () => {
  const input = { file_path: "a.ts", old_string: file.slice(0, 3).join("\n"), new_string: file.join("\n") };
  const edit = { name: "Edit", input };
  const earlier = [source("c4", edit, Object.values(input).join("\n"), "arguments")];
  const view = shown(numbered(file, 62), { call: edit, earlier });
  expect(view).toContain(
    "[trimtab: lines 63-92 same as after the line above in the new_string of this call]",
  );
  expect(decodeRepeats(view, [edit])).toBe(numbered(file, 62));
});

test("a run without numbers starts after a line that its source has only once", () => {
  const text = ["// section", ...file].join("\n");
  const earlier = [source("c1", shell("cat b.ts a.ts"), `// section\nother();\n${text}`)];
  expect(shown(text, { earlier }).split("\n").slice(0, 3)).toEqual([
    "// section",
    file[0],
    "[trimtab: 58 lines same as after the line above in the previous Bash `cat b.ts a.ts`]",
  ]);
});

test("a model that asks for the line numbers of a file it has seen gets one every thirty lines or so", () => {
  const long = program(200);
  const view = shown(numbered(long, 1, "\t"), {
    call: shell("nl -ba a.ts"),
    earlier: [source("c1", shell("cat a.ts"), long.join("\n"))],
  });
  expect([...view.matchAll(/^(\d+)\t/gm)].map(([, number]) => Number(number))).toEqual([
    1, 32, 63, 94, 125, 156, 200,
  ]);
});

test("numbers that a source prints twice are not cited", () => {
  const two = `${numbered(program(120).slice(60))}\n${numbered(file)}`;
  expect(shown(numbered(file), { earlier: [source("c1", shell("nl b.ts; nl a.ts"), two)] })).toContain(
    "same as after the line above in the previous Bash",
  );
});

test("a repeated result of one long line becomes the reference alone", () => {
  const line = file.join(" ");
  expect(shown(line, { earlier: [source("toolu_0123456789abcdef", shell("curl localhost"), line)] })).toBe(
    "[trimtab: 1 line same as at the start of the previous Bash `curl localhost`]",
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
          earlier: Object.entries(sources).map(([id, text]) => source(id, read(id), text)),
        });
        if (view.includes("same as")) references++;
        const calls = Object.entries(sources).map(([id, result]) => ({ ...read(id), result }));
        const unpadded = (text) => text.replace(/^ +(?=\d+\t)/gm, "");
        expect(unpadded(decodeRepeats(view, [...calls, call]))).toBe(unpadded(original));
      },
    ),
    { seed: 1, numRuns: 300 },
  );
  expect(references).toBeGreaterThan(250);
});
