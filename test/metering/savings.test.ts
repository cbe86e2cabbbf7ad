// The estimate against the truth: the simulator bills the same work direct and through the gateway.
import { describe, expect, it } from "vitest";
import { bash, OUTPUT, retrieval, SYSTEM, source, startStage, toolsOf } from "../support/stage.ts";
import { longOutput } from "../support/work.ts";

const { sim, team, agent, usage, wait } = await startStage();

const TOOLS = ["bash", "edit", "plan", "search", "fetch"].map((name) => ({ name }));
const mixed = (n: number) => (n % 3 === 0 ? longOutput(`batch${n}`).slice(0, 12_000) : source(n));

/**
 * Plays the same calls direct, through the gateway, and in shadow mode. Figures are points of the direct bill.
 * `reply` may change the model's reply to a result; `minutes` gives the pause before a step.
 */
async function compare({
  steps = 5,
  conversations = 1,
  output = mixed,
  policy = {},
  reply,
  minutes,
  ...options
}) {
  const tenants = [await team(policy), await team({ ...policy, mode: "shadow" })];
  const routes = [{ baseUrl: sim.url }, ...tenants.map((tenant) => ({ tenant }))];
  const keys = routes.map(() => `sk-${crypto.randomUUID()}`);
  for (let n = 0; n < conversations; n++) {
    const clients = routes.map((route, i) =>
      agent({ system: SYSTEM, tools: TOOLS, thinking: false, key: keys[i], ...route, ...options }).user(
        `Task ${n}.`,
      ),
    );
    for (let step = 0; step < steps; step++) {
      if (minutes?.(step)) await wait(minutes(step));
      sim.options.reply = (seen) => reply?.(seen, bash(`job ${step}`)) ?? { calls: [bash(`job ${step}`)] };
      for (const client of clients) {
        await client.step();
        client.answer(output(step));
      }
    }
  }
  const [direct, through, shadowed] = keys.map((key) => sim.bill(key).usd);
  const [{ totals }, { totals: shadow }] = [await usage(tenants[0]), await usage(tenants[1])];
  expect([totals.costUsd, shadowed]).toEqual([expect.closeTo(through, 8), expect.closeTo(direct, 8)]);
  expect(shadow.savedUsd).toBe(0);
  const points = (usd: number) => (100 * usd) / direct;
  return {
    real: points(direct - through),
    estimated: points(totals.savedUsd),
    shadow: points(shadow.shadow.wouldSaveUsd),
    parts: Object.fromEntries(Object.entries(totals.savings).map(([name, usd]) => [name, points(usd)])),
  };
}

function expectClose({ real, ...estimates }, names = ["estimated", "shadow"]) {
  for (const name of names) expect(Math.abs(estimates[name] - real), `${name}, of ${real}`).toBeLessThan(2);
}

describe.each([
  { protocol: "anthropic", model: "claude-sonnet-5-5" },
  { protocol: "chat", model: "gpt-5.5" },
  { protocol: "responses", model: "gpt-5.6" },
])("$protocol, $model", (way) => {
  it("compression is priced at the tier that the tokens would have had, through a cache expiry", async () => {
    const result = await compare({ ...way, minutes: (step) => (step === 3 ? 45 : 0) });
    expectClose(result);
    expect(result.parts).toMatchObject({ folds: 0, stabilisation: 0, lifetime: 0 });
    expect(result.parts.compression).toBeGreaterThan(10);
  });

  it("the client's own caching earns nothing, and the added tool is a loss", async () => {
    const result = await compare({ ...way, output: source });
    expect(result.parts).toMatchObject({ compression: 0, folds: 0, stabilisation: 0, lifetime: 0 });
    expect(result.estimated).toBeLessThan(0);
    expectClose(result);
  });

  it.each([
    ["a clock and shuffled tools", {}],
    ["a clock alone", { tools: [{ name: "bash" }] }],
  ])("repairing %s is shown apart from compression", async (_, options) => {
    const result = await compare({ ...way, careless: true, ...options });
    expectClose(result);
    expect(result.parts.stabilisation).toBeGreaterThan(10);
    expect(result.parts.compression).toBeGreaterThan(10);
  });

  it("folds are credited with their rent, less their rewrites", async () => {
    const policy = { folds: true };
    const result = await compare({
      ...way,
      policy,
      steps: 26,
      output: source,
      minutes: (step) => (step === 20 ? 45 : 0),
    });
    expectClose(result);
    expect(result.parts.folds).toBeGreaterThan(5);
  });

  it("a fold just before the end is a loss", async () => {
    const policy = { folds: true, contextWindow: 16_000, compactKeepTurns: 3 };
    const result = await compare({ ...way, policy, steps: 8, output: source });
    expectClose(result);
    expect(result.parts.folds).toBeLessThan(0);
  });

  it.each(["alone", "beside"])(
    "retrievals made %s are subtracted, even past the whole saving",
    async (how) => {
      const reply = (seen, call) => {
        const isDue = toolsOf(seen).includes("trimtab_retrieve") && seen.calls.at(-1)?.name === "bash";
        if (!isDue) return undefined;
        const { name, input } = retrieval(seen);
        const whole = { name, input: { ref: input.ref, lines: "1-2000" } };
        return { calls: how === "alone" ? [whole] : [whole, call] };
      };
      const result = await compare({ ...way, reply, output: (step) => (step ? "ok" : OUTPUT) });
      expectClose(result, ["estimated"]);
      expect(result.estimated).toBeLessThan(0);
    },
  );

  if (way.protocol !== "chat")
    it("long thinking neither inflates the tokens removed nor makes old ones count as new", async () => {
      const reply = (_, call) => ({ thinking: source(1), calls: [call] });
      expectClose(await compare({ ...way, reply, thinking: true, output: (step) => (step ? "ok" : OUTPUT) }));
    });

  it("a model's summary is subtracted", async () => {
    const policy = { folds: true, contextWindow: 9000, compactKeepTurns: 1, summaryModel: "gpt-5.5-pro" };
    const reply = ({ model }, call) =>
      model === policy.summaryModel
        ? { text: "The jobs ran." }
        : { text: source(call.input.command.at(-1)), calls: [call] };
    const result = await compare({ ...way, policy, reply, steps: 6, output: () => "ok" });
    expectClose(result, ["estimated"]);
    expect(result.parts.overhead).toBeLessThan(-5);
  });
});

describe("a client of Claude with no markers", () => {
  const way = { protocol: "anthropic", markers: "none", output: source };

  it.each([
    ["one-shot requests that share their system prompt", { steps: 1, conversations: 6 }, 1],
    ["short conversations that share it", { steps: 2, conversations: 4 }, 1],
    ["a conversation that ends just after its first write", { steps: 2 }, -1],
    [
      "one that is too slow for the cache, until its last steps",
      { steps: 7, minutes: (step) => (step < 4 ? 10 : 0) },
      1,
    ],
  ])("%s", async (_, options, sign) => {
    const result = await compare({ ...way, ...options });
    expectClose(result);
    expect(Math.sign(result.parts.stabilisation)).toBe(sign);
  });
});
