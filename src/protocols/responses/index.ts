import { responsesDeferral } from "../deferral.ts";
import { caching, errorBody } from "../openai.ts";
import type { Protocol } from "../protocol.ts";
import { openaiRenewal } from "../renewal.ts";
import { sse } from "../sse.ts";
import { bodySplicer, isPrelude, ResponsesStream } from "./reply.ts";
import { read, readMessages, writer } from "./request.ts";

/** OpenAI Responses. */
export const responses: Protocol = {
  name: "responses",
  read,
  readMessages,
  writer,
  caching,
  renewal: openaiRenewal,
  deferral: responsesDeferral,
  framing: sse,
  isPrelude,
  streamSplicer: (options) => new ResponsesStream(options),
  bodySplicer,
  errorBody,
  errorEvent({ code, message }) {
    // The SDK throws on `error`; Codex reads the fields of `response.failed`.
    const error = { code, message };
    const event = { type: "response.failed", error, response: { status: "failed", output: [], error } };
    return sse.encode(event.type, JSON.stringify(event));
  },
};
