// Entries as a shard stores them: JSON, compressed where that pays, and encrypted.
import { Buffer } from "node:buffer";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import type { ReplyEntry, StepEntry } from "../planner/entries.ts";
import type { Cipher } from "../tenancy/cipher.ts";
import type { Row } from "./rows.ts";

const FORMAT = 1;
const MIN_COMPRESSED_BYTES = 1024;
/** An entry that is not compressed starts with this, and no zstd frame does. */
const OPENING_BRACKET = 0x5b;

/** A row together with what it holds. */
export interface Opened extends Row {
  entry: StepEntry | ReplyEntry;
  /** Of the entry as JSON. */
  bytes: number;
}

export async function sealEntry(cipher: Cipher, key: string, entry: Opened["entry"]): Promise<Opened> {
  const json = Buffer.from(JSON.stringify([FORMAT, entry]));
  const sealed = await cipher.seal(json.length < MIN_COMPRESSED_BYTES ? json : zstdCompressSync(json));
  return { key, sealed, entry, bytes: json.length };
}

export async function openEntry(cipher: Cipher, row: Row): Promise<Opened> {
  const plain = await cipher.open(row.sealed);
  const json = plain[0] === OPENING_BRACKET ? plain : zstdDecompressSync(plain);
  const [format, entry] = JSON.parse(new TextDecoder().decode(json));
  if (format !== FORMAT) throw new Error(`The journal holds format ${format}, from a later version.`);
  return { ...row, entry, bytes: json.length };
}

/** Only what a shard may see. */
export const rowOf = ({ key, sealed }: Opened): Row => ({ key, sealed });
