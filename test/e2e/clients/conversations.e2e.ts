// Real coding agents, started by `trimtab wrap`, through the real Worker, to the simulator.
// The assertions are on what the simulator received, since a client can hide a rejection by retrying.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { promptTokens } from "../../../simulator/index.ts";
import { CLIENTS, CODEX_WITH_PLAIN_TOOLS } from "./clients.ts";
import { useRig } from "./rig.ts";
import { MODULES } from "./workspace.ts";

const DAY_MS = 86_400_000;

const rig = useRig();

const calls = (...list) => ({ calls: list });
const latest = (request) => request.seen.latest.map(({ text }) => text).join("\n");
const results = (request) => request.seen.results.map(({ text }) => text);
const visible = ({ seen }) =>
  seen.messages.flatMap(({ parts }) =>
    parts.filter(({ type }) => type !== "thinking").map(({ marker, signature, ...part }) => part),
  );

function retrieve(seen, find: string) {
  const ref = seen.results[0].text.match(/ref=(\w+)\]/)?.[1];
  return { name: "trimtab_retrieve", input: { ref, find } };
}

function expectAppendOnly(requests) {
  expect(requests.slice(1).map((it) => it.extends)).toEqual(requests.slice(0, -1).map((it) => it.index));
}

const VARIANTS = [
  ...Object.entries(CLIENTS).map(([name, client]) => ({ title: name, name, client, args: [] })),
  // Older models are spoken to differently: reminders inside results, and tools at the top level.
  {
    title: "claude on Sonnet 4.6",
    name: "claude",
    client: CLIENTS.claude,
    args: ["--model", "claude-sonnet-4-6"],
  },
  {
    title: "codex on GPT-5.5",
    name: "codex",
    client: CODEX_WITH_PLAIN_TOOLS,
    args: ["-c", 'model="gpt-5.5"'],
  },
];

describe.each(VARIANTS)("$title", ({ name, client, args }) => {
  test("compresses a long output, retrieves from it, reads, edits, and resumes after a restart", async () => {
    const { cwd, start, resume } = rig.session(name, { args });
    const requests = await start("Fix the build.", [
      calls(client.shell("node build.mjs")),
      (seen) => calls(retrieve(seen, "unit-1123")),
      (seen) => calls(retrieve(seen, "unit-1234"), client.read(cwd, "limit.js")),
      calls(client.edit(cwd, "limit.js", "export const LIMIT = 10;", "export const LIMIT = 20;")),
      { text: "The build is fixed." },
    ]);
    const [first, afterShell, afterRetrieval, afterBoth] = requests;

    expect(first.credential).toBe("sk-stored");
    expect(latest(afterShell)).toContain("undefined symbol frobnicate");
    expect(latest(afterShell)).not.toMatch(/unit-1123|unit-1234/);
    expect(latest(afterRetrieval)).toContain("compiled unit-1123 in 51 ms");
    expect(afterBoth.seen.latest).toHaveLength(2);
    expect(latest(afterBoth)).toContain("compiled unit-1234 in 558 ms");
    expect(latest(afterBoth)).toContain("export const LIMIT = 10;");
    expect(readFileSync(join(cwd, "limit.js"), "utf8")).toContain("export const LIMIT = 20;");
    expectAppendOnly(requests);

    await rig.gateway.restart();
    const [resumed] = await resume("Anything else?", [{ text: "Nothing else." }]);
    const history = visible(requests.at(-1));
    expect(visible(resumed).slice(0, history.length)).toEqual(history);
    // Gemini CLI itself replaces its signatures when it resumes.
    if (name !== "gemini") expectAppendOnly([requests.at(-1), resumed]);
  });

  test("folds old reads by the time the cache has gone cold, and carries on from the fold", async () => {
    const { cwd, start, resume } = rig.session(name, { args });
    const before = await start("Survey the modules.", [
      ...MODULES.map((module) => calls(client.read(cwd, module))),
      { text: "Surveyed." },
    ]);
    before.push(
      ...(await resume("Look around.", [
        ...[1, 2, 3, 4, 5].map((n) => calls(client.shell(`echo ${n}`))),
        { text: "Looked." },
      ])),
    );
    rig.sim.advanceClock(DAY_MS);
    await rig.gateway.advanceClock(DAY_MS);

    const findRule = (seen) => {
      const ref = JSON.stringify(seen.messages).match(/ref=(\w+)\]/)?.[1];
      return calls({ name: "trimtab_retrieve", input: { ref, find: "rule0x77 " } });
    };
    const after = await resume("What does rule 77 weigh?", [
      findRule,
      calls(client.shell("echo done")),
      { text: "Found it." },
    ]);
    // Where no thinking is bound, rent can bring the fold on before the pause does.
    const peak = Math.max(...before.map(({ usage }) => promptTokens(usage)));
    expect(promptTokens(after[0].usage)).toBeLessThan(peak / 2);
    const [{ id }] = (await rig.get("/api/conversations")).items;
    const { items: folds } = await rig.get(`/api/conversations/${id}/folds`);
    expect(folds.length).toBeGreaterThan(0);
    expect(JSON.stringify(after[0].seen.messages)).toContain("Survey the modules.");
    expect(latest(after[1])).toContain('rule0x77 = { file: "module0.js", weight: 9343 }');
    expectAppendOnly(after);
  });
});

describe("claude", () => {
  const { shell } = CLIENTS.claude;

  test("carries on after a subagent, a deferred tool, and parallel calls of which one fails", async () => {
    const requests = await rig.session("claude").start("Fix the build.", [
      calls(shell("node build.mjs"), shell("node build.mjs | tail -n 160 | sed s/frobnicate/quux/; exit 1")),
      calls({ name: "ToolSearch", input: { query: "select:WebFetch", max_results: 1 } }),
      calls({
        name: "Agent",
        input: {
          description: "Build",
          prompt: "Build it again.",
          subagent_type: "general-purpose",
          run_in_background: false,
        },
      }),
      calls(shell("node build.mjs")),
      (seen) => calls(retrieve(seen, "unit-1123")),
      { text: "It still fails." },
      (seen) => calls(retrieve(seen, "unit-1234")),
      { text: "The linker is at fault." },
    ]);
    const isSubagent = ({ headers }) => "x-claude-code-agent-id" in headers;
    const [main, subagent] = [requests.filter((it) => !isSubagent(it)), requests.filter(isSubagent)];
    expect(main[1].seen.latest[1]).toMatchObject({
      failed: true,
      text: expect.stringContaining("undefined symbol quux"),
    });
    expect(latest(subagent.at(-1))).toContain("compiled unit-1123 in 51 ms");
    expect(latest(main.at(-1))).toContain("compiled unit-1234 in 558 ms");
    expectAppendOnly(main);
    expectAppendOnly(subagent);
  });

  test("can still retrieve after compacting by itself", async () => {
    const { start, resume } = rig.session("claude");
    const [, { seen }] = await start("Build.", [calls(shell("node build.mjs")), { text: "Built." }]);
    await resume("/compact", [{ text: "<summary>The build ran.</summary>", silent: true }]);
    // Claude Code keeps its last reply after the summary, with a signature that no longer fits.
    const replies = [calls(retrieve(seen, "unit-1123")), { text: "Found it." }];
    const [first, second] = await resume("Go on.", replies, 1);
    expect(results(first)).toEqual([]);
    expect(latest(second)).toContain("compiled unit-1123 in 51 ms");
  });
});
