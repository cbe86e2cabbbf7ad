import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip, createZstdDecompress } from "node:zlib";
import { isFields, parseJson } from "./fields.ts";
import type { Fields } from "./types.ts";

/** A line, or a JSON document that spans lines. The gateway takes no request over 32 MB. */
const MAX_RECORD_CHARS = 64 * 1024 * 1024;
/** Deeper values overflow the stack of whatever serialises them again. */
const MAX_DEPTH = 200;

export interface RecordEvents {
  onDamage(line: number, reason: string): void;
  /** Called as the file is read, with the size on disk of each piece. */
  onBytes(bytes: number): void;
}

/** The JSON objects in a file: one a line, or a single document, which may be a list of them. */
export async function* recordsOf(file: string, events: RecordEvents): AsyncGenerator<Fields> {
  // A first line that is not JSON either opens an indented document or is damaged: only the end tells.
  let held: string[] | undefined = [];
  let heldChars = 0;
  let number = 0;
  const release = function* (lines: string[]): Generator<Fields> {
    for (const line of lines) yield* parseLine(line, ++number, events);
  };

  for await (const line of linesOf(decode(open(file, events)))) {
    if (!held) {
      yield* parseLine(line, ++number, events);
      continue;
    }
    held.push(line ?? "?");
    const isFirst = heldChars === 0 && line?.trim() !== "";
    if (heldChars > 0 || isFirst) heldChars += line?.length ?? MAX_RECORD_CHARS;
    if (heldChars >= MAX_RECORD_CHARS || (isFirst && line?.trimEnd().endsWith("}"))) {
      yield* release(held.slice(0, -1));
      yield* parseLine(line, ++number, events);
      held = undefined;
    }
  }
  if (!held) return;
  const document = parseJson(held.join("\n").trim());
  if (document !== undefined) yield* objectsIn(document, 1, events);
  else if (/^\s*[{[]\s*$/.test(held.find((line) => line.trim()) ?? "") && /^\s/.test(held[1] ?? ""))
    events.onDamage(1, "the document that starts here is not valid JSON");
  else yield* release(held);
}

function* parseLine(line: string | undefined, number: number, events: RecordEvents): Generator<Fields> {
  if (line === undefined) return events.onDamage(number, "the line is over 64 MB");
  // A crash can leave NULs before the next line, and joined files keep their byte order marks.
  const text = line.replace(/^\0+/, "").trim();
  if (!text) return;
  const value = parseJson(text);
  if (value === undefined) events.onDamage(number, "the line is not valid JSON");
  else yield* objectsIn(value, number, events);
}

function* objectsIn(value: unknown, line: number, events: RecordEvents): Generator<Fields> {
  for (const record of [value].flat()) {
    if (!isFields(record)) events.onDamage(line, "the value is not a JSON object");
    else if (isTooDeep(record, MAX_DEPTH)) events.onDamage(line, `it is nested over ${MAX_DEPTH} deep`);
    else yield record;
  }
}

function isTooDeep(value: unknown, allowed: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return allowed === 0 || Object.values(value).some((inner) => isTooDeep(inner, allowed - 1));
}

function open(file: string, events: RecordEvents): Readable {
  const raw = createReadStream(file);
  const unpack = /\.gz$/i.test(file)
    ? createGunzip()
    : /\.zst$/i.test(file)
      ? createZstdDecompress()
      : undefined;
  raw.pause().on("data", (chunk) => events.onBytes(chunk.length));
  // An error in either stream reaches the reader through the last one.
  return unpack ? pipeline(raw, unpack, () => {}) : raw;
}

/** Windows PowerShell's `>` writes UTF-16 with a byte order mark, which the decoder drops. */
async function* decode(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of chunks) {
    const mark = chunk.toString("hex", 0, 2);
    decoder ??= new TextDecoder(mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8");
    yield decoder.decode(chunk, { stream: true });
  }
}

/** Yields undefined for a line that is too long. `readline` would hold it all, and splits at U+2028. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string | undefined> {
  let line: string | undefined = "";
  let afterReturn = false;
  for await (const chunk of chunks) {
    const pieces = chunk.slice(afterReturn && chunk.startsWith("\n") ? 1 : 0).split(/\r\n|\n|\r/);
    afterReturn = chunk.endsWith("\r");
    for (const [index, piece] of pieces.entries()) {
      if (index > 0) {
        yield line;
        line = "";
      }
      if (line !== undefined) line = line.length + piece.length > MAX_RECORD_CHARS ? undefined : line + piece;
    }
  }
  if (line !== "") yield line;
}
