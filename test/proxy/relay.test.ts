import { once } from "node:events";
import { createServer } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import {
  envelope,
  eventually,
  MB,
  PATHS,
  PROTOCOLS,
  refIn,
  SYSTEM,
  startStage,
  WAYS,
} from "../support/stage.ts";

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

describe("a server that writes its own bytes", async () => {
  const server = createServer({ noDelay: true });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  // With a window given, the gateway does not ask the server for its list of models.
  const tenant = await team({ retries: 1, contextWindow: 200_000 });
  beforeAll(async () => {
    await gateway.restart({ vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: baseUrl } });
    await tenant.must("PUT", "/upstreams/bare", { kind: "compatible", baseUrl });
  });
  const hello = (protocol: string) =>
    agent({ protocol, stream: true, tenant, baseUrl: `${gateway.url}/u/bare` }).user("Hello.");

  /** Collects a response's text as it arrives. */
  function watch(body) {
    const seen = { text: "", ended: undefined };
    seen.ended = (async () => {
      for await (const chunk of body) seen.text += Buffer.from(chunk).toString();
    })();
    return seen;
  }

  it("is read as a stream although it does not label it", async () => {
    const responding = hello("responses").post();
    const [incoming, outgoing] = await once(server, "request");
    const answer = await sim.fetch(sim.url + incoming.url, { method: "POST", body: await textOf(incoming) });
    outgoing.end(await answer.text());
    const response = await responding;
    expect(await response.text()).toContain("response.completed");
    expect(await rows(response, tenant)).toMatchObject([{ usage: sim.last.usage, estimated: false }]);
  });

  describe("after a burst of events", () => {
    const event = (choice: object) => `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`;
    const word = (n: number) => event({ delta: { content: `word${n} ` } });
    const words = Array.from({ length: 3000 }, (_, n) => word(n));

    async function burst(signal?: AbortSignal) {
      const responding = hello("chat").post(signal);
      const [, outgoing] = await once(server, "request");
      outgoing.writeHead(200, { "content-type": "text/event-stream" });
      for (const each of words) outgoing.write(each);
      const seen = watch((await responding).body);
      await eventually(() => seen.text).toBe(words.join(""));
      return { outgoing, seen };
    }

    it("each later event reaches the client before the next is written", async () => {
      const { outgoing, seen } = await burst();
      const later = [word(-1), word(-2), word(-3)];
      for (const each of later) {
        outgoing.write(each);
        await eventually(() => seen.text.endsWith(each)).toBe(true);
      }
      const ending = `${event({ delta: {}, finish_reason: "stop" })}data: [DONE]\n\n`;
      outgoing.end(ending);
      await seen.ended;
      expect(seen.text).toBe([...words, ...later, ending].join(""));
    });

    it("a broken connection gives all that came before it, and then an error", async () => {
      const { outgoing, seen } = await burst();
      for (const each of words) outgoing.write(each);
      outgoing.write(word(-1), () => outgoing.socket.end());
      await seen.ended;
      const sent = [...words, ...words, word(-1)].join("");
      expect(seen.text.slice(0, sent.length)).toBe(sent);
      expect(seen.text.slice(sent.length)).toContain("broke off");
    });

    it("a client that leaves still cancels the upstream call", async () => {
      const leaving = new AbortController();
      const { outgoing, seen } = await burst(leaving.signal);
      leaving.abort();
      await expect(seen.ended).rejects.toThrow();
      await eventually(() => {
        outgoing.write(word(-1));
        return outgoing.destroyed;
      }).toBe(true);
    });
  });

  it("gets an upload that needs no rewriting as it arrives, at any size, and its answer streams too", async () => {
    const size = 33 * MB;
    const headers = { authorization: "Bearer sk-mine", "x-trimtab-key": tenant.key, "content-length": size };
    const upload = open("/u/bare/v1/files", headers);
    upload.write("first");
    const [incoming, outgoing] = await once(server, "request");
    let received = 0;
    incoming.on("data", ({ length }) => {
      received += length;
    });
    await eventually(() => received).toBe(5);
    upload.end(Buffer.alloc(size - 5));
    await once(incoming, "end");
    expect([received, incoming.headers["content-length"]]).toEqual([size, String(size)]);

    outgoing.write("begun");
    const seen = watch((await once(upload, "response"))[0]);
    await eventually(() => seen.text).toBe("begun");
    outgoing.end();
    await seen.ended;
  });
});
