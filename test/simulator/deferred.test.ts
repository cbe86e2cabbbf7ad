import { expect, it } from "vitest";
import { Agent, loadedTools, Provider, promptTokens } from "../../simulator/index.ts";

const WEATHER = { name: "weather", description: "Tells the forecast. ".repeat(200), deferred: true };
const reference = { type: "tool_reference", tool_name: "weather" };

async function searched(options = {}) {
  const provider = new Provider({ reply: () => ({ calls: [{ name: "search" }] }) });
  const common = { baseUrl: "http://simulator", fetch: provider.fetch, tools: [{ name: "search" }, WEATHER] };
  const agent = new Agent({ protocol: "anthropic", ...common, ...options }).user("Go.");
  await agent.step();
  const answer = async (content, tools = agent.body().tools) => {
    const body = agent.answer("x").body();
    body.messages[2].content[0].content = content;
    await provider.fetch("http://simulator/v1/messages", {
      method: "POST",
      body: JSON.stringify({ ...body, tools }),
    });
    return provider.last;
  };
  return { provider, agent, answer };
}

it("Claude bills a deferred tool only once a result refers to it", async () => {
  const { provider, answer } = await searched();
  expect(promptTokens(provider.last.usage)).toBeLessThan(100);
  expect(loadedTools(provider.seen)).toHaveLength(1);
  expect(promptTokens((await answer([reference])).usage)).toBeGreaterThan(600);
  expect(loadedTools(provider.seen)).toHaveLength(2);
});

it("Claude refuses a reference beside text or to an absent tool, and deferring on an old model", async () => {
  const mixed = await (await searched()).answer([{ type: "text", text: "Found." }, reference]);
  expect(mixed.rejected.message).toMatch(/cannot be mixed/);
  const dangling = await (await searched()).answer([reference], [{ name: "search", input_schema: {} }]);
  expect(dangling.rejected.message).toMatch(/'weather' not found/);
  await expect(searched({ model: "claude-opus-4-1" })).rejects.toThrow(/does not support/);
});

it("OpenAI puts a deferred function in a namespace, wants that back, and reserves `terminal`", async () => {
  const provider = new Provider({ reply: () => ({ calls: [{ name: "weather" }] }) });
  const post = async (name, input) => {
    const tools = [{ type: "tool_search" }, { type: "function", name, defer_loading: true }];
    const body = JSON.stringify({ model: "gpt-5.5", tools, input });
    return (await provider.fetch("http://simulator/v1/responses", { method: "POST", body })).json();
  };
  expect((await post("terminal", "Go.")).error.message).toMatch(/reserved namespace/);
  const [call] = (await post("weather", "Go.")).output;
  const output = { type: "function_call_output", call_id: call.call_id, output: "Dry." };
  expect((await post("weather", [call, output])).error).toBeNull();
  const stripped = { ...call, namespace: undefined };
  expect((await post("weather", [stripped, output])).error.message).toMatch(/Missing namespace/);
});
