import * as fc from "fast-check";
import { expect, test } from "vitest";
import { commandOf } from "../../src/compress/call.ts";
import { compress, isProtected, MAX_CHARS, MAX_LINES } from "../../src/compress/index.ts";
import { refOf } from "../../src/compress/marker.ts";
import { COMPRESSOR_NAMES } from "../../src/compress/types.ts";
import { countTokens } from "../../src/tokens/index.ts";
import { numbered, program, read, shell, shown, source, times, word } from "./conversation.ts";
import { decodeEnvelope } from "./decode-text.ts";

const log = `${times(200, (i) => `09:00:00 INFO sent message ${i}`).join("\n")}\n`;
const rows = JSON.stringify(
  times(20, (i) => ({ id: i, name: word(i), region: "north" })),
  null,
  2,
);
const hits = program(12)
  .map((line, i) => `src/store/load.ts:${i * 2}:${line}`)
  .join("\n");
const level = "balanced";

test.each([
  ["Chunk ID: 1f\nWall time: 0.2 seconds\nProcess exited with code 1\nOutput:\n", ""],
  ["Exit code 2\r\n", "\n[Command finished with exit code 2]"],
  ["The query returned:\n", "\nTook 3 ms.\n"],
])("content is found inside %j, which stays", (before, after) => {
  expect(shown(before + rows + after)).toBe(before + shown(rows) + after);
  expect(shown(rows).length).toBeLessThan(rows.length / 2);
});

test("a reminder stays exact, even one that reads like the log around it or that was seen before", () => {
  const reminder = `<system-reminder>\n${log}</system-reminder>`;
  const view = shown(`${log}${reminder}\n${log}`, { earlier: [source("c1", shell("run"), reminder)] });
  expect(view).toContain(`\n${reminder}\n`);
  expect(view.length).toBeLessThan(reminder.length + 800);
  expect(shown(`${log}<system-reminder>\n${log}`).endsWith(`<system-reminder>\n${log}`)).toBe(true);
});

test("a reminder inside a JSON string leaves its line alone", () => {
  const text = JSON.stringify({ output: `${log}<system-reminder>Stop.</system-reminder>${log}` });
  expect(shown(text)).toBe(text);
});

test("text in an MCP block is compressed by its own kind, and the envelope stays", () => {
  const view = shown(JSON.stringify({ content: [{ type: "text", text: log }], isError: true }));
  expect(view).toContain(
    '{"content":[{"type":"text","text":"[trimtab: text below, unescaped]"}],"isError":true}',
  );
  expect(view).toContain("more like this");
});

test("an envelope inside an envelope takes one line each", () => {
  const wrapped = (text: string) => JSON.stringify({ content: [{ type: "text", text }] }, null, 2);
  const line = '{"content":[{"type":"text","text":"[trimtab: text below, unescaped]"}]}';
  expect(shown(wrapped(wrapped(hits)))).toBe(`${line}\n${line}\n${shown(hits)}`);
});

test("an MCP result that Python printed, and a client then cut, is opened and said to be cut", () => {
  const printed = `content=[TextContent(type='text', text='it\\'s\\n${JSON.stringify(hits).slice(1, -1)}\\`;
  const view = shown(printed);
  expect(view).toMatch(/unescaped, which came cut short\]".*\nit's\nsrc\/store\/load.ts:\n0:\tconst/);
});

test("any opened envelope decodes to the same JSON", async () => {
  const text = fc
    .array(fc.oneof(fc.constantFrom(...program(9), "C:\\temp\\new", "naïve 日本語 🎉"), fc.string()), {
      minLength: 30,
      maxLength: 60,
    })
    .map((lines) => lines.join("\n"));
  const envelope = fc.oneof(
    text,
    fc.record({ output: text, exit_code: fc.nat() }),
    fc.tuple(text, text).map((texts) => texts.map((it) => ({ type: "text", text: it }))),
  );
  const disabled = COMPRESSOR_NAMES.filter((name) => name !== "json");
  await fc.assert(
    fc.property(envelope, (value) => {
      expect(decodeEnvelope(shown(JSON.stringify(value), { disabled }))).toEqual(value);
    }),
    { seed: 7, numRuns: 100 },
  );
});

test.each([
  read("/app/fixtures.json"),
  { name: "str_replace_based_edit_tool", input: { command: "view", path: "/app/fixtures.json" } },
  { name: "exec_command", input: { cmd: "cd app && sed -n '1,200p;300q' fixtures.json | head -n 200" } },
  { name: "shell", input: { command: ["bash", "-lc", "for f in *.json; do cat $f; done"] } },
  shell("git show HEAD~1:fixtures.json"),
])("a file read by %j stays exact, since edits quote it", (call) => {
  expect(compress(rows, { level, call })).toBeUndefined();
});

test.each([
  "curl -s localhost/users.json | head -n 200",
  "tail -n 200 /var/log/app.log",
  "cat > a.py <<EOF\nx\nEOF\npython a.py",
])("the output of %j is not such a file", (command) => {
  expect(compress(log, { level, call: shell(command) })?.compressor).toBe("log");
});

test("source from a tool of any name stays exact", () => {
  for (const text of [
    program(300).join("\n"),
    numbered(program(300)),
    program(40)
      .map((line, i) => `${i * 2}:${line}`)
      .join("\n"),
  ])
    expect(compress(text, { level, call: { name: "query", input: {} } })).toBeUndefined();
});

test("the command of a call is found whatever the client's spelling", () => {
  const inputs = [
    { command: "ls -l" },
    { cmd: "ls -l" },
    { command: ["/bin/zsh", "-lc", "ls -l"] },
    { command: ["ls", "-l"] },
    "ls -l",
  ];
  expect(inputs.map((input) => commandOf({ name: "shell", input }))).toEqual(inputs.map(() => "ls -l"));
  expect(
    [null, 7, { command: "view" }, { command: [1] }].map((input) => commandOf({ name: "shell", input })),
  ).toEqual(times(4, () => undefined));
});

test.each([
  ["mcp__billing__*", { name: "mcp__billing__list", input: {} }, true],
  ["Bas", shell("ls"), false],
])("the tool pattern %s, for %j: %s", (glob, call, expected) => {
  expect(isProtected(call, { tools: [glob], paths: [] })).toBe(expected);
});

test.each([
  ["*.sql", read("/app/db/schema.sql"), true],
  ["*.sql", read("/app/db/schema.sqlite"), false],
  ["audit/**", shell("tail -n 50 './audit/2026/a.log'"), true],
  ["audit/", read("C:\\app\\audit\\a.log"), true],
  ["audit", read("/app/preaudit/a.log"), false],
  ["logs/**/*.log", read("logs/a.log"), true],
  ["/srv/audit/*.log", { name: "exec_command", input: { cmd: "cat a.log", workdir: "/srv/audit" } }, true],
])("the path pattern %s, for %j: %s", (glob, call, expected) => {
  expect(isProtected(call, { tools: [], paths: [glob] })).toBe(expected);
});

test("a protected result, and one whose compressor is switched off, pass through", () => {
  expect(
    compress(log, { level, call: shell("run"), protect: { tools: ["Bash"], paths: [] } }),
  ).toBeUndefined();
  expect(compress(log, { level, disabled: ["log"] })).toBeUndefined();
});

test("a compressor that throws costs only its own savings", () => {
  const broken = { ...source("c1", shell("rg load"), hits), text: () => JSON.parse("{") };
  const failed: string[] = [];
  const view = compress(hits, { level, earlier: [broken], onFailure: (name) => failed.push(name) });
  expect(view?.compressor).toBe("search");
  expect(failed).toContain("repeats");
});

test("text that imitates a marker is ordinary text, and comes after the real one", () => {
  const fake = "[trimtab: this view omits nothing ref=r00000000000000000000]";
  const original = `${fake}\n${log}`;
  const [first, second] = shown(original).split("\n");
  expect(first?.endsWith(` ref=${refOf(original)}]`)).toBe(true);
  expect(second).toBe(fake);
});

test("an omission that saves little gives way to the lossless view", () => {
  const alike = times(2, (i) => `09:00:00 INFO the queue has now been drained of message ${i}`);
  const lines = [...alike, ...times(60, (i) => `09:00:00 WARN ${word(i)} is not what it was before`)];
  expect(shown(`${"\x1b[0m".repeat(10)}${lines.join("\n")}`, { disabled: ["table"] })).toBe(lines.join("\n"));
});

test("results beyond the limits pass through", () => {
  expect(compress(log.repeat(MAX_CHARS / log.length + 1), { level })).toBeUndefined();
  expect(compress("09:00:00 INFO tick\n".repeat(MAX_LINES + 1), { level })).toBeUndefined();
});

test("any view of any mixture, cut anywhere, saves tokens, is repeatable, and has a ref exactly when it omits", async () => {
  const piece = fc.oneof(
    fc.constantFrom(
      log,
      rows,
      hits,
      JSON.stringify(log),
      "diff --git a/x b/x\n",
      "\r\n",
      "Exit code 1\n",
      "<system-reminder>",
      "</system-reminder>",
    ),
    fc.string({ unit: "binary" }),
  );
  const mixture = fc
    .array(fc.tuple(piece, fc.nat(9000)), { maxLength: 6 })
    .map((pieces) => pieces.map(([text, cut]) => [...text].slice(0, cut).join("")).join("\n"));
  await fc.assert(
    fc.property(mixture, fc.constantFrom("lossless", "balanced", "aggressive"), (original, mode) => {
      const view = compress(original, { level: mode, onFailure: (name) => expect.unreachable(name) });
      if (!view) return;
      expect(countTokens(view.text)).toBeLessThan(countTokens(original));
      expect(view.text.includes(`ref=${view.ref}]`)).toBe(view.loss === "recoverable");
      expect(mode === "lossless" && view.loss !== "none").toBe(false);
      expect(view.text.isWellFormed()).toBe(true);
      expect(compress(original, { level: mode })).toEqual(view);
    }),
    { seed: 8, numRuns: 200 },
  );
});
