import { once } from "node:events";
import { createServer } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { afterAll, describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { envelope, eventually, PATHS, PROTOCOLS, refIn, SYSTEM, startStage, WAYS } from "../support/stage.ts";

const { sim, gateway, usual, team, agent, begun, post, open, rows, allRows } = await startStage();

describe.each(WAYS)("$protocol, streamed: $stream", (way) => {
  it("forwards a view, and records the request as the provider billed it", async () => {
    const client = await begun({
      ...way,
      system: SYSTEM,
      model: way.protocol === "anthropic" ? undefined : "gpt-5.6",
    });
    const reply = await client.step();
    const [before, after] = ["before", "after"].map((name) =>
      Number(reply.headers.get(`x-trimtab-tokens-${name}`)),
    );
    expect(after / promptTokens(sim.last.usage)).toBeCloseTo(1, 1);
    expect(before).toBeGreaterThan(after * 3);
    expect(sim.last.usage.cacheRead).toBeGreaterThan(0);
    expect((await rows(reply))[1]).toMatchObject({
      id: reply.headers.get("x-trimtab-request-id"),
      usage: sim.last.usage,
      tokensBefore: before,
      tokensAfter: after,
      outcome: "complete",
      estimated: false,
      views: [{ ref: refIn(sim.seen.results[0].text), tool: "bash", compressor: "json", lossy: true }],
    });
  });

  it("relays the provider's status, wording and retry delay, and bills nothing", async () => {
    const body = { error: { message: "Slow down.", novel: 1 } };
    sim.fail({ type: "status", status: 429, body, headers: { "retry-after": "7" } });
    const response = await agent(way).user("Hello.").post();
    expect([response.status, response.headers.get("retry-after"), await response.json()]).toEqual([
      429,
      "7",
      body,
    ]);
    expect(await rows(response)).toMatchObject([{ status: 429, outcome: "failed", costUsd: 0 }]);
  });

  it("tells a client not to repeat an unstreamed call that timed out at Cloudflare", async () => {
    sim.fail({ type: "status", status: 524 });
    const response = await agent(way).user("Hello.").post();
    expect([response.status, response.headers.get("x-should-retry")]).toEqual([
      524,
      way.stream ? null : "false",
    ]);
    expect((await response.text()).includes("Ask for a streamed reply")).toBe(!way.stream);
  });

  it("cancels the upstream call when the client leaves before the headers, and records an estimate", async () => {
    const tenant = await team();
    sim.fail({ type: "stall" });
    const body = agent({ ...way, system: SYSTEM })
      .user("Hello.")
      .body();
    const waiting = open(PATHS[way.protocol], { authorization: `Bearer ${tenant.key}` }).end(
      JSON.stringify(body),
    );
    await eventually(() => sim.requests[0]?.answer).toBeDefined();
    // Until it has something to write, workerd cannot tell a closed connection from a half-closed one.
    waiting.socket.resetAndDestroy();
    await eventually(() => sim.last.hungUp).toBe(true);
    const [row] = await allRows(tenant);
    expect(row).toMatchObject({ outcome: "cancelled", estimated: true });
    expect(promptTokens(row.usage) / promptTokens(sim.last.usage)).toBeCloseTo(1, 1);
  });
});

describe.each(PROTOCOLS)("%s", (protocol) => {
  const hello = (options = {}) => agent({ protocol, ...options }).user(`Hello ${crypto.randomUUID()}.`);

  it("cancels the upstream call when the client leaves in mid-stream, and records an estimate", async () => {
    const leaving = new AbortController();
    sim.queue({ text: "Word ".repeat(3000), fault: { type: "trickle" } });
    const response = await hello({ stream: true }).post(leaving.signal);
    await response.body.getReader().read();
    leaving.abort();
    await eventually(() => sim.last.hungUp).toBe(true);
    const [row] = await rows(response);
    expect(row).toMatchObject({ outcome: "cancelled", estimated: true });
    expect(row.costUsd).toBeGreaterThan(0);
  });

  it("ends a broken stream with an error event, and keeps the conversation that it began", async () => {
    const client = hello({ stream: true });
    for (const afterEvents of [2, ...(protocol === "chat" ? [] : [1000])]) {
      sim.queue({ text: "Word ".repeat(50), fault: { type: "reset", afterEvents } });
      const error = await client.step().catch((thrown) => thrown);
      const events = error.body.match(/^data: .*/gm).map((line) => JSON.parse(line.slice(6)));
      expect(events.at(-1).error.message).toContain("broke off");
      expect(await rows(error)).toMatchObject([{ outcome: "failed", estimated: true }]);
    }
  });

  it.each([
    ["a redirect", { type: "redirect", location: `${sim.url}/elsewhere` }, 502, /redirect/],
    ["an HTML page", { type: "html", status: 403 }, 403, /HTML page/],
    ["a dropped connection", { type: "reset" }, 502, /could not be reached/],
  ])("turns %s from the upstream into an error that can be read", async (_, fault, status, wording) => {
    sim.fail(fault);
    const response = await hello({ stream: true }).post();
    expect([response.status, await response.json()]).toEqual([status, envelope(protocol, wording)]);
    expect(sim.requests).toHaveLength(1);
  });
});

describe("metering", () => {
  it("writes one Analytics Engine point for each request", async () => {
    await gateway.settled();
    const before = (await gateway.points()).length;
    await rows(await (await begun({ protocol: "chat" })).step());
    expect(await gateway.points()).toHaveLength(before + 2);
  });

  it("shows an unknown price as unknown, and a subscription in tokens", async () => {
    const unpriced = await agent({ protocol: "chat", model: "our-own-model" }).say("Hello.");
    expect(await rows(unpriced)).toMatchObject([
      { costUsd: null, savedUsd: null, usage: sim.last.usage, subscription: false },
    ]);

    const body = JSON.stringify(agent({ protocol: "anthropic" }).user("Hello.").body());
    const flat = await post(PATHS.anthropic, body, {
      authorization: "Bearer sk-ant-oat01-made-up",
      "x-trimtab-key": usual.key,
    });
    expect(await rows(flat)).toMatchObject([
      { costUsd: null, savedUsd: null, usage: sim.last.usage, subscription: true },
    ]);
  });

  it("asks a Chat stream for its usage, and does not show it to a client that did not ask", async () => {
    const reply = await agent({ protocol: "chat", stream: true, streamUsage: false }).say("Hello.");
    expect(reply.raw).not.toContain("prompt_tokens");
    expect(await rows(reply)).toMatchObject([{ usage: sim.last.usage, estimated: false }]);
  });

  it("tells a provider's refusal of the gateway's location from a bad key", async () => {
    sim.fail({
      type: "status",
      status: 403,
      body: { error: { code: "unsupported_country_region_territory" } },
    });
    const response = await agent({ protocol: "chat" }).user("Hello.").post();
    expect([response.status, response.headers.get("x-trimtab-notice")]).toEqual([403, "location_refused"]);
  });
});

describe("a server that does not label its stream", async () => {
  const server = createServer(async (incoming, outgoing) => {
    const answer = await sim.fetch(sim.url + incoming.url, { method: "POST", body: await textOf(incoming) });
    outgoing.end(await answer.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());

  it("is still read as one", async () => {
    const baseUrl = `http://127.0.0.1:${server.address().port}`;
    await gateway.restart({ vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: baseUrl } });
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/bare", { kind: "compatible", baseUrl });
    const response = await agent({
      protocol: "responses",
      stream: true,
      tenant,
      baseUrl: `${gateway.url}/u/bare`,
    })
      .user("Hello.")
      .post();
    expect(await response.text()).toContain("response.completed");
    expect(await rows(response, tenant)).toMatchObject([{ usage: sim.last.usage, estimated: false }]);
  });
});
