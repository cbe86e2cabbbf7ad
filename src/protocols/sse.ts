import { Buffer } from "node:buffer";
import type { Frame, Framing } from "./protocol.ts";

export const MAX_EVENT_BYTES = 32 * 1024 * 1024;

const LF = 0x0a;
const CR = 0x0d;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

function frameOf(bytes: Uint8Array): Frame {
  let name: string | undefined;
  const data: string[] = [];
  for (const line of decoder.decode(bytes).split(/\r?\n/)) {
    if (line.startsWith("data:")) data.push(line.slice(line[5] === " " ? 6 : 5));
    else if (line.startsWith("event:")) name = line.slice(6).trim();
  }
  return { bytes, name, data: data.join("\n") };
}

/** Parsers on offer return an event's fields but not its bytes, which must pass on unchanged. */
function splitter(): (chunk?: Uint8Array) => Frame[] {
  let pending: Uint8Array[] = [];
  let pendingBytes = 0;
  let lineIsBlank = true;
  const take = (last: Uint8Array): Frame => {
    const frame = frameOf(pending.length ? Buffer.concat([...pending, last]) : last);
    pending = [];
    pendingBytes = 0;
    return frame;
  };
  return (chunk) => {
    if (!chunk) return pendingBytes ? [take(new Uint8Array())] : [];
    const frames: Frame[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      if (chunk[at] === LF && lineIsBlank) {
        frames.push(take(chunk.subarray(start, at + 1)));
        start = at + 1;
      } else if (chunk[at] !== CR) lineIsBlank = chunk[at] === LF;
    }
    if (start < chunk.length) pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > MAX_EVENT_BYTES) throw new Error("an event is larger than 32 MB");
    return frames;
  };
}

/** Server-sent events. */
export const sse: Framing = {
  matches: (contentType) => contentType.includes("text/event-stream"),
  splitter,
  encode: (name, data) => encoder.encode(`${name ? `event: ${name}\n` : ""}data: ${data}\n\n`),
  keepAlive: encoder.encode(": keep-alive\n\n"),
};
