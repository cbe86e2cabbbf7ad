import { EventStreamCodec } from "@smithy/eventstream-codec";
import { createParser } from "eventsource-parser";
import type { WireEvent } from "./shape.ts";

/** Server-sent events, AWS's binary frames, or the JSON array that Gemini streams without `alt=sse`. */
export type Framing = "sse" | "frames" | "array";

export const CONTENT_TYPES: Record<Framing, string> = {
  sse: "text/event-stream; charset=utf-8",
  frames: "application/vnd.amazon.eventstream",
  array: "application/json",
};

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

/** One chunk for each event. */
export function writeEvents(events: WireEvent[], framing: Framing): Buffer[] {
  return events.map(({ name = "", data }, at) => {
    const text = typeof data === "string" ? data : JSON.stringify(data);
    if (framing === "sse") return Buffer.from(`${name && `event: ${name}\n`}data: ${text}\n\n`);
    if (framing === "array") {
      return Buffer.from(
        `${at === 0 ? "[" : ",\r\n"}${JSON.stringify(data, null, 2)}${at === events.length - 1 ? "\n]" : ""}`,
      );
    }
    const kind = name.endsWith("Exception") ? "exception" : "event";
    const headers = {
      [`:${kind}-type`]: { type: "string", value: name },
      ":content-type": { type: "string", value: "application/json" },
      ":message-type": { type: "string", value: kind },
    } as const;
    return Buffer.from(codec.encode({ headers, body: Buffer.from(text) }));
  });
}

export function readEvents(bytes: Buffer, contentType: string | null): WireEvent[] {
  const events: WireEvent[] = [];
  if (contentType === CONTENT_TYPES.frames) {
    for (let at = 0; at < bytes.length; at += bytes.readUInt32BE(at)) {
      const { headers, body } = codec.decode(bytes.subarray(at, at + bytes.readUInt32BE(at)));
      const name = String((headers[":event-type"] ?? headers[":exception-type"])?.value);
      const data = JSON.parse(Buffer.from(body).toString());
      events.push({
        name,
        data: name === "chunk" ? JSON.parse(Buffer.from(data.bytes, "base64").toString()) : data,
      });
    }
  } else if (contentType?.startsWith(CONTENT_TYPES.array)) {
    for (const data of JSON.parse(bytes.toString())) events.push({ data });
  } else {
    createParser({
      onEvent: ({ event, data }) =>
        events.push({ name: event, data: data === "[DONE]" ? data : JSON.parse(data) }),
    }).feed(bytes.toString());
  }
  return events;
}
