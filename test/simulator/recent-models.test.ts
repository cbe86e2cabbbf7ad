// The rules that came with GPT-5.6, GPT-6.2 and Gemini 4.
import { expect, it } from "vitest";
import { Agent, Provider, promptTokens } from "../../simulator/index.ts";

const LONG = "Keep every change small and explain it. ".repeat(700);

/** An agent that has had so many calls answered, and whose last answer the provider has seen. */
async function after(calls, options) {
  const provider = new Provider({ reply: () => ({ calls: [{ name: "bash" }] }) });
  const common = {
    baseUrl: "http://simulator",
    fetch: provider.fetch,
    system: LONG,
    tools: [{ name: "bash" }],
  };
  const agent = new Agent({ protocol: "responses", ...common, ...options }).user("Go.");
  for (let n = 0; n < calls; n++) {
    await agent.step();
    agent.answer(`Output ${n}. `.repeat(100));
  }
  await agent.post();
  return { provider, agent };
}

function edit(agent, call) {
  const [result] = agent.messages[2 * call + 2].parts;
  agent.messages[2 * call + 2] = { role: "user", parts: [{ ...result, text: "Shortened." }] };
}

it.each([
  ["gpt-6.2-sol", 2],
  ["gpt-6.1-sol", 0],
])("%s drops %i reasoning items after an edit, with status 200", async (model, count) => {
  const { agent } = await after(4, { model, thinking: true });
  edit(agent, 1);
  const { input_transformations = [] } = await (await agent.post()).json();
  expect(input_transformations).toMatchObject(Array(count).fill({ reason: "prefix_mismatch" }));
});

it("GPT-6.2 keeps reasoning when whole items are deleted, and drops all of it when a tool is added", async () => {
  const { agent, provider } = await after(4, { model: "gpt-6.2-sol", thinking: true });
  agent.messages.splice(1, 4);
  await agent.post();
  expect(provider.last.answer.dropped).toBeUndefined();
  agent.options.tools = [{ name: "bash" }, { name: "other" }];
  await agent.post();
  expect(provider.last.answer.dropped).toHaveLength(2);
});

it("GPT-5.6 reads up to an edit only within twenty message ends, and else just the opening block", async () => {
  const { agent, provider } = await after(30, { model: "gpt-5.6" });
  edit(agent, 25);
  await agent.post();
  expect(provider.last.usage.cacheRead).toBeGreaterThan(15_000);
  edit(agent, 5);
  await agent.post();
  expect(provider.last.usage.cacheRead).toBe(provider.requests[0].usage.cacheWrite);
});

it("GPT-5.6 shares nothing between cache keys", async () => {
  const { agent, provider } = await after(1, { model: "gpt-5.6" });
  await agent.fork({ extra: { prompt_cache_key: "other" } }).post();
  expect(provider.last.usage.cacheRead).toBe(0);
});

it("GPT-6.2 never caches instructions, and a change to them leaves the history cached", async () => {
  const { agent, provider } = await after(5, { model: "gpt-6.2-sol" });
  await agent.fork({ system: `Today is Friday. ${LONG}` }).post();
  expect(provider.last.usage.input).toBeGreaterThan(5600);
  expect(provider.last.usage.cacheRead).toBeGreaterThan(2000);
});

it("Gemini 4 bills the last 2,050 tokens again after a short step", async () => {
  const { provider } = await after(2, { protocol: "gemini", model: "gemini-4-flash" });
  const unread = promptTokens(provider.requests.at(-2).usage) - provider.last.usage.cacheRead;
  expect(unread).toBeGreaterThanOrEqual(2050);
  expect(unread).toBeLessThan(2050 + 128);
});
