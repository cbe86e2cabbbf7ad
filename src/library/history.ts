// Hands a list of messages to the planner as a request body, and takes the list back.
import { LRUCache } from "lru-cache";
import type { StepEntry } from "../planner/entries.ts";
import { type CompressedRequest, compressRequest } from "../planner/offline/stateless.ts";
import type { Settings } from "./options.ts";

export interface Rewritten<Message> extends Omit<CompressedRequest, "body" | "protocol"> {
  messages: Message[];
}

export interface Context extends Settings {
  retrieves: boolean;
  /** The fields of the body beside its history. */
  preamble?: object;
}

const MEMO_CHARS = 32 * 1024 * 1024;
/** An entry's weight beside its text: objects, and the fingerprints kept with it. */
const ENTRY_OVERHEAD = 1000;
const memo = new LRUCache<string, StepEntry>({
  maxSize: MEMO_CHARS,
  sizeCalculation: (entry) => JSON.stringify(entry).length + ENTRY_OVERHEAD,
});

const HELD = "trimtab:held";

/** Values that JSON would not bring back, such as an image's bytes. */
function needsHolding(value: unknown): boolean {
  const kinds = [ArrayBuffer, Blob, URL, Date];
  return (
    typeof value === "bigint" || ArrayBuffer.isView(value) || kinds.some((kind) => value instanceof kind)
  );
}

export function compressHistory<Message>(
  field: "messages" | "input" | "contents",
  messages: readonly Message[],
  { preamble, ...options }: Context,
): Rewritten<Message> {
  const held: unknown[] = [];
  // `value` has been through `toJSON`, which hides a Buffer.
  function hold(this: Record<string, unknown>, key: string, value: unknown): unknown {
    return needsHolding(this[key]) ? { [HELD]: held.push(this[key]) - 1 } : value;
  }
  const source = JSON.stringify({ ...preamble, [field]: messages }, hold);
  const { body, protocol: _, ...rest } = compressRequest(source, { ...options, partial: true, memo });
  const release = (_key: string, value: { [HELD]?: number } | null): unknown =>
    value?.[HELD] === undefined ? value : held[value[HELD]];
  const result = JSON.parse(new TextDecoder().decode(body), held.length > 0 ? release : undefined);
  return { ...rest, messages: result[field] };
}
