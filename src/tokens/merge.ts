import { hashOf, NO_RANK, Vocabulary } from "./vocabulary.ts";

/** Merging is quadratic in a piece's bytes, so longer pieces are counted in parts. */
export const MAX_PIECE = 256;

const MEMO_SLOTS = 2 ** 13;
/** A slot holds a piece's length, its count, then its bytes. */
const MEMO_WIDTH = 32;

/** Byte-pair encoding that yields only the number of tokens. */
export class Merger {
  readonly #vocabulary = new Vocabulary();
  readonly #memo = new Uint8Array(MEMO_SLOTS * MEMO_WIDTH);
  readonly #starts = new Int32Array(MAX_PIECE + 1);
  /** The rank of each part joined to the next. */
  readonly #ranks = new Int32Array(MAX_PIECE);

  count(bytes: Uint8Array, start: number, end: number): number {
    const length = end - start;
    if (length === 1) return 1;
    if (length === 2) return this.#vocabulary.rankOfPair(bytes, start) === NO_RANK ? 2 : 1;

    // Text repeats its words, and the memo is small enough to stay in the processor's cache.
    const hash = hashOf(bytes, start, end);
    const memo = this.#memo;
    const slot = (hash & (MEMO_SLOTS - 1)) * MEMO_WIDTH;
    const fits = length <= MEMO_WIDTH - 2;
    if (fits && memo[slot] === length) {
      let same = 0;
      while (same < length && memo[slot + 2 + same] === bytes[start + same]) same++;
      if (same === length) return memo[slot + 1] as number;
    }

    const isToken = this.#vocabulary.rankOf(bytes, start, end, hash) !== NO_RANK;
    const count = isToken ? 1 : this.#merge(bytes, start, end);
    if (fits) {
      memo[slot] = length;
      memo[slot + 1] = count;
      for (let at = 0; at < length; at++) memo[slot + 2 + at] = bytes[start + at] as number;
    }
    return count;
  }

  #merge(bytes: Uint8Array, start: number, end: number): number {
    const starts = this.#starts;
    const ranks = this.#ranks;
    let parts = end - start;
    for (let part = 0; part <= parts; part++) starts[part] = start + part;
    for (let part = 0; part < parts - 1; part++)
      ranks[part] = this.#vocabulary.rankOfPair(bytes, start + part);

    for (;;) {
      let best = -1;
      for (let part = 0, lowest = NO_RANK; part < parts - 1; part++) {
        if ((ranks[part] as number) < lowest) {
          lowest = ranks[part] as number;
          best = part;
        }
      }
      if (best < 0) return parts;
      parts--;
      for (let part = best + 1; part <= parts; part++) {
        starts[part] = starts[part + 1] as number;
        ranks[part - 1] = ranks[part] as number;
      }
      if (best < parts - 1) ranks[best] = this.#rankOfJoin(bytes, best);
      if (best > 0) ranks[best - 1] = this.#rankOfJoin(bytes, best - 1);
    }
  }

  #rankOfJoin(bytes: Uint8Array, part: number): number {
    const start = this.#starts[part] as number;
    const end = this.#starts[part + 2] as number;
    return this.#vocabulary.rankOf(bytes, start, end, hashOf(bytes, start, end));
  }
}
