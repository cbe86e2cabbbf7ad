import { brotliDecompressSync, gunzipSync, inflateSync, zstdDecompressSync } from "node:zlib";
import { Refusal } from "../../refusal.ts";
import { type ClaimMemory, heldFor, MAX_BODY_BYTES, receive, tooLarge } from "./upload.ts";

/** Conversations rarely compress better than this. */
const USUAL_RATIO = 10;

const DECODERS = new Map<string, (bytes: Uint8Array, options: { maxOutputLength: number }) => Uint8Array>([
  ["gzip", gunzipSync],
  ["x-gzip", gunzipSync],
  ["deflate", inflateSync],
  ["br", brotliDecompressSync],
  ["zstd", zstdDecompressSync],
]);

/** Returns nothing if the decoded body would be longer than `limit`. */
function decode(bytes: Uint8Array, encoding: string, limit: number): Uint8Array | undefined {
  const decoder = DECODERS.get(encoding);
  if (!decoder) {
    const message = `The content-encoding "${encoding.slice(0, 40)}" is not supported. Use gzip, zstd, br or none.`;
    throw new Refusal(415, "unsupported_encoding", message);
  }
  try {
    return decoder(bytes, { maxOutputLength: limit });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw new Refusal(
      400,
      "invalid_encoding",
      `The body is not valid ${encoding}, as content-encoding says it is.`,
    );
  }
}

async function unpack(sent: Uint8Array, encoding: string, claim: ClaimMemory): Promise<Uint8Array> {
  // The decoded size is not known beforehand, so a likely one is claimed first, and the largest only if need be.
  const likely = Math.min(MAX_BODY_BYTES, Math.max(1, sent.length * USUAL_RATIO));
  for (const limit of new Set([likely, MAX_BODY_BYTES])) {
    await claim(sent.length + limit);
    const bytes = decode(sent, encoding, limit);
    if (bytes) return bytes;
  }
  throw tooLarge();
}

/** The decoded body, without the byte-order mark that a saved file may bring. */
export async function readBody(request: Request, claim: ClaimMemory): Promise<Uint8Array> {
  const sent = await receive(request, claim);
  const encoding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  const bytes = encoding === "identity" ? sent : await unpack(sent, encoding, claim);
  await claim(heldFor(bytes.length));
  const skip = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  // One array type for every body keeps the scanner's loop specialised.
  return new Uint8Array(bytes.buffer, bytes.byteOffset + skip, bytes.length - skip);
}
