import { Buffer } from "node:buffer";
import { MAX_PIECE, Merger } from "./merge.ts";
import { characterStart, classify, pieceEnd } from "./pieces.ts";

const SCRATCH_BYTES = 2 ** 18;
const scratch = { bytes: new Uint8Array(SCRATCH_BYTES), kinds: new Uint8Array(SCRATCH_BYTES) };
const encoder = new TextEncoder();

/** Built on first use, to keep it out of the Worker's start-up. */
let merger: Merger | undefined;

function roomFor(text: string): typeof scratch {
  if (text.length * 3 < SCRATCH_BYTES) return scratch;
  const size = Buffer.byteLength(text) + 1;
  return { bytes: new Uint8Array(size), kinds: new Uint8Array(size) };
}

/**
 * The number of o200k_base tokens, in linear time. It is exact, except that an unbroken run of more
 * than 256 bytes of letters, symbols or spaces is counted in parts. Special tokens are ordinary text.
 */
export function countTokens(text: string): number {
  merger ??= new Merger();
  const { bytes, kinds } = roomFor(text);
  const length = encoder.encodeInto(text, bytes).written;
  classify(bytes, length, kinds);
  return countPieces(merger, bytes, kinds, length);
}

function countPieces(merger: Merger, bytes: Uint8Array, kinds: Uint8Array, length: number): number {
  let count = 0;
  for (let start = 0; start < length; ) {
    const end = pieceEnd(bytes, kinds, start);
    while (end - start > MAX_PIECE) {
      const cut = characterStart(bytes, start + MAX_PIECE);
      count += merger.count(bytes, start, cut);
      start = cut;
    }
    count += merger.count(bytes, start, end);
    start = end;
  }
  return count;
}
