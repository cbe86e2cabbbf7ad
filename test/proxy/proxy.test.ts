import { once } from "node:events";
import { createServer, request } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { brotliCompressSync, gzipSync, zstdCompressSync } from "node:zlib";
import { afterAll, describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { bash, OUTPUT, PROTOCOLS, refIn, SYSTEM, startStage, toolsOf, WAYS } from "../support/stage.ts";

const { sim, gateway, usual, team, agent, begun, rows, allRows, expectAppendOnly } = await startStage();

const MB = 1024 * 1024;
const PATHS = { anthropic: "/v1/messages", chat: "/v1/chat/completions", responses: "/v1/responses" };
const post = (path: string, body, headers = {}, tenant = usual) =>
  fetch(gateway.url + path, {
    method: "POST",
    body,
    headers: { authorization: `Bearer ${tenant.key}`, ...headers },
  });
const eventually = (read) => expect.poll(read, { timeout: 10_000, interval: 20 });

/** For what fetch will not send. The request stays open until its caller ends it. */
const open = (path: string, headers: object, method = "POST") =>
  request(gateway.url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${usual.key}`, ...headers },
  }).on("error", () => {});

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

  it("cancels the upstream call when the client leaves before the headers, and records an estimate", async () => {
    const [tenant, leaving] = [await team(), new AbortController()];
    sim.fail({ type: "stall" });
    const waiting = agent({ ...way, tenant, system: SYSTEM })
      .user("Hello.")
      .post(leaving.signal);
    await eventually(() => sim.requests[0]?.answer).toBeDefined();
    leaving.abort();
    await expect(waiting).rejects.toThrow("aborted");
    await eventually(() => sim.last.hungUp).toBe(true);
    const [row] = await allRows(tenant);
    expect(row).toMatchObject({ outcome: "cancelled", estimated: true });
    expect(promptTokens(row.usage) / promptTokens(sim.last.usage)).toBeCloseTo(1, 1);
  });
});

describe.each(PROTOCOLS)("%s", (protocol) => {
  const path = PATHS[protocol];
  const hello = (options = {}) => agent({ protocol, ...options }).user(`Hello ${crypto.randomUUID()}.`);
  const envelope = (wording: RegExp) => {
    const error = { type: expect.any(String), message: expect.stringMatching(wording) };
    return protocol === "anthropic"
      ? { type: "error", error }
      : { error: { ...error, param: null, code: expect.any(String) } };
  };

  it("cancels the upstream call when the client leaves in mid-stream, and records an estimate", async () => {
    const leaving = new AbortController();
    sim.queue({ text: "Word ".repeat(200), fault: { type: "stall", afterEvents: 12 } });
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

  it.each(["off", "shadow"])("forwards the client's very bytes in %s mode", async (mode) => {
    const client = await begun({
      protocol,
      careless: true,
      stream: true,
      streamUsage: false,
      system: SYSTEM,
      headers: { "x-trimtab-mode": mode },
    });
    const body = JSON.stringify(client.body(), null, "\t");
    await (await post(path, body)).text();
    expect(sim.last.text).toBe(body);
  });

  it("changes only the result's bytes, whatever unknown fields and blocks are around it", async () => {
    const client = await begun({
      protocol,
      extra: { prompt_cache_key: "mine" },
      headers: { "x-trimtab-mode": "lossless" },
    });
    client.messages
      .at(-1)
      .parts.push({ type: "text", text: "é" }, { type: "opaque", block: { type: "novel", n: 1 } });
    const body = JSON.stringify(client.body(), null, 1)
      .replace("{", '{"9":1.0, "1" :12345678901234567890,')
      .replace("é", "\\u00e9");
    await (await post(path, body)).text();
    const view = sim.seen.results[0].text;
    expect(view.length).toBeLessThan(OUTPUT.length);
    expect(sim.last.text).toBe(body.replace(JSON.stringify(OUTPUT), () => JSON.stringify(view)));
  });

  it("passes unknown headers both ways, and none of the gateway's own", async () => {
    const client = hello({ headers: { "x-novel": "1", "x-trimtab-arm": "a", cookie: "session=1" } });
    const { headers } = await client.step();
    expect(sim.last).toMatchObject({ credential: client.options.key, headers: { "x-novel": "1" } });
    expect(JSON.stringify(sim.last.headers)).not.toMatch(/trimtab|tt_|cookie/);
    expect(headers.get("request-id")).toBe("req_sim0");
  });

  it.each([
    ["gzip", gzipSync],
    ["zstd", zstdCompressSync],
    ["br", brotliCompressSync],
    ["identity", (text) => `\ufeff${text}`],
  ])("reads a body sent as %s", async (encoding, encode) => {
    const client = await begun({ protocol, thinking: false });
    const response = await post(path, encode(JSON.stringify(client.body())), {
      "content-encoding": encoding,
    });
    expect(response.status).toBe(200);
    expect(refIn(sim.seen.results[0].text)).toBeDefined();
  });

  it.each([
    ["malformed JSON", 400, /not valid JSON.*byte 11/, '{"model":1,,}', {}],
    ["an empty body", 400, /not valid JSON/, "", {}],
    ["a wrong key", 401, /key/, "{}", { authorization: "Bearer tt_wrong" }],
    ["no key", 401, /x-trimtab-key/, "{}", { authorization: "Bearer sk-mine" }],
    ["an unknown mode", 400, /one of: off/, "{}", { "x-trimtab-mode": "turbo" }],
    ["an unknown encoding", 415, /Use gzip/, "{}", { "content-encoding": "lzma" }],
    ["a body that is not in its encoding", 400, /not valid gzip/, "{}", { "content-encoding": "gzip" }],
  ])("refuses %s in its own envelope", async (_, status, wording, body, headers) => {
    const response = await post(path, body, headers);
    const answer = await response.json();
    expect([response.status, answer]).toEqual([status, envelope(wording)]);
    expect(JSON.stringify([answer, gateway.logs])).not.toMatch(/tt_wrong|sk-mine/);
    expect(sim.requests).toEqual([]);
  });

  it("refuses a body that is declared to be over 32 MB, without waiting for it", async () => {
    const sending = open(path, { "content-length": 32 * MB + 1 });
    sending.write("{");
    const [response] = await once(sending, "response");
    expect([response.statusCode, JSON.parse(await textOf(response))]).toEqual([413, envelope(/32 MB/)]);
    sending.destroy();
  });

  it.each([
    ["a redirect", { type: "redirect", location: `${sim.url}/elsewhere` }, 502, /redirect/],
    ["an HTML page", { type: "html", status: 403 }, 403, /HTML page/],
    ["a dropped connection", { type: "reset" }, 502, /could not be reached/],
  ])("turns %s from the upstream into an error that can be read", async (_, fault, status, wording) => {
    sim.fail(fault);
    const response = await hello({ stream: true }).post();
    expect([response.status, await response.json()]).toEqual([status, envelope(wording)]);
    expect(sim.requests).toHaveLength(1);
  });

  it("forwards a body of no known shape untouched, and an answer of none too", async () => {
    for (const body of [
      '{"messages": "hi", "input": 1}',
      "[1, 2]",
      "null",
      '{"messages":[7,null],"input":[7,null]}',
    ]) {
      const answer = { content: "text", output: 1, choices: [{ message: null }] };
      sim.fail({ type: "status", status: 200, body: answer });
      expect(await (await post(path, body)).json()).toEqual(answer);
      expect(sim.last.text).toBe(body);
    }
  });
});

describe("a body's shape", () => {
  const bodyOf = async (protocol: string) => JSON.stringify((await begun({ protocol })).body());

  it("counts for more than its path, as when Cursor posts Responses to the chat path", async () => {
    await post(PATHS.chat, await bodyOf("responses"));
    expect(sim.last.path).toBe(PATHS.chat);
    expect(toolsOf(sim.last.json)).toEqual(["bash", "trimtab_retrieve"]);
    expect(refIn(sim.last.json.input.at(-1).output)).toBeDefined();
  });

  it.each([
    ["anthropic", "chat"],
    ["chat", "anthropic"],
  ])("is left alone when it is %s's on %s's path", async (protocol, other) => {
    const body = await bodyOf(protocol);
    await post(PATHS[other], body);
    expect(sim.last.text).toBe(body);
  });

  it("may nest a call's arguments without limit, since they are a string", async () => {
    const body = JSON.parse(await bodyOf("chat"));
    body.messages[2].tool_calls[0].function.arguments = "[".repeat(50_000) + "]".repeat(50_000);
    sim.fail({ type: "status", status: 200, body: {} });
    expect((await post(PATHS.chat, JSON.stringify(body))).status).toBe(200);
  });
});

describe("other routes", () => {
  it.each([
    ["anthropic", "/v1/messages/count_tokens"],
    ["responses", "/v1/responses/input_tokens"],
  ])("a token count on %s sees the rewritten history, and changes no state", async (protocol, path) => {
    const tenant = await team();
    const client = await begun({ protocol, tenant });
    const count = async () =>
      (await (await post(path, JSON.stringify(client.body()), {}, tenant)).json()).input_tokens;
    const counted = await count();
    expect(await allRows(tenant)).toHaveLength(1);

    await client.fork().step();
    expect([counted, await count()]).toEqual(Array(2).fill(promptTokens(sim.requests[2].usage)));
    // The view is new to the request that sent it, so the count had put nothing on record.
    expect((await allRows(tenant))[1].views).toHaveLength(1);
    expectAppendOnly();
  });

  it("a history held upstream gets lossless views, no tool, and the cache key that it began with", async () => {
    const first = {
      model: "gpt-5.5",
      instructions: SYSTEM,
      tools: [{ type: "function", name: "bash" }],
      input: "Check.",
    };
    sim.queue({ calls: [bash()] });
    const { id, output } = await (await post(PATHS.responses, JSON.stringify(first))).json();
    const input = [{ type: "function_call_output", call_id: output[0].call_id, output: OUTPUT }];
    await post(PATHS.responses, JSON.stringify({ ...first, input, previous_response_id: id }));
    expect(toolsOf(sim.seen)).toEqual(["bash"]);
    expect(sim.seen.results[0].text).toContain("service-123");
    expect(sim.seen.results[0].text.length).toBeLessThan(OUTPUT.length / 2);
    expect(sim.requests.map(({ json }) => json.prompt_cache_key)).toEqual(
      Array(2).fill(sim.last.json.prompt_cache_key ?? "a key"),
    );
  });

  it("a stored credential reaches inference and model lists, and only the caller's own goes further", async () => {
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/openai", {
      kind: "openai",
      baseUrl: sim.url,
      credential: { type: "key", key: "sk-stored" },
    });
    await agent({ protocol: "chat", key: tenant.key, tenant: { key: "" } }).say("Hello.");
    await gateway.api("GET", "/v1/models", { token: tenant.key });
    expect(sim.requests.map(({ credential }) => credential)).toEqual(["sk-stored", "sk-stored"]);

    for (const path of [
      "/v1/files",
      "/v1/batches",
      "/v1/organization/admin_api_keys",
      "/v1/messages/batches",
    ]) {
      expect((await post(path, "raw", {}, tenant)).status).toBe(403);
      await post(`${path}?a=1`, "raw", { authorization: "Bearer sk-mine", "x-trimtab-key": tenant.key });
      expect(sim.last).toMatchObject({ path: `${path}?a=1`, text: "raw", credential: "sk-mine" });
    }
    expect(sim.requests).toHaveLength(6);
  });

  it("a WebSocket upgrade gets 426, on which Codex falls back at once", async () => {
    const headers = {
      connection: "Upgrade",
      upgrade: "websocket",
      "sec-websocket-version": 13,
      "sec-websocket-key": btoa("0123456789abcdef"),
    };
    const [response] = await once(open(PATHS.responses, headers, "GET").end(), "response");
    expect(response.resume().statusCode).toBe(426);
  });
});

describe("size", () => {
  it.each([
    ["gzip", gzipSync],
    ["zstd", zstdCompressSync],
  ])("a small %s body that unpacks to over 32 MB is refused", async (encoding, encode) => {
    const response = await post(PATHS.responses, encode(Buffer.alloc(33 * MB, " ")), {
      "content-encoding": encoding,
    });
    expect(response.status).toBe(413);
  });

  it("a request that there is no memory for gets a 503 to retry, until the large one's client leaves", async () => {
    const large = open(PATHS.chat, { "content-length": 30 * MB });
    large.write("{");
    const attempt = async () => {
      const { status, headers } = await post(
        PATHS.chat,
        JSON.stringify(agent({ protocol: "chat" }).user("Hi.").body()).padEnd(200_000),
      );
      return [status, headers.get("retry-after")];
    };
    await eventually(attempt).toEqual([503, "1"]);
    await agent({ protocol: "chat" }).say("A small request still passes.");
    large.destroy();
    await eventually(attempt).toEqual([200, null]);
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
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/bare", {
      kind: "compatible",
      baseUrl: `http://127.0.0.1:${server.address().port}`,
    });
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
