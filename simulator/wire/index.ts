import { DEFAULT_MODELS } from "../models.ts";
import type { ProtocolName } from "../shape.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { converse } from "./converse.ts";
import { gemini } from "./gemini.ts";
import { azureChat, bedrockClaude, bedrockCount, compatibleChat, vertexClaude } from "./hosts.ts";
import { CREATED } from "./openai.ts";
import { responses } from "./responses.ts";
import type { Route, Wire } from "./wire.ts";

export const WIRES: Record<ProtocolName, Wire> = { anthropic, chat, responses, gemini, converse };

const COUNT = { action: "count" } as const;
const FRAMES = { stream: true, framing: "frames" } as const;

/** Paths are matched by their ending, so a base URL may have any prefix. A group is the model. */
const POSTS: [RegExp, Wire, Partial<Route>?][] = [
  [/\/messages$/, anthropic],
  [/\/messages\/count_tokens$/, anthropic, COUNT],
  [/\/openai\/deployments\/([^/]+)\/chat\/completions$/, azureChat],
  [/^\/compatible\/.*chat\/completions$/, compatibleChat],
  [/\/chat\/completions$/, chat],
  [/\/responses$/, responses],
  [/\/responses\/input_tokens$/, responses, COUNT],
  [/\/models\/([^/]+):generateContent$/, gemini],
  [/\/models\/([^/]+):streamGenerateContent$/, gemini, { stream: true }],
  [/\/models\/([^/]+):countTokens$/, gemini, COUNT],
  [/\/anthropic\/models\/count-tokens:rawPredict$/, vertexClaude, COUNT],
  [/\/anthropic\/models\/([^/]+):(?:rawPredict|streamRawPredict)$/, vertexClaude],
  [/\/model\/([^/]+)\/invoke$/, bedrockClaude],
  [/\/model\/([^/]+)\/invoke-with-response-stream$/, bedrockClaude, FRAMES],
  [/\/model\/([^/]+)\/converse$/, converse],
  [/\/model\/([^/]+)\/converse-stream$/, converse, FRAMES],
  [/\/model\/([^/]+)\/count-tokens$/, bedrockCount, COUNT],
  [/\/oauth2\/token$/, gemini, { action: "token" }],
];

export function routeOf(method: string, url: URL, headers: Record<string, string>): Route | undefined {
  if (method === "GET" && url.pathname.endsWith("/models")) {
    const wire = headers["anthropic-version"]
      ? anthropic
      : headers["x-goog-api-key"] || url.pathname.includes("/v1beta/")
        ? gemini
        : chat;
    return { wire, action: "models", framing: "sse" };
  }
  for (const [path, wire, particulars] of method === "POST" ? POSTS : []) {
    const match = path.exec(url.pathname);
    if (!match) continue;
    const framing = wire === gemini && url.searchParams.get("alt") !== "sse" ? "array" : "sse";
    return {
      wire,
      action: "infer",
      framing,
      model: match[1] && decodeURIComponent(match[1]),
      ...particulars,
    };
  }
  return undefined;
}

export function modelList(wire: Wire): object {
  if (wire === gemini) return { models: [{ name: `models/${DEFAULT_MODELS.gemini}` }] };
  if (wire === anthropic) {
    const id = DEFAULT_MODELS.claude;
    const model = { type: "model", id, display_name: id, created_at: new Date(CREATED * 1000).toISOString() };
    return { data: [model], has_more: false, first_id: id, last_id: id };
  }
  return {
    object: "list",
    data: [{ id: DEFAULT_MODELS.gpt, object: "model", created: CREATED, owned_by: "system" }],
  };
}
