// AWS's binary event stream, in which Bedrock sends every streamed reply.
import { Buffer } from "node:buffer";
import { EventStreamCodec } from "@smithy/eventstream-codec";
import type { Frame, Framing, Problem } from "../protocol.ts";
import { MAX_EVENT_BYTES } from "../sse.ts";

/** The name of any frame that reports a failure. */
export const FAILURE = "error";

const LENGTH_BYTES = 4;
const encoder = new TextEncoder();
const decoder = new TextDecoder();
const codec = new EventStreamCodec(
  (bytes) => (typeof bytes === "string" ? bytes : decoder.decode(bytes)),
  (text) => encoder.encode(text),
);

function frameOf(bytes: Uint8Array): Frame {
  const { headers, body } = codec.decode(bytes);
  const name = headers[":message-type"]?.value === "event" ? String(headers[":event-type"]?.value) : FAILURE;
  return { bytes, name, data: decoder.decode(body) };
}

function splitter(): (chunk?: Uint8Array) => Frame[] {
  let pending: Uint8Array[] = [];
  let pendingBytes = 0;
  let needed = LENGTH_BYTES;
  return (chunk) => {
    // Half a frame means nothing to a client, and would swallow the error that follows it.
    if (!chunk) return [];
    pending.push(chunk);
    pendingBytes += chunk.length;
    if (pendingBytes < needed) return [];
    const frames: Frame[] = [];
    let rest = Buffer.concat(pending);
    for (;;) {
      needed = rest.length < LENGTH_BYTES ? LENGTH_BYTES : rest.readUInt32BE(0);
      if (needed > MAX_EVENT_BYTES) throw new Error("an event is larger than 32 MB");
      if (rest.length < needed) break;
      frames.push(frameOf(rest.subarray(0, needed)));
      rest = rest.subarray(needed);
    }
    pending = [rest];
    pendingBytes = rest.length;
    return frames;
  };
}

function encode(kind: "event" | "exception", name: string, data: string): Uint8Array {
  return codec.encode({
    headers: {
      [`:${kind}-type`]: { type: "string", value: name },
      ":content-type": { type: "string", value: "application/json" },
      ":message-type": { type: "string", value: kind },
    },
    body: encoder.encode(data),
  });
}

export const eventStream: Framing = {
  matches: (contentType) => contentType.includes("application/vnd.amazon.eventstream"),
  splitter,
  encode: (name, data) => encode("event", name ?? "", data),
};

const EXCEPTIONS: Record<number, string> = {
  401: "AccessDeniedException",
  403: "AccessDeniedException",
  404: "ResourceNotFoundException",
  429: "ThrottlingException",
  503: "ServiceUnavailableException",
};

/** AWS's SDKs choose the class of error by `__type`. */
export function errorBody({ status, message }: Problem): unknown {
  return {
    __type: EXCEPTIONS[status] ?? (status >= 500 ? "InternalServerException" : "ValidationException"),
    message,
  };
}

export function errorEvent({ status, message }: Problem): Uint8Array {
  const name =
    status === 429
      ? "throttlingException"
      : status >= 500
        ? "internalServerException"
        : "validationException";
  return encode("exception", name, JSON.stringify({ message }));
}
