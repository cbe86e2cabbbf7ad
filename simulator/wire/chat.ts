import { demand } from "../rejection.ts";
import {
  append,
  type Call,
  type Message,
  type Part,
  partsOf,
  promptTokens,
  textOf,
  type Usage,
} from "../shape.ts";
import { type CommonBody, type Content, CREATED, errorOf, readContent, retentionOf } from "./openai.ts";
import { deltas, parseArguments, resultOf, type Wire } from "./wire.ts";

export interface ChatMessage {
  role: string;
  content?: Content;
  reasoning_content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

interface Body extends CommonBody {
  messages: ChatMessage[];
  tools?: { function: { name: string; description?: string; parameters?: unknown } }[];
  stream_options?: { include_usage?: boolean };
}

export const FINISH_REASONS = { end: "stop", calls: "tool_calls", length: "length" };

const ROLES: Record<string, Message["role"]> = {
  system: "system",
  developer: "system",
  user: "user",
  tool: "user",
  assistant: "assistant",
};

export const chat: Wire<Body> = {
  cache: "automatic",
  thinking: "unsupported",
  resultsFirst: true,
  callPrefix: "call_",
  answerPrefix: "chatcmpl-",
  wording: {
    unanswered: (ids) =>
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${ids.join(", ")}`,
    unexpectedResult: () =>
      "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
    overflow: (tokens, window) =>
      `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
  },

  read(body) {
    demand(
      Array.isArray(body.messages) && body.messages.length > 0,
      "Missing required parameter: 'messages'.",
    );
    demand(
      body.stream || !body.stream_options,
      "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
    );
    const messages: Message[] = [];
    for (const [at, message] of body.messages.entries()) {
      const role = ROLES[message.role];
      demand(role, `Invalid value for 'messages[${at}].role': '${message.role}'.`);
      demand(message.tool_calls?.length !== 0, `Invalid 'messages[${at}].tool_calls': empty array.`);
      demand(
        (message.content ?? message.tool_calls ?? null) !== null,
        `Invalid value for 'messages[${at}].content': expected a string, got null.`,
      );
      // An assistant message's calls must be answered before the next one, so those are never merged.
      if (role === "assistant") messages.push({ role, parts: readMessage(message) });
      else append(messages, role, readMessage(message));
    }
    return {
      protocol: "chat",
      model: body.model,
      stream: body.stream === true,
      tools: (body.tools ?? []).map(({ function: { name, description, parameters } }) => ({
        name,
        description,
        schema: parameters,
      })),
      system: messages[0]?.role === "system" ? (messages.shift()?.parts ?? []) : [],
      messages,
      thinking: false,
      toolChoice: body.tool_choice,
      retentionMs: retentionOf(body),
      cacheKey: body.prompt_cache_key,
    };
  },

  whole: ({ id, model, parts, stop, usage }) => ({
    id,
    object: "chat.completion",
    created: CREATED,
    model,
    choices: [
      { index: 0, message: writeAssistant(parts), logprobs: null, finish_reason: FINISH_REASONS[stop] },
    ],
    usage: usageOf(usage),
  }),

  events({ id, model, parts, stop, usage }, body) {
    const counted = body.stream_options?.include_usage === true;
    const head = {
      id,
      object: "chat.completion.chunk",
      created: CREATED,
      model,
      ...(counted && { usage: null }),
    };
    const chunk = (delta: object, finish_reason: string | null = null): object => ({
      ...head,
      choices: [{ index: 0, delta, logprobs: null, finish_reason }],
    });
    const text = textOf(parts);
    return [
      chunk({ role: "assistant", content: text ? "" : null }),
      ...deltas(text).map((content) => chunk({ content })),
      ...partsOf(parts, "call").flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...writeCall(call, "") }] }),
        ...deltas(JSON.stringify(call.input)).map((piece) =>
          chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
        ),
      ]),
      chunk({}, FINISH_REASONS[stop]),
      ...(counted ? [{ ...head, choices: [], usage: usageOf(usage) }] : []),
      "[DONE]",
    ].map((data) => ({ data }));
  },

  error: errorOf,
  errorEvent: (rejection) => ({ data: errorOf(rejection) }),
};

export function readMessage(message: ChatMessage): Part[] {
  const content = readContent(message.content);
  if (message.role === "tool") return [resultOf(message.tool_call_id ?? "", content)];
  const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: text } }): Call => {
    demand(typeof text === "string", "Invalid type for 'function.arguments': expected a string.");
    return { type: "call", id, name, input: parseArguments(text) };
  });
  const { reasoning_content: thought } = message;
  return [
    ...(thought ? [{ type: "thinking" as const, text: thought, signature: "" }] : []),
    ...content,
    ...calls,
  ];
}

export function writeAssistant(parts: Part[]): object {
  const calls = partsOf(parts, "call").map((call) => writeCall(call, JSON.stringify(call.input)));
  const said = {
    role: "assistant",
    content: textOf(parts),
    reasoning_content: textOf(parts, "thinking") || undefined,
  };
  return calls.length === 0 ? said : { ...said, content: said.content || null, tool_calls: calls };
}

function writeCall({ id, name }: Call, text: string): object {
  return { id, type: "function", function: { name, arguments: text } };
}

function usageOf(usage: Usage): object {
  return {
    prompt_tokens: promptTokens(usage),
    completion_tokens: usage.output,
    total_tokens: promptTokens(usage) + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
  };
}
