import { createHmac } from "node:crypto";
import Anthropic from "@anthropic-ai/sdk";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { startSimulator } from "../../simulator/index.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { newTeam } from "../support/team.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
/** Only output is priced, at ten cents a token, so a reservation follows from max_tokens alone. */
const prices = { "claude-dear": { input: 0, output: 1e5, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 } };

const sim = await startSimulator();
const receiver = await startReceiver();
let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({
    upstream: sim.url,
    vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: receiver.url },
  });
  // To an hour into a month, so that no period ends in the middle of a test.
  const today = new Date(gateway.now());
  await gateway.advanceClock(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + 1, 1, 1) - gateway.now());
});
beforeEach(() => {
  sim.reset();
  receiver.requests.length = 0;
  receiver.answer.status = 200;
});
afterAll(() => Promise.all([gateway.stop(), sim.stop(), receiver.stop()]));

const team = (limits = {}) => newTeam(gateway, { settings: { prices }, limits });

function post(key, { credential = { "x-api-key": "sk-made-up" }, ...fields } = {}) {
  const body = {
    model: "claude-dear",
    max_tokens: 100,
    messages: [{ role: "user", content: "Hello." }],
    ...fields,
  };
  return gateway.api("POST", "/v1/messages", {
    token: "",
    headers: { "x-trimtab-key": key, ...credential },
    body,
  });
}

async function send(key, fields = {}) {
  const { status, body, headers } = await post(key, fields);
  await gateway.settled();
  return { status, message: body.error?.message, retryAfter: Number(headers.get("retry-after")) };
}

/** Sends until the first refusal. Returns it, and how many went through. */
async function exhaust(key) {
  for (let passed = 0; passed < 30; passed++) {
    const answer = await send(key);
    if (answer.status !== 200) return { ...answer, passed };
  }
  throw new Error("Nothing was refused.");
}

/** A request reserves $10, and this reply costs a little over $4. */
sim.options.reply = () => ({ text: "word ".repeat(40) });

describe("a budget", () => {
  it.each(["key", "tenant"])(
    "of a %s lets one of twenty parallel requests pass when it covers one",
    async (level) => {
      const tenant = await team(level === "tenant" ? { budgetUsd: 15 } : {});
      const keys =
        level === "key" ? [await tenant.newKey({ budgetUsd: 15 })] : [tenant, await tenant.newKey()];
      sim.fail({ type: "stall" });
      const statuses = [];
      const all = Array.from({ length: 20 }, async (_, n) =>
        statuses.push((await post(keys[n % keys.length].key)).status),
      );
      await expect
        .poll(() => statuses.length + sim.requests.length, { timeout: 20_000 })
        .toBeGreaterThanOrEqual(20);
      sim.release();
      await Promise.all(all);
      expect(statuses.sort()).toEqual([200, ...Array(19).fill(429)]);
      expect(sim.requests).toHaveLength(1);
    },
  );

  it("holds all that a request may use, but admits a lone one that will probably fit", async () => {
    const { key } = await team({ budgetUsd: 1000 });
    sim.fail({ type: "stall" });
    // Each may cost $6,400, and is likely to cost at most $410.
    const first = post(key, { max_tokens: 64_000 });
    await expect.poll(() => sim.requests.length, { timeout: 20_000 }).toBe(1);
    const second = await post(key, { max_tokens: 64_000 });
    sim.release();
    expect([(await first).status, second.status]).toEqual([200, 429]);
    expect(second.headers.get("x-trimtab-error")).toBe("budget_reserved");
  });

  it("ends a reply whose next hidden round it cannot cover", async () => {
    const { key } = await newTeam(gateway, {
      policy: { mode: "balanced" },
      settings: { prices },
      limits: { budgetUsd: 16 },
    });
    const retrieving = {
      text: "word ".repeat(20),
      calls: [{ name: "trimtab_retrieve", input: { ref: "r1" } }],
    };
    sim.queue(...Array(5).fill(retrieving));
    const { body } = await post(key, { tools: [{ name: "bash", input_schema: { type: "object" } }] });
    expect(body.content.at(-1).text).toMatch(/reply was ended.*budget of \$16/);
    expect(sim.requests).toHaveLength(2);
  });

  it("is charged what was used, survives rotation and a restart, and resets with its period", async () => {
    const tenant = await team();
    const old = await tenant.newKey({ dailyBudgetUsd: 20, budgetUsd: 25 });
    const refusal = await exhaust(old.key);
    expect(refusal).toMatchObject({
      passed: 3,
      status: 429,
      message: expect.stringContaining("daily budget of $20.00"),
    });
    expect(
      Math.abs(gateway.now() + refusal.retryAfter * 1000 - Math.ceil(gateway.now() / DAY) * DAY),
    ).toBeLessThan(5000);

    const { id, key } = await tenant.must("POST", `/keys/${old.id}/rotate`);
    await gateway.restart();
    expect((await send(key)).status).toBe(429);
    expect((await tenant.must("GET", `/keys/${id}/status`)).dayUsd).toBeCloseTo(
      sim.bill().usage.output * 0.1,
    );
    await gateway.advanceClock(DAY);
    expect(await exhaust(key)).toMatchObject({ passed: 1, message: expect.stringContaining("monthly") });
    await gateway.advanceClock(31 * DAY);
    expect((await send(key)).status).toBe(200);
  });

  it("counts what was spent before it was set", async () => {
    const tenant = await team();
    await send(tenant.key);
    await tenant.must("PATCH", `/keys/${tenant.keyId}`, { budgetUsd: 12 });
    expect((await send(tenant.key)).status).toBe(429);
  });

  it("is not charged for a request that the provider refused", async () => {
    const { key } = await team({ budgetUsd: 10 });
    sim.fail({ type: "status", status: 529, headers: { "x-should-retry": "false" } });
    expect([(await send(key)).status, (await send(key)).status]).toEqual([529, 200]);
  });

  it("gets back a reservation that was never settled", async () => {
    const { key } = await team({ budgetUsd: 15 });
    sim.fail({ type: "stall" });
    const running = send(key);
    await expect.poll(() => sim.requests.length, { timeout: 20_000 }).toBe(1);
    await gateway.fault("LIMITER", "error");
    sim.release();
    await running;
    const unreachable = await send(key);
    await gateway.fault("LIMITER", undefined);

    expect(unreachable).toMatchObject({ status: 503, retryAfter: 5 });
    expect(await send(key)).toMatchObject({ status: 429, retryAfter: 5 });
    await gateway.advanceClock(16 * MINUTE);
    // One passes, not two: the ledger supplied the cost of the lost settlement.
    expect((await exhaust(key)).passed).toBe(1);
  });

  it.each(["before", "after"])(
    "counts a request once when the limiter is reset %s each call",
    async (blip) => {
      const { key } = await team({ budgetUsd: 15 });
      await gateway.fault("LIMITER", { blip, flags: { retryable: true } });
      const first = await send(key);
      await gateway.fault("LIMITER", undefined);
      expect(first.status).toBe(200);
      expect((await exhaust(key)).passed).toBe(1);
    },
  );

  it("that is spent fails at once in the SDK, which would otherwise sleep until the month's end", async () => {
    const { key } = await team({ budgetUsd: 0 });
    const client = new Anthropic({ baseURL: gateway.url, apiKey: key, authToken: null });
    const request = {
      model: "claude-dear",
      max_tokens: 100,
      messages: [{ role: "user", content: "Hello." }],
    };
    await expect(client.messages.create(request, { signal: AbortSignal.timeout(20_000) })).rejects.toThrow(
      "monthly budget",
    );
  });

  it.each(["codex_exec/0.177.3", "GeminiCLI/0.72.0", "opencode/1.19.5"])(
    "that is spent is a 400 for %s, which would sit on a 429 without showing why",
    async (product) => {
      const { key } = await team({ budgetUsd: 0 });
      const answer = await send(key, { credential: { "x-api-key": "sk-made-up", "user-agent": product } });
      expect(answer).toEqual({
        status: 400,
        message: expect.stringContaining("monthly budget"),
        retryAfter: 0,
      });
    },
  );

  it("refuses a model without a price, and says how to add one", async () => {
    const { key } = await team({ budgetUsd: 100 });
    expect(await send(key, { model: "home-grown" })).toMatchObject({
      status: 400,
      message: expect.stringContaining('{"prices": {"home-grown"'),
    });
    expect(sim.requests).toHaveLength(0);
  });

  it("does not apply to a subscription, though the token rate does", async () => {
    const { key } = await team({ budgetUsd: 0, tokensPerMinute: 1000 });
    const credential = { authorization: "Bearer sk-ant-oat01-made-up" };
    expect((await send(key, { credential })).status).toBe(200);
    expect((await send(key, { credential, max_tokens: 2000 })).message).toContain("1000 tokens a minute");
  });
});

describe("a rate", () => {
  it("refuses for exactly as long as it says", async () => {
    const { key } = await team({ requestsPerMinute: 2 });
    await send(key);
    await gateway.advanceClock(MINUTE / 2);
    const { passed, retryAfter } = await exhaust(key);
    expect(passed).toBe(1);
    expect(retryAfter).toBeLessThanOrEqual(30);
    await gateway.advanceClock(retryAfter * 1000);
    expect((await exhaust(key)).passed).toBe(1);
  });

  it("counts the tokens used, not those reserved", async () => {
    expect((await exhaust((await team({ tokensPerMinute: 230 })).key)).passed).toBe(3);
  });

  it("lets requests through when it cannot be checked", async () => {
    const { key } = await team({ requestsPerMinute: 1 });
    await gateway.fault("LIMITER", "error");
    const { status } = await send(key);
    await gateway.fault("LIMITER", undefined);
    expect(status).toBe(200);
  });
});

describe("a key's terms", () => {
  it("keep a viewer, and a model off the list, from the provider", async () => {
    const tenant = await team();
    const [viewer, listed] = [
      await tenant.newKey({ role: "viewer" }),
      await tenant.newKey({ models: ["claude-haiku-*"] }),
    ];
    expect([(await send(viewer.key)).status, (await send(listed.key)).status]).toEqual([403, 403]);
    expect(sim.requests).toHaveLength(0);
    expect((await send(listed.key, { model: "claude-haiku-4-5" })).status).toBe(200);
  });
});

describe("a stored credential", () => {
  it("is used through an outage of D1, but not at a changed address", async () => {
    const tenant = await team();
    const stored = { credential: {} };
    await tenant.must("PUT", "/upstreams/anthropic", { credential: { type: "key", key: "sk-stored" } });
    await send(tenant.key, stored);
    await gateway.advanceClock(5 * MINUTE);
    await gateway.fault("DB", "error");
    const { status } = await post(tenant.key, stored);
    await gateway.fault("DB", undefined);
    expect([status, ...sim.requests.map(({ credential }) => credential)]).toEqual([
      200,
      "sk-stored",
      "sk-stored",
    ]);

    await tenant.must("PUT", "/upstreams/anthropic", { baseUrl: receiver.url });
    expect((await send(tenant.key, stored)).message).toContain("No provider credential");
    expect(receiver.requests).toEqual([]);
  });
});

describe("a webhook", () => {
  const events = () => receiver.requests.map(({ body }) => JSON.parse(body));
  const hook = (tenant, fields = {}) =>
    tenant.must("POST", "/webhooks", { url: `${receiver.url}/token`, ...fields });

  it("is signed, and reports each budget threshold once", async () => {
    const tenant = await team({ budgetUsd: 25 });
    const { secret } = await hook(tenant);
    await exhaust(tenant.key);
    await send(tenant.key);
    await expect
      .poll(events)
      .toMatchObject([
        { type: "budget.threshold", tenantId: tenant.id, data: { percent: 50, period: "monthly" } },
        { type: "budget.exhausted" },
      ]);
    for (const { headers, body } of receiver.requests) {
      const hmac = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"));
      hmac.update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`);
      expect(headers["webhook-signature"]).toBe(`v1,${hmac.digest("base64")}`);
    }
  });

  it("reports an error spike, and is retried until it answers", async () => {
    const tenant = await team();
    await hook(tenant, { events: ["errors.spike"] });
    receiver.answer.status = 500;
    sim.fail(...Array(12).fill({ type: "status", status: 500 }));
    for (let n = 0; n < 12; n++) await send(tenant.key);
    expect((await tenant.must("GET", "/webhooks")).items[0].lastResult).toBe("HTTP 500");
    receiver.answer.status = 200;
    await gateway.advanceClock(MINUTE);
    await gateway.advanceClock(10 * MINUTE);
    const [first, ...retries] = events();
    expect(first).toMatchObject({ type: "errors.spike", data: { failures: 10 } });
    expect(retries).toEqual([first]);
  });

  it("is guarded like an upstream, and does not follow a redirect", async () => {
    const tenant = await team();
    await expect(hook(tenant, { url: "http://127.0.0.1:2/" })).rejects.toThrow("address_not_allowed");
    const { id } = await hook(tenant);
    Object.assign(receiver.answer, { status: 307, headers: { location: `${sim.url}/elsewhere` } });
    expect(await tenant.must("POST", `/webhooks/${id}/test`)).toEqual({
      delivered: false,
      result: "HTTP 307",
    });
    expect(sim.requests).toHaveLength(0);
  });
});
