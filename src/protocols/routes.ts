import { anthropic } from "./anthropic/index.ts";
import { chat } from "./chat/index.ts";
import type { Protocol } from "./protocol.ts";
import { responses } from "./responses/index.ts";

export interface Route {
  /** A stored credential is sent on every kind but "other". */
  kind: "inference" | "count" | "models" | "other";
  /** The default upstream's name. */
  provider: "anthropic" | "openai" | "gemini";
  /** Tried in order against the body's shape. The first spells errors until the body has been read. */
  protocols: [Protocol, ...Protocol[]];
}

/** Paths are matched whole: `/v1/threads/ID/messages` and `/v1/messages/batches` are not inference. */
const ANTHROPIC = "(?:/anthropic|/api)?/v1";
const OPENAI = String.raw`(?:/openai(?:/deployments/[\w.-]+)?|/api)?(?:/v1)?`;

function post(path: string, route: Route): [RegExp, Route] {
  return [new RegExp(`^${path}/?$`), route];
}

const POSTS: [RegExp, Route][] = [
  post(`${ANTHROPIC}/messages`, { kind: "inference", provider: "anthropic", protocols: [anthropic] }),
  post(`${ANTHROPIC}/messages/count_tokens`, {
    kind: "count",
    provider: "anthropic",
    protocols: [anthropic],
  }),
  // Cursor posts Responses bodies to the chat path.
  post(`${OPENAI}/chat/completions`, { kind: "inference", provider: "openai", protocols: [chat, responses] }),
  post(`${OPENAI}/responses(?:/compact)?`, {
    kind: "inference",
    provider: "openai",
    protocols: [responses, chat],
  }),
  post(`${OPENAI}/responses/input_tokens`, { kind: "count", provider: "openai", protocols: [responses] }),
  // These hold no conversation, but report their usage as Chat does.
  post(`${OPENAI}/(?:completions|embeddings)`, { kind: "inference", provider: "openai", protocols: [chat] }),
];

const MODEL_LIST = new RegExp(String.raw`^(?:${ANTHROPIC}|${OPENAI})/models(?:/[\w.:@-]*)?$`);

export function routeOf(method: string, path: string, headers: Headers): Route {
  const known = method === "POST" ? POSTS.find(([pattern]) => pattern.test(path)) : undefined;
  if (known) return known[1];
  const kind = method === "GET" && MODEL_LIST.test(path) ? "models" : "other";
  // Both providers have /v1/models and /v1/files, so the caller's headers tell whose is meant.
  const isAnthropic =
    headers.has("anthropic-version") || headers.has("x-api-key") || path.startsWith("/v1/messages");
  return isAnthropic
    ? { kind, provider: "anthropic", protocols: [anthropic] }
    : { kind, provider: "openai", protocols: [path.includes("/responses") ? responses : chat] };
}
