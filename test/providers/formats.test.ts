import { CountTokensCommand, InvokeModelWithResponseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { describe, expect, it } from "vitest";
import { writeEvents } from "../../simulator/framing.ts";
import { promptTokens } from "../../simulator/index.ts";

import { bash, OUTPUT, ROWS, refIn, retrieve, STORED, startRig } from "./rig.ts";
import * as sdk from "./sdks.ts";

const { sim, gateway, hasRetrieved, connect, agentFor, ledger } = await startRig();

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

  it("set the context window through their model list", async () => {
    const agent = await agentFor(
      "chat",
      "compatible",
      { model: "local", run: ({ id }) => `${id} ${"word ".repeat(60)}`.repeat(12) },
      { disabledCompressors: ["repeats", "log", "prose"] },
    );
    sim.fail({ type: "status", status: 200, body: { data: [{ id: "local", max_model_len: 8_000 }] } });
    sim.queue(...Array(14).fill({ calls: [bash] }));
    await agent.say("Check.");
    expect(Math.max(...sim.requests.map(({ usage }) => promptTokens(usage)))).toBeLessThan(8_000);
    expect((await ledger(agent.tenantId)).folds).toBeGreaterThan(0);
  });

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

describe("Bedrock", () => {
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
