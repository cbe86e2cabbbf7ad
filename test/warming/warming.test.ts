import { describe, expect, it } from "vitest";
import { blocksOf } from "../../src/warming/blocks.ts";
import { bash, MINUTE, source, startStage } from "../support/stage.ts";

const stage = await startStage();
const { sim, gateway } = stage;
const SYSTEM = "Keep changes small, and run the tests. ".repeat(1500);
const INTERVAL = 4.5 * MINUTE;
const CLAUDE_CODE = () => ({
  "user-agent": "claude-cli/2.1 (external, cli)",
  "x-claude-code-session-id": crypto.randomUUID(),
});

const team = (policy = {}, settings = {}) =>
  stage.team({ mode: "lossless", keepWarm: true, ...policy }, settings);
const renewalsOf = ({ options }) =>
  sim.requests.filter(({ seen, credential }) => seen?.isRenewal && credential === options.key);

/** Lets time pass, ringing the alarms at each step. */
async function pass(ms: number, step = INTERVAL) {
  for (let left = ms; left > 0; left -= step)
    await gateway.advanceClock(Math.min(step, left), { only: "WARMER" });
}

/** A conversation that has run some calls, and whose latest reply is `reply`. */
async function working(tenant, options = {}, reply = { calls: [bash()] }) {
  const client = stage.agent({
    tenant,
    protocol: "anthropic",
    model: "claude-opus-5-5",
    system: SYSTEM,
    stream: true,
    ...options,
  });
  client.user(`Fix ${crypto.randomUUID()}.`);
  for (let n = 0; n < 4; n++) {
    sim.queue({ calls: [bash(`./print ${n}`)] });
    await client.step();
    client.answer(source(n));
  }
  sim.queue(reply);
  const step = await client.step();
  await gateway.settled();
  return Object.assign(client, { headers: step.headers, forwarded: sim.last });
}

describe("a pause", () => {
  it.each([
    { protocol: "anthropic" },
    { protocol: "anthropic", host: "bedrock", model: "us.anthropic.claude-opus-5-5" },
    { protocol: "anthropic", host: "vertex" },
  ])("is bridged for Claude (host: $host), and the ledger's saving is the provider's", async (options) => {
    const tenant = await team();
    const client = await working(tenant, options);
    await pass(13 * MINUTE);
    await client.answer("ok").step();
    const [resumed, renewals] = [sim.last, renewalsOf(client)];

    expect(renewals.map(({ status }) => status)).toEqual([200, 200]);
    const { stream: _, ...asked } = client.forwarded.json;
    expect(renewals[0].json).toEqual({ ...asked, max_tokens: 0 });
    const cached = client.forwarded.usage.cacheRead + client.forwarded.usage.cacheWrite;
    expect(resumed.usage.cacheRead).toBe(cached);
    const { totals } = await stage.usage(tenant);
    // Bedrock's regional profile costs a tenth more.
    const [cost, earned] = [2 * cached * 0.2e-6, cached * (5e-6 - 0.2e-6)].map(
      (usd) => usd * (options.host === "bedrock" ? 1.1 : 1),
    );
    expect(totals).toMatchObject({
      requests: 6,
      renewals: { count: 2, costUsd: expect.closeTo(cost, 8), earnedUsd: expect.closeTo(earned, 8) },
    });
    expect(totals.savings.lifetime).toBeCloseTo(earned - cost, 8);
    const rows = await stage.rows(client, tenant);
    expect(rows.slice(5).map(({ purpose, miss }) => [purpose, miss])).toEqual([
      ...Array(2).fill(["renewal", null]),
      ["request", null],
    ]);
  });

  it("is bridged with prewarm on GPT-5.6, and not at all where no renewal is documented", async () => {
    const tenant = await team();
    const gpt = await working(tenant, { protocol: "responses", model: "gpt-6.1-sol" });
    const others = [
      await working(tenant, { protocol: "responses", model: "gpt-5.5" }),
      await working(tenant, { protocol: "chat", model: "gpt-6.1-sol" }),
      await working(tenant, { protocol: "gemini", model: "gemini-3.8-flash" }),
    ];
    await pass(45 * MINUTE, 29.5 * MINUTE);
    await gpt.answer("ok").step();
    expect(sim.last.usage.cacheRead).toBeGreaterThan(15_000);
    expect(renewalsOf(gpt).map(({ json }) => [json.prompt_cache_options, json.stream])).toEqual([
      [{ prewarm: true }, undefined],
    ]);
    for (const { options } of others) expect(sim.bill(options.key).requests).toBe(5);
  });

  it("that never ends is a loss of at most a tenth, leaves no content behind, and is learned from", async () => {
    const tenant = await team();
    const client = await working(tenant);
    const { ownerId } = (await stage.rows(client, tenant))[0];
    const contents =
      "SELECT min(1, (SELECT count(*) FROM blocks) + total(json_array_length(newest))) AS blocks, total(pause ->> 'envelope' != '') AS envelopes FROM pauses";
    const stored = () => gateway.query("WARMER", `${tenant.id} ${ownerId}`, contents);
    expect(await stored()).toEqual([{ blocks: 1, envelopes: 1 }]);
    const [everything] = await gateway.query(
      "WARMER",
      `${tenant.id} ${ownerId}`,
      "SELECT concat(pause, newest, (SELECT group_concat(sealed) FROM blocks)) AS text FROM pauses",
    );
    expect(everything.text).not.toMatch(new RegExp(`${client.options.key}|Keep changes small`));
    const before = (await stage.usage(tenant)).totals;
    await pass(12 * INTERVAL);
    const { totals } = await stage.usage(tenant);
    expect(totals.renewals.count).toBeGreaterThan(1);
    expect(totals.savedUsd).toBeCloseTo(before.savedUsd - totals.renewals.costUsd, 8);
    expect(-totals.savedUsd).toBeLessThanOrEqual(0.1 * (before.costUsd + before.savedUsd));
    expect(await stored()).toEqual([{ blocks: 0, envelopes: 0 }]);
    expect(renewalsOf(client)).toHaveLength(totals.renewals.count);
    await pass(240 * MINUTE, Infinity);
    const counts = await gateway.db
      .prepare("SELECT counts FROM pause_counts WHERE tenant_id = ?")
      .bind(tenant.id)
      .raw();
    expect(counts.map(([json]) => JSON.parse(json).call.at(-1))).toEqual([1, 1]);
  });

  it("is renewed once across a restart, a 429 and an alarm that rings twice", async () => {
    const tenant = await team();
    await tenant.must("PATCH", `/keys/${tenant.keyId}`, { requestsPerMinute: 5 });
    await working(tenant);
    await gateway.restart();
    sim.fail({ type: "status", status: 429 });
    await pass(INTERVAL);
    await gateway.advanceClock(1500, { only: "WARMER" });
    await gateway.advanceClock(0, { only: "WARMER", again: true });
    expect(sim.requests.slice(5).map(({ status }) => status)).toEqual([429, 200]);
  });

  it("that outlasts its renewals again and again makes the conversation buy the hour on a cold return", async () => {
    const tenant = await team();
    const client = await working(tenant);
    const returnAfter = async (minutes: number, step = INTERVAL) => {
      await pass(minutes * MINUTE, step);
      sim.queue({ calls: [bash()] });
      await client.answer("ok").step();
      return sim.last.usage;
    };
    // The first cold return has saved nothing yet to pay the premium from.
    expect(await returnAfter(40)).toMatchObject({ cacheRead: 0, cacheWrite1h: 0 });
    expect((await returnAfter(7)).cacheRead).toBeGreaterThan(0);
    const bought = await returnAfter(55);
    expect(bought).toMatchObject({ cacheRead: 0, cacheWrite: 0 });
    const renewals = renewalsOf(client).length;
    expect(await returnAfter(50)).toMatchObject({ cacheRead: bought.cacheWrite1h, cacheWrite: 0 });
    expect(renewalsOf(client)).toHaveLength(renewals);
  });

  it("is not renewed by an alarm that comes too late", async () => {
    const client = await working(await team());
    await pass(6 * MINUTE, Infinity);
    expect(renewalsOf(client)).toEqual([]);
  });

  it("is renewed while a long reply is still being written", async () => {
    const client = await working(await team());
    sim.queue({ text: "A long answer.", fault: { type: "stall", afterEvents: 2 } });
    const replying = client.answer("ok").step();
    await expect.poll(() => sim.last.seen?.turn).toBe(5);
    await gateway.advanceClock(3 * MINUTE, { alarms: false, settle: false });
    sim.release();
    await replying;
    await pass(1.5 * MINUTE);
    expect(renewalsOf(client).map(({ seen }) => seen.turn)).toEqual([5]);
  });
});

it("sends no renewal that is not allowed, or that no request would follow", async () => {
  const [usual, done] = [await team(), { text: "Done." }];
  const changed = async (change, ...made) => {
    const tenant = await team(...made);
    const client = await working(tenant, { headers: { "x-trimtab-run": "run-1" } });
    await change?.(tenant, client);
    return client;
  };
  const asked = (tenant, method, path) => gateway.api(method, path, { token: tenant.key });
  const compacted = async () => {
    const headers = CLAUDE_CODE();
    const first = await working(usual, { headers }, done);
    await working(usual, { headers }, done);
    return first;
  };
  const cases = {
    "turned off": () => changed(undefined, { keepWarm: false }),
    "in shadow mode": () => changed(undefined, { mode: "shadow" }),
    "past the day's cap": () => changed(undefined, {}, { keepWarmDailyUsd: 0.001 }),
    "turned off since": () => changed((tenant) => tenant.must("PATCH", "/policy", { keepWarm: false })),
    paused: () => changed((tenant) => tenant.must("PATCH", "/pause", { paused: true })),
    "out of budget": () =>
      changed((tenant) => gateway.api("PATCH", `${tenant.path}/limits`, { body: { budgetUsd: 0.01 } })),
    "key revoked": () => changed((tenant) => gateway.api("DELETE", `${tenant.path}/keys/${tenant.keyId}`)),
    "tenant deleted": () => changed((tenant) => gateway.api("DELETE", tenant.path)),
    "conversation deleted": () =>
      changed((tenant, { headers }) =>
        asked(tenant, "DELETE", `/api/conversations/${headers.get("x-trimtab-conversation-id")}`),
      ),
    "client exited": () => changed((tenant) => asked(tenant, "POST", "/api/runs/run-1/end")),
    subscription: () =>
      working(usual, {
        key: "sk-ant-oat01-made-up",
        headers: { "x-api-key": undefined, authorization: "Bearer sk-ant-oat01-made-up" },
      }),
    "a login beside an API key": () =>
      working(usual, {
        key: "sk-ant-oat01-beside",
        headers: { authorization: "Bearer sk-ant-oat01-beside" },
      }),
    "exited before its last request was held": async () => {
      const tenant = await team();
      const client = await working(tenant, { headers: { "x-trimtab-run": "run-1" } });
      sim.queue({ calls: [bash()], fault: { type: "stall", afterEvents: 2 } });
      const replying = client.answer("ok").step();
      await expect.poll(() => sim.last.seen?.turn).toBe(5);
      await asked(tenant, "POST", "/api/runs/run-1/end");
      sim.release();
      await replying;
      return client;
    },
    "thinking budget": () =>
      working(usual, { extra: { thinking: { type: "enabled", budget_tokens: 2000 } } }),
    "finished subagent": () =>
      working(usual, { headers: { ...CLAUDE_CODE(), "x-claude-code-agent-id": "a1" } }, done),
    "headless run": () =>
      working(
        usual,
        { headers: { ...CLAUDE_CODE(), "user-agent": "claude-cli/2.1 (external, sdk-cli)" } },
        done,
      ),
    compacted,
    "(a person's turn)": () => working(usual, { headers: CLAUDE_CODE() }, done),
  };
  const clients = [];
  for (const [name, start] of Object.entries(cases)) clients.push([name, await start()]);
  await pass(INTERVAL);
  expect(clients.filter(([, client]) => renewalsOf(client).length > 0).map(([name]) => name)).toEqual([
    "(a person's turn)",
  ]);
});

it("stops when a renewal writes, and backs off for that upstream and model", async () => {
  const tenant = await team();
  const first = await working(tenant);
  sim.reset();
  await pass(2 * INTERVAL);
  expect(renewalsOf(first).map(({ usage }) => usage.cacheRead)).toEqual([0]);
  const [second, other] = [await working(tenant), await working(tenant, { model: "claude-sonnet-5-5" })];
  await pass(INTERVAL);
  expect([renewalsOf(second).length, renewalsOf(other).length]).toEqual([0, 1]);
});

it("does not back off for everyone when one caller's key has reached its spending limit", async () => {
  // The pauses of earlier tests end first, so that the fault meets this one's renewal.
  await pass(240 * MINUTE, Infinity);
  const tenant = await team();
  await working(tenant);
  sim.fail({ type: "status", status: 400, body: { error: { message: "Your credit balance is too low." } } });
  await pass(INTERVAL);
  expect(sim.last.status).toBe(400);
  const colleague = await working(tenant);
  await pass(INTERVAL);
  expect(renewalsOf(colleague)).toHaveLength(1);
});

it("counts a client's own renewals: the cache is not folded as cold, and earns the gateway nothing", async () => {
  const tenant = await team({ mode: "balanced", folds: true, keepWarm: false });
  const client = stage
    .agent({ tenant, protocol: "anthropic", thinking: false, system: SYSTEM })
    .user("Survey it.");
  for (let n = 0; n < 9; n++) {
    sim.queue({ calls: [bash(`./print ${n}`)] });
    await client.step();
    client.answer(source(n));
  }
  const ping = JSON.stringify({ ...client.body(), max_tokens: 0 });
  await client.step();
  await pass(4 * MINUTE);
  await (
    await stage.post("/v1/messages", ping, {
      authorization: "",
      "x-api-key": client.options.key,
      "x-trimtab-key": tenant.key,
    })
  ).text();
  await pass(4 * MINUTE);
  const step = await client.user("Go on.").step();
  expect((await stage.rows(step, tenant)).at(-1)).toMatchObject({
    fold: null,
    miss: null,
    renewalEarnedUsd: null,
  });
});

it("is on for a new tenant, unless it stores no originals", async () => {
  const effective = async (settings) => {
    const { id } = await gateway.newTenant({ settings });
    return (await gateway.api("GET", `/api/tenants/${id}/policy`)).body.effective.keepWarm;
  };
  expect([await effective({}), await effective({ storeOriginals: false })]).toEqual([true, false]);
});

it("stores only what a turn added to a large conversation", () => {
  const cut = (turns: number) => {
    const history = JSON.stringify(Array.from({ length: turns }, (_, n) => source(n)));
    const tools = `,"tools":${JSON.stringify(SYSTEM)}}`;
    return blocksOf(
      Buffer.from(`{"messages":${history}${tools}`),
      { start: 12, fromEnd: tools.length },
      Buffer.from("key"),
    );
  };
  const known = new Set(cut(250).map(({ name }) => name));
  const after = cut(251);
  expect(Buffer.concat(after.map(({ bytes }) => bytes)).length).toBeGreaterThan(1_000_000);
  expect(after.filter(({ name }) => !known.has(name)).length).toBeLessThanOrEqual(2);
});
