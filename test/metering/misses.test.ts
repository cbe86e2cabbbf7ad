import { describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { bash, SYSTEM, source, startStage } from "../support/stage.ts";

const { sim, gateway, team, agent, allRows, usage, wait } = await startStage();

describe.each([
  { protocol: "anthropic", model: "claude-sonnet-5-5", other: "claude-opus-5-5", lifetime: 5 },
  { protocol: "chat", model: "gpt-5.5", other: "gpt-5.6", lifetime: 5 },
  { protocol: "responses", model: "gpt-5.6", other: "gpt-5.5", lifetime: 30 },
])("$protocol, $model", ({ protocol, model, other, lifetime }) => {
  /** A conversation whose cache is warm, about to send a new result. */
  async function warm({ policy = {}, calls = 3, ...options } = {}) {
    const tenant = await team(policy);
    const client = agent({ protocol, model, tenant, system: SYSTEM, thinking: false, ...options }).user(
      "Begin.",
    );
    for (let n = 0; n < calls; n++) {
      sim.queue({ calls: [bash(`job ${n}`)] });
      await client.step();
      client.answer(source(n));
    }
    const cached = promptTokens(sim.last.usage);
    const missAfterStep = async () => {
      await client.step();
      return (await allRows(tenant)).at(-1).miss;
    };
    return { tenant, client, cached, missAfterStep };
  }

  it("only the first request of a steady conversation misses", async () => {
    const { tenant, missAfterStep } = await warm();
    await wait(lifetime - 1);
    await missAfterStep();
    expect((await allRows(tenant)).map(({ miss }) => miss)).toMatchObject([
      { cause: "first_request", place: "start", tokens: promptTokens(sim.requests[0].usage) },
      ...Array(3).fill(null),
    ]);
  });

  it("a pause is priced at what it added to the bill, and ranked in the report with its cure", async () => {
    const { tenant, client, cached, missAfterStep } = await warm();
    const { usd } = await client
      .fork()
      .step()
      .then(() => sim.last);
    await wait(lifetime + 1);
    const miss = await missAfterStep();
    expect(miss).toMatchObject({ cause: "idle_expiry", place: `${lifetime + 1} min idle`, tokens: cached });
    expect(miss.lostUsd / (sim.last.usd - usd)).toBeCloseTo(1, 1);
    expect((await usage(tenant)).misses[0]).toMatchObject({
      cause: "idle_expiry",
      lostUsd: expect.closeTo(miss.lostUsd),
      cure: expect.stringContaining("keepWarm"),
    });
  });

  it.each([
    ["model_changed", "model", { model: other }],
    ["tools_changed", "tools", { tools: [{ name: "edit" }, { name: "bash" }] }],
    ["system_changed", "system", { system: `Be firm. ${SYSTEM}` }],
    // The account is not part of a request's prompt, so this is a miss that nothing in it explains.
    ["provider", "unknown", { key: "sk-another-account" }],
  ])("%s", async (cause, place, change) => {
    const { client, cached, missAfterStep } = await warm();
    Object.assign(client.options, change);
    expect(await missAfterStep()).toMatchObject({ cause, place, tokens: cached });
  });

  it.each([SYSTEM, "Be kind."])(
    "history_edited names the turn, and counts all that followed it (%#)",
    async (system) => {
      const { client, cached, missAfterStep } = await warm({ system });
      client.messages[2].parts[0].text = source(9);
      const miss = await missAfterStep();
      expect(miss).toMatchObject({ cause: "history_edited", place: "turn 3" });
      expect(miss.tokens / (cached - sim.last.usage.cacheRead)).toBeCloseTo(1, 1);
    },
  );

  it("a rewind to a point that is still cached is no miss", async () => {
    const { client, missAfterStep } = await warm();
    client.rewind().user("Try another way.");
    expect(await missAfterStep()).toBeNull();
  });

  it("fold", async () => {
    const { tenant } = await warm({
      policy: { folds: true, contextWindow: 16_000, compactKeepTurns: 3 },
      calls: 9,
    });
    const [folded, ...rest] = (await allRows(tenant)).slice(1).filter(({ miss, fold }) => miss || fold);
    for (const row of [folded, ...rest]) expect(row).toMatchObject({ fold: {}, miss: { cause: "fold" } });
    expect((await usage(tenant)).totals.gatewayMisses).toBe(0);
  });

  it("a client's clock is the cause when nothing repairs it, in shadow mode too", async () => {
    const { missAfterStep } = await warm({ careless: true, markers: "5m", policy: { mode: "shadow" } });
    expect(await missAfterStep()).toMatchObject({ cause: "system_changed" });
  });

  if (protocol !== "chat")
    it("a miss of the gateway's own is counted apart, logged, and taken off the saving", async () => {
      const { tenant, missAfterStep } = await warm({ thinking: true });
      sim.fail({
        type: "status",
        status: 400,
        body: { error: { message: "Invalid `signature` in `thinking` block" } },
      });
      const miss = await missAfterStep();
      expect(miss).toMatchObject({ cause: "gateway", place: "thinking refused" });
      const { totals } = await usage(tenant);
      expect(totals.gatewayMisses).toBe(1);
      expect(totals.savedUsd).toBeLessThan(-miss.lostUsd);
      expect(
        gateway.logs.filter((line) => line.includes("gateway_cache_miss") && line.includes(tenant.id)),
      ).toHaveLength(1);
    });
});

it("Claude's cache is lost with a change of tool choice, and kept for an hour by the client's markers", async () => {
  const tenant = await team();
  const client = agent({ protocol: "anthropic", tenant, markers: "1h" });
  await client.say(SYSTEM);
  for (const minutes of [59, 61]) {
    await wait(minutes);
    await client.say("Go on.");
  }
  await client.fork({ extra: { tool_choice: { type: "none" } } }).say("Sum up.");
  expect((await allRows(tenant)).slice(1).map(({ miss }) => miss)).toMatchObject([
    null,
    { cause: "idle_expiry" },
    { cause: "model_changed", place: "thinking or tool settings" },
  ]);
});

it("an upstream with no cache has no misses", async () => {
  const tenant = await team();
  await tenant.must("PUT", "/upstreams/own", { kind: "compatible", baseUrl: sim.url, cache: "none" });
  sim.options.cache = "none";
  const client = agent({ protocol: "chat", tenant, system: SYSTEM, baseUrl: `${gateway.url}/u/own` });
  for (const text of ["One.", "Two."]) await client.say(text);
  expect((await allRows(tenant)).map(({ miss }) => miss)).toEqual([null, null]);
});
