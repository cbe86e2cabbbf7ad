import type { Json } from "../../json/node.ts";
import { markerOf, numberOf, present, setLifetime } from "../content.ts";
import { IS_MEDIA, withMedia } from "../media.ts";
import { ModelPath } from "../model-path.ts";
import type { Caching, Writer } from "../protocol.ts";
import {
  type CacheMarker,
  type Conversation,
  type Lifetime,
  type Message,
  type Part,
  turnsOf,
} from "../shape.ts";

export const place = new ModelPath(/^(.*?\/model\/)([^/?]+)/, "/converse");

function textIn(block: Json): Json | undefined {
  const text = block.get("text");
  return text?.type === "string" ? text : undefined;
}

function readBlock(node: Json): Part {
  const text = textIn(node);
  if (text) return { kind: "text", node, text };
  const call = node.get("toolUse");
  // A call with a type is one that Bedrock runs by itself.
  if (call && !call.get("type")?.string()?.startsWith("server")) {
    const [id, name] = [call.get("toolUseId")?.string() ?? "", call.get("name")?.string() ?? ""];
    return { kind: "call", node, id, name, input: call.get("input") };
  }
  const result = node.get("toolResult");
  if (result) {
    const content = result.get("content")?.items() ?? [];
    return {
      kind: "result",
      node,
      callId: result.get("toolUseId")?.string() ?? "",
      texts: content.flatMap((block) => textIn(block) ?? (block.get("json") ? block : [])),
      viewField: "text",
      others: content.filter((block) => !textIn(block) && !block.get("json")),
      failed: result.get("status")?.string() === "error",
      loadsTools: false,
    };
  }
  const reasoning = node.get("reasoningContent");
  if (!reasoning) return { kind: "opaque", node };
  const signature = reasoning.get("reasoningText")?.get("signature") ?? reasoning.get("redactedContent");
  return { kind: "thinking", node, signature, bound: signature !== undefined };
}

/** A `cachePoint` is a block on the wire, but it moves from turn to turn and is no part of the history. */
export function readMessages(history: Json[]): Message[] {
  return history.map((node) => {
    const role = node.get("role")?.string();
    const blocks = node.get("content")?.items() ?? [];
    const parts = blocks.filter((block) => !block.get("cachePoint")).map(readBlock);
    return { role: role === "assistant" || role === "system" ? role : "user", node, parts };
  });
}

function markersIn(blocks: Json[], where: CacheMarker["place"]): CacheMarker[] {
  return blocks.flatMap((block) => block.get("cachePoint") ?? []).map((node) => markerOf(node, where));
}

export function read(document: Json, path: string): Conversation | undefined {
  // CountTokens wraps the request.
  const root = document.get("input")?.get("converse") ?? document;
  const history = root.get("messages");
  if (history?.type !== "array") return undefined;
  const messages = readMessages(history.items());
  const system = root.get("system")?.items() ?? [];
  const toolList = root.get("toolConfig")?.get("tools");
  const choice = root.get("toolConfig")?.get("toolChoice");
  const listed = toolList?.items() ?? [];
  const blocks = messages.flatMap(({ node }) => node.get("content")?.items() ?? []);
  return {
    root,
    history,
    model: place.modelIn(path),
    stream: /\/converse-stream(\?|$)/.test(path),
    maxOutputTokens: numberOf(root.get("inferenceConfig")?.get("maxTokens")),
    system: system.flatMap((block) => textIn(block) ?? []),
    tools: listed
      .filter((node) => !node.get("cachePoint"))
      .map((node) => {
        const name = (node.get("toolSpec") ?? node.get("systemTool"))?.get("name")?.string() ?? "";
        return { node, name, deferred: false };
      }),
    toolList,
    turns: turnsOf(messages),
    markers: [...markersIn([...listed, ...system], "preamble"), ...markersIn(blocks, "history")],
    cacheSettings: [
      ...(choice ? [choice] : []),
      ...present(root, "additionalModelRequestFields", "outputConfig"),
    ],
    allowsRetrieval: !choice || choice.get("auto") !== undefined,
    historyUpstream: false,
    compaction: undefined,
  };
}

function cachePoint(lifetime: Lifetime): string {
  return JSON.stringify({ cachePoint: { type: "default", ...(lifetime === "1h" && { ttl: "1h" }) } });
}

export const writer: Writer = {
  isMedia: IS_MEDIA.converse,
  tool: ({ name, description, parameters }) =>
    JSON.stringify({ toolSpec: { name, description, inputSchema: { json: parameters } } }),
  result: ({ callId, text, media }) =>
    JSON.stringify({ toolResult: { toolUseId: callId, content: withMedia({ text }, media) ?? [{ text }] } }),
  resultMessages: (results) => [`{"role":"user","content":[${results.join(",")}]}`],
  userMessage: (text) => JSON.stringify({ role: "user", content: [{ text }] }),
  extend(patch, message, texts, marker) {
    const content = message.node.get("content");
    const blocks = [
      ...texts.map((text) => JSON.stringify({ text })),
      ...(marker ? [cachePoint(marker)] : []),
    ];
    if (content?.type === "array" && blocks.length) patch.append(content, ...blocks);
  },
  ask: ({ model, prompt, maxOutputTokens, effort }, _, path) => ({
    path: place.plain(path, model),
    body: JSON.stringify({
      messages: [{ role: "user", content: [{ text: prompt }] }],
      inferenceConfig: { maxTokens: maxOutputTokens },
      // Bedrock passes these fields on unread, and only Claude knows this one.
      additionalModelRequestFields:
        effort && /claude/.test(model) ? { output_config: { effort } } : undefined,
    }),
  }),
};

export const caching: Caching = {
  kind: "markers",
  markPreamble(patch, { root, system, toolList }, lifetime) {
    const list = system.length ? root.get("system") : toolList;
    if (list?.items().length) patch.append(list, cachePoint(lifetime));
  },
  setLifetime,
};
