// Takes in a request's bytes. Memory is claimed as they arrive, because a declared length costs a client nothing.
import { Buffer } from "node:buffer";
import { within } from "../../deadline.ts";
import { Refusal } from "../../refusal.ts";
import { MAX_JOINED_BYTES } from "../../upstreams/body.ts";

export const MAX_BODY_BYTES = 32 * 1024 * 1024;
/** Each piece has its own deadline, which ends an upload that trickles as well as one that has stopped. */
const PIECE_BYTES = 128 * 1024;
const PIECE_MS = 15_000;

/** Waits until the request may hold this many bytes. `uploading`: it will ask for more. */
export type ClaimMemory = (bytes: number, options?: { uploading: boolean }) => Promise<void>;

/** A small body is copied to be forwarded, and a large one is sent from where it lies. */
export const heldFor = (bodyBytes: number): number => bodyBytes + Math.min(bodyBytes, MAX_JOINED_BYTES);

export function tooLarge(): Refusal {
  const message = "The request body is larger than 32 MB. Compact the conversation.";
  return new Refusal(413, "request_too_large", message);
}

function inTime<Result>(reading: Promise<Result>): Promise<Result> {
  return within(PIECE_MS, reading).catch(() => {
    const message =
      "The request body broke off, or less than 128 KB of it came in 15 seconds. Send it again.";
    throw new Refusal(408, "upload_stalled", message);
  });
}

async function* piecesOf(body: ReadableStream): AsyncGenerator<Uint8Array> {
  const reader = body.getReader({ mode: "byob" });
  for (;;) {
    const { value, done } = await inTime(reader.readAtLeast(PIECE_BYTES, new Uint8Array(PIECE_BYTES)));
    if (value?.length) yield value;
    if (done) return;
  }
}

export async function receive(request: Request, claim: ClaimMemory): Promise<Uint8Array> {
  const declared = Number(request.headers.get("content-length") ?? Number.NaN);
  if (declared > MAX_BODY_BYTES) throw tooLarge();
  if (declared <= PIECE_BYTES || !request.body) return inTime(request.bytes());

  let pieces: Uint8Array[] = [];
  let whole: Uint8Array | undefined;
  let size = 0;
  for await (const piece of piecesOf(request.body)) {
    const at = size;
    size += piece.length;
    if (size > MAX_BODY_BYTES) throw tooLarge();
    if (whole) {
      whole.set(piece, at);
      continue;
    }
    pieces.push(piece);
    // Joining at the end would hold the body twice, so once a third has come, the rest is read into place.
    const joins = size * 3 >= declared;
    await claim(joins ? heldFor(declared) : size, { uploading: !joins });
    if (joins) [whole, pieces] = [Buffer.concat(pieces, declared), []];
  }
  return whole?.subarray(0, size) ?? Buffer.concat(pieces);
}
