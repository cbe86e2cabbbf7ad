import { RESPELLED, STRIDE, scan } from "./scan.ts";

const decoder = new TextDecoder();
const encoder = new TextEncoder();
/** Below this length, building a string by hand beats a call into the runtime's decoder. */
const SHORT = 48;

export type JsonType = "object" | "array" | "string" | "scalar";

/** One value inside a scanned document. It is decoded only when asked, and knows its own bytes. */
export class Json {
  /** The whole document. */
  readonly source: Uint8Array;
  /** The value's place on the tape: unique within the document, and rising in document order. */
  readonly id: number;
  readonly #tape: Uint32Array;

  private constructor(source: Uint8Array, tape: Uint32Array, id: number) {
    this.source = source;
    this.#tape = tape;
    this.id = id;
  }

  /** Throws a refusal that names the fault when the input is not JSON. */
  static parse(input: Uint8Array | string): Json {
    const source = typeof input === "string" ? encoder.encode(input) : input;
    return new Json(source, scan(source), 0);
  }

  get start(): number {
    return this.#tape[this.id] as number;
  }

  get end(): number {
    return this.#tape[this.id + 1] as number;
  }

  get size(): number {
    return this.end - this.start;
  }

  /** The first id past this value and everything inside it. */
  get nextId(): number {
    return this.#nextAfter(this.id);
  }

  get type(): JsonType {
    const first = this.source[this.start];
    return first === 0x22 ? "string" : first === 0x7b ? "object" : first === 0x5b ? "array" : "scalar";
  }

  /** Whether a string's escapes may differ from those that `JSON.stringify` would write. */
  get respelled(): boolean {
    return (this.#tape[this.id + 2] as number) >= RESPELLED;
  }

  get bytes(): Uint8Array {
    return this.source.subarray(this.start, this.end);
  }

  /** The value as it is spelled in the document. */
  raw(): string {
    return decoder.decode(this.bytes);
  }

  value(): unknown {
    return JSON.parse(this.raw());
  }

  /** The decoded string, or nothing for another type. */
  string(): string | undefined {
    if (this.type !== "string") return undefined;
    if (this.size > SHORT) return this.value() as string;
    const codes: number[] = [];
    for (let at = this.start + 1, end = this.end - 1; at < end; at++) {
      const byte = this.source[at] as number;
      if (byte === 0x5c || byte > 0x7f) return this.value() as string;
      codes.push(byte);
    }
    // A string that is built a character at a time is slow to compare.
    return String.fromCharCode(...codes);
  }

  /** An object's field by its ASCII name. Null counts as absent, and of duplicates the last wins. */
  get(name: string): Json | undefined {
    const found = this.member(name);
    return found && this.source[found.start] === 0x6e ? undefined : found;
  }

  /** Like `get`, but finds a field that is null too. */
  member(name: string): Json | undefined {
    if (this.type !== "object") return undefined;
    let found = 0;
    for (let key = this.id + STRIDE, end = this.nextId; key < end; key = this.#nextAfter(key + STRIDE)) {
      if (this.#spells(key, name)) found = key + STRIDE;
    }
    return found ? this.#at(found) : undefined;
  }

  /** An array's elements; none for another type. */
  items(): Json[] {
    return this.type === "array" ? this.children() : [];
  }

  /** An object's names and values; none for another type. */
  entries(): [name: Json, value: Json][] {
    const children = this.type === "object" ? this.children() : [];
    const entries: [Json, Json][] = [];
    for (let i = 0; i < children.length; i += 2) entries.push([children[i] as Json, children[i + 1] as Json]);
    return entries;
  }

  /** Everything directly inside, an object's names included. */
  children(): Json[] {
    const children: Json[] = [];
    for (let id = this.id + STRIDE, end = this.nextId; id < end; id = this.#nextAfter(id)) {
      children.push(this.#at(id));
    }
    return children;
  }

  #at(id: number): Json {
    return new Json(this.source, this.#tape, id);
  }

  #nextAfter(id: number): number {
    return (this.#tape[id + 2] as number) & ~RESPELLED;
  }

  #spells(id: number, name: string): boolean {
    if ((this.#tape[id + 2] as number) >= RESPELLED) return this.#at(id).string() === name;
    const start = (this.#tape[id] as number) + 1;
    if ((this.#tape[id + 1] as number) - 1 - start !== name.length) return false;
    for (let i = 0; i < name.length; i++) if (this.source[start + i] !== name.charCodeAt(i)) return false;
    return true;
  }
}
