import { errorBody, errorEvent, eventStream } from "../bedrock/event-stream.ts";
import type { Protocol } from "../protocol.ts";
import { bodySplicer, ConverseStream } from "./reply.ts";
import { caching, place, read, readMessages, writer } from "./request.ts";

/** Bedrock's Converse. */
export const converse: Protocol = {
  name: "converse",
  read,
  readMessages,
  modelIn: place.modelIn,
  writer,
  caching,
  framing: eventStream,
  streamSplicer: (options) => new ConverseStream(options),
  bodySplicer,
  errorBody,
  errorEvent,
};
