import { Refusal } from "../refusal.ts";

export const MAX_DEPTH = 256;
export const MAX_VALUES = 2_000_000;

/** Numbers per value on the tape: its first byte, its end, and where the next sibling's entry starts. */
export const STRIDE = 3;
/** Set on a string's third number when `JSON.stringify` would spell its escapes another way. */
export const RESPELLED = 0x8000_0000;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const OPEN_ARRAY = 0x5b;
/** In ASCII, each closing bracket is two past its opening one. */
const TO_CLOSING = 2;

function tableOf(characters: string): Uint8Array {
  const table = new Uint8Array(256);
  for (const character of characters) table[character.charCodeAt(0)] = 1;
  return table;
}
const SPACE = tableOf(" \t\r\n");
const DIGIT = tableOf("0123456789");
const HEX = tableOf("0123456789abcdefABCDEF");
const SHORT_ESCAPE = tableOf('"\\bfnrt');
const ENDS_RUN = tableOf('"\\').fill(1, 0, 0x20);
const LITERALS = ["true", "false", "null"];

/** Whether any of four bytes is a quote, a backslash or a control character: subtracting borrows from its top bit. */
function mayEndRun(word: number): boolean {
  const borrows =
    (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return (borrows & ~word & 0x80808080) !== 0;
}

/**
 * Checks that the bytes are JSON and records where each value lies, without decoding any of them.
 * Parsing and serialising again would cost several times more, and would not give the same bytes.
 */
export function scan(bytes: Uint8Array): Uint32Array {
  return new Scanner(bytes).run();
}

class Scanner {
  readonly #bytes: Uint8Array;
  readonly #words: DataView;
  #tape = new Uint32Array(STRIDE * 256);
  #used = 0;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  run(): Uint32Array {
    this.#value(0);
    this.#peek();
    if (this.#at < this.#bytes.length) this.#fail("the end of the body");
    return this.#tape;
  }

  /** The byte at an offset, or 0 (which JSON never allows) past the end. */
  #byte(at: number): number {
    return this.#bytes[at] ?? 0;
  }

  #peek(): number {
    while (SPACE[this.#byte(this.#at)]) this.#at++;
    return this.#byte(this.#at);
  }

  #value(depth: number): void {
    const first = this.#peek();
    const entry = this.#reserve();
    const start = this.#at;
    let flag = 0;
    if (first === QUOTE) flag = this.#string();
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) this.#container(first, depth + 1);
    else if (DIGIT[first] || first === 0x2d) this.#number();
    else this.#literal();
    this.#tape[entry] = start;
    this.#tape[entry + 1] = this.#at;
    this.#tape[entry + 2] = this.#used | flag;
  }

  #reserve(): number {
    if (this.#used === this.#tape.length) {
      if (this.#used === STRIDE * MAX_VALUES) {
        throw new Refusal(413, "too_many_values", `The body holds more than ${MAX_VALUES} JSON values.`);
      }
      const larger = new Uint32Array(Math.min(this.#used * 4, STRIDE * MAX_VALUES));
      larger.set(this.#tape);
      this.#tape = larger;
    }
    this.#used += STRIDE;
    return this.#used - STRIDE;
  }

  #container(opening: number, depth: number): void {
    if (depth > MAX_DEPTH) {
      throw new Refusal(400, "too_deep", `The body's JSON is nested more than ${MAX_DEPTH} levels deep.`);
    }
    const closing = opening + TO_CLOSING;
    this.#at++;
    let next = this.#peek();
    if (next === closing) this.#at++;
    while (next !== closing) {
      if (opening === OPEN_OBJECT) {
        if (this.#peek() !== QUOTE) this.#fail("a field name in double quotes");
        this.#value(depth);
        if (this.#peek() !== COLON) this.#fail("a colon");
        this.#at++;
      }
      this.#value(depth);
      next = this.#peek();
      if (next !== COMMA && next !== closing) this.#fail(`a comma or ${String.fromCharCode(closing)}`);
      this.#at++;
    }
  }

  #string(): number {
    const bytes = this.#bytes;
    const words = this.#words;
    const length = bytes.length;
    let flag = 0;
    for (let at = this.#at + 1; ; at += 2) {
      // Nearly every byte of a request passes through this line, four at a time.
      while (at + 4 <= length && !mayEndRun(words.getInt32(at, true))) at += 4;
      while (at < length && ENDS_RUN[bytes[at] as number] === 0) at++;
      const byte = this.#byte(at);
      if (byte === BACKSLASH && SHORT_ESCAPE[this.#byte(at + 1)]) continue;
      this.#at = at;
      if (byte === QUOTE) break;
      if (byte !== BACKSLASH) this.#fail("a closing quote (control characters must be escaped)");
      flag = RESPELLED;
      if (this.#byte(at + 1) === 0x2f) continue;
      const isUnicode = this.#byte(at + 1) === 0x75 && [2, 3, 4, 5].every((i) => HEX[this.#byte(at + i)]);
      if (!isUnicode) this.#fail("a valid escape");
      at += 4;
    }
    this.#at++;
    return flag;
  }

  #number(): void {
    this.#accept("-");
    if (!this.#accept("0")) this.#digits();
    if (this.#accept(".")) this.#digits();
    if (this.#accept("e") || this.#accept("E")) {
      if (!this.#accept("+")) this.#accept("-");
      this.#digits();
    }
  }

  #digits(): void {
    if (!DIGIT[this.#byte(this.#at)]) this.#fail("a digit");
    while (DIGIT[this.#byte(this.#at)]) this.#at++;
  }

  #literal(): void {
    if (!LITERALS.some((word) => this.#accept(word))) this.#fail("a value");
  }

  #accept(word: string): boolean {
    for (let i = 0; i < word.length; i++) if (this.#byte(this.#at + i) !== word.charCodeAt(i)) return false;
    this.#at += word.length;
    return true;
  }

  #fail(expected: string): never {
    const place = this.#at < this.#bytes.length ? `at byte ${this.#at}` : "but the body ended";
    throw new Refusal(400, "invalid_json", `The body is not valid JSON: expected ${expected} ${place}.`);
  }
}
