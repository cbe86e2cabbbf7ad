import { Buffer } from "node:buffer";
import { counted, marker } from "./marker.ts";
import type { Compressor } from "./types.ts";

/** Keys, tokens and signatures are shorter, and an agent may have to pass them on. */
const MIN_BLOB_CHARS = 2000;
const MIN_WRAPPED_WIDTH = 60;
/** The lookbehind keeps the search linear. A dot marks a part of a JSON Web Token. */
const ENCODED_LINE = /(?<![\w+/.\\-])[\w+/-]{60,}={0,2}/g;
const NEXT_LINE = /(?:\r?\n|(?:\\r)?\\n)([\w+/-]+={0,2})(?=$|["'\r\n\\])/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what binary data decodes to
const UNREADABLE = /[\x00-\x08\x0e-\x1a\ufffd]/g;

const SIGNATURES = Object.entries({
  "PNG image": "\x89PNG",
  "JPEG image": "\xff\xd8\xff",
  "GIF image": "GIF8",
  "RIFF media": "RIFF",
  "PDF document": "%PDF",
  "ZIP archive": "PK\x03\x04",
  "gzip data": "\x1f\x8b",
  "WOFF font": "wOF",
  "WebAssembly module": "\0asm",
  "ELF program": "\x7fELF",
});

function describe(encoded: string): string | undefined {
  const sample = encoded.slice(0, MIN_BLOB_CHARS);
  const isHex = /^[\da-f]+$/i.test(sample);
  // Encoded bytes use most of the alphabet. A gene sequence, a long number or a rule of dashes does not.
  if (isHex ? !/[a-f]/i.test(sample) || !/\d/.test(sample) : new Set(sample).size < 30) return undefined;
  const encoding = isHex ? "hex" : "base64";
  const start = Buffer.from(sample.slice(0, 200), encoding).toString("latin1");
  const type =
    SIGNATURES.find(([, signature]) => start.startsWith(signature))?.[0] ??
    (/^[\s -~]+$/.test(start) ? "text" : "data");
  return `${encoding} ${type}, ${Buffer.byteLength(encoded, encoding)} bytes`;
}

/** Follows base64 that is wrapped at a fixed width, as in PEM and MIME, to its end. */
function unwrapped(text: string, start: number, first: string): { encoded: string; end: number } {
  const lines = [first];
  let end = start + first.length;
  // Lines of hex are a list of hashes, and lines with dashes a list of names.
  const wraps =
    first.length >= MIN_WRAPPED_WIDTH && first.length <= 128 && /^(?=.*[G-Z])[A-Za-z\d+/]+$/.test(first);
  while (wraps && lines.at(-1)?.length === first.length && !lines.at(-1)?.endsWith("=")) {
    NEXT_LINE.lastIndex = end;
    const line = NEXT_LINE.exec(text)?.[1];
    if (!line || line.length > first.length || line.length % 4) break;
    lines.push(line);
    end = NEXT_LINE.lastIndex;
  }
  return { encoded: lines.join(""), end };
}

/** Replaces base64, hex and raw binary data with its type and size. */
export const blob: Compressor = {
  name: "blob",
  compress(original, { level }) {
    if (level === "lossless" || original.length < MIN_BLOB_CHARS) return undefined;
    let blobs = 0;
    let text = "";
    let done = 0;
    let scanned = 0;
    for (const { 0: first, index } of original.matchAll(ENCODED_LINE)) {
      if (index < scanned) continue;
      const { encoded, end } = unwrapped(original, index, first);
      scanned = end;
      const note = encoded.length >= MIN_BLOB_CHARS && original[end] !== "." && describe(encoded);
      if (!note) continue;
      text += original.slice(done, index) + marker(note);
      done = end;
      blobs++;
    }
    const lines = (text + original.slice(done)).split("\n");
    const isBinary = (line: string): boolean => (line.match(UNREADABLE)?.length ?? 0) > line.length / 4;
    const [first, last] = [lines.findIndex(isBinary), lines.findLastIndex(isBinary)];
    const binary = lines.slice(first, last + 1).join("\n");
    if (binary.length >= MIN_BLOB_CHARS && isBinary(binary)) {
      lines.splice(first, last + 1 - first, marker(`binary data, ${binary.length} characters`));
      blobs++;
    }
    return blobs
      ? { loss: "recoverable", text: lines.join("\n"), omitted: [counted(blobs, "blob")] }
      : undefined;
  },
};
