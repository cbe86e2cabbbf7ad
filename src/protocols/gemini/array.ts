// Without `alt=sse`, Gemini streams one JSON array, an element at a time.
import { Buffer } from "node:buffer";
import type { Frame, Framing, StreamSplicer } from "../protocol.ts";
import { MAX_EVENT_BYTES } from "../sse.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN = 0x7b;
const CLOSE = 0x7d;

/** Frames are the elements alone. `inArray` puts the punctuation back. */
function splitter(): (chunk?: Uint8Array) => Frame[] {
  let pending: Uint8Array[] = [];
  let pendingBytes = 0;
  let depth = 0;
  let inString = false;
  let escaped = false;
  return (chunk = new Uint8Array()) => {
    const frames: Frame[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (byte === OPEN && depth++ === 0) start = at;
      else if (byte === CLOSE && --depth === 0) {
        const bytes = Buffer.concat([...pending, chunk.subarray(start, at + 1)]);
        frames.push({ bytes, name: undefined, data: bytes.toString() });
        pending = [];
        pendingBytes = 0;
      }
    }
    if (depth > 0) {
      pending.push(chunk.subarray(start));
      pendingBytes += chunk.length - start;
    }
    if (pendingBytes > MAX_EVENT_BYTES) throw new Error("an event is larger than 32 MB");
    return frames;
  };
}

export const jsonArray: Framing = {
  matches: (contentType) => contentType.includes("application/json"),
  splitter,
  encode: (_, data) => Buffer.from(data),
  keepAlive: Uint8Array.of(0x20),
};

export function lastElement(data: string): Uint8Array {
  return Buffer.from(`,\r\n${data}]`);
}

export function inArray(splicer: StreamSplicer): StreamSplicer {
  let count = 0;
  const punctuate = (elements: Uint8Array[]): Uint8Array[] =>
    elements.flatMap((element) => [Buffer.from(count++ ? ",\r\n" : "["), element]);
  return {
    push: (frame) => punctuate(splicer.push(frame)),
    round: () => splicer.round(),
    nextRound: () => splicer.nextRound(),
    close: (remark) => [...punctuate(splicer.close(remark)), Buffer.from(count ? "]" : "[]")],
  };
}
