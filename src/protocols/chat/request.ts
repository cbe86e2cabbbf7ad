import type { Json } from "../../json/node.ts";
import { extendContent, isTrue, numberOf, present, readContent, readResult, textsOf } from "../content.ts";
import { IS_MEDIA } from "../media.ts";
import { choosesFreely, roleOf, splitPreamble } from "../openai.ts";
import type { Writer } from "../protocol.ts";
import { type CallPart, type Conversation, type Message, turnsOf } from "../shape.ts";

import { readSignedThinking } from "./reasoning.ts";

/** Calls and tools keep their details under `function`, or under `custom` when free-form. */
function detailsOf(node: Json): Json | undefined {
  return node.get("function") ?? node.get("custom");
}

function readCall(node: Json): CallPart {
  const details = detailsOf(node);
  return {
    kind: "call",
    node,
    id: node.get("id")?.string() ?? "",
    name: details?.get("name")?.string() ?? "",
    input: details?.get("arguments") ?? details?.get("input"),
  };
}

export function readMessages(history: Json[]): Message[] {
  return history.map((node) => {
    const content = node.get("content");
    if (node.get("role")?.string() === "tool") {
      return { role: "user", node, parts: [readResult(node, node.get("tool_call_id"), content)] };
    }
    const calls = node.get("tool_calls")?.items().map(readCall) ?? [];
    const legacy = present(node, "function_call").map((call) => ({ kind: "opaque" as const, node: call }));
    return {
      role: roleOf(node),
      node,
      parts: [...readSignedThinking(node), ...readContent(content), ...calls, ...legacy],
    };
  });
}

export function read(root: Json): Conversation | undefined {
  const history = root.get("messages");
  if (history?.type !== "array") return undefined;
  const [preamble, messages] = splitPreamble(readMessages(history.items()));
  const toolList = root.get("tools");
  // Anthropic has `messages` too, and OpenAI's additions would spoil it.
  if (toolList?.items()[0]?.get("input_schema")) return undefined;
  return {
    root,
    history,
    model: root.get("model")?.string() ?? "",
    stream: isTrue(root.get("stream")),
    maxOutputTokens: numberOf(root.get("max_completion_tokens") ?? root.get("max_tokens")),
    system: preamble.flatMap(({ node }) => textsOf(node.get("content"))),
    tools: (toolList?.items() ?? []).map((node) => ({
      node,
      name: detailsOf(node)?.get("name")?.string() ?? "",
      deferred: false,
    })),
    toolList,
    turns: turnsOf(messages),
    markers: [],
    cacheSettings: present(root, "response_format", "reasoning_effort"),
    allowsRetrieval: choosesFreely(root) && (numberOf(root.get("n")) ?? 1) === 1,
    historyUpstream: false,
    compaction: undefined,
  };
}

export const writer: Writer = {
  isMedia: IS_MEDIA.chat,
  tool: (tool) => JSON.stringify({ type: "function", function: tool }),
  result: ({ callId, text }) => JSON.stringify({ role: "tool", tool_call_id: callId, content: text }),
  mediaMessage: (blocks) => `{"role":"user","content":[${blocks.join(",")}]}`,
  resultMessages: (results) => results,
  userMessage: (content) => JSON.stringify({ role: "user", content }),
  extend(patch, message, texts) {
    const content = message.node.get("content");
    if (content) extendContent(patch, content, "text", texts);
  },
  requestUsage(patch, { root, stream }) {
    const options = root.get("stream_options");
    if (!stream || isTrue(options?.get("include_usage"))) return false;
    if (options?.type === "object") patch.set(options, "include_usage", true);
    else patch.set(root, "stream_options", { include_usage: true });
    return true;
  },
  // No output limit is sent, because servers disagree on the field's name.
  ask: ({ model, prompt, effort }, _, path) => ({
    path,
    body: JSON.stringify({ model, reasoning_effort: effort, messages: [{ role: "user", content: prompt }] }),
  }),
};
