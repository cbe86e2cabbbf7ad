import { type Answer, NO_USAGE, type Prompt, type Usage, type WireEvent } from "../shape.ts";

/** Ways in which real clients spell the same conversation. */
export interface Style {
  /** Responses: tools and instructions go in `input`. */
  codex?: boolean;
  /** Chat: false leaves out `stream_options.include_usage`. */
  streamUsage?: boolean;
  /** Gemini: streams a JSON array, not server-sent events. */
  arrayStream?: boolean;
}

/** The caller's side of one wire format. */
export interface Client<Whole = unknown> {
  model: string;
  path(prompt: Prompt, style: Style): string;
  headers(key: string): Record<string, string>;
  write(prompt: Prompt, style: Style): object;
  /** Builds from a stream what would have come unstreamed. Throws on one that a real client would not take. */
  assemble(events: WireEvent[]): Whole;
  read(whole: Whole): Answer;
}

export const ANY_OBJECT = { type: "object", properties: {} };

export function bearer(key: string): Record<string, string> {
  return { authorization: `Bearer ${key}` };
}

export function ensure(condition: unknown, fault: string): asserts condition {
  if (!condition) throw new Error(`Broken stream: ${fault}`);
}

export function stopOf(
  reasons: Record<Answer["stop"], string>,
  reason: string | null | undefined,
): Answer["stop"] {
  return reason === reasons.calls ? "calls" : reason === reasons.length ? "length" : "end";
}

/** For providers that report cached tokens apart from the input, with one-hour writes among all writes. */
export function markedUsage(
  input: number,
  output: number,
  cacheRead = 0,
  written = 0,
  cacheWrite1h = 0,
): Usage {
  return { input, cacheRead, cacheWrite: written - cacheWrite1h, cacheWrite1h, output };
}

export interface CacheDetails {
  cached_tokens?: number;
  cache_write_tokens?: number;
}

/** For providers that report cached tokens as part of the prompt's total. */
export function splitUsage(total = 0, output = 0, details: CacheDetails = {}): Usage {
  const { cached_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = details;
  return { ...NO_USAGE, input: total - cacheRead - cacheWrite, cacheRead, cacheWrite, output };
}
