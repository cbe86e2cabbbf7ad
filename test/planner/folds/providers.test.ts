// Folds under each provider's own rules for caches, prices and reasoning.
import { describe, expect, it } from "vitest";
import { promptTokens } from "../../../simulator/index.ts";
import { coldFoldTokens } from "../../../src/planner/folds/index.ts";
import { priceStepOf } from "../../../src/planner/price-step.ts";
import { bash, read, sourceFile } from "./files.ts";
import { offline } from "./offline.ts";

const reading = (n) => [read(n), sourceFile(n, 20)];
const running = (n) => [bash(`./generate ${n}`), sourceFile(n, 25)];
const HOURS = 2 * 3_600_000;

async function bill(options, count, each) {
  const scene = offline(options);
  await scene.run(count, each);
  return { ...scene.seen, usd: scene.sim.bill().usd };
}

describe("a survey", () => {
  it("folds by price while it goes on, and is a good deal cheaper for it", async () => {
    const protocol = "responses";
    const folded = await bill({ protocol }, 60, reading);
    const whole = await bill({ protocol, policy: { folds: false } }, 60, reading);
    expect(folded.folds[0]).toMatchObject({ depth: "collapse", reason: "rent" });
    expect(folded.usd / whole.usd).toBeLessThan(0.7);
  });

  it("is not what the reads before one edit are", async () => {
    expect((await bill({}, 19, reading)).folds).toEqual([]);
  });
});

it("on GPT-5.6, a fold that the cache could not look back to is priced as a rewrite of everything", async () => {
  const play = async (policy) => {
    const scene = offline({
      protocol: "responses",
      model: "gpt-5.6",
      policy: { ...policy, protectedTools: ["bash"] },
    });
    scene.agent.user(sourceFile(999, 1000));
    // One large read, and then so many results that stay that the cache no longer looks back to it.
    await scene.run(60, (n) => (n === 2 ? [read(n), sourceFile(n, 300)] : [bash(`./step ${n}`), "ok"]));
    return scene.sim.bill().usd;
  };
  expect(await play({})).toBeLessThanOrEqual(await play({ folds: false }));
});

it.each([
  ["gemini-3.8-flash", 15],
  ["gemini-4-flash", 35],
])("short turns on %s are no cache misses", async (model, functions) => {
  const { misses } = await bill({ protocol: "gemini", model, policy: { folds: false } }, 14, (n) => [
    read(n),
    sourceFile(n, functions),
  ]);
  expect(misses).toEqual([]);
});

describe.each([{ codex: true }, { extra: { store: undefined } }])("on GPT-6.2, with %j", (client) => {
  const open = (more = {}) =>
    offline({ protocol: "responses", model: "gpt-6.2-sol", thinking: true, ...client, ...more });

  it("folds in the middle of a task, again and again, and the provider drops no reasoning", async () => {
    const scene = open();
    await scene.run(45, running);
    scene.idle(HOURS);
    await scene.run(3, (n) => running(45 + n));
    expect(scene.seen).toMatchObject({
      dropped: 0,
      folds: [{ reason: "rent" }, { reason: "cold" }],
      misses: ["fold", "idle_expiry"],
    });
    expect(scene.thoughts()).toHaveLength(scene.sim.seen.calls.length);
    // The first fold's digest stood in a result that a later fold has removed.
    const told = [...scene.shown().matchAll(/- bash `.\/generate (\d+)`/g)].map(([, n]) => Number(n));
    expect(told).toEqual([...Array(47 - scene.sim.seen.calls.length).keys()]);
  });

  it("keeps a result that a later view refers to, since spelling that out again would be an edit", async () => {
    const scene = open();
    await scene.run(14, (n) => (n === 12 ? [bash("./again"), sourceFile(0, 25)] : running(n)));
    scene.idle(HOURS);
    await scene.agent.step();
    expect(scene.seen).toMatchObject({ dropped: 0, folds: [{ reason: "cold" }] });
    expect(scene.shown()).toContain(sourceFile(0, 25));
    expect(scene.shown()).not.toContain(sourceFile(1, 25));
  });

  it("leaves a history that began elsewhere as it is, and brings the tool in with the first fold", async () => {
    const scene = open();
    const { fetch } = scene.agent.options;
    scene.agent.options.fetch = scene.sim.fetch;
    await scene.run(12, (n) => [bash(`./generate ${n}`), sourceFile(n % 6, 25)]);
    scene.agent.options.fetch = fetch;
    await scene.run(6, (n) => running(n + 20));
    scene.idle(HOURS);
    await scene.agent.step();
    expect(scene.seen.folds).not.toEqual([]);
    expect(scene.seen.dropped).toBe(0);
    expect(scene.sim.seen.tools.map(({ name }) => name)).toContain("trimtab_retrieve");
  });
});

it("on GPT-6.2, long or changing instructions are no cache miss and no reason to fold", async () => {
  const scene = offline({ protocol: "responses", model: "gpt-6.2-sol" });
  for (let n = 0; n < 12; n++) {
    scene.agent.options.system = sourceFile(900 + n);
    await scene.run(1, () => running(n));
  }
  expect(scene.seen).toMatchObject({ misses: [], folds: [] });
});

describe("on Claude", () => {
  it("a fold keeps the thinking before its edit, and a second one leaves no gap that is refused", async () => {
    const scene = offline({ thinking: true, policy: { protectedTools: ["read_file"] } });
    await scene.run(4, reading);
    for (const start of [10, 30]) {
      await scene.run(12, (n) => running(start + n));
      await scene.nextTask();
      scene.idle(HOURS);
      await scene.agent.step();
      scene.agent.user("Go on.");
    }
    expect(scene.seen.folds).toHaveLength(2);
    expect(
      scene
        .thoughts()
        .slice(0, 4)
        .map(({ text }) => text),
    ).toEqual([1, 2, 3, 4].map((n) => `Considering turn ${n}.`));
    await scene.run(2, reading);
    expect(scene.sim.totals.rejected).toBe(0);
  });

  it("a fold after a change to the system prompt keeps none, since all of it is bound to the old one", async () => {
    const scene = offline({ thinking: true, system: "Be brief.", policy: { protectedTools: ["read_file"] } });
    await scene.run(16, (n) => (n < 4 ? reading(n) : running(n)));
    await scene.nextTask();
    scene.agent.options.system = "Explain everything at length.";
    await scene.agent.step();
    expect(scene.thoughts()).toEqual([]);
  });

  it("a model that does not check its thinking folds in the middle of a task, and keeps it", async () => {
    const scene = offline({ model: "claude-sonnet-4-6", thinking: true });
    await scene.run(30, running);
    expect(scene.seen.folds).not.toEqual([]);
    expect(scene.thoughts()).toHaveLength(scene.sim.seen.calls.length);
  });
});

it.each([
  ["a guessed window forces no fold", {}, []],
  ["a stated one does", { window: 128_000 }, ["window"]],
])("%s", async (_, inputs, reasons) => {
  const options = { protocol: "responses", model: "in-house", inputs, policy: { compactAt: 0.05 } };
  const { folds } = await bill(options, 14, reading);
  expect(folds.map(({ reason }) => reason)).toEqual(reasons);
});

it("a prompt that passes a price step is folded back under it", async () => {
  expect(priceStepOf("claude-haiku-5-5", undefined)).toEqual({ tokens: 100_000, factor: expect.closeTo(5) });
  expect(priceStepOf("claude-sonnet-5-5", undefined)).toBeUndefined();
  const scene = offline({ model: "claude-haiku-5-5" });
  scene.agent.user("word ".repeat(90_000));
  await scene.run(12, (n) => [read(n), sourceFile(n)]);
  expect(scene.seen.folds).toMatchObject([{ reason: "rent" }]);
  expect(promptTokens(scene.sim.last.usage)).toBeLessThan(100_000);
});

it("a compaction keeps how the calls behind a claim ended", async () => {
  const scene = offline({ policy: { contextWindow: 6000 } });
  await scene.run(2, (n) => [
    bash(`pytest tests/part${n}`),
    n ? "12 passed in 0.4s" : "Exit code: 1\nerror: no module named cart",
  ]);
  scene.sim.options.reply = ({ turn }) => ({ text: sourceFile(turn) });
  for (let n = 0; n < 6; n++) await scene.agent.say(`Part ${n}.`);
  expect(scene.seen.folds).toMatchObject({ 0: { depth: "compact" } });
  expect(scene.shown()).toContain('`pytest tests/part0` FAILED (exit 1): "error: no module named cart"');
  expect(scene.shown()).toContain("`pytest tests/part1` ok: 12 passed");
});

it("the estimate of a cold fold is near what the fold then removes", async () => {
  const scene = offline({});
  await scene.run(16, running);
  await scene.nextTask();
  const estimate = coldFoldTokens(scene.seen.plan);
  scene.idle(HOURS);
  await scene.agent.step();
  expect(scene.seen.folds.at(-1).tokensRemoved / estimate).toBeCloseTo(1, 0.7);
});

it.each([
  ["gemini-9-pro", 1_000_000],
  ["claude-unlisted-9", 200_000],
  ["in-house", 128_000],
])("the window of %s is guessed as %i", async (model, window) => {
  const { plan } = await bill({ protocol: "responses", model }, 1, reading);
  expect(plan.inputs).toMatchObject({ window, windowIsGuess: true });
});

it.each([
  [["cd config", "pwd", "cd 'secrets'"], true],
  [["cd config/secrets", "git -C /srv status", "(cd /tmp && ls)"], true],
  [["cd config/secrets && ls", "pushd /tmp", "popd"], true],
  [["cd config/secrets", "cd .."], false],
  [["cd config/secrets", "cd -"], false],
  [["echo cd config/secrets"], false],
])("after %j, a result is protected from views and folds: %s", async (commands, isProtected) => {
  const scene = offline({ policy: { protectedPaths: ["config/secrets/*.json"] } });
  const keys = JSON.stringify(
    Array.from({ length: 60 }, (_, id) => ({ id, owner: "shop" })),
    null,
    4,
  );
  await scene.run(commands.length, (n) => [bash(commands[n]), "ok"]);
  await scene.run(1, () => [bash("jq . keys.json"), keys]);
  await scene.run(12, running);
  scene.idle(HOURS);
  await scene.agent.step();
  expect(scene.seen.folds).not.toEqual([]);
  expect(scene.shown().includes(keys)).toBe(isProtected);
});
