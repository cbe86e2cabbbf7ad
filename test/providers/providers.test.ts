import { generateKeyPairSync } from "node:crypto";
import { Sha256 } from "@aws-crypto/sha256-js";
import {
  ConverseCommand,
  CountTokensCommand,
  InvokeModelWithResponseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { SignatureV4 } from "@smithy/signature-v4";
import { jwtVerify } from "jose";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { writeEvents } from "../../simulator/framing.ts";
import { Agent, promptTokens, SERVICE_ACCOUNT_TOKEN, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";
import * as sdk from "./sdks.ts";

const sim = await startSimulator();
const gateway = await startGateway({ upstream: sim.url });
afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
beforeEach(() => sim.reset());

const STORED = "stored-provider-key";
const ROWS = Array.from({ length: 400 }, (_, i) => ({
  id: i,
  name: `service-${(i * 7919) % 1000}`,
  state: "ready",
  ms: (i * 37) % 90,
}));
const OUTPUT = JSON.stringify(ROWS, null, 1);
const bash = { name: "bash", input: { command: "status --json" } };
const refIn = (text: string) => /ref=(r\d+)\]/.exec(text)?.[1];
const retrieve = ({ results }, find: string) => ({
  name: "trimtab_retrieve",
  input: { ref: refIn(results[0].text), find },
});
const hasRetrieved = (id: number) =>
  sim.seen.results.slice(1).some(({ text }) => text.includes(`"id": ${id},`));

/** A tenant with one upstream, named `cloud`, that leads to the simulator. */
async function connect(kind: string, upstream = {}, policy = {}) {
  const { id, key } = await gateway.newTenant({ policy: { mode: "aggressive", ...policy } });
  const baseUrl = sim.url + (kind === "compatible" ? "/compatible/v1" : "");
  const body = { kind, baseUrl, credential: { type: "key", key: STORED }, ...upstream };
  const stored = await gateway.api("PUT", `/api/tenants/${id}/upstreams/cloud`, { body });
  expect(stored.status, JSON.stringify(stored.body)).toBeLessThan(300);
  return { id, key, url: `${gateway.url}/u/cloud` };
}

async function agentFor(protocol, host, options = {}, policy = {}) {
  const { id, key, url } = await connect(
    host ?? (protocol === "converse" ? "bedrock" : protocol),
    {},
    policy,
  );
  return Object.assign(new Agent({ protocol, host, baseUrl: url, key, run: () => OUTPUT, ...options }), {
    tenantId: id,
  });
}

async function ledger(tenantId: string) {
  await gateway.settled();
  const sums = `sum(input_tokens) input, sum(cache_read_tokens) cacheRead, sum(cache_write_tokens) cacheWrite,
    sum(cache_write_1h_tokens) cacheWrite1h, sum(output_tokens) output, sum(cost_usd) usd, sum(estimated) estimated`;
  return gateway.db.prepare(`SELECT ${sums} FROM ledger WHERE tenant_id = ?`).bind(tenantId).first();
}

async function expectLedgerToMatchBill(tenantId: string) {
  const { usage, usd } = sim.bill();
  const { usd: recorded, ...tokens } = await ledger(tenantId);
  expect(tokens).toEqual({ ...usage, estimated: 0 });
  // Bedrock's regional profiles cost a tenth more than the maker's list, which the simulator uses.
  expect(recorded / usd).toBeCloseTo(sim.seen.model.startsWith("us.") ? 1.1 : 1, 5);
}

const SDKS = [
  ["Gemini", "gemini", "x-goog-api-key", (to, stream) => sdk.geminiLoop(sdk.genAi(to), stream)],
  [
    "Gemini on Vertex",
    "vertex",
    "x-goog-api-key",
    (to, stream) => sdk.geminiLoop(sdk.vertexGenAi(to), stream),
  ],
  [
    "Claude on Vertex",
    "vertex",
    "x-goog-api-key",
    (to, stream) => sdk.claudeLoop(sdk.vertexClaude(to), stream, sdk.CLAUDE),
  ],
  [
    "InvokeModel",
    "bedrock",
    "authorization",
    (to, stream) => sdk.claudeLoop(sdk.bedrockClaude(to), stream, sdk.BEDROCK_CLAUDE),
  ],
  ["Converse", "bedrock", "authorization", (to, stream) => sdk.converseLoop(sdk.bedrockRuntime(to), stream)],
  ["Azure OpenAI", "azure", "api-key", (to, stream) => sdk.chatLoop(sdk.azure(to), stream)],
  [
    "a compatible server",
    "compatible",
    "authorization",
    (to, stream) => sdk.chatLoop(sdk.openAi(to), stream),
  ],
];

describe.each(SDKS)("%s, through its maker's SDK", (_name, kind, keyHeader, loop) => {
  it.each([false, true])("gets views, hidden retrievals and a true bill (streamed: %s)", async (stream) => {
    const tenant = await connect(kind);
    const send = loop(tenant, stream);
    sim.queue(
      { text: "Checking. ".repeat(1_200), calls: [bash] },
      (seen) => ({ text: "One moment 🙂", calls: [retrieve(seen, '"id": 123,')] }),
      (seen) => ({ text: "And another.", calls: [retrieve(seen, '"id": 234,'), bash] }),
      { text: "All ready." },
    );
    await send("Are the services ready?");

    const second = await send([OUTPUT]);
    expect(second.text).toMatch(/^One moment 🙂\s*And another\.$/);
    expect(second.calls).toEqual(["bash"]);
    expect(sim.seen.results[0].text.length).toBeLessThan(OUTPUT.length / 3);
    expect(hasRetrieved(123)).toBe(true);

    expect((await send(["ok"])).text).toBe("All ready.");
    await send("Thanks.");
    expect([hasRetrieved(123), hasRetrieved(234)]).toEqual([true, true]);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
    expect(sim.last.headers[keyHeader]).toContain(STORED);
    expect(JSON.stringify(sim.last.headers)).not.toContain(tenant.key);
    await expectLedgerToMatchBill(tenant.id);
  });

  it("is told in its own envelope when its key is wrong", async () => {
    const send = loop({ url: `${gateway.url}/u/cloud`, key: "tt_wrong" }, false);
    const error = await send("Hello.").catch((thrown) => thrown);
    expect(error.status ?? error.$metadata.httpStatusCode).toBe(401);
    expect(error.message).toMatch(/Trimtab key/);
  });
});

const WAYS_IN = [
  ["gemini", undefined, {}],
  ["gemini", "vertex", { arrayStream: true }],
  ["converse", undefined, {}],
  ["anthropic", "bedrock", {}],

  ["chat", "compatible", {}],
];

describe.each(WAYS_IN)("%s (%s)", (protocol, host, style) => {
  const streaming = { ...style, stream: true, thinking: true };

  it("replays a retrieval that arrived a byte at a time", async () => {
    const agent = await agentFor(protocol, host, streaming);
    sim.queue({ calls: [bash] }, (seen) => ({
      text: 'A "}" 🙂\\',
      calls: [retrieve(seen, '"id": 7,')],
      fault: { type: "trickle" },
    }));
    expect((await agent.say("Check.")).text).toContain('A "}" 🙂\\');
    await agent.say("Thanks.");
    expect(hasRetrieved(7)).toBe(true);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
  });

  it.each([false, true])("ends a reply that never stops retrieving (streamed: %s)", async (stream) => {
    const agent = await agentFor(protocol, host, { ...streaming, stream });
    sim.queue({ calls: [bash] }, ...Array(8).fill((seen) => ({ calls: [retrieve(seen, "ready")] })));
    expect(await agent.say("Check.")).toMatchObject({
      stop: "end",
      text: expect.stringContaining("kept asking"),
    });
    await agent.say("Go on.");
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
  });

  it.each([
    [{ type: "reset", afterEvents: 1 }, /broke off/],
    [{ type: "error_event", afterEvents: 1 }, /Overloaded/],
  ])("ends a stream with an error after %j", async (fault, wording) => {
    const agent = await agentFor(protocol, host, streaming);
    sim.queue({ fault });
    const error = await agent.say("Hello.").catch((thrown) => thrown);
    expect(error.body).toMatch(wording);
    expect(error.message).toMatch(/^Broken stream/);
  });

  it("repairs a careless client's cache", async () => {
    const tools = ["bash", "edit", "plan"].map((name) => ({ name }));
    const agent = await agentFor(protocol, host, {
      careless: true,
      tools,
      system: "Keep changes small. ".repeat(1_200),
    });
    await agent.say("One.");
    await agent.say("Two.");
    const { usage } = await agent.say("Three.");
    expect(usage.cacheRead / promptTokens(usage)).toBeGreaterThan(0.9);
  });
});

describe("Gemini", () => {
  async function post(method: string, body: object, tenant) {
    const address = `${tenant.url}/v1beta/models/${sdk.GEMINI}:${method}?key=${tenant.key}`;
    return (await fetch(address, { method: "POST", body: JSON.stringify(body) })).json();
  }
  const history = (response: object) => [
    { role: "user", parts: [{ text: "Check." }] },
    {
      role: "model",
      parts: [
        { function_call: { name: "bash", args: {} }, thought_signature: "skip_thought_signature_validator" },
      ],
    },
    { role: "user", parts: [{ function_response: { name: "bash", response } }] },
  ];

  it.each([false, true])("replays retrievals among calls that have no ids (streamed: %s)", async (stream) => {
    const agent = await agentFor("gemini", undefined, { stream });
    const unnamed = (...calls) => ({ calls: calls.map((call) => ({ ...call, id: "#" })) });
    sim.queue(
      unnamed(bash),
      (seen) => unnamed(retrieve(seen, '"id": 5,')),
      (seen) => unnamed(retrieve(seen, '"id": 6,'), bash, bash),
    );
    await agent.say("Check.");
    expect([hasRetrieved(5), hasRetrieved(6)]).toEqual([true, true]);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
    // The stand-in that the client's call was given is not forwarded beside the real signature.
    expect(sim.seen.calls.map(({ signature }) => !!signature)).toEqual([true, true, true, false, false]);

    await agent.fork({ baseUrl: sim.url }).rewind().step();
    expect(sim.last.rejected).toBeUndefined();
  });

  it("gives a view to a response that is data, in either spelling of the fields, and keeps its original", async () => {
    const tenant = await connect("gemini");
    const tools = [{ function_declarations: [{ name: "bash" }] }];
    await post("generateContent", { contents: history({ rows: ROWS }), tools }, tenant);
    const { output } = sim.last.json.contents[2].parts[0].function_response.response;
    await gateway.settled();
    const original = await gateway.api("GET", `/api/originals/${refIn(output)}`, { token: tenant.key });
    expect(original.body).toBe(JSON.stringify({ rows: ROWS }));
    expect(sim.last.path).not.toContain(tenant.key);
  });

  it("relays a failure that comes as bare JSON in mid-stream", async () => {
    const agent = await agentFor("gemini", undefined, { stream: true });
    const body =
      'data: {"candidates":[{"content":{"parts":[{"text":"Hi"}]}}]}\r\n\r\n{\n  "error": {"code": 503}\n}\n';
    sim.fail({ type: "status", status: 200, headers: { "content-type": "text/event-stream" }, body });
    expect(await (await agent.user("Hello.").post()).text()).toBe(body);
  });

  it("counts the tokens of the history that it would forward", async () => {
    const agent = await agentFor("gemini", undefined);
    sim.queue({ calls: [bash] });
    const { usage } = await agent.say("Check.");
    const tenant = { url: agent.options.baseUrl, key: agent.options.key };
    const counted = await post("countTokens", { generateContentRequest: agent.rewind().body() }, tenant);
    expect(counted.totalTokens).toBe(promptTokens(usage));
  });

  it("is served at the root, where its model list is told from OpenAI's by the key's header", async () => {
    const { id, key } = await gateway.newTenant();
    await gateway.api("PUT", `/api/tenants/${id}/upstreams/gemini`, {
      body: { credential: { type: "key", key: STORED } },
    });
    const client = sdk.genAi({ url: gateway.url, key });
    expect((await client.models.generateContent({ model: sdk.GEMINI, contents: "Hello." })).text).toMatch(
      /simulated/,
    );
    expect((await client.models.list()).page).toMatchObject([{ name: `models/${sdk.GEMINI}` }]);
  });
});

describe("Bedrock", () => {
  const keys = {
    accessKeyId: "AKIAMADEUP",
    secretAccessKey: "made/up+secret",
    sessionToken: "made-up-session",
  };
  const signing = (key: string) => ({
    authSchemePreference: ["sigv4"],
    credentials: { accessKeyId: key, secretAccessKey: "unused", sessionToken: "the-caller's" },
  });

  async function signatureByAws({ method, path, headers, bytes }) {
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
    const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    const signer = new SignatureV4({
      credentials: keys,
      region: "eu-west-1",
      service: "bedrock",
      sha256: Sha256,
      applyChecksum: false,
    });
    const request = {
      method,
      path,
      body: bytes,
      headers: Object.fromEntries(names.map((name) => [name, headers[name]])),
    };
    return (await signer.sign(request, { signingDate })).headers.authorization;
  }

  it("signs every rewritten request as AWS's own signer does", async () => {
    const tenant = await connect("bedrock", { region: "eu-west-1", credential: { type: "aws", ...keys } });
    const client = sdk.bedrockRuntime(tenant, signing(tenant.key));
    const send = sdk.converseLoop(client, true);
    sim.queue({ calls: [bash] }, (seen) => ({ calls: [retrieve(seen, '"id": 9,')] }));
    await send("Check 🙂");
    await send([OUTPUT]);
    const modelId = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a(b)";
    await client.send(
      new ConverseCommand({ modelId, messages: [{ role: "user", content: [{ text: "Hello." }] }] }),
    );

    expect(sim.requests).toHaveLength(4);
    expect(sim.seen.model).toBe(modelId);
    for (const request of sim.requests)
      expect(request.headers.authorization).toBe(await signatureByAws(request));
  });

  it("refuses a caller's own signature, which could never be valid upstream", async () => {
    const agent = await agentFor("converse", undefined);
    const authorization =
      "AWS4-HMAC-SHA256 Credential=AKIAOWN/20261225/us-east-1/bedrock/aws4_request, Signature=0";
    agent.options.headers = { authorization, "x-trimtab-key": agent.options.key };
    await expect(agent.say("Hello.")).rejects.toThrow(/cannot pass through a gateway/);
  });

  it("adds cache points only for models that take them", async () => {
    const agent = await agentFor("converse", undefined, {
      model: "meta.llama4-scout",
      markers: "none",
      system: OUTPUT,
    });
    await agent.say("One.");
    await agent.say("Two.");
    expect(sim.last.text).not.toContain("cachePoint");
  });

  it("gives a view to a JSON result, and keeps the client's cache point after it", async () => {
    const agent = await agentFor("converse", undefined, { markers: "1h" });
    sim.queue({ calls: [bash] });
    await agent.user("Check.").step();
    const { messages } = agent.answer("").body();
    messages[2].content[0].toolResult.content = [{ json: { rows: ROWS } }];
    await agent.fork({ extra: { messages } }).step();
    expect(sim.last.json.messages[2].content).toMatchObject([
      { toolResult: { content: [{ text: expect.stringContaining("[trimtab:") }] } },
      { cachePoint: { ttl: "1h" } },
    ]);
  });

  it.each([
    ["converse", undefined, (body) => ({ converse: body })],
    ["anthropic", "bedrock", (body) => ({ invokeModel: { body: Buffer.from(JSON.stringify(body)) } })],
  ])("counts the tokens of the %s history that it would forward", async (protocol, host, wrap) => {
    const agent = await agentFor(protocol, host, { thinking: true });
    sim.queue({ calls: [bash] });
    const { usage } = await agent.say("Check.");
    const client = sdk.bedrockRuntime({ url: agent.options.baseUrl, key: agent.options.key });
    const command = new CountTokensCommand({
      modelId: sdk.BEDROCK_CLAUDE,
      input: wrap(agent.rewind().body()),
    });
    expect((await client.send(command)).inputTokens).toBe(promptTokens(usage));
  });

  it("passes another maker's InvokeModel stream through, and meters it", async () => {
    const tenant = await connect("bedrock");
    const said = [
      { generation: "Hello" },
      { "amazon-bedrock-invocationMetrics": { inputTokenCount: 11, outputTokenCount: 5 } },
    ];
    const events = said.map((each) => ({ name: "chunk", data: { bytes: btoa(JSON.stringify(each)) } }));
    const headers = { "content-type": "application/vnd.amazon.eventstream" };
    sim.fail({ type: "status", status: 200, headers, body: Buffer.concat(writeEvents(events, "frames")) });
    const body = '{ "messages": [{"role": "user", "content": [{"text": "Hello."}]}] }';
    const command = new InvokeModelWithResponseStreamCommand({ modelId: "amazon.nova-pro-v1:0", body });
    const chunks = await Array.fromAsync((await sdk.bedrockRuntime(tenant).send(command)).body);
    expect(chunks.map(({ chunk }) => JSON.parse(Buffer.from(chunk.bytes).toString()))).toEqual(said);
    expect(sim.last.text).toBe(body);
    expect(await ledger(tenant.id)).toMatchObject({ input: 11, output: 5, estimated: 0 });
  });
});

describe("Azure's v1 paths", () => {
  it("serve Responses with the stored key", async () => {
    await (await agentFor("responses", "azure")).say("Hello.");
    expect(sim.last).toMatchObject({ path: "/openai/v1/responses", headers: { "api-key": STORED } });
  });
});

describe("compatible servers", () => {
  const call = (id, name, input) => ({
    index: 0,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  });
  const detail = (fields) => ({ type: "reasoning.text", format: "anthropic-claude-v1", index: 0, ...fields });

  /** A reply of the given deltas, in place of the simulator's own. */
  function streamOf(...deltas) {
    const chunks = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: "stop" }];
    const events = [
      ...chunks.map((choice) => ({ id: "gen-1", choices: [{ index: 0, ...choice }] })),
      "[DONE]",
    ];
    const body = Buffer.concat(
      writeEvents(
        events.map((data) => ({ data })),
        "sse",
      ),
    );
    return { fault: { type: "status", status: 200, headers: { "content-type": "text/event-stream" }, body } };
  }

  async function afterOneResult() {
    const agent = await agentFor("chat", "compatible", { stream: true });
    sim.queue({ calls: [bash] });
    await agent.user("Check.").step();
    return agent.answer(OUTPUT);
  }

  it("may give every call the index 0", async () => {
    const agent = await afterOneResult();
    sim.queue((seen) =>
      streamOf(
        { tool_calls: [call("a", "trimtab_retrieve", retrieve(seen, '"id": 3,').input)] },
        { tool_calls: [call("b", "bash", bash.input)] },
      ),
    );
    expect((await agent.step()).calls).toMatchObject([{ id: "b", ...bash }]);
    await agent.answer("ok").step();
    expect(hasRetrieved(3)).toBe(true);
  });

  it("get their signed reasoning back with the round that it belongs to", async () => {
    const agent = await afterOneResult();
    const first = detail({ text: "I need row three.", signature: "c2lnMQ" });
    sim.queue(
      (seen) =>
        streamOf(
          { reasoning_details: [detail({ text: "I need " })] },
          { reasoning_details: [detail({ text: "row three." })] },
          { reasoning_details: [detail({ signature: first.signature })] },
          { tool_calls: [call("a", "trimtab_retrieve", retrieve(seen, '"id": 3,').input)] },
        ),
      streamOf(
        { reasoning_details: [detail({ text: "Found.", signature: "c2lnMg" })] },
        { content: "Ready." },
      ),
    );
    const { events } = await agent.step();
    const detailsSent = () =>
      sim.last.json.messages.flatMap(({ reasoning_details }) =>
        reasoning_details ? [reasoning_details] : [],
      );
    expect(detailsSent()).toEqual([[first]]);

    const second = events.flatMap(({ data }) => data.choices?.[0]?.delta.reasoning_details ?? []).at(-1);
    expect(second.index).toBe(1);
    const { messages } = agent.user("Thanks.").body();
    messages.at(-2).reasoning_details = [first, second];
    await agent.fork({ extra: { messages } }).step();
    expect(detailsSent()).toEqual([[first], [second]]);
  });
});

describe("a Vertex service account", () => {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const pem = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const tokenUri = `${sim.url}/oauth2/token`;

  async function sender(clientEmail: string, key = pem) {
    const credential = { type: "service_account", clientEmail, privateKey: key, tokenUri };
    return sdk.claudeLoop(sdk.vertexClaude(await connect("vertex", { credential })), false, sdk.CLAUDE);
  }

  it.each([
    ["as issued", pem],
    ["with CRLF", pem.replaceAll("\n", "\r\n")],
    ["with JSON's escapes", pem.replaceAll("\n", "\\n")],
  ])("exchanges one signed assertion for a token, given its key %s", async (_name, key) => {
    const send = await sender("gateway@demo.example", key);
    await send("One.");
    await send("Two.");
    expect(sim.requests.map(({ credential }) => credential)).toEqual([
      "",
      SERVICE_ACCOUNT_TOKEN,
      SERVICE_ACCOUNT_TOKEN,
    ]);
    const assertion = new URLSearchParams(sim.requests[0].text).get("assertion");
    const { payload } = await jwtVerify(assertion, publicKey, {
      issuer: "gateway@demo.example",
      audience: tokenUri,
    });
    expect(payload.scope).toBe("https://www.googleapis.com/auth/cloud-platform");
  });

  it("says why it got no token", async () => {
    await expect((await sender("a@demo.example", "not a key"))("Hello.")).rejects.toThrow(/not an RSA key/);
    sim.fail({ type: "status", status: 400, body: { error: "invalid_grant" } });
    await expect((await sender("b@demo.example"))("Hello.")).rejects.toThrow(/invalid_grant/);
  });

  it("is renewed before its hour is up", async () => {
    const send = await sender("renewed@demo.example");
    await send("One.");
    await gateway.advanceClock(56 * 60_000);
    await send("Two.");
    expect(sim.requests.filter(({ path }) => path === "/oauth2/token")).toHaveLength(2);
  });
});

describe("access", () => {
  it.each([
    ["gemini", "/v1beta/cachedContents"],
    ["gemini", "/upload/v1beta/files"],
    ["gemini", `/v1beta/models/${sdk.GEMINI}:batchGenerateContent`],
    ["vertex", "/v1/projects/demo/locations/global/batchPredictionJobs"],
    ["vertex", "/v1/projects/demo/locations/global/endpoints/1:undeployModel"],
    ["bedrock", "/async-invoke"],
    ["azure", "/openai/files"],
    ["azure", "/openai/deployments/gpt-5.5/images/generations"],
  ])("a stored %s credential does not reach %s", async (kind, path) => {
    const { key } = await connect(kind);
    expect((await gateway.api("POST", `/u/cloud${path}`, { token: key, body: {} })).status).toBe(403);
    expect(sim.requests).toEqual([]);
  });

  it.each([
    ["gemini", "/v1beta/models/costly:generateContent"],
    ["bedrock", "/model/costly/invoke"],
    ["bedrock", "/model/costly/converse"],
    ["vertex", "/v1/projects/demo/locations/global/publishers/anthropic/models/costly:rawPredict"],
    ["azure", "/openai/deployments/costly/embeddings"],
  ])("a key's models are checked against the %s path %s, whatever the body says", async (kind, path) => {
    const { id } = await connect(kind);
    const { body } = await gateway.api("POST", `/api/tenants/${id}/keys`, {
      body: { name: "cheap", models: ["cheap"] },
    });
    const answer = await gateway.api("POST", `/u/cloud${path}`, {
      token: body.key,
      body: { model: "cheap" },
    });
    expect([answer.status, JSON.stringify(answer.body)]).toEqual([403, expect.stringContaining("costly")]);
  });

  it("a cloud's path at the root goes to the tenant's only upstream of that kind", async () => {
    const { key } = await connect("bedrock");
    const agent = new Agent({ protocol: "converse", baseUrl: gateway.url, key });
    await agent.say("Hello.");
    expect(sim.last.credential).toBe(STORED);

    const other = await connect("bedrock");
    await gateway.api("PUT", `/api/tenants/${other.id}/upstreams/second`, {
      body: { kind: "bedrock", baseUrl: sim.url },
    });
    await expect(agent.fork({ key: other.key }).say("Hello.")).rejects.toThrow(/has several: cloud, second/);
  });
});
