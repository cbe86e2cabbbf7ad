import { Buffer } from "node:buffer";
import { brotliDecompressSync, gunzipSync, inflateSync, zstdDecompressSync } from "node:zlib";
import { Refusal } from "../../refusal.ts";
import type { HeapReservation } from "./heap.ts";

const MAX_BODY_BYTES = 32 * 1024 * 1024;

const DECODERS = new Map<string, (bytes: Uint8Array, options: { maxOutputLength: number }) => Uint8Array>([
  ["gzip", gunzipSync],
  ["x-gzip", gunzipSync],
  ["deflate", inflateSync],
  ["br", brotliDecompressSync],
  ["zstd", zstdDecompressSync],
]);

function tooLarge(): Refusal {
  return new Refusal(
    413,
    "request_too_large",
    "The request body is larger than 32 MB. Compact the conversation.",
  );
}

async function bytesOf(request: Request, heap: HeapReservation): Promise<Uint8Array> {
  const declared = Number(request.headers.get("content-length") ?? Number.NaN);
  if (declared > MAX_BODY_BYTES) throw tooLarge();
  if (declared >= 0) {
    heap.forBody(declared);
    return request.bytes();
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge();
    heap.forBody(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function decode(bytes: Uint8Array, encoding: string): Uint8Array {
  const decoder = DECODERS.get(encoding);
  if (!decoder) {
    const message = `The content-encoding "${encoding.slice(0, 40)}" is not supported. Use gzip, zstd, br or none.`;
    throw new Refusal(415, "unsupported_encoding", message);
  }
  try {
    return decoder(bytes, { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge();
    throw new Refusal(
      400,
      "invalid_encoding",
      `The body is not valid ${encoding}, as content-encoding says it is.`,
    );
  }
}

/** The decoded body, without the byte-order mark that a saved file may bring. */
export async function readBody(request: Request, heap: HeapReservation): Promise<Uint8Array> {
  const sent = await bytesOf(request, heap);
  const encoding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  const bytes = encoding === "identity" ? sent : decode(sent, encoding);
  heap.forBody(bytes.length);
  const skip = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  // One array type for every body keeps the scanner's loop specialised.
  return new Uint8Array(bytes.buffer, bytes.byteOffset + skip, bytes.length - skip);
}
