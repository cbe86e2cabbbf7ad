import { Buffer } from "node:buffer";
import type { Frame, Framing } from "./protocol.ts";

export const MAX_EVENT_BYTES = 32 * 1024 * 1024;

const LF = 0x0a;
const CR = 0x0d;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Where an event ends, as the numbers of bytes and of lines up to there. */
type End = [bytes: number, lines: number];

/** A call to the decoder costs more than decoding an event does, so one call serves them all. */
function framesOf(bytes: Uint8Array, ends: End[]): Frame[] {
  const lines = decoder.decode(bytes).split("\n");
  let at = 0;
  return ends.map(([end, linesEnd], i) => {
    let name: string | undefined;
    let data: string | undefined;
    for (; at < linesEnd; at++) {
      const line = lines[at] as string;
      if (line.startsWith("data:")) {
        const value = line.slice(line[5] === " " ? 6 : 5, line.endsWith("\r") ? -1 : undefined);
        data = data === undefined ? value : `${data}\n${value}`;
      } else if (line.startsWith("event:")) name = line.slice(6).trim();
    }
    return { bytes: bytes.subarray(ends[i - 1]?.[0] ?? 0, end), name, data: data ?? "" };
  });
}

/** Parsers on offer return an event's fields but not its bytes, which must pass on unchanged. */
function splitter(): (chunk?: Uint8Array) => Frame[] {
  let pending: Uint8Array[] = [];
  let pendingBytes = 0;
  let lines = 0;
  let lineIsBlank = true;
  const take = (last: Uint8Array, ends: End[]): Frame[] => {
    const frames = framesOf(pending.length ? Buffer.concat([...pending, last]) : last, ends);
    pending = [];
    pendingBytes = 0;
    lines -= ends.at(-1)?.[1] ?? 0;
    return frames;
  };
  return (chunk) => {
    if (!chunk) return pendingBytes ? take(new Uint8Array(), [[pendingBytes, ++lines]]) : [];
    const ends: End[] = [];
    let used = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === LF) {
        lines++;
        if (lineIsBlank) {
          used = at + 1;
          ends.push([pendingBytes + used, lines]);
        }
      }
      if (byte !== CR) lineIsBlank = byte === LF;
    }
    const frames = used ? take(chunk.subarray(0, used), ends) : [];
    if (used < chunk.length) pending.push(chunk.subarray(used));
    pendingBytes += chunk.length - used;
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
