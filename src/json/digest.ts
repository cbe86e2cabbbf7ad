import { createHash, type Hash, hash } from "node:crypto";
import type { Json } from "./node.ts";

const encoder = new TextEncoder();
/** Calls into the runtime cost more than hashing small pieces does, so pieces are gathered in a buffer. */
const BUFFER_BYTES = 64 * 1024;
/** The buffers of finished digests. A new digest takes one for itself, which saves allocating it. */
const spareBuffers: Uint8Array[] = [];
const SHORT = 256;
const QUOTE = 0x22;
/** Characters that JSON spells as their own single byte. */
const IS_PLAIN = Uint8Array.from({ length: 0x7f }, (_, code) =>
  Number(code >= 0x20 && code !== QUOTE && code !== 0x5c),
);

/**
 * Hashes JSON values whatever their spelling: spacing, escapes, field order and cache markers do not
 * count. Stored journals are filed under these digests, so the bytes fed in must never change.
 */
export class Digest {
  #buffer: Uint8Array | undefined = spareBuffers.pop() ?? new Uint8Array(BUFFER_BYTES);
  #used = 0;
  #overflow: Hash | undefined;

  /** Adds a string as `JSON.stringify` spells it. */
  text(text: string): this {
    if (text.length <= SHORT) {
      const scratch = this.#makeRoom(text.length + 2);
      let at = this.#used;
      scratch[at++] = QUOTE;
      for (let i = 0; i < text.length && IS_PLAIN[text.charCodeAt(i)]; i++)
        scratch[at++] = text.charCodeAt(i);
      scratch[at++] = QUOTE;
      if (at === this.#used + text.length + 2) {
        this.#used = at;
        return this;
      }
    }
    return this.bytes(encoder.encode(JSON.stringify(text)));
  }

  json(node: Json): this {
    if (node.type === "array") {
      this.#mark(0x5b);
      for (const item of node.items()) this.json(item).#mark(0x2c);
      return this.#mark(0x5d);
    }
    if (node.type === "object") {
      const fields = new Map(node.entries().map(([name, value]) => [name.string() ?? "", value]));
      fields.delete("cache_control");
      fields.delete("prompt_cache_breakpoint");
      this.#mark(0x7b);
      for (const name of [...fields.keys()].sort()) this.text(name).json(fields.get(name) as Json);
      return this.#mark(0x7d);
    }
    return node.respelled ? this.text(node.string() ?? "") : this.bytes(node.bytes);
  }

  /** Adds bytes exactly as they are. */
  bytes(bytes: Uint8Array): this {
    const scratch = this.#makeRoom(bytes.length);
    if (bytes.length > scratch.length) this.#overflow?.update(bytes);
    else {
      scratch.set(bytes, this.#used);
      this.#used += bytes.length;
    }
    return this;
  }

  /** 132 bits of SHA-256. */
  finish(): string {
    const scratch = this.#makeRoom(0);
    const rest = scratch.subarray(0, this.#used);
    const digest = this.#overflow?.update(rest).digest("base64url") ?? hash("sha256", rest, "base64url");
    this.#buffer = undefined;
    spareBuffers.push(scratch);
    return digest.slice(0, 22);
  }

  #mark(byte: number): this {
    const scratch = this.#makeRoom(1);
    scratch[this.#used++] = byte;
    return this;
  }

  #makeRoom(size: number): Uint8Array {
    const scratch = this.#buffer;
    if (!scratch) throw new Error("This digest is already finished.");
    if (this.#used + size <= scratch.length) return scratch;
    this.#overflow ??= createHash("sha256");
    this.#overflow.update(scratch.subarray(0, this.#used));
    this.#used = 0;
    return scratch;
  }
}
