import { errorBody, errorEvent, eventStream } from "../event-stream.ts";
import type { Protocol } from "../protocol.ts";
import { bodySplicer, ConverseStream } from "./reply.ts";
import { caching, read, readMessages, writer } from "./request.ts";

/** Bedrock's Converse. */
export const converse: Protocol = {
  name: "converse",
  read,
  readMessages,
  writer,
  caching,
  framing: eventStream,
  streamSplicer: (options) => new ConverseStream(options),
  bodySplicer,
  errorBody,
  errorEvent,
};
