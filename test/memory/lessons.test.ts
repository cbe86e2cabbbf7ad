import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { effectOf } from "../../src/memory/learn/effect.ts";
import { findLessons } from "../../src/memory/learn/find.ts";
import { ruleText } from "../../src/memory/learn/wording.ts";
import { folderIn, projectOfFolder } from "../../src/memory/project.ts";
import { redact } from "../../src/memory/secrets.ts";

const call = (name, input, error) => ({ name, input, result: error ?? "ok", failed: error !== undefined });
const sh = (command, error) => call("Bash", { command }, error);
const codex = (cmd, code, output = "") => ({
  ...call("exec_command", { cmd }),
  result: `Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`,
});
const rulesIn = (steps) => findLessons(steps).map(({ lesson }) => ruleText([lesson]));
const edit = (error) => call("Edit", { file_path: "/r/a.ts", old_string: "x" }, error);
const times = (count, step) => Array.from({ length: count }, () => step);

describe("a failure followed by its fix", () => {
  it.each([
    [
      "Run `python3`, not `python`.",
      [sh("python a.py", "python: command not found"), sh("ls"), sh("python3 a.py")],
    ],
    [
      "Run `uv run pytest`, not `pytest`.",
      [codex("pytest -q", 127), codex("uv run pytest -q 2>&1 | tail", 0)],
    ],
    [
      "Run `gmake`, not `make`.",
      ["make", "gmake"].map((cmd, n) =>
        call("exec", `text(await tools.exec_command({cmd: "${cmd}"}))`, n ? undefined : "no"),
      ),
    ],
    ["Run `pnpm`, not `npm`.", [sh("npm test", "Unsupported URL Type workspace:"), sh("pnpm test")]],
    [
      "Run `npm run check`, not `npm run lint`.",
      [sh("npm run lint", 'Missing script: "lint"'), sh("npm run check")],
    ],
    [
      "Run `make test` from the folder `api`.",
      [sh("make test", "No rule"), sh("cd /home/me/api && make test")],
    ],
    ["Set `CGO_ENABLED` when you run `go build`.", [sh("go build", "no cc"), sh("CGO_ENABLED=0 go build")]],
    [
      "With `tool run`, use `--out`, not `--to`.",
      [sh("tool run --to x", "unknown flag: --to"), sh("tool run --out x")],
    ],
    ["Do not pass `--fast` to `tool`.", [sh("tool --fast 1", "unknown option --fast"), sh("tool 1")]],
    [
      "Quote URLs and other shell arguments that contain `?`.",
      [sh("curl h/?a", "no matches"), sh("curl 'h/?a'")],
    ],
    [
      "If `npm test` fails, run `npm ci` first.",
      [sh("npm test", "no vitest"), sh("ls"), sh("npm ci"), sh("npm test")],
    ],
    [
      "There is no `src/db.ts`; use `src/store/db.ts`.",
      [
        call("Read", { file_path: "/home/me/src/db.ts" }, "File does not exist."),
        sh("find . -name db.ts"),
        sh("cat /home/me/src/store/db.ts"),
      ],
    ],
    [
      "Open an existing file with `Read` before you use `Edit` on it.",
      [edit("File has not been read yet."), call("Read", { file_path: "/r/a.ts" }), edit()],
    ],
    ["`get` takes `id`, not `key`.", [call("get", { key: 1 }, "id is required"), call("get", { id: 1 })]],
    [
      "Large results from `list` are refused: keep them small with `limit`.",
      [call("list", { limit: 500 }, "Result is too large"), call("list", { limit: 50 })],
    ],
  ])("teaches: %s", (rule, steps) => expect(rulesIn(steps)).toEqual([rule]));

  it.each([
    ["a test fixed by an edit", [sh("npm test", "1 failed"), edit(), sh("npm test")]],
    ["a change of command after an edit", [sh("npm test", "1 failed"), edit(), sh("pnpm test")]],
    ["a flaky command", [sh("npm test", "timeout"), sh("npm test")]],
    ["an unrelated command", [sh("foo", "foo: command not found"), sh("ls")]],
    ["a narrower test run", [sh("go test ./...", "FAIL"), sh("go test ./api")]],
    ["a look at the help", [sh("tool run --to x", "unknown flag: --to"), sh("tool run --help")]],
    ["a call that a person declined", [sh("npm test", "The user doesn't want to proceed"), sh("pnpm test")]],
    ["a search with no match", [sh("grep x a", "Exit code 1"), sh("grep y a")]],
    ["waiting", times(4, sh("sleep 5; gh pr checks"))],
    [
      "red tests between edits",
      times(3, [sh("npm test", "1 failed"), edit()])
        .flat()
        .map((step, n) => ({ ...step, result: step.failed ? step.result : `ok ${n}` })),
    ],
  ])("learns nothing from %s", (_, steps) => expect(rulesIn(steps)).toEqual([]));
});

it("finds loops, from their third call on", () => {
  expect(rulesIn(times(2, sh("make", "Error 2")))).toEqual([]);
  expect(rulesIn(times(3, sh("make", "Error 2")))).toEqual([expect.stringContaining("`make` fails twice")]);
  expect(rulesIn(times(4, call("Glob", { pattern: "*" })))).toEqual(
    times(2, expect.stringContaining("Do not repeat")),
  );
});

describe("a rule", () => {
  const secret = `ghp_${"Ab1".repeat(12)}`;

  it("never holds a secret, and neither does its evidence", () => {
    const found = findLessons([sh("gh api x", `bad token ${secret}`), sh(`GH_TOKEN=${secret} gh api x`)]);
    expect(ruleText([found[0].lesson])).toBe("Set `GH_TOKEN` when you run `gh api x`.");
    expect(JSON.stringify(found)).not.toContain("Ab1Ab1");
    expect(rulesIn([sh("cat a/k", "a/k: No such file"), sh(`cat ${secret}/k`)])).toEqual([]);
  });

  it("takes no word from a tool's result", async () => {
    const hints = [
      "command not found",
      "unknown flag",
      "--to",
      "python",
      "No such file",
      "not been read",
      "required",
    ];
    const planted = fc.array(fc.constantFrom(...hints, "EVIL", "`EVIL`", "--EVIL", "src/EVIL.ts", "\n"), {
      minLength: 6,
    });
    const steps = [
      sh("python a.py"),
      sh("python3 a.py"),
      sh("t --to x"),
      sh("t --out x"),
      edit(),
      sh("cat a/b.ts"),
    ];
    let found = 0;
    await fc.assert(
      fc.property(fc.array(fc.tuple(fc.constantFrom(...steps), planted, fc.boolean())), (run) => {
        const rules = rulesIn(
          run.map(([step, words, failed]) => ({ ...step, result: words.join(" "), failed })),
        );
        found += rules.length;
        expect(rules.join()).not.toContain("EVIL");
      }),
      { seed: 3, numRuns: 300 },
    );
    expect(found).toBeGreaterThan(20);
  });
});

it.each([
  "psql postgres://app:hunter@db/x",
  "curl -u app:hunter h",
  "mysql -u root -phunter",
  "login --password hunter",
  "DB_PASSWORD=hunter run",
  '{"api_key": "hunter"}',
  "Authorization: Bearer hunter0123456789",
])("blanks the secret in %s", (text) => expect(redact(text)).toMatch(/^(?!.*hunter).+\[secret\]/));

it.each([
  "Environment\n - Primary working directory: /home/me/Shop\n - Platform: linux",
  "<environment_context>\n  <cwd>C:\\code\\shop\\</cwd>",
  "- **Workspace Directories:**\n  - /srv/shop\n",
])("takes the project from %j", (opening) => expect(projectOfFolder(folderIn(opening))).toBe("shop"));

it.each([
  [{ conversations: 3, affected: 0 }, "too_early"],
  [{ conversations: 20, affected: 1 }, "rarer"],
  [{ conversations: 20, affected: 7 }, "no_clear_change"],
])("judges %j after 8 of 20 as %s", (after, verdict) => {
  expect(effectOf(0, { conversations: 20, affected: 8 }, after).verdict).toBe(verdict);
});
