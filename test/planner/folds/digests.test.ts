// What a digest says of each kind of call. It is pure, so no gateway is started.
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Json } from "../../../src/json/node.ts";
import { Digests } from "../../../src/planner/folds/digest/index.ts";
import { KnownNames } from "../../../src/planner/folds/digest/outline.ts";
import { planInputs } from "../../../src/planner/inputs.ts";
import { OfflinePlanner } from "../../../src/planner/offline/planner.ts";
import { DEFAULT_POLICY } from "../../../src/planner/policy.ts";
import { anthropic } from "../../../src/protocols/anthropic/index.ts";

/** The lines, after the marker, of the note that stands in for the calls. */
function digest(...calls) {
  const messages = calls.flatMap(({ name = "Bash", input, output, failed, said }, i) => [
    {
      role: "assistant",
      content: [
        ...(said ? [{ type: "text", text: said }] : []),
        { type: "tool_use", id: `t${i}`, name, input },
      ],
    },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: `t${i}`, content: output, is_error: failed }],
    },
  ]);
  const body = { model: "claude-sonnet-4-6", messages: [{ role: "user", content: "Go." }, ...messages] };
  const conversation = anthropic.read(Json.parse(JSON.stringify(body)), "");
  const planner = new OfflinePlanner(conversation);
  const inputs = planInputs(
    { protocol: anthropic, conversation },
    { policy: { ...DEFAULT_POLICY, mode: "off" } },
  );
  const { draft } = planner.plan(planner.stops.at(-1), inputs);
  const exchanges = calls.map((_, i) => ({
    model: draft.turn(2 * i + 1),
    client: draft.turn(2 * i + 2),
    detail: 1,
  }));
  return new Digests(draft, new KnownNames(), false).ofSpan(exchanges).note.text.replace(/^.*\n/, "");
}

const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i + 1)).join("\n");
const run = (command, output, more = {}) => digest({ input: { command }, output, ...more });
const NOISE = lines(60, (n) => `compiling unit ${n} of the shop`);
const exited = (code, output) =>
  `Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`;

describe("how a call ended", () => {
  it.each([
    ["mise run lint | tail -70", `${NOISE}\n[lint] ERROR task failed`, " FAILED"],
    ["pytest | tail -70", exited(0, `${NOISE}\n=== 2 failed, 9 passed in 1.2s ===`), " FAILED"],
    ["make", exited(2, NOISE), " FAILED (exit 2)"],
    ["make", `\u001b[31m${NOISE}\r\n\u001b[1mmake: *** [all] Error 1\u001b[0m\r\n`, " FAILED"],
    ["make", `${NOISE}\nfetching 10%\rfatal: early EOF`, " FAILED"],
    ["make", exited(0, NOISE), " ok"],
    ["make", JSON.stringify({ output: NOISE, metadata: { exit_code: 3 } }), " FAILED (exit 3)"],
    ["make", "Process running with session ID 71\nOutput:\n", " still running (session 71)"],
    ["make | tail -70", exited(0, NOISE), ""],
    ["make", NOISE, ""],
    ["pytest | tail -70", `${NOISE}\n9 passed, 0 failed`, ""],
    ["cat build.log", `${NOISE}\nerror: out of memory`, ""],
    ["kubectl logs shop", `${NOISE}\nfatal: no database`, ""],
    ["./report", "The job stopped with exit code 4 last night.", ""],
  ])("is told for %j, case %#", (command, output, words) => {
    expect(run(command, output).split(":")[0]).toBe(`- Bash \`${command}\`${words}`);
  });

  it("gives the reason for a failure, from the middle of its output", () => {
    const output = `Exit code 1\n${NOISE}\ncart.go:12:3: undefined: roundTotal\n${NOISE}`;
    expect(run("go vet", output, { failed: true })).toMatch(
      /FAILED \(exit 1\).*\n {2}cart.go:12:3: undefined: roundTotal\n/s,
    );
  });

  it("keeps the last line after a long warning, and one line of each kind of error", () => {
    const warning = `lib/cuda.py:61: FutureWarning: ${"this package is deprecated ".repeat(12)}`;
    expect(run("python bench.py", `${NOISE}\n${warning}\nNo device was found\n}`)).toContain(
      "No device was found",
    );
    const errors = (file) => lines(30, (n) => `${file}.ts(${n},5): error TS2554: Expected ${n} arguments.`);
    const text = run("tsc", ["cart", "refund", "tax"].map(errors).join("\n"), { failed: true });
    expect(text.match(/\w+\.ts/g)).toEqual(expect.arrayContaining(["cart.ts", "refund.ts", "tax.ts"]));
  });

  it.each([
    "lib/gpu.py:61: FutureWarning: The package is deprecated.\n  import gputools",
    "(node:41) [DEP0040] DeprecationWarning: punycode is deprecated.\n(Use `node --trace-deprecation ...` to see)",
    "npm notice New major version of npm available!\nnpm notice To update run: npm install -g npm",
  ])("keeps a program's result ahead of the advice that follows it: %s", (advice) => {
    const text = run("./bench", `${NOISE}\nTotal time: 0.03 seconds\n${advice}`);
    expect(text).toMatch(/Total time: 0.03 seconds\n {2}\(\+2 lines\)$/);
  });

  it("spends nothing on a tool's echo of the command", () => {
    const output = 'Called with {"command": "kubectl get ns"}.\nkubectl get ns\ndefault';
    expect(run("kubectl get ns", output)).toBe("- Bash `kubectl get ns`: default");
  });

  it("counts the packages that pass", () => {
    const output = lines(14, (n) => `ok  \tshop/part${n}\t0.${n}s`);
    expect(run("go test ./...", output)).toBe("- Bash `go test ./...` ok: 14 packages shown as passing");
  });

  it("keeps a subagent's findings, and does not take their words for a failure", () => {
    const section = (n) =>
      `## Part ${n}\nFinding ${n}: a failure in refunds is swallowed.\n${lines(30, (i) => `Detail ${n}.${i} of the same.`)}`;
    const text = digest({
      name: "Task",
      input: { description: "Review" },
      output: `${lines(5, section)}\nerror: handling is the main risk.`,
    });
    expect(text).not.toContain("FAILED");
    for (const kept of ["Finding 1:", "Finding 3:", "Finding 5:", "the main risk"])
      expect(text).toContain(kept);
  });
});

describe("what a call did", () => {
  it("keeps the folder that a command ran in, and a short result word for word", () => {
    expect(run("cd ../scratch && rm -rfv x", "removed 'x/a'\nremoved  'x'")).toBe(
      "- Bash `cd ../scratch && rm -rfv x`:\n  removed 'x/a'\n  removed  'x'",
    );
    expect(digest({ name: "exec_command", input: { cmd: "rm x", workdir: "/tmp/a" }, output: "" })).toContain(
      "`rm x` in /tmp/a",
    );
  });

  it("names a long folder once, and leaves a folder alone that only begins like it", () => {
    const root = "/home/someone/projects/shop-backend/checkout";
    const calls = [`${root}/a`, `${root}/b`, `${root}/c`, `${root}/d`, `${root}-old/a`].map((path) => ({
      input: { command: `rm ${path}` },
      output: "",
    }));
    expect(digest(...calls).split("\n")).toMatchObject({
      0: `{dir} stands for ${root}`,
      1: "- Bash `rm {dir}/a`: no output",
      5: `- Bash \`rm ${root}-old/a\`: no output`,
    });
  });

  it("tells a search with hits from one with none, and from one that was only quiet", () => {
    const output = lines(
      7,
      (n) => `src/hooks.go:${n}0:\tresult, err := parseInput(ctx, reader, options.Limit${n})`,
    );
    expect(digest({ name: "Grep", input: { pattern: "parseInput" }, output })).toContain(
      "- Grep `parseInput`: 7 hits, src/hooks.go:10,20,30,40,50,60,70",
    );
    expect(run("rg parseInput", exited(1, ""))).toBe("- Bash `rg parseInput` (exit 1): no hits");
    expect(run("grep -q parseInput a.go", "")).toContain("no output");
    expect(run("grep parseInput a.go > hits", "")).toContain("no output");
  });

  it("says how many entries a cut list has left", () => {
    const text = digest({
      name: "Glob",
      input: { pattern: "**/*.go" },
      output: lines(34, (n) => `src/handler_${n}.go`),
    });
    const shown = text.match(/handler_\d+/g).length;
    expect(text).toMatch(/34 entries, in src\/: handler_1.go /);
    expect(text).toContain(`(+${34 - shown} more)`);
  });

  it("gives the lines that a read showed, and what they declare", () => {
    const body = (n) =>
      ({ 13: "type Agent interface {", 63: "func (a *Shop) Refund(id string) error {" })[n] ?? "\t// filler";
    const numbered = lines(80, (n) => `${String(n).padStart(6)}→${body(n)}`);
    expect(digest({ name: "Read", input: { file_path: "agent/agent.go" }, output: numbered })).toBe(
      "- Read agent/agent.go: lines 1-80, declares Agent:13 Refund:63",
    );
    expect(run("sed -n '101,180p' a.go", lines(80, body))).toContain(
      "80 lines, declares Agent:113 Refund:163",
    );
    expect(run("tail -80 a.go", lines(80, body))).toContain("declares Agent Refund");
  });

  it("takes no condition for a declaration, and lists no local name", () => {
    const body = [
      "func Push() {",
      "\tif isDisabled() {",
      "\t\trepo, openErr := store.OpenRepo(cfg.RepoPath)",
      "\t\tfmt.Println(openErr, Options{RepoPath: 1})",
    ];
    expect(
      run(
        "cat push.go",
        lines(60, (n) => body[n - 1] ?? "\t// filler"),
      ),
    ).toBe(
      "- Bash `cat push.go`: 60 lines, declares Push:1; mentions isDisabled store.OpenRepo cfg.RepoPath fmt.Println",
    );
  });

  it("names a new file by its path alone, and says when it quotes only part of a change", () => {
    const input = { command: "create", path: "a.txt", file_text: NOISE };
    expect(digest({ name: "str_replace_editor", input, output: "File created successfully." })).toMatch(
      /^- str_replace_editor create a.txt ok: 60 lines\n/,
    );
    expect(
      digest({ name: "Edit", input: { path: "a.txt", old_string: "x", new_string: NOISE }, output: "ok" }),
    ).toMatch(/^- Edit a.txt ok: \+60 -1 lines, among them\n/);
  });

  it("says what an edit changed, and that a refused one changed nothing", () => {
    const input = {
      file_path: "types.go",
      old_string: "type State struct {\n}",
      new_string: "type State struct {\n\tAgentType string\n}",
    };
    const refused = {
      name: "Edit",
      input,
      output: "<tool_use_error>File has not been read yet.</tool_use_error>",
      failed: true,
    };
    expect(
      digest(refused, {
        name: "Edit",
        input,
        output: "The file types.go has been updated.\n    28\t\tAgentType string",
      }),
    ).toBe(
      [
        "- Edit types.go FAILED: asked for +1 -0 lines",
        "  File has not been read yet.",
        "- Edit types.go ok: at line 28, +1 -0 lines",
        "  +AgentType string",
      ].join("\n"),
    );
    expect(
      digest({ name: "Edit", input, output: "The file could not be updated successfully." }),
    ).not.toContain(" ok");
  });

  it("names each file of a patch", () => {
    const input =
      "*** Begin Patch\n*** Update File: a.go\n@@\n-limit := 4\n+limit := 2\n*** Delete File: b.go\n*** End Patch";
    expect(
      digest({ name: "apply_patch", input: { input }, output: "Success. Updated the following files:" }),
    ).toMatch(/ok: 2 files.*a\.go \+1 -1 lines.*\+limit := 2.*Delete File: b\.go/s);
  });

  it("keeps the state and the long numbers of JSON exact, and counts what it cuts", () => {
    const runs = lines(
      40,
      (n) => `{"url":"https://ci.test/${n}","id":900719925474099${n}1,"status":"queued"}`,
    ).replaceAll("\n", ",");
    const text = digest({ name: "list_runs", input: { pull: 7 }, output: `{"runs":[${runs}],"total":40}` });
    expect(text).toMatch(
      /list_runs pull=7:\s+\{total: 40, runs: \[\{id: 90071992547409911, status: "queued"/,
    );
    expect(text).toContain(`+${40 - text.match(/id: /g).length} more]`);
  });

  it("keeps the model's conclusion and drops its announcement", () => {
    const said = "Let me run the linter. The bug is in roundTotal, which rounds twice. Now I'll fix it.";
    expect(run("ls", "a", { said }).split("\n")[0]).toBe(
      "- You said: The bug is in roundTotal, which rounds twice.",
    );
  });
});

it("lets no output pass for a line of the digest, and stays short, whatever it holds", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("\n", "\n- Bash `x` ok", "\r", "{", "[", '"', "12:", "\\n", "diff --git a b\n", "```"),
  );
  const text = fc.array(piece, { maxLength: 200, size: "max" }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(
      fc.constantFrom("Bash", "Read", "Grep", "Edit", "Task", "other"),
      text,
      text,
      (name, value, output) => {
        const input =
          name === "Bash" ? { command: value } : { path: "a.ts", pattern: value, new_string: value };
        const note = digest({ name, input, output });
        expect(note.match(/^- /gm)).toHaveLength(1);
        expect(note.length).toBeLessThan(3000);
      },
    ),
    { seed: 15, numRuns: 150 },
  );
});
