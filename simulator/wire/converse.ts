import { demand, type Rejection } from "../rejection.ts";
import {
  append,
  type Lifetime,
  type Message,
  type Part,
  promptTokens,
  type Tool,
  type Usage,
  type WireEvent,
} from "../shape.ts";
import { anthropic, STOP_REASONS } from "./anthropic.ts";
import { deltas, resultOf, type Wire } from "./wire.ts";

interface CachePoint {
  cachePoint?: { ttl?: Lifetime };
}

export interface Block extends CachePoint {
  text?: string;
  json?: unknown;
  reasoningContent?: { reasoningText?: { text: string; signature: string } };
  toolUse?: { toolUseId: string; name: string; input: unknown };
  toolResult?: { toolUseId: string; content: Block[]; status?: string };
}

interface Body {
  system?: Block[];
  messages: { role: Message["role"]; content: Block[] }[];
  toolConfig?: {
    tools: (CachePoint & {
      toolSpec?: { name: string; description?: string; inputSchema: { json: unknown } };
    })[];
    toolChoice?: unknown;
  };
  additionalModelRequestFields?: { thinking?: { type: string } };
}

/** Claude behind Bedrock's own format, so the cache, the checks and their wording are Anthropic's. */
export const converse: Wire<Body> = {
  ...(anthropic as Wire),
  callPrefix: "tooluse_",

  read(body, { route }) {
    demand(body.messages?.length > 0, "A conversation must start with a user message.");
    const messages: Message[] = [];
    for (const [at, { role, content }] of body.messages.entries()) {
      demand(content.length > 0, `The content field in the Message object at messages.${at} is empty.`);
      demand(
        role !== messages.at(-1)?.role,
        "A conversation must alternate between user and assistant roles.",
      );
      demand(
        !content.some(({ text }) => text === ""),
        `The text field in a ContentBlock at messages.${at} is blank.`,
      );
      demand(
        body.toolConfig || !content.some((block) => block.toolUse ?? block.toolResult),
        "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
      );
      append(messages, role, readContent(content));
    }
    const thinking = body.additionalModelRequestFields?.thinking;
    return {
      protocol: "converse",
      model: route.model ?? "",
      stream: route.stream === true,
      tools: withMarkers(body.toolConfig?.tools ?? [], ({ toolSpec }): Tool => {
        demand(toolSpec, "toolConfig.tools must set one of the following keys: toolSpec, cachePoint.");
        return { name: toolSpec.name, description: toolSpec.description, schema: toolSpec.inputSchema.json };
      }),
      system: readContent(body.system ?? []),
      messages,
      thinking: thinking !== undefined && thinking.type !== "disabled",
      toolChoice: body.toolConfig?.toolChoice,
    };
  },

  whole: ({ parts, stop, usage }) => ({
    output: { message: { role: "assistant", content: parts.map(writeBlock) } },
    stopReason: STOP_REASONS[stop],
    ...metadata(usage),
  }),

  events: ({ parts, stop, usage }) => [
    { name: "messageStart", data: { role: "assistant" } },
    ...parts.flatMap(blockEvents),
    { name: "messageStop", data: { stopReason: STOP_REASONS[stop] } },
    { name: "metadata", data: metadata(usage) },
  ],

  count: (inputTokens) => ({ inputTokens }),
  error: ({ message }: Rejection) => ({ message }),
  errorEvent: ({ message }) => ({ name: "serviceUnavailableException", data: { message } }),
};

/** A `cachePoint` is a block of its own, which marks the one before it. */
function withMarkers<In extends CachePoint, Out extends Part | Tool>(
  blocks: In[],
  read: (block: In) => Out,
): Out[] {
  const pieces: Out[] = [];
  for (const block of blocks) {
    const last = pieces.at(-1);
    if (!block.cachePoint) pieces.push(read(block));
    else {
      demand(
        last && !last.marker,
        "There is nothing available to cache. Please remove the invalid cache point.",
      );
      last.marker = block.cachePoint.ttl ?? "5m";
    }
  }
  return pieces;
}

export function readContent(blocks: Block[]): Part[] {
  return withMarkers(blocks, (block): Part => {
    const { text, json, toolUse, toolResult, reasoningContent } = block;
    if (text !== undefined || json !== undefined) return { type: "text", text: text ?? JSON.stringify(json) };
    if (toolUse) return { type: "call", id: toolUse.toolUseId, name: toolUse.name, input: toolUse.input };
    if (reasoningContent?.reasoningText) return { type: "thinking", ...reasoningContent.reasoningText };
    if (!toolResult) return { type: "opaque", block };
    const result = resultOf(toolResult.toolUseId, readContent(toolResult.content));
    return toolResult.status === "error" ? { ...result, failed: true } : result;
  });
}

export function writeBlock(part: Part): object {
  switch (part.type) {
    case "text":
      return { text: part.text };
    case "thinking":
      return { reasoningContent: { reasoningText: { text: part.text, signature: part.signature } } };
    case "call":
      return { toolUse: { toolUseId: part.id, name: part.name, input: part.input } };
    case "result": {
      const content = [{ text: part.text }, ...(part.attachments ?? [])];
      return { toolResult: { toolUseId: part.id, content, ...(part.failed && { status: "error" }) } };
    }
    case "opaque":
      return part.block as object;
  }
}

/** Only a call has a start event. Other blocks begin with their first delta. */
function blockEvents(part: Part, contentBlockIndex: number): WireEvent[] {
  const event = (name: string, fields: object = {}): WireEvent => ({
    name,
    data: { contentBlockIndex, ...fields },
  });
  const block = (changes: unknown[]): WireEvent[] => [
    ...changes.map((delta) => event("contentBlockDelta", { delta })),
    event("contentBlockStop"),
  ];
  switch (part.type) {
    case "text":
      return block(deltas(part.text).map((text) => ({ text })));
    case "thinking":
      return block(
        [...deltas(part.text).map((text) => ({ text })), { signature: part.signature }].map(
          (reasoningContent) => ({
            reasoningContent,
          }),
        ),
      );
    case "call":
      return [
        event("contentBlockStart", { start: { toolUse: { toolUseId: part.id, name: part.name } } }),
        ...block(deltas(JSON.stringify(part.input)).map((input) => ({ toolUse: { input } }))),
      ];
    default:
      return block([writeBlock(part)]);
  }
}

function metadata(usage: Usage): object {
  const writes = [
    { ttl: "1h", inputTokens: usage.cacheWrite1h },
    { ttl: "5m", inputTokens: usage.cacheWrite },
  ];
  return {
    usage: {
      inputTokens: usage.input,
      outputTokens: usage.output,
      totalTokens: promptTokens(usage) + usage.output,
      cacheReadInputTokens: usage.cacheRead,
      cacheWriteInputTokens: usage.cacheWrite + usage.cacheWrite1h,
      cacheDetails: writes.filter(({ inputTokens }) => inputTokens > 0),
    },
    metrics: { latencyMs: 1 },
  };
}
