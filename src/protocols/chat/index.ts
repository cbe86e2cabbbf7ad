import { caching, errorBody } from "../openai.ts";
import type { Protocol } from "../protocol.ts";
import { sse } from "../sse.ts";
import { bodySplicer, ChatStream } from "./reply.ts";
import { read, readMessages, writer } from "./request.ts";

/** OpenAI Chat Completions, which compatible servers speak too. */
export const chat: Protocol = {
  name: "chat",
  read,
  readMessages,
  writer,
  caching,
  framing: sse,
  streamSplicer: (options) => new ChatStream(options),
  bodySplicer,
  errorBody,
  errorEvent: (problem) => sse.encode(undefined, JSON.stringify(errorBody(problem))),
};
