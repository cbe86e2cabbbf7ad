import { describe, expect, it } from "vitest";
import { Account, Agent, Provider, promptTokens } from "../../simulator/index.ts";

const MINUTE = 60_000;
const LONG = "Keep every change small and explain it. ".repeat(700);
const WAYS_IN = [
  "anthropic",
  "chat",
  "responses",
  "gemini",
  "converse",
  "anthropic bedrock",
  "anthropic vertex",
  "gemini vertex",
  "chat azure",
  "responses azure",
  "chat compatible",
];
const ls = { name: "bash", input: { command: "ls" } };

function setUp(way, options = {}, rules = {}) {
  const [protocol, host] = way.split(" ");
  const baseUrl = `http://simulator${host === "compatible" ? "/compatible" : ""}`;
  const provider = new Provider(rules);
  const agent = new Agent({
    protocol,
    host,
    baseUrl,
    fetch: provider.fetch,
    system: LONG,
    ...options,
  });
  return { provider, agent };
}

describe.each(WAYS_IN)("%s", (protocol) => {
  it.each([false, true])("carries a tool loop (streamed: %s)", async (stream) => {
    const { provider, agent } = setUp(protocol, { stream, thinking: true, run: () => "a.txt 🙂" });
    provider.queue({ text: "Looking 🙂 at both of them now.", calls: [ls, ls] }, ({ latest }) => ({
      text: latest[1].text,
    }));
    const turn = await agent.say("List the files.");
    expect(turn.text).toBe("a.txt 🙂");
    expect(turn.usage).toEqual(provider.last.usage);
    expect(provider.seen.calls.map(({ input }) => input)).toEqual([ls.input, ls.input]);
    expect(provider.last).toMatchObject({ extends: 0, edited: false });
  });

  it("reads its cache while it is in use, and loses it after a pause", async () => {
    const { provider, agent } = setUp(protocol);
    const first = await agent.say("One.");
    for (const text of ["Two.", "Three."]) {
      provider.advanceClock(4 * MINUTE);
      expect((await agent.say(text)).usage.cacheRead).toBeGreaterThan(promptTokens(first.usage) - 128);
    }
    provider.advanceClock(6 * MINUTE);
    expect((await agent.say("Four.")).usage.cacheRead).toBe(0);
  });

  it.each([
    ["a careless client", { careless: true }, {}],
    ["a short prompt", { system: "Be brief." }, {}],
    ["a server without a cache", {}, { cache: "none" }],
  ])("caches nothing for %s", async (_name, options, rules) => {
    const { provider, agent } = setUp(protocol, options, rules);
    await agent.say("One.");
    await agent.say("Two.");
    expect(provider.bill().usage.cacheRead).toBe(0);
  });

  it("shares no cache between credentials or models", async () => {
    const { agent } = setUp(protocol);
    await agent.say("One.");
    expect((await agent.fork({ key: "other" }).say("Two.")).usage.cacheRead).toBe(0);
    expect((await agent.fork({ model: "other" }).say("Two.")).usage.cacheRead).toBe(0);
  });

  it("tells an edit from a fork or a retry", async () => {
    const { provider, agent } = setUp(protocol);
    await agent.say("One.");
    await agent.fork().say("Left.");
    await agent.say("Right.");
    await agent.rewind().step();
    expect(provider.totals.edited).toBe(0);
    agent.messages[0].parts[0].text = "Uno.";
    await agent.say("Again.");
    expect(provider.last).toMatchObject({ edited: true, extends: undefined });
  });

  it("rejects a call without its result, and a result without its call", async () => {
    const { provider, agent } = setUp(protocol);
    provider.queue({ text: "Looking.", calls: [ls] });
    await agent.user("List.").step();
    await expect(agent.fork().say("Never mind.")).rejects.toMatchObject({ status: 400 });
    agent.answer("a.txt").messages[1].parts.pop();
    await expect(agent.step()).rejects.toMatchObject({ status: 400 });
    expect(provider.requests.map(({ rejected }) => rejected?.kind)).toEqual([
      undefined,
      "pairing",
      "pairing",
    ]);
    expect(provider.bill().requests).toBe(1);
  });

  it("refuses a prompt beyond the window", async () => {
    const { provider, agent } = setUp(protocol, {}, { contextWindow: 1_000 });
    await expect(agent.say("Hello.")).rejects.toThrow(/too long|context_length_exceeded|exceeds the maximum/);
    expect(provider.last.rejected.kind).toBe("overflow");
  });

  it.each(["{", "null", "[]", '{"model":"m","max_tokens":1,"messages":[1],"input":[null],"contents":[1]}'])(
    "answers %s with a 400",
    async (body) => {
      const { provider, agent } = setUp(protocol);
      await agent.say("Hello.");
      const response = await provider.fetch(`http://simulator${provider.last.path}`, {
        method: "POST",
        body,
      });
      expect(response.status).toBe(400);
    },
  );
});

describe("cache markers", () => {
  it("bills an hour's entry at twice the input price, and keeps it that long", async () => {
    const { provider, agent } = setUp("anthropic", { markers: "1h" });
    const { usage } = await agent.say("One.");
    expect(provider.bill().usd).toBeCloseTo((usage.cacheWrite1h * 4 + usage.output * 10) / 1e6, 10);
    provider.advanceClock(59 * MINUTE);
    expect((await agent.say("Two.")).usage.cacheRead).toBe(usage.cacheWrite1h);
  });

  it.each([
    [18, true],
    [19, false],
  ])("looks back twenty positions (a reply and %i more: %s)", async (count, found) => {
    const { agent } = setUp("anthropic");
    const first = await agent.say("One.");
    for (let n = 0; n < count; n++) agent.user(`Note ${n}.`);
    expect((await agent.step()).usage.cacheRead === promptTokens(first.usage)).toBe(found);
  });

  it("counts a run of calls or results as one position", async () => {
    const { provider, agent } = setUp("anthropic");
    provider.queue({ calls: Array(30).fill(ls) });
    expect((await agent.say("One.")).usage.cacheRead).toBe(promptTokens(provider.requests[0].usage));
  });

  it.each([
    [["5m", "5m", "5m", "5m", "5m"], /maximum of 4/],
    [["5m", "1h"], /must not come after/],
  ])("rejects the markers %j", (markers, error) => {
    const prompt = setUp("anthropic", { markers: "none" }).agent.user("Hello.").prompt();
    prompt.system = markers.map((marker) => ({ type: "text", text: "Rule.", marker }));
    expect(() => new Account().charge(prompt, 0)).toThrow(error);
  });
});

describe("bound thinking", () => {
  async function threeThoughts() {
    const { agent } = setUp("anthropic", { thinking: true });
    for (const text of ["One.", "Two.", "Three."]) await agent.say(text);
    return agent;
  }

  it.each([[[1]], [[5]], [[1, 3]], [[1, 3, 5]]])("lets the thinking of messages %j go", async (dropped) => {
    const agent = await threeThoughts();
    for (const at of dropped) agent.messages[at].parts.shift();
    await agent.say("Four.");
    expect((await agent.say("Five.")).stop).toBe("end");
  });

  it.each([
    ["a gap in the chain", (agent) => agent.messages[3].parts.shift()],
    ["an edited turn", (agent) => Object.assign(agent.messages[2].parts[0], { text: "Dos." })],
    ["an edited thought", (agent) => Object.assign(agent.messages[5].parts[0], { text: "Hm." })],
    ["a new system prompt", (agent) => Object.assign(agent.options, { system: "Be brief." })],
    ["a removed tool", (agent) => Object.assign(agent.options, { tools: [] })],
  ])("rejects %s", async (_name, change) => {
    const agent = await threeThoughts();
    change(agent);
    await expect(agent.say("Four.")).rejects.toThrow(/Invalid `signature`/);
  });
});

describe("Responses", () => {
  it("reads Codex's tools in the input, and its custom tool output", async () => {
    const output = "Script completed\nWall time 0.1 seconds\nOutput:\na.txt";
    const tools = [{ name: "exec", custom: true }];
    const { provider, agent } = setUp("responses", { codex: true, stream: true, tools, run: () => output });
    provider.queue({ calls: [{ name: "exec", input: "text(await tools.ls())" }] });
    await agent.say("List.");
    expect(provider.last.json.input.at(-1).output).toHaveLength(2);
    expect(provider.seen).toMatchObject({ tools, latest: [{ text: output }] });
  });

  it("continues a stored response", async () => {
    const { provider, agent } = setUp("responses", { extra: { store: true } });
    const { id } = await agent.say("One.");
    await new Agent({ ...agent.options, extra: { previous_response_id: id } }).say("Two.");
    expect(provider.last).toMatchObject({ extends: 0, seen: { turn: 1 } });
  });
});

describe("Gemini", () => {
  it("pairs calls that have no ids by their order", async () => {
    const { provider, agent } = setUp("gemini", { stream: true, arrayStream: true });
    provider.queue({
      calls: [
        { ...ls, id: "#" },
        { ...ls, id: "#" },
      ],
    });
    await agent.user("List.").step();
    await agent.answer("first", "second").step();
    expect(provider.last.text).not.toContain('"id"');
    expect(provider.seen.latest.map(({ id }) => id)).toEqual(provider.seen.calls.map(({ id }) => id));
  });

  it.each([
    [undefined, /missing a thought_signature/],
    ["AAAA", /Corrupted/],
  ])("rejects a call whose signature is %s", async (signature, error) => {
    const { provider, agent } = setUp("gemini");
    provider.queue({ calls: [ls] });
    await agent.user("List.").step();
    agent.pending[0].signature = signature;
    await expect(agent.answer("a.txt").step()).rejects.toThrow(error);
  });
});

it.each([false, true])(
  "Claude gives a verdict on each call when asked for safeguards (stream: %s)",
  async (stream) => {
    const { provider, agent } = setUp("anthropic", {
      stream,
      extra: { safeguards: [{ type: "dangerous_tool_use" }] },
    });
    provider.queue({ calls: [{ ...ls, id: "toolu_1" }] });
    const { raw, events } = await agent.user("List.").step();
    const holder = stream ? events.find(({ name }) => name === "message_delta").data.delta : JSON.parse(raw);
    const tool_uses = { toolu_1: { type: "evaluated", outcome: "not_flagged" } };
    expect(holder.safeguard_results).toEqual([
      { type: "dangerous_tool_use", status: { type: "available", tool_uses } },
    ]);
    expect((await agent.rewind().fork({ extra: {} }).step()).raw).not.toContain("safeguard");
  },
);
