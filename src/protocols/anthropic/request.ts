import { Json } from "../../json/node.ts";
import { Patch } from "../../json/patch.ts";
import {
  extendContent,
  isTrue,
  markerOf,
  numberOf,
  present,
  programMayCall,
  readContent,
  readResult,
  readTool,
  setLifetime,
  textsOf,
  typeOf,
} from "../content.ts";
import { IS_MEDIA, withMedia } from "../media.ts";
import type { Caching, Writer } from "../protocol.ts";
import {
  type CacheMarker,
  type Conversation,
  type Lifetime,
  type Message,
  type Part,
  type Tool,
  turnsOf,
} from "../shape.ts";

function readBlock(node: Json): Part {
  const type = typeOf(node);
  switch (type) {
    case "tool_use": {
      const [id, name] = [node.get("id")?.string() ?? "", node.get("name")?.string() ?? ""];
      return { kind: "call", node, id, name, input: node.get("input") };
    }
    case "tool_result":
      return readResult(node, node.get("tool_use_id"), node.get("content"));
    case "thinking":
    case "redacted_thinking":
      return { kind: "thinking", node, signature: node.get("signature") ?? node.get("data"), bound: true };
    case "server_tool_use":
    case "mcp_tool_use":
      return { kind: "opaque", node, opens: node.get("id")?.string() };
    default: {
      const loadsTools = type === "tool_search_tool_result";
      return { kind: "opaque", node, closes: node.get("tool_use_id")?.string(), loadsTools };
    }
  }
}

export function readMessages(history: Json[]): Message[] {
  return history.map((node) => {
    const role = node.get("role")?.string();
    const parts = readContent(node.get("content"), readBlock);
    return { role: role === "assistant" || role === "system" ? role : "user", node, parts };
  });
}

function markersIn(root: Json, messages: Message[]): CacheMarker[] {
  const markers: CacheMarker[] = [];
  const look = (holder: Json, place: CacheMarker["place"]): void => {
    const node = holder.get("cache_control");
    if (node) markers.push(markerOf(node, place));
  };
  for (const list of present(root, "tools", "system"))
    for (const item of list.items()) look(item, "preamble");
  for (const { parts } of messages)
    for (const { kind, node } of parts) {
      if (kind === "result") for (const block of node.get("content")?.items() ?? []) look(block, "history");
      look(node, "history");
    }
  look(root, "end");
  return markers;
}

/** Claude Code's first system block is for the provider's billing. It is no part of the cached prompt. */
function isBillingLine(text: Json): boolean {
  return text.size < 500 && text.string()?.startsWith("x-anthropic-billing-header") === true;
}

export function read(root: Json): Conversation | undefined {
  const history = root.get("messages");
  if (history?.type !== "array") return undefined;
  const messages = readMessages(history.items());
  const toolList = root.get("tools");
  // Chat Completions has `messages` too, and Anthropic's additions would spoil it.
  if (toolList?.items()[0]?.get("function")) return undefined;
  const choice = root.get("tool_choice");
  const edits = root.get("context_management")?.get("edits")?.items() ?? [];
  const providerCompacts = edits.some((edit) => typeOf(edit)?.startsWith("compact"));
  const tools = toolList?.items().map(readTool) ?? [];
  const historyUpstream = root.get("thread") !== undefined;
  return {
    root,
    history,
    model: root.get("model")?.string() ?? "",
    stream: isTrue(root.get("stream")),
    maxOutputTokens: numberOf(root.get("max_tokens")),
    system: textsOf(root.get("system")).filter((text) => !isBillingLine(text)),
    tools,
    toolList,
    turns: turnsOf(messages, historyUpstream && programMayCall(tools)),
    markers: markersIn(root, messages),
    cacheSettings: present(root, "tool_choice", "thinking", "output_config", "speed"),
    allowsRetrieval: !choice || typeOf(choice) === "auto",
    historyUpstream,
    compaction: root.get("compaction") ? "now" : providerCompacts ? "by-provider" : undefined,
  };
}

function markerFields(lifetime: Lifetime): { cache_control: object } {
  return { cache_control: { type: "ephemeral", ...(lifetime === "1h" && { ttl: "1h" }) } };
}

export const writer: Writer = {
  isMedia: IS_MEDIA.anthropic,
  tool: ({ name, description, parameters }) =>
    JSON.stringify({ name, description, input_schema: parameters }),
  result: ({ callId, text, media }) =>
    JSON.stringify({
      type: "tool_result",
      tool_use_id: callId,
      content: withMedia({ type: "text", text }, media) ?? text,
    }),
  resultMessages: (results) => [`{"role":"user","content":[${results.join(",")}]}`],
  userMessage: (content) => JSON.stringify({ role: "user", content }),
  extend(patch, message, texts, marker) {
    const content = message.node.get("content");
    if (content) extendContent(patch, content, "text", texts, marker && markerFields(marker));
  },
  ask: ({ model, prompt, maxOutputTokens, effort }, _, path) => ({
    path,
    body: JSON.stringify({
      model,
      max_tokens: maxOutputTokens,
      output_config: effort && { effort },
      messages: [{ role: "user", content: prompt }],
    }),
  }),
};

/** Tools may already have been put back in an earlier order, so it is the replacements that count. */
function markLastTool(patch: Patch, tools: Tool[], lifetime: Lifetime): void {
  for (const { node } of tools.toReversed()) {
    const tool = Json.parse(patch.replacementOf(node)?.[0] ?? node.bytes);
    if (tool.type !== "object" || isTrue(tool.get("defer_loading"))) continue;
    const marked = new Patch(tool);
    marked.set(tool, "cache_control", markerFields(lifetime).cache_control);
    patch.replace(node, marked.render());
    return;
  }
}

export const caching: Caching = {
  kind: "markers",
  markPreamble(patch, { root, system, tools }, lifetime) {
    const prompt = root.get("system");
    // The provider refuses a marker on empty text, or on a deferred tool.
    if (prompt && (system.at(-1)?.size ?? 0) > 2)
      extendContent(patch, prompt, "text", [], markerFields(lifetime));
    else markLastTool(patch, tools, lifetime);
  },
  setLifetime,
};
