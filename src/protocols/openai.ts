// What OpenAI's two protocols have in common.
import type { Json } from "../json/node.ts";
import type { Usage } from "../tokens/usage.ts";
import type { Caching, Problem } from "./protocol.ts";
import type { Message } from "./shape.ts";

const MINUTE = 60_000;

export interface CacheDetails {
  cached_tokens?: number;
  cache_write_tokens?: number;
  cache_write_tokens_details?: { ttl_12h_tokens?: number };
}

/** OpenAI reports cached tokens as parts of the input total. */
export function usageOf(input = 0, output = 0, details?: CacheDetails): Usage {
  const cacheRead = details?.cached_tokens ?? 0;
  const written = details?.cache_write_tokens ?? 0;
  const cacheWrite1h = Math.min(written, details?.cache_write_tokens_details?.ttl_12h_tokens ?? 0);
  return {
    input: Math.max(0, input - cacheRead - written),
    cacheRead,
    cacheWrite: written - cacheWrite1h,
    cacheWrite1h,
    output,
  };
}

export function roleOf(message: Json): Message["role"] {
  const role = message.get("role")?.string();
  return role === "assistant" ? role : role === "system" || role === "developer" ? "system" : "user";
}

/** System messages at the head of the list are the system prompt, not history. */
export function splitPreamble(messages: Message[]): [preamble: Message[], history: Message[]] {
  const first = messages.findIndex((message) => message.role !== "system");
  return first < 0 ? [messages, []] : [messages.slice(0, first), messages.slice(first)];
}

export function choosesFreely(root: Json): boolean {
  const choice = root.get("tool_choice");
  return !choice || choice.string() === "auto";
}

export const caching: Caching = {
  kind: "automatic",
  keyField: "prompt_cache_key",
  lifetimeMs({ root }) {
    // `prompt_cache_retention: "24h"` is only the most that a prompt may be kept. Half an hour is usual.
    const hours = /^(\d+)h$/.exec(root.get("prompt_cache_options")?.get("ttl")?.string() ?? "")?.[1];
    return hours ? Number(hours) * 60 * MINUTE : 30 * MINUTE;
  },
};

export function errorBody({ status, code, message }: Problem): unknown {
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  return { error: { message, type, param: null, code } };
}
