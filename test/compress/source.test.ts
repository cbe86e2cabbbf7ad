import { describe, expect, test } from "vitest";
import { source } from "../../src/compress/source/index.ts";

const steps = (end) => Array.from({ length: 8 }, (_, at) => `    step(${at}, "}")${end}`).join("\n");
const repeated = (make) => Array.from({ length: 25 }, (_, at) => make(`task${at}`)).join("\n");
const braced = (signature, end = ";") => repeated((name) => `${signature(name)} {\n${steps(end)}\n}`);
const FILES = {
  "a.ts": `import { step } from "./step";\n${braced((name) => `export function ${name}(id: number): void`)}`,
  "a.jsx": `import step from "step";\n${braced((name) => `const ${name} = async (id) =>`)}`,
  "a.py": `import step\n${repeated((name) => `def ${name}(id):\n    """Runs."""\n${steps("")}\n`)}`,
  "a.go": `package main\n${braced((name) => `func (s *Server) ${name}(id int)`, "")}`,
  "a.rs": `use crate::step;\n${braced((name) => `pub fn ${name}(id: u32)`)}`,
  "A.java": `class A {\n${braced((name) => `public void ${name}(int id)`)}\n}`,
  "a.cpp": `#include <step.h>\n${braced((name) => `void Server::${name}(int id)`)}`,
};
const read = (path, more = {}) => ({ name: "Read", input: { file_path: path, ...more } });
const viewOf = (text, call, context = {}) => source.compress(text, { level: "aggressive", call, ...context });
const numbered = (text) =>
  text
    .split("\n")
    .map((line, at) => `${String(at + 1).padStart(6)}\t${line}`)
    .join("\n");

describe.each(Object.entries(FILES))("the outline of %s", (path, code) => {
  test.each([
    ["plain", code],
    ["numbered", numbered(code)],
    ["CRLF", code.replaceAll("\n", "\r\n")],
  ])("is the %s original with exactly the bodies replaced by their line ranges", (_, original) => {
    const { text, omitted } = viewOf(original, read(path));
    const lines = original.split("\n");
    const restore = (_, first, last) => lines.slice(first - 1, last).join("\n");
    expect(text.replace(/\[trimtab: lines (\d+)-(\d+)\]/g, restore)).toBe(original);
    expect(text).not.toContain("step(");
    expect(omitted).toEqual(["function bodies (200 lines)"]);
  });

  test("keeps the body of a function that the user names", () => {
    const { text } = viewOf(code, read(path), { userText: "Why does task7() hang?" });
    expect(text.match(/step\(0/g)).toHaveLength(1);
    expect(text.slice(text.indexOf("task7"), text.indexOf("task8"))).toContain("step(0");
  });
});

test("Go that ends a line with a boolean is understood", () => {
  const code = FILES["a.go"].replaceAll('step(3, "}")', "done = true");
  expect(viewOf(code, read("a.go")).omitted).toEqual(["function bodies (200 lines)"]);
});

test("a file printed by a shell is outlined too", () => {
  expect(viewOf(FILES["a.go"], { name: "shell", input: { command: "cat a.go" } }).loss).toBe("recoverable");
});

test.each([
  ["in balanced mode", FILES["a.ts"], read("a.ts"), { level: "balanced" }],
  ["read by range", FILES["a.ts"], read("a.ts", { offset: 1, limit: 300 }), {}],
  ["printed by range", FILES["a.ts"], { name: "shell", input: { command: "sed -n '1,300p' a.ts" } }, {}],
  ["in a short file", FILES["a.ts"].split("\n").slice(0, 101).join("\n"), read("a.ts"), {}],
  ["in an unknown language", FILES["a.ts"], read("a.zig"), {}],
  ["nested past the limit", `${FILES["a.ts"]}\nx = ${"[".repeat(400)}${"]".repeat(400)};`, read("a.ts"), {}],
  ["that does not parse", FILES["a.py"], read("a.java"), {}],
])("source %s stays exact", (_, text, call, context) => {
  expect(viewOf(text, call, context)).toBeUndefined();
});
