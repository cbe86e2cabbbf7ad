import { brotliCompressSync, gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { bash, OUTPUT, PATHS, PROTOCOLS, refIn, SYSTEM, startStage, toolsOf } from "../support/stage.ts";

const { sim, gateway, team, agent, begun, post, allRows, expectAppendOnly } = await startStage();

describe.each(PROTOCOLS)("%s", (protocol) => {
  const path = PATHS[protocol];
  const hello = (options = {}) => agent({ protocol, ...options }).user(`Hello ${crypto.randomUUID()}.`);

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
    const tenant = await team({ mode: "lossless", stabilise: false });
    const client = await begun({ protocol, tenant });
    client.messages
      .at(-1)
      .parts.push({ type: "text", text: "é" }, { type: "opaque", block: { type: "novel", n: 1 } });
    const body = JSON.stringify(client.body(), null, 1)
      .replace("{", '{"9":1.0, "1" :12345678901234567890,')
      .replace("é", "\\u00e9");
    await (await post(path, body, {}, tenant)).text();
    const view = sim.seen.results[0].text;
    expect(view.length).toBeLessThan(OUTPUT.length);
    expect(sim.last.text).toBe(body.replace(JSON.stringify(OUTPUT), () => JSON.stringify(view)));
  });

  it("leaves alone a result that is short or of no known kind, even one that reads like an attack", async () => {
    const unfamiliar = Array.from({ length: 40 }, () => `~ ${crypto.randomUUID()} :: wedged`).join(" ");
    for (const output of ["ok", "'; DROP TABLE users; -- $(rm -rf build) <script>", unfamiliar]) {
      await (await begun({ protocol }, output)).step();
      expect(sim.seen.results[0].text).toBe(output);
    }
  });

  it("passes unknown headers both ways, and none of the gateway's own", async () => {
    const client = hello({ headers: { "x-novel": "1", "x-trimtab-arm": "a", cookie: "session=1" } });
    const { headers } = await client.step();
    expect(sim.last).toMatchObject({ credential: client.options.key, headers: { "x-novel": "1" } });
    expect(JSON.stringify(sim.last.headers)).not.toMatch(/x-trimtab|tt_|cookie/);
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
      (
        await (
          await post(path, JSON.stringify({ ...client.body(), max_tokens: undefined }), {}, tenant)
        ).json()
      ).input_tokens;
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
});
