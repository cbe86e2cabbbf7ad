import { claudeDeferral } from "../deferral.ts";
import type { Problem, Protocol } from "../protocol.ts";
import { claudeRenewal } from "../renewal.ts";
import { sse } from "../sse.ts";
import { AnthropicStream, bodySplicer } from "./reply.ts";
import { caching, read, readMessages, writer } from "./request.ts";

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function errorBody({ status, message }: Problem): unknown {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  return { type: "error", error: { type, message } };
}

/** Anthropic Messages. */
export const anthropic: Protocol = {
  name: "anthropic",
  read,
  readMessages,
  writer,
  caching,
  renewal: claudeRenewal,
  deferral: claudeDeferral,
  framing: sse,
  streamSplicer: (options) => new AnthropicStream(options, sse),
  bodySplicer,
  errorBody,
  errorEvent: (problem) => sse.encode("error", JSON.stringify(errorBody(problem))),
};
