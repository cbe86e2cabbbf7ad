import type { Rejection } from "../rejection.ts";
import type { Part } from "../shape.ts";

/** What Chat Completions and Responses have in common. */

export type Content = string | { type: string; text?: string }[] | null | undefined;

export interface CommonBody {
  model: string;
  stream?: boolean;
  tool_choice?: unknown;
  prompt_cache_options?: { prewarm?: boolean; ttl?: string };
  prompt_cache_key?: string;
  prompt_cache_retention?: string;
}

/** Any fixed time will do, and keeps replies the same from run to run. */
export const CREATED = 1_790_000_000;

/** "24h" is only the most that a prompt may be kept. It is usually gone after half an hour. */
const HOURS: Record<string, number> = { "30m": 0.5, "12h": 12, "24h": 0.5 };

export function retentionOf(body: CommonBody): number | undefined {
  const hours = HOURS[body.prompt_cache_options?.ttl ?? body.prompt_cache_retention ?? ""];
  return hours && hours * 3_600_000;
}

export function readContent(content: Content): Part[] {
  if (!content) return [];
  if (typeof content === "string") return [{ type: "text", text: content }];
  return content.map((block) =>
    typeof block.text === "string" ? { type: "text", text: block.text } : { type: "opaque", block },
  );
}

export function errorOf({ kind, status, message }: Rejection): { error: Record<string, string | null> } {
  const codes: Partial<Record<Rejection["kind"], string>> = {
    overflow: "context_length_exceeded",
    unauthorised: "invalid_api_key",
    signature: "invalid_encrypted_content",
  };
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: codes[kind] ?? null } };
}
