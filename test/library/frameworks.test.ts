import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import * as ai from "ai";
import * as langchain from "langchain";
import { afterAll, beforeEach, describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { Dice, orders } from "../../cli/samples.ts";
import { DEFAULT_MODELS, startSimulator } from "../../simulator/index.ts";
import { createTrimtab } from "../../src/library/ai.ts";
import { trimtabMiddleware } from "../../src/library/langchain.ts";
import { fileReader, investigator, LOG, NEEDLE, refIn, sourceOf } from "./fixtures.ts";

// A developer's own tracing settings must not send these runs anywhere.
for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"])
  vi.stubEnv(name, undefined);

const sim = await startSimulator();
afterAll(() => sim.stop());
beforeEach(() => sim.reset());

const apiKey = "made-up";
const baseURL = `${sim.url}/v1`;
const ORDERS = orders(new Dice("frameworks"), 200);
const TOOLS = {
  get_logs: { schema: z.object({}), run: () => LOG },
  list_orders: { schema: z.object({}), run: () => ({ orders: ORDERS }) },
  read_file: { schema: z.object({ path: z.string() }), run: ({ path }) => sourceOf(path) },
};

/** Each runner takes a person's turns in order, and returns the last reply and the history that it kept. */
function withAiSdk(model, { stream = false, retrieval = true } = {}) {
  return async (options, ...prompts) => {
    const trimtab = createTrimtab(options);
    const own = Object.entries(TOOLS).map(([name, { schema, run }]) => [
      name,
      ai.tool({ inputSchema: schema, execute: run }),
    ]);
    const history = [];
    let text = "";
    for (const content of prompts) {
      history.push({ role: "user", content });
      const result = await (stream ? ai.streamText : ai.generateText)({
        model: ai.wrapLanguageModel({ model, middleware: trimtab.middleware }),
        tools: { ...Object.fromEntries(own), ...(retrieval && trimtab.tools) },
        instructions: "You are an agent.",
        messages: history,
        stopWhen: ai.isStepCount(50),
        maxRetries: 0,
        providerOptions: { openai: { store: false } },
      });
      text = await result.text;
      history.push(...(await result.responseMessages));
    }
    return { text, history };
  };
}

function withLangChain(model) {
  return async (options, ...prompts) => {
    const tools = Object.entries(TOOLS).map(([name, { schema, run }]) =>
      langchain.tool(run, { name, schema }),
    );
    const agent = langchain.createAgent({
      model,
      tools,
      systemPrompt: "You are an agent.",
      middleware: [trimtabMiddleware(options)],
    });
    let history = [];
    for (const content of prompts)
      history = (
        await agent.invoke({ messages: [...history, { role: "user", content }] }, { recursionLimit: 200 })
      ).messages;
    return { text: history.at(-1).text, history };
  };
}

const claude = createAnthropic({ apiKey, baseURL })(DEFAULT_MODELS.claude);
const openai = createOpenAI({ apiKey, baseURL });
const langchainClaude = (fields = {}) =>
  new ChatAnthropic({
    apiKey,
    anthropicApiUrl: sim.url,
    model: DEFAULT_MODELS.claude,
    maxRetries: 0,
    ...fields,
  });
const RUNNERS = {
  "the AI SDK on Claude": withAiSdk(claude),
  "the AI SDK on Claude, streaming": withAiSdk(claude, { stream: true }),
  "the AI SDK on Responses": withAiSdk(openai.responses(DEFAULT_MODELS.gpt)),
  "LangChain on Claude": withLangChain(langchainClaude()),
  "LangChain on Claude, streaming": withLangChain(langchainClaude({ streaming: true })),
  "LangChain on Responses": withLangChain(
    new ChatOpenAI({
      apiKey,
      configuration: { baseURL },
      model: DEFAULT_MODELS.gpt,
      useResponsesApi: true,
      maxRetries: 0,
    }),
  ),
  "LangChain on Chat": withLangChain(
    new ChatOpenAI({ apiKey, configuration: { baseURL }, model: "gpt-4.1", maxRetries: 0 }),
  ),
};

describe.each(Object.entries(RUNNERS))("%s", (name, run) => {
  it("sends a view, answers a retrieval, only ever appends, and keeps the original in its own history", async () => {
    sim.options.reply = investigator;
    const onRequest = vi.fn();
    const { text, history } = await run({ onRequest }, "Why did it fail?");
    expect(sim.seen.results[0].text).not.toContain(NEEDLE);
    expect(text).toContain(NEEDLE);
    expect(sim.totals).toEqual({ requests: 3, rejected: 0, edited: 0 });
    expect(JSON.stringify(history)).toContain(JSON.stringify(LOG));
    const [{ tokensBefore, tokensAfter }] = onRequest.mock.lastCall;
    expect(tokensAfter).toBeLessThan(tokensBefore / 4);
  });

  it("compresses a tool's object", async () => {
    sim.queue({ calls: [{ name: "list_orders" }] }, { text: "Done." });
    await run({}, "List them.");
    expect(sim.seen.latest[0].text.length).toBeLessThan(JSON.stringify(ORDERS).length / 2);
  });

  it("collapses a run of reads, and retrieves from the note", async () => {
    const reader = fileReader(8);
    // Reasoning that is not bound to the history must not hold a fold back.
    sim.options.reply = (seen) => ({
      ...reader(seen),
      thinking: name.includes("Responses") ? "Hm." : undefined,
    });
    const { text } = await run({ collapse: "always" }, "Read them all.");
    expect(sim.seen.calls.map((call) => call.name)).toEqual(["read_file", "trimtab_retrieve"]);
    expect(text).toContain(sourceOf("src/f0.ts").split("\n")[30]);
  });
});

describe.each(Object.entries(RUNNERS).filter(([name]) => name.includes("Claude")))("%s", (_, run) => {
  it("folds past signed thinking without a refusal", async () => {
    let read = 0;
    sim.options.reply = () => ({
      thinking: "Hm.",
      ...(++read % 6
        ? { calls: [{ name: "read_file", input: { path: `f${read}.ts` } }] }
        : { text: "Read." }),
    });
    await run({ collapse: "always" }, "Read five.", "And five more.", "And again.");
    expect(sim.totals).toEqual({ requests: 18, rejected: 0, edited: 2 });
  });
});

describe("middleware", () => {
  it("leaves nothing out when the model was not given the retrieve tool", async () => {
    sim.options.reply = investigator;
    const { text } = await withAiSdk(claude, { retrieval: false })({}, "Why?");
    expect([refIn(text), text.includes("price:5150")]).toEqual([undefined, true]);
  });

  it("does not let one conversation retrieve another's original", async () => {
    const trimtab = createTrimtab();
    const ask = () =>
      ai.generateText({
        model: ai.wrapLanguageModel({ model: claude, middleware: trimtab.middleware }),
        tools: { get_logs: ai.tool({ inputSchema: z.object({}), execute: () => LOG }), ...trimtab.tools },
        prompt: "Why?",
        stopWhen: ai.isStepCount(5),
      });
    sim.options.reply = investigator;
    await ask();
    sim.queue({ calls: [{ name: "trimtab_retrieve", input: sim.seen.calls.at(-1).input }] });
    expect((await ask()).text).toContain("no original has that ref");
  });

  it("sends a request as it came when it cannot be compressed", async () => {
    const input = Array.from({ length: 300 }).reduce((inner) => ({ inner }), {});
    sim.queue({ calls: [{ name: "get_logs", input }] }, { text: "Done." });
    const onError = vi.fn();
    await withLangChain(langchainClaude())({ onError }, "Why?");
    expect(sim.seen.latest[0].text).toBe(LOG);
    expect(onError.mock.lastCall[0].message).toMatch(/nest|deep/);
  });
});
