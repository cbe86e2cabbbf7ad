import { DEFAULT_MODELS } from "../models.ts";
import type { ProtocolName } from "../shape.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { CREATED } from "./openai.ts";
import { responses } from "./responses.ts";
import type { Route, Wire } from "./wire.ts";

export const WIRES: Record<ProtocolName, Wire> = { anthropic, chat, responses };

/** Paths are matched by their ending, so an upstream's base URL may have any prefix. */
const POSTS: [RegExp, Route][] = [
  [/\/messages$/, { protocol: "anthropic", action: "infer" }],
  [/\/messages\/count_tokens$/, { protocol: "anthropic", action: "count" }],
  [/\/chat\/completions$/, { protocol: "chat", action: "infer" }],
  [/\/responses$/, { protocol: "responses", action: "infer" }],
  [/\/responses\/input_tokens$/, { protocol: "responses", action: "count" }],
];

export function routeOf(method: string, url: URL, headers: Record<string, string>): Route | undefined {
  if (method === "GET" && url.pathname.endsWith("/models")) {
    return { protocol: headers["anthropic-version"] ? "anthropic" : "chat", action: "models" };
  }
  return method === "POST" ? POSTS.find(([path]) => path.test(url.pathname))?.[1] : undefined;
}

export function modelList(protocol: ProtocolName): object {
  if (protocol === "anthropic") {
    const id = DEFAULT_MODELS.claude;
    const model = { type: "model", id, display_name: id, created_at: new Date(CREATED * 1000).toISOString() };
    return { data: [model], has_more: false, first_id: id, last_id: id };
  }
  return {
    object: "list",
    data: [{ id: DEFAULT_MODELS.gpt, object: "model", created: CREATED, owned_by: "system" }],
  };
}
