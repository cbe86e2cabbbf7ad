import type { Problem, Protocol } from "../protocol.ts";
import { sse } from "../sse.ts";
import { inArray, jsonArray, lastElement } from "./array.ts";
import { bodySplicer, GeminiStream } from "./reply.ts";
import { place, read, readMessages, writer } from "./request.ts";

/** Google publishes no lifetime for its implicit cache. A long guess never folds a warm one by mistake. */
const CACHE_LIFETIME_MS = 60 * 60_000;

const STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
};

function errorBody({ status, message }: Problem): unknown {
  return {
    error: {
      code: status,
      message,
      status: STATUSES[status] ?? (status > 500 ? "UNAVAILABLE" : "INVALID_ARGUMENT"),
    },
  };
}

/** Gemini's `generateContent`, from Google AI or Vertex. */
export const gemini: Protocol = {
  name: "gemini",
  read,
  readMessages,
  modelIn: place.modelIn,
  writer,
  caching: { kind: "automatic", lifetimeMs: () => CACHE_LIFETIME_MS },
  // Blank lines, because not every Gemini SDK can be counted on to skip a comment.
  framing: { ...sse, keepAlive: Uint8Array.of(0x0a, 0x0a) },
  streamSplicer: (options) => new GeminiStream(options, sse),
  bodySplicer,
  errorBody,
  errorEvent: (problem) => sse.encode(undefined, JSON.stringify(errorBody(problem))),
};

/** `streamGenerateContent` without `alt=sse`. */
export const geminiArray: Protocol = {
  ...gemini,
  framing: jsonArray,
  streamSplicer: (options) => inArray(new GeminiStream(options, jsonArray)),
  errorEvent: (problem) => lastElement(JSON.stringify(errorBody(problem))),
};
