import { describe, expect, it } from "vitest";
import { isCollapsible } from "../../../src/planner/folds/read-only.ts";
import { DEFAULT_POLICY } from "../../../src/planner/policy.ts";
import { bash, read, refsIn, sourceFile, stage } from "./scene.ts";

const { sim, gateway, open, shown, size, idle } = await stage();
const PROTOCOLS = ["anthropic", "chat", "responses", "gemini"];

async function readFiles(scene, from: number, to: number) {
  for (let n = from; n < to; n++) await scene.run([read(n), sourceFile(n)]);
}

/** Output that a command printed, which is soon out of date. */
async function runCommands(scene, from: number, to: number) {
  for (let n = from; n < to; n++) await scene.run([bash(`./generate ${n}`), sourceFile(n, 25)]);
}

describe("collapse", () => {
  it.each(PROTOCOLS)("removes nine tenths of 18 reads and keeps the last, in %s", async (protocol) => {
    const scene = await open(protocol);
    await readFiles(scene, 0, 9);
    await scene.run(...[9, 10, 11, 12, 13, 14, 15, 16].map((n) => [read(n), sourceFile(n)]));
    await readFiles(scene, 17, 18);
    await idle();
    const { headers } = await scene.reply("Found it.");

    expect(sim.seen.calls.map(({ input }) => input.path)).toEqual(["src/part17.ts"]);
    expect(sim.seen.results[0].text).toBe(sourceFile(17));
    expect(shown()).toContain("src/part3.ts");
    expect(size()).toBeLessThan(Number(headers.get("x-trimtab-tokens-before")) / 10);
    expect(await scene.folds()).toMatchObject([{ depth: "collapse", reason: "cold", calls: 17 }]);
    expect(await scene.get(`/api/originals/${refsIn(shown())[0]}`)).toContain(sourceFile(12));
  });

  it("spares a few reads that the model has yet to act on, even when the cache is cold", async () => {
    const scene = await open();
    await readFiles(scene, 0, 3);
    await idle();
    await scene.reply("Now I see.");
    expect(sim.seen.calls).toHaveLength(3);
  });

  it("happens on every request for a tenant that asks, and each time the ledger names the fold", async () => {
    const scene = await open("anthropic", { policy: { collapse: "always" } });
    await readFiles(scene, 0, 5);
    await scene.reply("Done.");
    expect(sim.seen.calls).toHaveLength(1);
    expect(sim.totals).toMatchObject({ edited: 4, rejected: 0 });
    expect((await scene.folds()).map(({ reason }) => reason)).toEqual(Array(4).fill("always"));
  });

  it.each([
    ["a run shorter than the smallest", { collapseMinRun: 4 }],
    ["tools outside the tenant's set", { collapseTools: ["grep"] }],
    ["protected paths", { protectedPaths: ["src"] }],
    ["anything in lossless mode", { mode: "lossless" }],
    ["anything when folds are off", { folds: false }],
  ])("leaves %s", async (_, policy) => {
    const scene = await open("anthropic", { policy: { collapse: "always", ...policy } });
    await readFiles(scene, 0, 3);
    await scene.reply("Done.");
    expect(sim.seen.calls).toHaveLength(3);
  });

  it.each([
    ["sed -n '1,80p' a.go", true],
    ["cd src && rg -n 'a|b > c' . 2>/dev/null | head -20", true],
    ["git --no-pager diff HEAD~1", true],
    ["sed -i s/a/b/ a.go", false],
    ["sed -n '1w out' a.go", false],
    ["cat a > b", false],
    ["cat <<EOF\nx\nEOF", false],
    ["apply_patch 'x'", false],
    ['ls "$(rm x)"', false],
    ["ls; rm x", false],
    ["find . -delete", false],
    ["git checkout main", false],
    ["sort -o a a", false],
  ])("judges the shell command %j read-only: %s", (cmd, expected) => {
    expect(isCollapsible({ name: "exec_command", input: { cmd } }, DEFAULT_POLICY.collapseTools)).toBe(
      expected,
    );
  });
});

describe("retiring", () => {
  it.each(PROTOCOLS)(
    "pays for itself by the rent rule and is replayed after a restart, in %s",
    async (protocol) => {
      const scene = await open(protocol, protocol === "anthropic" ? { model: "claude-sonnet-4-6" } : {});
      await runCommands(scene, 0, 30);
      const folds = await scene.folds();
      expect(folds[0]).toMatchObject({ depth: "retire", reason: "rent" });
      if (protocol === "anthropic") await gateway.restart();
      await scene.reply("Done.");

      expect(sim.totals).toMatchObject({ edited: (await scene.folds()).length, rejected: 0 });
      expect(shown()).toMatch(/\.\/generate 1`:\n.*handle1x0/);
      expect(shown()).not.toContain(sourceFile(1, 25));
      expect(sim.seen.latest[0].text).toBe(sourceFile(29, 25));
      const { totals } = await scene.get("/api/usage");
      expect(totals.gatewayMisses).toBe(0);
      expect(totals.savedUsd).toBeGreaterThan(0);
    },
  );

  it("reads the prefix before a second fold's edit from the cache, long after it was written", async () => {
    const scene = await open();
    scene.agent.user(sourceFile(999, 200));
    let n = 0;
    for (; sim.totals.edited < 2; n++) {
      await runCommands(scene, n, n + 1);
      if (n % 3 === 0) await idle(60_000);
    }
    expect(sim.last.usage.cacheRead).toBeGreaterThan(5000);
    const [first] = (
      await scene.get(`/api/conversations/${(await scene.requests())[0].conversationId}/folds`)
    ).items;
    expect(first.costUsd).toBeGreaterThan(0);
    expect(first.earnedUsd).toBeGreaterThan(0);
  });

  it("removes a long write with its result, puts no marker in arguments, and lets the model fetch it", async () => {
    const scene = await open();
    await scene.run([
      { name: "write_file", input: { path: "src/new.ts", content: sourceFile(500) } },
      "Written.",
    ]);
    await runCommands(scene, 0, 20);
    await idle();
    sim.queue(() => ({
      calls: [{ name: "trimtab_retrieve", input: { ref: refsIn(shown())[0], find: "handle500x7(" } }],
    }));
    await scene.reply("Done.");
    expect(sim.seen.calls.map(({ name }) => name)).not.toContain("write_file");
    expect(JSON.stringify(sim.seen.calls.map(({ input }) => input))).not.toContain("[trimtab");
    expect(sim.seen.latest[0].text).toContain(`input.total * ${500 * 997 + 7}`);
  });

  it("keeps failures, reminders, a person's refusal and the current plan", async () => {
    const scene = await open();
    const reminder = "<system-reminder>\nThis folder is generated: edit the templates.\n</system-reminder>";
    await scene.run([
      bash("make"),
      { text: `${sourceFile(70)}\nerror: undefined symbol chargeCard`, failed: true },
    ]);
    await scene.run([bash("./show"), `${sourceFile(71)}\n${reminder}`]);
    await scene.run([
      bash("rm -r x"),
      "The user doesn't want to proceed. The user said: use the archive folder.",
    ]);
    await scene.run([{ name: "update_plan", input: { plan: "Port the refund path" } }, "ok"]);
    await runCommands(scene, 0, 12);
    await idle();
    await scene.reply("Done.");
    expect(shown()).not.toContain(sourceFile(70));
    expect(shown()).not.toContain(sourceFile(71));
    for (const kept of [
      "`make` FAILED",
      "error: undefined symbol chargeCard",
      reminder,
      "use the archive folder",
      "Port the refund path",
    ]) {
      expect(shown()).toContain(kept);
    }
  });

  it("keeps a file that is being edited while older output goes", async () => {
    const scene = await open();
    await readFiles(scene, 100, 101);
    for (let n = 0; n < 12; n++) {
      await runCommands(scene, n, n + 1);
      await scene.run([{ name: "write_file", input: { path: "src/part100.ts", content: `// ${n}` } }, "ok"]);
    }
    await idle();
    await scene.reply("Done.");
    expect(shown()).toContain(sourceFile(100));
    expect(shown()).not.toContain(sourceFile(0, 25));
  });

  it("spells out a repeat again when the text that it referred to goes", async () => {
    const scene = await open();
    await runCommands(scene, 0, 8);
    await scene.run([bash("./again"), sourceFile(0, 25)]);
    await scene.reply("The same.");
    expect(sim.seen.latest[0].text).toContain("[trimtab:");
    scene.agent.user("Go on.");
    await idle();
    await scene.reply("Done.");
    expect(sim.totals.edited).toBe(1);
    expect(sim.seen.results.at(-1).text).toBe(sourceFile(0, 25));
  });

  it("waits for a person's turn where thinking is bound, and then leaves the thinking out for good", async () => {
    const scene = await open("anthropic", { thinking: true });
    const thoughts = () =>
      sim.seen.messages.flatMap(({ parts }) => parts.filter(({ type }) => type === "thinking"));
    await runCommands(scene, 0, 24);
    await scene.reply("Done.");
    expect(sim.totals.edited).toBe(0);
    expect(thoughts()).toHaveLength(24);
    scene.agent.user("Now the refunds.");
    await runCommands(scene, 24, 27);
    expect(thoughts()).toHaveLength(2);
    expect(sim.totals).toMatchObject({ edited: 1, rejected: 0 });
  });

  it("folds as soon as a worthwhile share can go on an upstream without a cache", async () => {
    const scene = await open("chat", { upstream: { kind: "compatible", cache: "none" } });
    await runCommands(scene, 0, 10);
    expect((await scene.folds())[0]).toMatchObject({ reason: "cold" });
  });

  it("does not fold on a client's own compaction request, or without the journal", async () => {
    const scene = await open();
    await readFiles(scene, 0, 6);
    await idle();
    sim.queue({ text: "Summary." });
    await scene.agent
      .fork()
      .user("Your task is to create a detailed summary of the conversation so far.")
      .step();
    expect(sim.seen.calls).toHaveLength(6);
    await gateway.fault("JOURNAL", "error");
    await scene.reply("Done.").finally(() => gateway.fault("JOURNAL", undefined));
    expect(sim.seen.calls).toHaveLength(6);
  });
});
