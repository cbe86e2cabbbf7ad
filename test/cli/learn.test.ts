import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { editBlock, MAX_BLOCK_BYTES } from "../../cli/learn/block.ts";
import { trimtab } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";

const add = (file, ...rules) => editBlock(Buffer.from(file), { add: rules, remove: [] });

describe("the block of rules", () => {
  it("leaves every other byte alone, whatever the encoding, and is written once", async () => {
    const bytes = fc.uint8Array({ min: 1, max: 253 }).map((array) => Buffer.from(array));
    await fc.assert(
      fc.property(bytes, bytes, (head, tail) => {
        const first = add(head, "Zürich").bytes;
        expect(first.subarray(0, head.length)).toEqual(head);
        const file = Buffer.concat([first, tail]);
        expect(add(file, "Zürich")).toMatchObject({ bytes: file, diff: [] });
        const grown = add(file, "Zürich", "Second").bytes;
        expect(editBlock(grown, { add: ["Zürich"], remove: ["Second"] }).bytes).toEqual(file);
      }),
      { seed: 5 },
    );
  });

  it("follows the file's line endings and UTF-16", () => {
    expect(add("# Notes\r\ntext", "One").bytes.toString()).not.toMatch(/(?<!\r)\n/);
    const { bytes } = add(Buffer.from("\ufeff# Notes\n", "utf16le"), "Über");
    expect(bytes.toString("utf16le")).toBe(add("\ufeff# Notes\n", "Über").bytes.toString());
  });

  it("recognises its rules after a formatter, and keeps mixed line endings", () => {
    const file = add("", "Café one", "Two")
      .bytes.toString()
      .replace("- Café one\n", "*  Cafe\u0301\u00a0one \r\n");
    const { bytes } = editBlock(Buffer.from(file), { add: ["Café one"], remove: ["Two"] });
    expect(bytes.toString()).toBe(file.replace("- Two\n", ""));
  });

  it("keeps a colleague's rules, and stays under its cap", () => {
    const rules = Array.from({ length: 30 }, (_, n) => `Rule ${n} ${"x".repeat(90)}`);
    const { bytes, leftOut } = add(add("", "Theirs").bytes, ...rules);
    expect(bytes.toString()).toContain("- Theirs\n- Rule 0 ");
    expect(bytes.length).toBeLessThanOrEqual(MAX_BLOCK_BYTES + 1);
    expect(leftOut).toEqual(rules.filter((rule) => !bytes.includes(rule)));
    expect(leftOut.length).toBeGreaterThan(5);
  });

  it("ignores an example in a code fence, and refuses broken markers", () => {
    const block = add("", "Example").bytes.toString();
    const example = `\`\`\`md\n${block}\`\`\`\n`;
    expect(add(example, "Real").bytes.toString()).toBe(`${example}\n${add("", "Real").bytes}`);
    expect(() => add(block + block, "Real")).toThrow("Mend or remove");
    expect(() => add(block.split("\n")[0], "Real")).toThrow("Mend or remove");
  });
});

function writeLog(folder, id, commands, at = Date.now() - 60_000) {
  const turns = commands.flatMap((command, n) => {
    const failed = command.startsWith("python ");
    const content = failed ? "python: command not found" : "ok";
    return [
      ["assistant", [{ type: "tool_use", id: `${id}${n}`, name: "Bash", input: { command } }]],
      ["user", [{ type: "tool_result", tool_use_id: `${id}${n}`, content, is_error: failed }]],
    ];
  });
  const records = [["user", "Go"], ...turns].map(([type, content]) => ({
    ...{ type, cwd: "/home/me/shop", timestamp: new Date(at).toISOString() },
    message: { content, usage: { input_tokens: 10, cache_read_input_tokens: 20_000 } },
  }));
  writeFileSync(join(folder, `${id}.jsonl`), records.map((record) => JSON.stringify(record)).join("\n"));
}

it("proposes a rule from local logs, applies it once approved, and reports its effect", async () => {
  const home = scratchFolder();
  const [logs, cwd] = [join(home, ".claude/projects/shop"), join(home, "shop")];
  for (const folder of [logs, cwd]) mkdirSync(folder, { recursive: true });
  const learn = (...args) =>
    trimtab(["learn", ...args], { cwd, env: { HOME: home, TRIMTAB_STATE: join(home, "state") } });
  for (const id of ["a", "b", "c"]) writeLog(logs, id, ["python x.py", "python3 x.py"]);
  writeFileSync(join(logs, "resumed.jsonl"), `${readFileSync(join(logs, "a.jsonl"))}\n{"cut`);

  const survey = await learn("--json");
  expect(survey.stderr).toContain("resumed.jsonl:6");
  const [rule, ...others] = JSON.parse(survey.stdout).rules;
  expect(others).toEqual([]);
  expect(rule).toMatchObject({
    project: "shop",
    text: "Run `python3`, not `python`.",
    failures: 3,
    status: "proposed",
  });
  expect(rule.wastedTokens).toBeGreaterThan(3 * 2000);

  const file = join(cwd, "AGENTS.md");
  writeFileSync(file, "# Shop\n");
  symlinkSync("AGENTS.md", join(cwd, "CLAUDE.md"));
  expect((await learn("--apply", "--yes")).stderr).toContain("No rule has been approved");
  expect((await learn("--approve", rule.id, "--text", "Log in with --password hunter2")).code).toBe(2);

  expect((await learn("--approve", rule.id, "--apply")).stdout).toMatch(
    /\+- Run `python3`.*Nothing was written/s,
  );
  expect(readFileSync(file, "utf8")).toBe("# Shop\n");
  await learn("--apply", "--yes");
  await learn("--approve", rule.id, "--text", "Always use python3.", "--apply", "--yes");
  expect(readFileSync(file, "utf8")).toBe(add("# Shop\n", "Always use python3.").bytes.toString());
  expect([lstatSync(join(cwd, "CLAUDE.md")).isSymbolicLink(), existsSync(join(cwd, "GEMINI.md"))]).toEqual([
    true,
    false,
  ]);

  for (const id of ["d", "e", "f", "g"]) writeLog(logs, id, ["python3 x.py"], Date.now());
  expect((await learn()).stdout).toContain(
    "3 of 3 conversations before, 0 of 4 since: the failure became rarer",
  );
  await learn("--reject", rule.id, "--apply", "--yes");
  expect(readFileSync(file, "utf8")).not.toContain("python3");
});
