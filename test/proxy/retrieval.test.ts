import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { CLAUDE, chatLoop, claudeLoop, GPT, openAi } from "../providers/sdks.ts";
import {
  bash,
  MINUTE,
  OUTPUT,
  PROTOCOLS,
  refIn,
  retrieval,
  SYSTEM,
  startStage,
  toolsOf,
  WAYS,
} from "../support/stage.ts";
import { longOutput } from "../support/work.ts";

const { sim, gateway, usual, team, agent, begun, rows, expectAppendOnly } = await startStage();

const RETRIEVE = "trimtab_retrieve";
const alone = (row?: number, text?: string) => (seen) => ({ text, calls: [retrieval(seen, row)] });
const answers = () =>
  sim.seen.results.filter(({ id }) =>
    sim.seen.calls.some((call) => call.id === id && call.name === RETRIEVE),
  );
const row = (id: number) => ({ text: expect.stringContaining(`"name": "service-${id}"`) });

describe.each(WAYS)("$protocol, streamed: $stream", (way) => {
  it("answers retrievals within one reply, shows the last round's usage, and bills every round", async () => {
    const client = await begun({ ...way, system: SYSTEM });
    sim.queue(alone(123, "Looking. "), alone(234), { text: "Found." });
    const reply = await client.step();

    expect(reply).toMatchObject({
      text: expect.stringMatching(/^Looking\.\s+Found\.$/),
      calls: [],
      stop: "end",
    });
    expect(reply.raw).not.toContain(RETRIEVE);
    expect(reply.usage).toEqual(sim.last.usage);
    expect(sim.seen.results[0].text).not.toContain("service-123");
    const ledger = await rows(reply);
    expect(ledger[1].retrievals).toBe(2);
    expect(ledger[0].costUsd + ledger[1].costUsd).toBeCloseTo(sim.bill().usd, 8);

    await client.say("Thanks.");
    await client.say("Goodbye.");
    expect(answers()).toMatchObject([row(123), row(234)]);
    expectAppendOnly();
  });

  it("hides retrievals beside the client's calls, and sends their answers with its results", async () => {
    const client = await begun(way);
    sim.queue((seen) => ({
      calls: [retrieval(seen, 111), bash("a"), retrieval(seen, 222), bash("b"), retrieval(seen, 333)],
    }));
    const reply = await client.step();
    expect(reply.calls).toMatchObject([bash("a"), bash("b")]);
    expect(sim.requests).toHaveLength(2);
    const made = sim.last.answer.parts.filter(({ type }) => type === "call");

    await client.answer("A", "B").step();
    expect(sim.seen.calls.slice(1)).toMatchObject(made);
    expect(sim.seen.latest).toMatchObject([row(111), { text: "A" }, row(222), { text: "B" }, row(333)]);
    await client.say("Thanks.");
    expectAppendOnly();
  });

  it("stops answering after six rounds, and keeps the cache across them", async () => {
    const client = await begun({ ...way, system: SYSTEM });
    sim.queue(...Array(8).fill(alone(123, "More. ")));
    const reply = await client.step();
    expect(reply).toMatchObject({ stop: "end", text: expect.stringContaining("kept asking") });
    expect(answers().map(({ text }) => text.includes("no more can be retrieved"))).toEqual([
      ...Array(6).fill(false),
      true,
    ]);

    await client.say("Go on.");
    expect((await rows(reply)).at(-1).miss).toBeNull();
    expectAppendOnly();
  });

  it("relays a failure in a hidden round, and goes on when the client retries", async () => {
    const client = await begun(way);
    sim.queue(alone(), {
      fault: { type: "status", status: 429, body: { error: { message: "Slow down." } } },
    });
    const error = await client.step().catch((thrown) => thrown);
    expect(error).toMatchObject({
      status: way.stream ? 200 : 429,
      body: expect.stringContaining("Slow down."),
    });
    await client.step();
    await client.say("Thanks.");
    expect(await rows(error)).toMatchObject([{}, { outcome: "failed", retrievals: 1 }, {}, {}]);
    expectAppendOnly();
  });
});

describe.each(PROTOCOLS)("%s", (protocol) => {
  it("ends with the provider's own error event, and nothing after it, when a later round fails", async () => {
    const client = await begun({ protocol, stream: true });
    sim.queue(alone(), { fault: { type: "error_event", afterEvents: 2 } });
    const text = await (await client.post()).text();
    expect(text.trim().split("\n\n").at(-1)).toContain("Overloaded");
  });

  it("says plainly that a ref is unknown or missing, and keeps another tenant's original from the model", async () => {
    const secret = longOutput(`secret-${protocol}`);
    await (await begun({ protocol }, secret)).step();
    const ref = refIn(sim.seen.results[0].text);
    await gateway.settled();
    const calls = [{ ref }, { ref: "r1" }, {}].map((input) => ({ name: RETRIEVE, input }));
    const ask = async (tenant) => {
      sim.queue({ calls });
      await agent({ protocol, tenant }).say("Read it.");
      return sim.seen.latest.map(({ text }) => text);
    };
    const gone = expect.stringContaining("Asking again will not help");

    expect(await ask(usual)).toEqual([
      expect.stringContaining(`secret-${protocol}-1"`),
      gone,
      expect.stringContaining("ref must be"),
    ]);
    expect((await ask(await team()))[0]).toEqual(gone);
  });

  it("answers from the request when nothing is stored", async () => {
    const client = await begun({ protocol, tenant: await team({}, { storeOriginals: false }) });
    sim.queue(alone());
    await client.step();
    expect(answers()).toMatchObject([row(123)]);
  });

  it("does not compress retrieved text again when it comes back through another tool", async () => {
    const client = await begun({ protocol });
    sim.queue(
      ({ results }) => ({
        calls: [{ name: RETRIEVE, input: { ref: refIn(results[0].text), lines: "1-900" } }],
      }),
      { calls: [bash("cat saved")] },
    );
    await client.step();
    const wrapped = `Output:\n${sim.seen.latest[0].text}`;
    await client.answer(wrapped).step();
    expect(sim.seen.latest[0].text).toBe(wrapped);
  });

  it("treats text that resembles a marker as ordinary text", async () => {
    const output = OUTPUT.replace('"ready"', '"[trimtab: 9 rows omitted ref=REF]"');
    const client = await begun({ protocol }, output);
    await client.step();
    await gateway.settled();
    const ref = /ref=(r\d+)\]/.exec(sim.seen.results[0].text)[1];
    const stored = await gateway.api("GET", `/api/originals/${ref}`, { token: usual.key });
    expect(stored.body).toBe(output);
  });

  const forced = { tool_choice: protocol === "anthropic" ? { type: "none" } : "none" };
  const crowd = Array.from({ length: 128 }, (_, i) => ({ name: `tool_${i}` }));

  it.each([
    ["has no tools", { tools: [] }],
    ["may not call tools freely", { extra: forced }],
    ["has as many tools as OpenAI allows", { tools: crowd }],
  ])("adds no tool and omits nothing when the request %s", async (_, options) => {
    await (await begun({ protocol, ...options })).step();
    expect(toolsOf(sim.seen)).not.toContain(RETRIEVE);
    expect(sim.seen.results[0].text).toContain("service-123");
    expect(sim.seen.results[0].text.length).toBeLessThan(OUTPUT.length);
  });

  it("omits nothing from a new result once the client stops the model from calling tools", async () => {
    const client = await begun({ protocol });
    await client.fork({ extra: forced }).step();
    expect(toolsOf(sim.seen)).toContain(RETRIEVE);
    expect(sim.seen.results[0].text).toContain("service-123");
  });

  it("leaves the call to a client that has the tool itself", async () => {
    const client = await begun({ protocol, tools: [{ name: "bash" }, { name: RETRIEVE }] });
    sim.queue(alone());
    expect((await client.step()).calls).toMatchObject([{ name: RETRIEVE }]);
    expect(toolsOf(sim.seen)).toEqual(["bash", RETRIEVE]);
  });
});

it.each([false, true])(
  "keeps empty and encrypted thinking around a hidden round (streamed: %s)",
  async (stream) => {
    const client = await begun({ protocol: "anthropic", stream });
    const sealed = (data: string) => ({ thinking: "", blocks: [{ type: "redacted_thinking", data }] });
    sim.queue((seen) => ({ ...sealed("first"), calls: [retrieval(seen)] }), {
      ...sealed("second"),
      text: "Found.",
    });
    const { parts } = await client.step();
    const [first, second] = sim.requests.slice(-2).map(({ answer }) => answer.parts.slice(0, 2));
    expect(parts.slice(0, 4)).toMatchObject([...first, ...second]);

    await client.say("Thanks.");
    const replies = sim.seen.messages.filter(({ role }) => role === "assistant");
    expect(replies.slice(1).map((reply) => reply.parts.slice(0, 2))).toMatchObject([first, second]);
    expectAppendOnly();
  },
);

it("retrieves for as long as the conversation goes on, even after the stored original has expired", async () => {
  const tenant = await team({}, { originalsRetentionDays: 1 });
  const client = await begun({ protocol: "anthropic", tenant });
  await client.step();
  await client.say("Thanks.");
  const [{ text }] = sim.seen.results;
  expect(text).toMatch(/^\[trimtab: this view omits \d+ .*Original: ref=/);
  await gateway.advanceClock(2 * 24 * 60 * MINUTE);
  await gateway.cron();
  expect((await gateway.api("GET", `/api/originals/${refIn(text)}`, { token: tenant.key })).status).toBe(404);

  sim.queue(alone());
  await client.say("And the 123rd?");
  expect(answers()).toMatchObject([row(123)]);
});

it("replays a hidden Responses round without item ids, which a provider that stores nothing may refuse", async () => {
  const client = await begun({ protocol: "responses" });
  sim.queue((seen) => ({ calls: [retrieval(seen)] }));
  await client.step();
  const round = sim.last.json.input.slice(-3);
  expect(round.map(({ type }) => type)).toEqual(["reasoning", "function_call", "function_call_output"]);
  expect(round.filter(({ id }) => id)).toEqual([]);
});

it("streams text before a hidden round, and keeps the connection alive while it waits", async () => {
  const streams = [];
  for (const protocol of PROTOCOLS) {
    const client = await begun({ protocol, stream: true });
    sim.queue(alone(123, "Wait"), { fault: { type: "stall" } });
    const count = sim.requests.length + 2;
    streams.push((await client.post()).body.pipeThrough(new TextDecoderStream()));
    await expect.poll(() => sim.requests[count - 1]?.answer, { timeout: 10_000 }).toBeDefined();
  }
  for (const stream of streams) {
    let text = "";
    for await (const piece of stream) {
      text += piece;
      if (text.includes(": keep-alive")) break;
    }
    expect(text).toMatch(/Wait.*: keep-alive/s);
  }
});

it("serves Codex, whose tools are in its input and whose scripts print their output in parts", async () => {
  const header = "Script completed\nWall time 0.1 seconds\nOutput:\n";
  const tools = [{ name: "exec", custom: true }];
  const client = agent({
    protocol: "responses",
    stream: true,
    codex: true,
    tools,
    run: () => header + OUTPUT,
  });
  sim.queue({ calls: [{ name: "exec", input: "text(await tools.status())" }] }, alone());
  await client.say("Check.");
  await client.say("Thanks.");
  expect(sim.last.json.tools).toBeUndefined();
  expect(toolsOf(sim.last.json.input[0])).toEqual(["exec", RETRIEVE]);
  expect(sim.seen.results).toMatchObject([
    { text: expect.stringMatching(/^Script completed.*ref=/s) },
    row(123),
  ]);
  expectAppendOnly();
});

function responsesLoop(client, stream: boolean) {
  const request = {
    model: GPT,
    store: false,
    reasoning: { effort: "medium" },
    include: ["reasoning.encrypted_content"],
    tools: [{ type: "function", name: "bash", parameters: { type: "object" } }],
    input: [],
  };
  let calls = [];
  return async (next) => {
    const result = (output, i) => ({ type: "function_call_output", call_id: calls[i].call_id, output });
    request.input.push(...(Array.isArray(next) ? next.map(result) : [{ role: "user", content: next }]));
    const { output } = await (stream
      ? client.responses.stream(request).finalResponse()
      : client.responses.create(request));
    request.input.push(...output);
    calls = output.filter(({ type }) => type === "function_call");
    const said = output.flatMap((item) => (item.type === "message" ? item.content : []));
    return { text: said.map(({ text }) => text).join(""), calls: calls.map(({ name }) => name) };
  };
}

const to = { url: gateway.url, key: usual.key };
const claude = () => new Anthropic({ baseURL: to.url, apiKey: to.key, maxRetries: 0 });

describe.each([
  ["@anthropic-ai/sdk", (stream) => claudeLoop(claude(), stream, CLAUDE)],
  ["openai, on Chat Completions", (stream) => chatLoop(openAi(to), stream)],
  ["openai, on Responses", (stream) => responsesLoop(openAi(to), stream)],
])("%s", (_, loop) => {
  it.each([false, true])("completes a tool loop with retrievals (streamed: %s)", async (stream) => {
    const send = loop(stream);
    sim.queue(
      { calls: [bash()] },
      alone(123, "One moment 🙂"),
      (seen) => ({ text: "Next.", calls: [retrieval(seen, 234), bash()] }),
      { text: "All ready." },
    );
    await send("Are the services ready?");
    expect(await send([OUTPUT])).toEqual({
      text: expect.stringMatching(/^One moment 🙂\s*Next\.$/),
      calls: ["bash"],
    });
    expect((await send(["ok"])).text).toBe("All ready.");
    await send("Thanks.");
    expect(answers()).toMatchObject([row(123), row(234)]);
    expect(promptTokens(sim.last.usage)).toBeLessThan(3000);
    expectAppendOnly();
  });
});
