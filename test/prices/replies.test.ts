// From a provider's reply to dollars. Each sum is worked out beside it, in dollars per million tokens.
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { billFor } from "../../src/metering/attempts.ts";
import { ratesFor } from "../../src/prices/index.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { chat } from "../../src/protocols/chat/index.ts";
import { converse } from "../../src/protocols/converse/index.ts";
import { gemini } from "../../src/protocols/gemini/index.ts";
import { responses } from "../../src/protocols/responses/index.ts";
import { bodySplicerFor, streamSplicerFor } from "../../src/protocols/tolerant.ts";
import { promptTokensOf } from "../../src/tokens/usage.ts";

const usageIn = (protocol, reply) => bodySplicerFor(protocol).push(JSON.stringify(reply)).usage;

function streamedUsage(protocol, events) {
  const splicer = streamSplicerFor(protocol);
  for (const event of events) splicer.push({ bytes: new Uint8Array(), data: JSON.stringify(event) });
  return splicer.round().usage;
}

const billOf = (model, usage, payer = {}) =>
  billFor({ subscription: false, prices: {}, ...payer }, [{ model, usage, estimated: false }]);
const dollars = (model, usage, payer?) => Number(billOf(model, usage, payer).costUsd.toFixed(8));

const TOKENS = { input_tokens: 100_000, output_tokens: 1000 };
const TEXT = { type: "text", text: "ok" };
const claude = (usage, rest = {}) =>
  usageIn(anthropic, { content: [TEXT], usage: { ...TOKENS, ...usage }, ...rest });

describe("Claude", () => {
  it.each([
    // 100,000 × 4 + 1,000 × 20 = $0.42 on Opus 5.5, and 100,000 × 5 + 1,000 × 25 = $0.525 on Opus 4.
    ["claude-opus-5-5", { speed: "standard", inference_geo: "not_available" }, 0.42],
    ["claude-opus-5-5", { service_tier: "priority", inference_geo: "global" }, 0.42],
    ["claude-opus-5-5", { speed: "fast" }, 0.84],
    ["claude-opus-4-6", { speed: "fast" }, 3.15],
    ["claude-opus-5-5", { service_tier: "batch" }, 0.21],
    ["claude-opus-5-5", { inference_geo: "us" }, 0.462],
    ["us.anthropic.claude-opus-5-5", { inference_geo: "us" }, 0.462],
    ["claude-opus-5-5", { speed: "fast", inference_geo: "us" }, 0.924],
    // Three searches at a cent each, which fast mode does not double.
    ["claude-opus-5-5", { speed: "fast", server_tool_use: { web_search_requests: 3 } }, 0.87],
  ])("%s with %j costs $%d", (model, usage, expected) => {
    expect(dollars(model, claude(usage))).toBe(expected);
  });

  it("an advisor's round is priced on its own model, and is no part of the prompt", () => {
    const reply = JSON.parse(readFileSync(new URL("inputs/advisor-reply.json", import.meta.url), "utf8"));
    const usage = usageIn(anthropic, reply);
    // Haiku: 2,000 × 1 + 200 × 5. Opus: 100,000 × 5 + 4,000 × 25.
    expect(dollars("claude-haiku-4-5", usage)).toBe(0.603);
    expect(billOf("claude-haiku-4-5", usage).usage).toMatchObject({ input: 102_000, output: 4200 });
    expect(promptTokensOf(usage)).toBe(1000);
  });

  it("two short rounds do not add up to a long prompt's price", () => {
    const round = { type: "message", input_tokens: 60_000, output_tokens: 0 };
    // 120,000 × 0.10. One prompt of that length would cost five times as much.
    expect(dollars("claude-haiku-5-5", claude({ iterations: [round, round] }))).toBe(0.012);
  });

  it.each([
    // Opus 4.8 answers for $0.525. Opus 5.5's declined attempt adds 100,000 × 4 where it is billed.
    ["cyber", [], 0.525],
    [null, [], 0.525],
    ["bio", [], 0.925],
    ["cyber", [TEXT], 0.925],
  ])("a fallback after a refusal for %s, which followed %j, costs $%d", (category, before, expected) => {
    const iterations = [
      { type: "message", model: "claude-opus-5-5", input_tokens: 100_000, output_tokens: 0 },
      { type: "fallback_message", model: "claude-opus-4-8", ...TOKENS },
    ];
    const content = [...before, { type: "fallback", trigger: { type: "refusal", category } }, TEXT];
    expect(dollars("claude-opus-5-5", claude({ iterations }, { content }))).toBe(expected);
    const streamed = streamedUsage(anthropic, [
      { type: "message_start", message: { usage: TOKENS } },
      ...content.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { iterations } },
    ]);
    expect(dollars("claude-opus-5-5", streamed)).toBe(expected);
  });

  it.each([
    ["general_harms", 0],
    ["frontier_llm", 0.4],
  ])("a streamed refusal for %s, before any output, costs $%d", (category, expected) => {
    const usage = streamedUsage(anthropic, [
      { type: "message_start", message: { usage: { input_tokens: 100_000 } } },
      { type: "message_delta", delta: { stop_reason: "refusal", stop_details: { category } } },
    ]);
    expect(dollars("claude-opus-5-5", usage)).toBe(expected);
  });

  it("a tenant's discount comes off a premium and off searches", () => {
    const usage = claude({ speed: "fast", server_tool_use: { web_search_requests: 3 } });
    expect(dollars("claude-opus-5-5", usage, { prices: { "*": { discount: 0.2 } } })).toBe(0.696);
  });

  it("a count that is no count, in any round, discards the usage", () => {
    expect(claude({ iterations: [TOKENS, { input_tokens: -5 }] })).toBeUndefined();
    expect(claude({ server_tool_use: { web_search_requests: "many" } })).toBeUndefined();
  });
});

describe("OpenAI and compatible servers", () => {
  it.each([
    // 100,000 × 2 + 1,000 × 10 = $0.21 on Sol, and 100,000 × 5 + 1,000 × 30 = $0.53 on GPT-5.5.
    ["gpt-6.1-sol", "default", 0.21],
    ["gpt-6.1-sol", "flex", 0.105],
    ["gpt-6.1-sol", "priority", 0.42],
    ["gpt-6.2-sol", "fast", 0.42],
    ["gpt-6.1-sol", "ultrafast", 1.26],
    ["gpt-5.5", "priority", 1.325],
  ])("%s on the %s tier costs $%d, in both protocols, streamed or not", (model, service_tier, expected) => {
    const response = { service_tier, usage: TOKENS };
    const usage = { prompt_tokens: 100_000, completion_tokens: 1000 };
    const all = [
      usageIn(responses, response),
      streamedUsage(responses, [{ type: "response.completed", response }]),
      usageIn(chat, { service_tier, usage }),
      streamedUsage(chat, [{ service_tier, choices: [] }, { usage }]),
    ];
    expect(all.map((each) => dollars(model, each))).toEqual([expected, expected, expected, expected]);
  });

  it("a write to the 12-hour cache costs two and a half times the input", () => {
    const input_tokens_details = {
      cache_write_tokens: 90_000,
      cache_write_tokens_details: { ttl_30m_tokens: 10_000, ttl_12h_tokens: 80_000 },
    };
    // 10,000 × 2 + 10,000 × 2.5 + 80,000 × 5 + 1,000 × 10.
    expect(dollars("gpt-6.1-sol", usageIn(responses, { usage: { ...TOKENS, input_tokens_details } }))).toBe(
      0.455,
    );
  });

  it("searches have a fee, and opening a page has none", () => {
    const output = [
      { type: "web_search_call", action: { type: "search" } },
      { type: "web_search_call", action: { type: "open_page" } },
      { type: "file_search_call" },
    ];
    // $0.21, a cent and a quarter of a cent.
    expect(dollars("gpt-6.1-sol", usageIn(responses, { output, usage: TOKENS }))).toBe(0.2225);
  });

  it("reasoning that only the total includes is output", () => {
    const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 620 };
    expect(usageIn(chat, { usage })).toMatchObject({ input: 100, output: 520 });
  });
});

it("Gemini's priority tier and searches are priced", () => {
  const reply = {
    candidates: [{ groundingMetadata: { webSearchQueries: ["a", "b"] } }],
    usageMetadata: {
      promptTokenCount: 100_000,
      candidatesTokenCount: 1000,
      trafficType: "ON_DEMAND_PRIORITY",
    },
  };
  // (100,000 × 2 + 1,000 × 12) × 1.8, and two searches at 1.4 cents.
  for (const usage of [usageIn(gemini, reply), streamedUsage(gemini, [reply])])
    expect(dollars("gemini-3.1-pro-preview", usage)).toBe(0.4096);
});

it("Converse's flex tier costs half", () => {
  const reply = { usage: { inputTokens: 100_000, outputTokens: 1000 }, serviceTier: { type: "flex" } };
  expect(dollars("global.anthropic.claude-opus-5-5", usageIn(converse, reply))).toBe(0.21);
});

it.each([
  ["claude-sonnet-4-5@20250929", 3.3],
  ["claude-sonnet-4@20250514", 3],
  ["gpt-5.5", 5.5],
  ["gpt-4.1", 2],
])("in one region, a million input tokens of %s cost $%d", (model, expected) => {
  expect(ratesFor(model, { regional: true }).input * 1e6).toBeCloseTo(expected, 6);
});

it.each([
  ["text-embedding-3-small", 0.02],
  ["text-embedding-3-large", 0.13],
  ["text-embedding-ada-002", 0.1],
  ["gemini-embedding-001", 0.15],
  ["gpt-6.1-terra", 1],
  ["codex-auto-review", 0.2],
  ["claude-mythos-5", 10],
  ["claude-mythos-5-1", 10],
  ["claude-mythos-5-2", 8],
])("a million input tokens of %s cost $%d", (model, expected) => {
  expect(ratesFor(model).input * 1e6).toBeCloseTo(expected, 6);
});
