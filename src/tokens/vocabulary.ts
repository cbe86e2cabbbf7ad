import { Buffer } from "node:buffer";
import { BYTES, LENGTHS } from "./o200k.generated.ts";

/** Above every rank, so that the search for the lowest needs no special case. */
export const NO_RANK = 0x3ffff;

const SLOT_MASK = 2 ** 19 - 1;

/** FNV-1a. */
export function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  return hash ^ (hash >>> 15);
}

/** The 200,000 tokens as an open-addressing table: 4.5 MB, where a Map of strings takes 50. */
export class Vocabulary {
  readonly #bytes = Buffer.from(BYTES, "base64");
  readonly #starts: Int32Array;
  /** A rank in the low 18 bits, under 14 bits of its hash that settle most misses without a comparison. */
  readonly #slots = new Int32Array(SLOT_MASK + 1).fill(NO_RANK);
  readonly #pairs = new Int32Array(2 ** 16).fill(NO_RANK);

  constructor() {
    const lengths = Buffer.from(LENGTHS, "base64");
    const [bytes, slots] = [this.#bytes, this.#slots];
    this.#starts = new Int32Array(lengths.length + 1);
    for (let rank = 0, start = 0; rank < lengths.length; rank++) {
      const end = start + (lengths[rank] as number);
      const hash = hashOf(bytes, start, end);
      let slot = hash & SLOT_MASK;
      while (slots[slot] !== NO_RANK) slot = (slot + 1) & SLOT_MASK;
      slots[slot] = (hash & ~NO_RANK) | rank;
      if (end - start === 2) this.#pairs[bytes.readUInt16BE(start)] = rank;
      this.#starts[rank + 1] = end;
      start = end;
    }
  }

  rankOfPair(text: Uint8Array, start: number): number {
    return this.#pairs[((text[start] as number) << 8) | (text[start + 1] as number)] as number;
  }

  rankOf(text: Uint8Array, start: number, end: number, hash: number): number {
    const bytes = this.#bytes;
    for (let slot = hash & SLOT_MASK; ; slot = (slot + 1) & SLOT_MASK) {
      const entry = this.#slots[slot] as number;
      if (entry === NO_RANK) return NO_RANK;
      if ((entry ^ hash) & ~NO_RANK) continue;
      const rank = entry & NO_RANK;
      let from = this.#starts[rank] as number;
      if ((this.#starts[rank + 1] as number) - from !== end - start) continue;
      let at = start;
      while (at < end && text[at] === bytes[from++]) at++;
      if (at === end) return rank;
    }
  }
}
