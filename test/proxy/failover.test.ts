import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startReceiver } from "../support/receiver.ts";
import { bash, eventually, MINUTE, source, startStage, WAYS } from "../support/stage.ts";

const stage = await startStage({ vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" } });
const { sim, gateway } = stage;
const spare = await startSimulator({ now: gateway.now });
afterAll(() => spare.stop());
beforeEach(() => spare.reset());

const SYSTEM = "Keep changes small, and run the tests. ".repeat(1500);
const status = (status: number, rest = {}) => ({ type: "status", status, ...rest });
const OVERLOADED = status(529, { headers: { "retry-after-ms": "1" } });
const key = (key: string) => ({ credential: { type: "key", key } });
const retrying = await stage.team({ retries: 2 });

/** A tenant whose upstream `main` falls back to `spare`, both on stored credentials. */
async function withFallback(main = { kind: "anthropic" }, fallback = main, policy = {}) {
  const tenant = await stage.team({ retries: 2, ...policy });
  await tenant.must("PUT", "/upstreams/spare", { ...fallback, baseUrl: spare.url, ...key("sk-spare") });
  await tenant.must("PUT", "/upstreams/main", {
    ...main,
    baseUrl: sim.url,
    ...key("sk-main"),
    fallbacks: ["spare"],
  });
  const client = (options = {}) =>
    new Agent({
      protocol: "anthropic",
      baseUrl: `${gateway.url}/u/main`,
      key: tenant.key,
      system: SYSTEM,
      stream: true,
      thinking: true,
      ...options,
    }).user(`Fix ${crypto.randomUUID()}.`);
  return { tenant, client };
}

describe("a retry in place", () => {
  it.each(WAYS)("hides an overload and a dead connection: $protocol, streamed $stream", async (way) => {
    sim.fail(OVERLOADED, { type: "reset" });
    const step = await stage
      .agent({ ...way, tenant: retrying })
      .user(`Go ${crypto.randomUUID()}.`)
      .step();
    expect(step.headers.get("x-trimtab-failed-attempts")).toMatch(/^\w+=529, \w+=0$/);
    expect(new Set(sim.requests.map(({ text }) => text)).size).toBe(1);
    const [{ attempts, notices, outcome }] = await stage.rows(step, retrying);
    expect([attempts.map(({ status }) => status), notices, outcome]).toEqual([
      [529, null, 200],
      ["retried"],
      "complete",
    ]);
  });

  it.each([
    ["anthropic", { type: "error_event", afterEvents: 0 }],
    ["responses", { type: "error_event", afterEvents: 2 }],
    ["anthropic", { type: "reset", afterEvents: 0 }],
    ["chat", status(200, { body: "", headers: { "content-type": "text/event-stream" } })],
  ])("hides a stream that fails at its start: %s, %j", async (protocol, fault) => {
    sim.fail(fault);
    const { text } = await stage
      .agent({ protocol, stream: true, tenant: retrying })
      .user(`Go ${crypto.randomUUID()}.`)
      .step();
    expect([text, sim.requests.length]).toEqual(["This is simulated reply 1.", 2]);
  });

  it("replaces an unstreamed reply that breaks off, and books both", async () => {
    sim.fail({ type: "reset", afterEvents: 0 });
    const step = await stage.agent({ protocol: "chat", tenant: retrying }).user("Break off.").step();
    const [{ attempts, estimated }] = await stage.rows(step, retrying);
    expect([attempts.map(({ costUsd }) => costUsd > 0), estimated]).toEqual([[true, true], true]);
  });

  it.each([
    ["a long wait", status(429, { headers: { "retry-after": "30" } }), {}],
    ["a wait of five seconds", status(429, { headers: { "retry-after": "5" } }), {}],
    ["a wait until a date", status(503, { headers: { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" } }), {}],
    ["advice against it", status(500, { headers: { "x-should-retry": "false" } }), {}],
    ["the request's own fault", status(400), {}],
    ["the SDK's own retry", OVERLOADED, { "x-stainless-retry-count": "1" }],
  ])("is not made after %s, and the answer goes unchanged", async (_, fault, headers) => {
    sim.fail({ ...fault, body: { error: { message: "As it was." } } });
    const response = await stage
      .agent({ protocol: "anthropic", tenant: retrying, headers })
      .user(`Go ${crypto.randomUUID()}.`)
      .post();
    expect([response.status, await response.json(), sim.requests.length]).toEqual([
      fault.status,
      { error: { message: "As it was." } },
      1,
    ]);
    expect(Object.fromEntries(response.headers)).toMatchObject(fault.headers ?? {});
  });

  it("adds to a client's own retries, and does not multiply them", async () => {
    sim.fail(...Array(9).fill(OVERLOADED));
    const client = stage.agent({ protocol: "chat", tenant: retrying }).user("Keep trying.");
    for (let tries = 0; tries < 3; tries++)
      await expect(client.step()).rejects.toMatchObject({ status: 529 });
    expect(sim.requests).toHaveLength(5);
  });
});

describe("failover", () => {
  const SONNET = "claude-sonnet-5-5";
  it.each([
    [{ kind: "anthropic" }, { kind: "anthropic" }, {}, /^\/v1\/messages/],
    [
      { kind: "anthropic" },
      { kind: "bedrock", models: { [SONNET]: `us.anthropic.${SONNET}` } },
      {},
      /^\/model\/us.anthropic.claude-sonnet-5-5\/invoke-with/,
    ],
    [{ kind: "anthropic" }, { kind: "bedrock" }, { stream: false }, /\/invoke$/],
    [
      { kind: "anthropic" },
      { kind: "vertex", project: "p", region: "global" },
      {},
      /^\/v1\/projects\/p\/locations\/global\/.*:streamRawPredict$/,
    ],
    [{ kind: "anthropic" }, { kind: "azure" }, {}, /^\/anthropic\/v1\/messages/],
    [{ kind: "bedrock" }, { kind: "anthropic" }, { host: "bedrock" }, /^\/v1\/messages/],
    [{ kind: "vertex" }, { kind: "anthropic" }, { host: "vertex" }, /^\/v1\/messages/],
    [
      { kind: "openai" },
      { kind: "azure", models: { "gpt-5.5": "gpt-5.5-eu" } },
      { protocol: "responses" },
      /^\/openai\/v1\/responses/,
    ],
    [{ kind: "openai" }, { kind: "azure" }, { protocol: "chat" }, /^\/openai\/v1\/chat/],
    [
      { kind: "gemini" },
      { kind: "vertex", project: "p", region: "global" },
      { protocol: "gemini" },
      /publishers\/google\/.*alt=sse/,
    ],
  ])("moves a conversation from %j to %j with its prompt intact", async (main, fallback, options, path) => {
    const { client } = await withFallback(main, fallback);
    const agent = client(options);
    sim.queue({ calls: [bash()] });
    await agent.step();
    sim.fail(OVERLOADED, OVERLOADED, OVERLOADED);
    spare.options.bindThinking = false;
    const step = await agent.answer(source(1)).step();
    expect([step.text, step.headers.get("x-trimtab-upstream")]).toEqual([
      expect.stringContaining("I read 1 tool result"),
      "spare",
    ]);
    expect(spare.last).toMatchObject({ path: expect.stringMatching(path), credential: "sk-spare" });
    const prompt = ({ json }) => [json.messages, json.input, json.contents, json.system, json.tools];
    expect(prompt(spare.last)).toEqual(prompt(sim.last));
  });

  it("keeps a conversation where it moved, with its renewals, until its cache is cold", async () => {
    const { tenant, client } = await withFallback(
      { kind: "anthropic" },
      { kind: "bedrock" },
      { keepWarm: true, keepWarmMinutes: 5 },
    );
    const receiver = await startReceiver();
    await tenant.must("POST", "/webhooks", { url: receiver.url, events: ["upstream.failover"] });
    const agent = client({ thinking: false });
    await agent.step();
    sim.fail(status(429, { body: { error: { details: { error_code: "enforced_spend_limit_reached" } } } }));
    const served = async (text: string) => (await agent.user(text).step()).headers;
    const moved = await served("Second.");
    expect(moved.get("x-trimtab-failed-attempts")).toBe("main=429");
    await gateway.advanceClock(4.5 * MINUTE, { only: "WARMER" });
    expect(spare.last).toMatchObject({ seen: { isRenewal: true }, path: expect.stringMatching(/\/invoke$/) });
    await stage.wait(4);
    expect((await served("Third.")).get("x-trimtab-upstream")).toBe("spare");
    await stage.wait(6);
    expect((await served("Fourth.")).get("x-trimtab-upstream")).toBe("main");
    const rows = await stage.rows({ headers: moved }, tenant);
    expect(rows.map(({ upstream, miss }) => `${upstream} ${miss?.cause}`)).toEqual([
      "main first_request",
      "spare failover",
      "spare undefined",
      "spare undefined",
      "main idle_expiry",
    ]);
    await eventually(() => receiver.requests.map(({ body }) => JSON.parse(body).data)).toMatchObject([
      { from: "main", to: "spare" },
    ]);
    await receiver.stop();
  });

  it("never moves a caller's own credential, and gives the first upstream's error when all fail", async () => {
    const { tenant, client } = await withFallback(undefined, undefined, { retries: 0 });
    sim.fail(OVERLOADED, OVERLOADED);
    await expect(
      client({ key: "sk-own", headers: { "x-trimtab-key": tenant.key } }).step(),
    ).rejects.toMatchObject({ status: 529 });
    expect(spare.requests).toEqual([]);
    spare.fail(status(404));
    await expect(client().step()).rejects.toMatchObject({ status: 529 });
    expect(spare.requests).toHaveLength(1);
  });

  it("moves a stream that its upstream does not open, and books the attempt that was given up", async () => {
    const { tenant, client } = await withFallback(undefined, undefined, { failoverAfterSeconds: 1 });
    sim.fail({ type: "stall" });
    sim.options.reply = () => ({ fault: OVERLOADED });
    const step = await client().step();
    const [{ attempts }] = await stage.rows(step, tenant);
    expect([attempts[0], attempts.at(-1)]).toMatchObject([
      { upstream: "main", status: null, costUsd: expect.toSatisfy((usd) => usd > 0) },
      { upstream: "spare", status: 200 },
    ]);
  });

  it("passes over an upstream only when different requests fail, and not for a fallback that lacks the model", async () => {
    const { tenant, client } = await withFallback(undefined, undefined, { retries: 0 });
    const outages = async () => {
      await gateway.settled();
      return (await tenant.must("GET", "/upstreams")).items.find(({ name }) => name === "main").outages;
    };
    sim.fail(...Array(10).fill(OVERLOADED));
    const poisoned = client();
    for (let tries = 0; tries < 6; tries++) await (await poisoned.post()).text();
    expect(await outages()).toEqual([]);
    for (let others = 0; others < 4; others++) await client().step();
    expect(await outages()).toHaveLength(1);

    spare.fail(status(404));
    const { headers } = await client().step();
    expect([headers.get("x-trimtab-upstream"), headers.get("x-trimtab-failed-attempts")]).toEqual([
      "main",
      "spare=404",
    ]);
  });

  it("refuses a fallback that is missing, or the upstream itself", async () => {
    for (const [name, wording] of [
      ["nowhere", /no upstream/],
      ["anthropic", /itself/],
    ]) {
      const { status, body } = await retrying.call("PUT", "/upstreams/anthropic", { fallbacks: [name] });
      expect([status, body.error.message]).toEqual([400, expect.stringMatching(wording)]);
    }
  });

  it("carries 50 conversations through a minute's outage: no error, and none moves twice", async () => {
    const { tenant, client } = await withFallback();
    const clients = Array.from({ length: 50 }, () => client({ thinking: false, system: "Be brief." }));
    const route = clients.map(() => []);
    const health = async () =>
      (await tenant.must("GET", "/upstreams")).items.find(({ name }) => name === "main").outages;
    const turn = async (isDown: boolean) => {
      sim.options.reply = isDown ? () => ({ fault: OVERLOADED }) : undefined;
      await Promise.all(
        clients.map(async (agent, i) =>
          route[i].push((await agent.user("More.").step()).headers.get("x-trimtab-upstream")),
        ),
      );
      await stage.wait(0.5);
    };
    await turn(false);
    await turn(true);
    expect(await health()).toMatchObject([{ model: SONNET, status: 529 }]);
    const attempts = sim.requests.length;
    await turn(true);
    await turn(false);
    expect(new Set(route.map(String))).toEqual(new Set(["main,spare,spare,spare"]));
    expect(sim.requests).toHaveLength(attempts);

    // A new conversation probes it.
    expect((await client().step()).headers.get("x-trimtab-upstream")).toBe("main");
    await gateway.settled();
    expect(await health()).toEqual([]);
  });
});
