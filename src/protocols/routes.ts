import { anthropic } from "./anthropic/index.ts";
import { countClaude, invokeClaude, invokeOther } from "./bedrock/invoke.ts";
import { chat } from "./chat/index.ts";
import { converse } from "./converse/index.ts";
import { gemini, geminiArray } from "./gemini/index.ts";
import { azureChat, vertexClaude } from "./hosted.ts";
import type { Protocol } from "./protocol.ts";
import { responses } from "./responses/index.ts";

export type Provider = "anthropic" | "openai" | "gemini" | "azure" | "bedrock" | "vertex";

export interface Route {
  /** A stored credential is sent on every kind but "other". */
  kind: "inference" | "count" | "models" | "other";
  /** Whose path it is, which picks the upstream when the request names none. Nothing if there is no telling. */
  provider: Provider | undefined;
  /** Tried in order against the body's shape. The first spells errors, and takes a body of no known shape. */
  protocols: [Protocol, ...Protocol[]];
}

const NAME = String.raw`[\w.@-]+`;
const GOOGLE = String.raw`/v1(?:alpha|beta)?\d?`;
const PROJECT = String.raw`(?:${GOOGLE})?/projects/[\w.:-]+/locations/${NAME}`;

const ANTHROPIC = "(?:/anthropic|/api)?/v1";
const OPENAI = `(?:(?:/openai|/api)?(?:/v1)?|${GOOGLE}/openai|${PROJECT}/endpoints/${NAME})`;
const DEPLOYMENT = `/openai/deployments/${NAME}`;
const GEMINI = `(?:${GOOGLE}/(?:models|tunedModels)|(?:${PROJECT}|${GOOGLE})/publishers/google/models|${PROJECT}/endpoints)/${NAME}`;
const VERTEX_CLAUDE = `${PROJECT}/publishers/anthropic/models`;
const BEDROCK = "/model/[^/]+";
/** Bedrock refuses a cache marker for any other model, and an ARN may not say which it stands for. */
const BEDROCK_CACHING = "/model/[^/]*claude-(?!v2|instant|3-(?:haiku|sonnet|opus|5-sonnet))[^/]*";

/** The client's own markers still count, but the gateway adds none. */
function unmarked(protocol: Protocol): Protocol {
  const lifetimeMs = ({ markers }: { markers: { lifetime: string }[] }): number =>
    (markers.some(({ lifetime }) => lifetime === "1h") ? 60 : 5) * 60_000;
  return { ...protocol, caching: { kind: "automatic", lifetimeMs } };
}

/** Paths are matched whole: `/v1/threads/ID/messages` and `/v1/messages/batches` are not inference. */
function post(
  kind: Route["kind"],
  path: string,
  ...protocols: Route["protocols"]
): [RegExp, Omit<Route, "provider">] {
  return [new RegExp(`^${path}/?$`), { kind, protocols }];
}

const POSTS = [
  post("inference", `${ANTHROPIC}/messages`, anthropic),
  post("count", `${ANTHROPIC}/messages/count_tokens`, anthropic),
  // Cursor posts Responses bodies to the chat path.
  post("inference", `${OPENAI}/chat/completions`, chat, responses),
  post("inference", `${OPENAI}/responses(?:/compact)?`, responses, chat),
  post("count", `${OPENAI}/responses/input_tokens`, responses),
  // These hold no conversation, but report their usage as Chat does.
  post("inference", `${OPENAI}/(?:completions|embeddings)`, chat),
  post("inference", `${DEPLOYMENT}/(?:chat/completions|completions|embeddings)`, azureChat),
  post(
    "inference",
    `${GEMINI}:(?:generateContent|streamGenerateContent|embedContent|batchEmbedContents)`,
    gemini,
  ),
  post("count", `${GEMINI}:countTokens`, gemini),
  post("count", `${VERTEX_CLAUDE}/count-tokens:rawPredict`, anthropic),
  post("inference", `${VERTEX_CLAUDE}/${NAME}:(?:rawPredict|streamRawPredict)`, vertexClaude),
  post("inference", `${BEDROCK_CACHING}/invoke(?:-with-response-stream)?`, invokeOther, invokeClaude),
  post("inference", `${BEDROCK}/invoke(?:-with-response-stream)?`, invokeOther, unmarked(invokeClaude)),
  post("inference", `${BEDROCK_CACHING}/converse(?:-stream)?`, converse),
  post("inference", `${BEDROCK}/converse(?:-stream)?`, unmarked(converse)),
  post("count", `${BEDROCK}/count-tokens`, unmarked(converse), unmarked(countClaude)),
];

const MODEL_LIST = new RegExp(
  String.raw`^(?:${ANTHROPIC}|${OPENAI}|${GOOGLE}(?:/publishers/${NAME})?)/models(?:/[\w.:@-]*)?$`,
);

const PROVIDER_PATHS: [RegExp, Provider][] = [
  [/^\/(?:model|guardrail|async-invoke|inference-profiles|foundation-models)\b/, "bedrock"],
  [new RegExp(`^(?:${PROJECT}|${GOOGLE}/publishers)/`), "vertex"],
  [/^\/openai\//, "azure"],
  [
    /^(?:\/upload)?\/v1(?:alpha|beta)\/|:(?:\w*[gG]enerateContent|countTokens|\w*[eE]mbedContents?)$/,
    "gemini",
  ],
  [new RegExp(`^${ANTHROPIC}/messages`), "anthropic"],
];

const BEARER_TOKENS: [RegExp, Provider][] = [
  [/^sk-ant-/, "anthropic"],
  [/^(?:ABSK|bedrock-api-key-)/, "bedrock"],
  [/^ya29\./, "vertex"],
  [/^AIza/, "gemini"],
  [/^sk-/, "openai"],
];

/**
 * Three providers have `/v1/models` and `/v1/files`, so the caller's credential tells whose is meant.
 * A wrong guess would hand that credential to another company.
 */
function providerByCaller(path: string, headers: Headers, query: URLSearchParams): Provider | undefined {
  if (headers.has("anthropic-version") || headers.has("x-api-key")) return "anthropic";
  if (headers.has("x-goog-api-key") || query.has("key")) return "gemini";
  const token = (headers.get("authorization") ?? "").replace(/^Bearer\s+/i, "");
  const issuer = BEARER_TOKENS.find(([pattern]) => pattern.test(token))?.[1];
  if (issuer) return issuer;
  const isOpenAiClient =
    headers.has("chatgpt-account-id") || /^OpenAI\//.test(headers.get("user-agent") ?? "");
  return isOpenAiClient || path.startsWith("/v1/") || MODEL_LIST.test(path) ? "openai" : undefined;
}

const ENVELOPES = { anthropic, openai: chat, azure: chat, gemini, vertex: gemini, bedrock: converse };

export function routeOf(
  method: string,
  path: string,
  headers: Headers,
  query = new URLSearchParams(),
): Route {
  const byPath = PROVIDER_PATHS.find(([pattern]) => pattern.test(path))?.[1];
  const known = method === "POST" ? POSTS.find(([pattern]) => pattern.test(path))?.[1] : undefined;
  if (known) {
    const isArray =
      path.includes(":streamGenerateContent") && (query.get("alt") ?? query.get("$alt")) !== "sse";
    return { ...known, provider: byPath ?? "openai", ...(isArray && { protocols: [geminiArray] }) };
  }
  const provider = byPath ?? providerByCaller(path, headers, query);
  return {
    kind: method === "GET" && MODEL_LIST.test(path) ? "models" : "other",
    provider,
    protocols: [ENVELOPES[provider ?? "openai"]],
  };
}
