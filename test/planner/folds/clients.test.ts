// Folds beside what clients do for themselves.
import { describe, expect, it } from "vitest";
import { promptTokens } from "../../../simulator/index.ts";
import { bash, OUTPUT, retrieval, SYSTEM, source, startStage, toolsOf } from "../../support/stage.ts";
import { longOutput } from "../../support/work.ts";

const { sim, gateway, team, agent, begun, post, rows, allRows, usage, expectAppendOnly } = await startStage();

it.each([
  ["anthropic", { name: "bash" }],
  ["chat", { name: "bash", custom: true }],
  ["responses", { name: "bash", custom: true }],
])("a fold on %s takes parallel calls of %j together with their results", async (protocol, tool) => {
  const tenant = await team({ folds: true, contextWindow: 20_000, compactKeepTurns: 2 });
  const client = agent({ protocol, tenant, tools: [tool] }).user("Check.");
  const call = (n: number) => ({ name: "bash", input: tool.custom ? `job ${n}` : { command: `job ${n}` } });
  for (let n = 0; n < 21; n += 3) {
    sim.queue({ calls: [call(n), call(n + 1), call(n + 2)] });
    await client.step();
    client.answer(source(n), source(n + 1), source(n + 2));
  }
  await client.step();
  const { calls, results } = sim.seen;
  expect(calls.length).toBeLessThan(21);
  expect(results.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
  expect(sim.totals.rejected).toBe(0);
});

it("an agent that compacts late, because views keep its usage low, still has room to, and is then followed", async () => {
  sim.options.contextWindow = 20_000;
  const tenant = await team({ folds: true, contextWindow: 20_000 });
  const client = await begun({
    protocol: "anthropic",
    tenant,
    headers: { "user-agent": "claude-cli/2.1.0" },
  });
  for (const word of ["host", "queue", "disk"]) {
    sim.queue({ calls: [bash(word)] });
    await client.step();
    client.answer(longOutput(word));
  }
  const summary = await client.fork().say("Write a detailed summary of the conversation.");
  expect(Number(summary.headers.get("x-trimtab-tokens-before"))).toBeGreaterThan(40_000);
  expect(promptTokens(summary.usage)).toBeLessThan(5000);

  const lookUp = retrieval(sim.seen);
  await gateway.settled();
  client.messages = [];
  sim.queue({ calls: [lookUp] });
  await client.say(`So far: ${summary.text}`);
  expect(sim.seen.calls).toMatchObject([lookUp]);
  expect(sim.seen.results[0].text).toContain("service-123");
  expect(sim.totals.rejected).toBe(0);
});

it.each([
  ["", "window"],
  ["context-1m-2025-08-07", undefined],
])("with the betas %j, a long prompt's reason to fold is %s", async (beta, reason) => {
  const tenant = await team({ folds: true, compactAt: 0.05, compactKeepTurns: 1 });
  const options = {
    protocol: "anthropic",
    model: "claude-haiku-4-5",
    tenant,
    headers: { "anthropic-beta": beta },
  };
  const client = agent(options);
  sim.options.reply = ({ turn }) => ({ text: source(turn) });
  const replies = [];
  for (let turn = 0; turn < 9; turn++) replies.push(await client.say(`Part ${turn}.`));
  expect((await rows(replies[0], tenant)).find(({ fold }) => fold)?.fold.reason).toBe(reason);
});

describe("a call that the provider runs itself, and that waits for the client's results", () => {
  const PROGRAMS = {
    anthropic: (id) => [
      { type: "server_tool_use", id, name: "code_execution", input: { code: "await bash()" } },
      { type: "code_execution_tool_result", tool_use_id: id, content: { stdout: "3" } },
    ],
    responses: (id) => [
      { type: "program", id: `p_${id}`, call_id: id, code: "await bash()", fingerprint: "f" },
      { type: "program_output", id: `o_${id}`, call_id: id, result: "3", status: "completed" },
    ],
  };

  async function run(client, blocks, output) {
    sim.queue({ blocks, calls: [bash(`job ${client.messages.length}`)] });
    await client.step();
    client.answer(output);
  }

  describe.each(Object.keys(PROGRAMS))("%s", (protocol) => {
    const [opening, closing] = PROGRAMS[protocol]("run1");

    it("gets them exactly, since a program reads them and the model never does", async () => {
      const client = agent({
        protocol,
        markers: "none",
        system: `${SYSTEM}Time: 09:00`,
      }).user("Count them.");
      await run(client, [opening], OUTPUT);
      client.options.system = `${SYSTEM}Time: 09:01`;
      await run(client, [], source(1));
      await run(client, [closing], source(1));
      expect(sim.seen.results.map(({ text }) => text)).toEqual([OUTPUT, source(1)]);
      expect(sim.last.text).not.toContain("09:01");
      await client.step();
      expect(sim.seen.results[2].text).toContain(source(1));
      expect(sim.last.text).toContain("09:01");
      expectAppendOnly();
    });

    it("is never cut from its own result by a fold", async () => {
      const tenant = await team({ folds: true, compactKeepTurns: 2 });
      const client = agent({ protocol, tenant, thinking: false }).user("Count them.");
      for (let n = 0; n < 3; n++) await run(client, [], source(n));
      await run(client, [opening], "1");
      await run(client, [], "2");
      sim.options.contextWindow = promptTokens(sim.last.usage);
      expect((await client.step()).headers.get("x-trimtab-notice")).toBe("overflow_compacted");
      expect(sim.last.text).toContain("await bash()");
    });
  });

  it("gets them exactly where the history is upstream, and only the tools say that there may be one", async () => {
    const tools = [{ type: "function", name: "bash", allowed_callers: ["programmatic"] }];
    const send = (fields) => post("/v1/responses", JSON.stringify({ model: "gpt-5.5", tools, ...fields }));
    sim.queue({ calls: [bash()] });
    const { id, output } = await (await send({ input: "Count them." })).json();
    const input = [{ type: "function_call_output", call_id: output[0].call_id, output: OUTPUT }];
    await send({ input, previous_response_id: id });
    expect(sim.seen.results[0].text).toBe(OUTPUT);
  });
});

it.each([
  [[{ type: "mcp_list_tools", id: "m1", server_label: "wiki", tools: [] }]],
  [[{ type: "tool_search_output", id: "t1", call_id: null, execution: "server", tools: [] }]],
  [["clock_call", "clock_call_output"].map((type) => ({ type, id: type, call_id: "c1" }))],
])("the provider's own items in a reply are part of that reply: %j", async (blocks) => {
  const client = agent({ protocol: "responses" }).user(`Check ${crypto.randomUUID()}.`);
  const idOf = ({ headers }) => headers.get("x-trimtab-conversation-id");
  sim.queue({ blocks, calls: [bash()] });
  const first = await client.step();
  sim.queue((seen) => ({ blocks, calls: [retrieval(seen)] }), { text: "Found." });
  const second = await client.answer(OUTPUT).step();
  expect([idOf(second), second.text]).toEqual([idOf(first), "Found."]);
  await client.say("Thanks.");
  expectAppendOnly();
});

describe("a Responses client that leaves `store` on", () => {
  const stored = { protocol: "responses", extra: { store: undefined } };

  it.each([
    ["gpt-5.5", 1],
    ["gpt-6.2-sol", 0],
  ])("gets views and retrieval once it resends its history, on %s, for %i edits", async (model, edited) => {
    const client = await begun({ ...stored, model, stream: true });
    expect(toolsOf(sim.seen)).not.toContain("trimtab_retrieve");
    sim.queue((seen) => ({ calls: [retrieval(seen)] }), { text: "Found." });
    expect((await client.step()).text).toBe("Found.");
    await client.say("Thanks.");
    expect(sim.seen.results[1].text).toContain("service-123");
    expect(sim.totals).toMatchObject({ rejected: 0, edited });
    expect(sim.requests.flatMap(({ answer }) => answer.dropped ?? [])).toEqual([]);
  });

  it("never sends back a hidden round's reasoning that only the provider holds", async () => {
    const client = await begun(stored);
    const thought = { type: "reasoning", id: "rs_held", summary: [] };
    const whole = (...output) => ({
      fault: { type: "status", status: 200, body: { status: "completed", output } },
    });
    sim.queue((seen) => {
      const { name, input } = retrieval(seen);
      return whole(thought, {
        type: "function_call",
        id: "fc_1",
        call_id: "c1",
        name,
        arguments: JSON.stringify(input),
      });
    });
    const body = client.body();
    const { output } = await (await client.post()).json();
    expect(output[0]).toEqual(thought);
    const input = [...body.input, ...output, { role: "user", content: "Thanks." }];
    await post("/v1/responses", JSON.stringify({ ...body, input }));
    expect(sim.seen.calls.at(-1).name).toBe("trimtab_retrieve");
    expect(sim.requests.filter(({ text }) => text.includes("rs_held"))).toEqual([]);
  });
});

it.each([
  ["gpt-5.5", true],
  ["gpt-5.6", false],
])("on %s, a cache key is added: %s", async (model, isAdded) => {
  await (await begun({ protocol: "chat", model, system: SYSTEM })).step();
  expect("prompt_cache_key" in sim.last.json).toBe(isAdded);
});

it.each([
  ["anthropic", "claude-opus-5-5", { output_config: { effort: "low" }, max_tokens: 16_000 }],
  ["responses", "gpt-6.2-sol", { reasoning: { effort: "low" }, max_output_tokens: 16_000 }],
  ["anthropic", "claude-haiku-4-5", { max_tokens: 4000 }],
  [
    "converse",
    "us.anthropic.claude-opus-5-5",
    {
      inferenceConfig: { maxTokens: 16_000 },
      additionalModelRequestFields: { output_config: { effort: "low" } },
    },
  ],
  ["gemini", "gemini-3.1-pro-preview", { generationConfig: { thinkingConfig: { thinkingLevel: "low" } } }],
  ["gemini", "gemini-2.5-flash", {}],
])("a summary on %s by %s is asked for with %j", async (protocol, summaryModel, fields) => {
  const client = agent({ protocol, tenant: await team({ folds: true, contextWindow: 4000, summaryModel }) });
  sim.options.reply = ({ turn }) => ({ text: source(turn) });
  for (let turn = 0; turn < 5; turn++) await client.say(`Part ${turn}.`);
  const { model, messages, input, contents, store, ...asked } = sim.requests.find(
    ({ seen }) => seen.model === summaryModel,
  ).json;
  expect(asked).toEqual(fields);
});

it("records reasoning that the provider drops after a client's own edit, and hints at uncached instructions", async () => {
  const client = await begun({
    protocol: "responses",
    model: "gpt-6.2-sol",
    system: source(1).repeat(2),
    stream: true,
  });
  const tenant = await team();
  client.options.headers["x-trimtab-key"] = tenant.key;
  client.messages[0] = { role: "user", parts: [{ type: "text", text: "Something else." }] };
  await client.step();
  expect(await allRows(tenant)).toMatchObject([
    { notices: ["reasoning_dropped"], hints: ["instructions_uncached"] },
  ]);
});

it("hints that a client which goes on from a stored response could resend instead", async () => {
  const tenant = await team();
  const tools = [{ type: "function", name: "bash" }];
  const send = (fields) =>
    post("/v1/responses", JSON.stringify({ model: "gpt-5.5", tools, ...fields }), {}, tenant);
  const { id } = await (await send({ input: "Count them." })).json();
  await send({ input: "Again.", previous_response_id: id });
  expect(sim.requests.filter(({ text }) => text.includes("trimtab_retrieve"))).toEqual([]);
  expect((await usage(tenant)).hints).toMatchObject([{ hint: "history_upstream", requests: 1 }]);
});
