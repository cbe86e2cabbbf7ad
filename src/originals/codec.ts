import { Buffer } from "node:buffer";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import type { Cipher } from "../tenancy/cipher.ts";

/** The first byte of a stored text, inside the encryption. */
const ZSTD_UTF8 = 1;
/** UTF-8 cannot hold a lone surrogate, which JSON can, and which clients make by cutting text. */
const ZSTD_UTF16 = 2;

/** Compresses and encrypts any string, so that `openText` gives back exactly that string. */
export function sealText(cipher: Cipher, text: string): Promise<Uint8Array> {
  const format = text.isWellFormed() ? ZSTD_UTF8 : ZSTD_UTF16;
  const packed = zstdCompressSync(Buffer.from(text, format === ZSTD_UTF8 ? "utf8" : "utf16le"));
  return cipher.seal(Buffer.concat([Uint8Array.of(format), packed]));
}

export async function openText(cipher: Cipher, sealed: Uint8Array): Promise<string> {
  const plain = await cipher.open(sealed);
  const format = plain[0];
  if (format !== ZSTD_UTF8 && format !== ZSTD_UTF16) throw new Error(`Unknown stored format ${format}`);
  return zstdDecompressSync(plain.subarray(1)).toString(format === ZSTD_UTF8 ? "utf8" : "utf16le");
}

/**
 * D1 carries a BLOB as a JSON array of numbers, which is slow and large. So bytes travel as hex,
 * through SQLite's `unhex()` and `hex()`, and are still stored at their own size.
 */
export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
}

export function fromHex(hex: string): Uint8Array {
  return Buffer.from(hex, "hex");
}
