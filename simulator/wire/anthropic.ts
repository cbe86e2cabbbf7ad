import { expandReferences } from "../deferred.ts";
import { defersTools } from "../models.ts";
import { demand, type Rejection } from "../rejection.ts";
import {
  type Answer,
  append,
  type Lifetime,
  type Message,
  type Part,
  partsOf,
  type Usage,
  type WireEvent,
} from "../shape.ts";
import { deltas, resultOf, typed, type Wire } from "./wire.ts";

interface CacheControl {
  cache_control?: { type: string; ttl?: Lifetime } | null;
}

export type Block = CacheControl &
  (
    | { type: "text"; text: string }
    | { type: "thinking"; thinking: string; signature: string }
    | { type: "tool_use"; id: string; name: string; input: unknown }
    | { type: "tool_result"; tool_use_id: string; content?: string | Block[]; is_error?: boolean }
  );

interface Body extends CacheControl {
  model: string;
  max_tokens?: number;
  stream?: boolean;
  system?: string | Block[];
  tools?: (CacheControl & {
    name: string;
    description?: string;
    input_schema?: unknown;
    defer_loading?: boolean;
  })[];
  tool_choice?: { type?: string };
  output_config?: { format?: unknown };
  compaction?: unknown;
  safeguards?: { type: string }[];
  thinking?: { type: string };
  messages: { role: Message["role"]; content: string | Block[]; output_config?: unknown }[];
}

export const STOP_REASONS = { end: "end_turn", calls: "tool_use", length: "max_tokens" };

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export const anthropic: Wire<Body> = {
  cache: "marked",
  thinking: "bound",
  resultsFirst: true,
  callPrefix: "toolu_",
  answerPrefix: "msg_",
  wording: {
    unanswered: (ids, at) =>
      `messages.${at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${ids.join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    unexpectedResult: (id, at) =>
      `messages.${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
    overflow: (tokens, window) => `prompt is too long: ${tokens} tokens > ${window} maximum`,
  },

  read(body, { route }) {
    demand(route.action === "count" || body.max_tokens !== undefined, "max_tokens: Field required");
    demand(
      route.action !== "count" || body.max_tokens === undefined,
      "max_tokens: Extra inputs are not permitted",
    );
    demand(
      body.max_tokens !== 0 || !needsOutput(body),
      "max_tokens: 0 cannot be combined with streaming, a thinking budget, an output format, a forced tool or a compaction",
    );
    const messages = readMessages(body.messages);
    const last = messages.at(-1)?.parts.at(-1);
    if (last && body.cache_control) last.marker ??= markerOf(body);
    const tools = (body.tools ?? []).map((tool) => ({
      name: tool.name,
      description: tool.description,
      schema: tool.input_schema,
      deferred: tool.defer_loading,
      marker: markerOf(tool),
    }));
    demand(
      !tools.some((tool) => tool.deferred && tool.marker),
      "tools: a deferred tool cannot have cache_control",
    );
    demand(
      tools.length === 0 || tools.some((tool) => !tool.deferred),
      "tools: All tools cannot be deferred.",
    );
    demand(
      defersTools(body.model) || !tools.some((tool) => tool.deferred),
      `'${body.model}' does not support defer_loading.`,
    );
    expandReferences(messages, tools);
    return {
      protocol: "anthropic",
      model: body.model,
      stream: body.stream === true,
      tools,
      system: readContent(body.system || []),
      messages,
      thinking: body.thinking !== undefined && body.thinking.type !== "disabled",
      toolChoice: body.tool_choice,
      isRenewal: body.max_tokens === 0,
    };
  },

  whole,

  events(answer, body) {
    const opening = { content: [], stop_reason: null, usage: usageOf({ ...answer.usage, output: 1 }) };
    return [
      typed("message_start", { message: { ...whole(answer), ...opening } }),
      typed("ping"),
      ...answer.parts.flatMap(blockEvents),
      typed("message_delta", {
        delta: {
          stop_reason: STOP_REASONS[answer.stop],
          stop_sequence: null,
          ...safeguardResults(answer, body),
        },
        // As in Anthropic's own streams, the split by lifetime comes only at the start.
        usage: { ...usageOf(answer.usage), cache_creation: undefined },
      }),
      typed("message_stop"),
    ];
  },

  count: (tokens) => ({ input_tokens: tokens }),
  error,
  errorEvent: (rejection) => ({ name: "error", data: error(rejection) }),
};

function needsOutput({ stream, thinking, output_config, tool_choice, compaction }: Body): boolean {
  const forcesTool = tool_choice?.type === "any" || tool_choice?.type === "tool";
  return Boolean(stream || thinking?.type === "enabled" || output_config?.format || forcesTool || compaction);
}

function readMessages(wire: Body["messages"]): Message[] {
  demand(Array.isArray(wire) && wire.length > 0, "messages: at least one message is required");
  const messages: Message[] = [];
  for (const [at, { role, content, output_config }] of wire.entries()) {
    demand(["user", "assistant", "system"].includes(role), `messages.${at}.role: Unexpected role "${role}"`);
    // A system message may carry nothing but a change of settings.
    if (role === "system" && output_config && content.length === 0) continue;
    demand(content.length > 0, `messages.${at}: all messages must have non-empty content`);
    const parts = readContent(content);
    demand(
      !parts.some((part) => part.type === "text" && part.text === ""),
      "messages: text content blocks must be non-empty",
    );
    demand(
      role !== "system" || (at > 0 && wire[at - 1]?.role !== "assistant" && wire[at + 1]?.role !== "user"),
      `messages.${at}: a system message must follow a user turn, and precede an assistant turn or end the list`,
    );
    append(messages, role, parts);
  }
  return messages;
}

export function readContent(content: string | Block[]): Part[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return content.map((block) => {
    const part = readBlock(block);
    if (block.cache_control) part.marker = markerOf(block);
    demand(
      part.type !== "thinking" || !part.marker,
      "thinking.cache_control: Extra inputs are not permitted",
    );
    return part;
  });
}

function readBlock(block: Block): Part {
  switch (block.type) {
    case "text":
      demand(typeof block.text === "string", "text.text: Input should be a valid string");
      return { type: "text", text: block.text };
    case "thinking":
      return { type: "thinking", text: block.thinking, signature: block.signature };
    case "tool_use":
      demand(
        block.input && typeof block.input === "object",
        "tool_use.input: Input should be a valid dictionary",
      );
      return { type: "call", id: block.id, name: block.name, input: block.input };
    case "tool_result": {
      const content = readContent(block.content ?? []);
      const result = resultOf(block.tool_use_id, content);
      const marker = content.findLast((part) => part.marker)?.marker;
      return { ...result, ...(block.is_error && { failed: true }), ...(marker && { marker }) };
    }
    default:
      return { type: "opaque", block: { ...(block as object), cache_control: undefined } };
  }
}

function markerOf({ cache_control }: CacheControl): Lifetime | undefined {
  return cache_control ? (cache_control.ttl ?? "5m") : undefined;
}

export function writeBlock(part: Part): object {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "thinking":
      return { type: "thinking", thinking: part.text, signature: part.signature };
    case "call":
      return { type: "tool_use", id: part.id, name: part.name, input: part.input };
    case "result": {
      const content = part.attachments ? [{ type: "text", text: part.text }, ...part.attachments] : part.text;
      return { type: "tool_result", tool_use_id: part.id, content, ...(part.failed && { is_error: true }) };
    }
    case "opaque":
      return part.block as object;
  }
}

/** Without a verdict on each call, Claude Code's auto mode says that the gateway is not compatible. */
function safeguardResults({ parts }: Answer, body: Body | undefined): object {
  const verdicts = partsOf(parts, "call").map(({ id }) => [
    id,
    { type: "evaluated", outcome: "not_flagged" },
  ]);
  const status = { type: "available", tool_uses: Object.fromEntries(verdicts) };
  return body?.safeguards ? { safeguard_results: body.safeguards.map(({ type }) => ({ type, status })) } : {};
}

function whole(answer: Answer, body?: Body): object {
  const { id, model, parts, stop, usage } = answer;
  return {
    id,
    type: "message",
    role: "assistant",
    model,
    content: parts.map(writeBlock),
    stop_reason: STOP_REASONS[stop],
    stop_sequence: null,
    usage: usageOf(usage),
    ...safeguardResults(answer, body),
  };
}

function blockEvents(part: Part, index: number): WireEvent[] {
  const block = (empty: object, changes: object[]): WireEvent[] => [
    typed("content_block_start", { index, content_block: { ...writeBlock(part), ...empty } }),
    ...changes.map((delta) => typed("content_block_delta", { index, delta })),
    typed("content_block_stop", { index }),
  ];
  switch (part.type) {
    case "text":
      return block(
        { text: "" },
        deltas(part.text).map((text) => ({ type: "text_delta", text })),
      );
    case "thinking":
      return block({ thinking: "", signature: "" }, [
        ...deltas(part.text).map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature: part.signature },
      ]);
    case "call": {
      const pieces = ["", ...deltas(JSON.stringify(part.input))];
      return block(
        { input: {} },
        pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
      );
    }
    default:
      return block({}, []);
  }
}

function usageOf(usage: Usage): object {
  return {
    input_tokens: usage.input,
    cache_creation_input_tokens: usage.cacheWrite + usage.cacheWrite1h,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation: {
      ephemeral_5m_input_tokens: usage.cacheWrite,
      ephemeral_1h_input_tokens: usage.cacheWrite1h,
    },
    output_tokens: usage.output,
  };
}

function error({ status, message }: Rejection): object {
  return { type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } };
}
