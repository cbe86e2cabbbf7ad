import { demand, Rejection } from "../rejection.ts";
import { partsOf, textOf } from "../shape.ts";
import { anthropic } from "./anthropic.ts";
import { type ChatMessage, chat, writeAssistant } from "./chat.ts";
import { converse } from "./converse.ts";
import type { Wire } from "./wire.ts";

/** How each cloud's copy of a wire format differs from the original. */

type Body = Record<string, unknown>;

const claude: Wire = anthropic;
const openai: Wire = chat;

function forbid(body: Body, ...fields: string[]): void {
  for (const field of fields) demand(!(field in body), `${field}: Extra inputs are not permitted`);
}

/** InvokeModel: Anthropic's events, each in base64 inside a binary frame. */
export const bedrockClaude: Wire<Body> = {
  ...claude,
  read(body, context) {
    const { model, stream } = context.route;
    demand(body.anthropic_version, "anthropic_version: Field required");
    forbid(body, "model", "stream", "cache_control");
    return claude.read({ ...body, model, stream }, context);
  },
  events: (answer, body) =>
    claude
      .events(answer, body)
      .filter(({ name }) => name !== "ping")
      .map(({ data }) => ({
        name: "chunk",
        data: { bytes: Buffer.from(JSON.stringify(data)).toString("base64") },
      })),
  error: converse.error,
  errorEvent: converse.errorEvent,
};

/** CountTokens wraps either a Converse request or, in base64, an InvokeModel one. */
export const bedrockCount: Wire<{ input: { converse?: unknown; invokeModel: { body: string } } }> = {
  ...(converse as Wire),
  read({ input }, context) {
    if (input.converse) return (converse as Wire).read(input.converse, context);
    const body = JSON.parse(Buffer.from(input.invokeModel.body, "base64").toString());
    return bedrockClaude.read(body, { ...context, route: { ...context.route, action: "infer" } });
  },
};

export const vertexClaude: Wire<Body> = {
  ...claude,
  read(body, context) {
    if (context.route.action === "count") return claude.read(body, context);
    demand(body.anthropic_version, "anthropic_version: Field required");
    forbid(body, "model");
    return claude.read({ ...body, model: context.route.model }, context);
  },
};

/** The deployment stands for the model, and a stream opens with the content filter's empty chunk. */
export const azureChat: Wire<Body> = {
  ...openai,
  read: (body, context) => openai.read({ ...body, model: context.route.model }, context),
  events: (answer, body) => [
    { data: { id: "", object: "", created: 0, model: "", choices: [], prompt_filter_results: [] } },
    ...openai.events(answer, body),
  ],
};

/**
 * The awkward habits of OpenAI-compatible servers, all at once: OpenAI's cache fields are refused,
 * `reasoning_content` must come back with a call, and calls, ending and usage share one chunk.
 */
export const compatibleChat: Wire<Body> = {
  ...openai,
  thinking: "plain",
  read(body, context) {
    forbid(body, "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention");
    const thinking = body.reasoning_effort !== undefined;
    const messages = body.messages as ChatMessage[];
    const current = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    if (thinking && current.some((message) => message.tool_calls && !message.reasoning_content)) {
      throw new Rejection("signature", "Missing `reasoning_content` field in the assistant message.");
    }
    return { ...openai.read(body, context), thinking };
  },
  events(answer, body) {
    const { choices, usage, ...head } = openai.whole(answer) as {
      choices: { finish_reason: string }[];
      usage: object;
    };
    const chunk = (delta: object, finish_reason: string | null = null): object => ({
      ...head,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta: { role: "assistant", content: "", ...delta }, finish_reason }],
    });
    const { tool_calls } = writeAssistant(answer.parts) as ChatMessage;
    const ending = chunk(
      { tool_calls: tool_calls?.map((call, index) => ({ index, ...call })) },
      choices[0]?.finish_reason,
    );
    return [
      ...partsOf(answer.parts, "thinking").map(({ text }) => chunk({ reasoning_content: text })),
      chunk({ content: textOf(answer.parts) }),
      body.stream_options ? { ...ending, usage } : ending,
      "[DONE]",
    ].map((data) => ({ data }));
  },
};
