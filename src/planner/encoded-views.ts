// Every request sends all of its conversation's views again, and spelling them as JSON is much of its cost.
import type { Json } from "../json/node.ts";
import type { Piece } from "../json/patch.ts";
import type { StoredView } from "./entries.ts";

const MAX_BYTES = 4 * 1024 * 1024;
const encoder = new TextEncoder();

/** Keyed by the journal's records, which an isolate keeps between requests. It starts afresh when it is full. */
let encoded = new WeakMap<StoredView, Uint8Array>();
let usedBytes = 0;

/** The JSON string that stands in for `original`. */
export function encodedView(view: StoredView, original: Json): Piece {
  const known = encoded.get(view);
  if (known) return known;
  const json = JSON.stringify(view.text);
  // A request this large would only push out the others' views, and then its own.
  if (original.source.length > MAX_BYTES) return json;
  const bytes = encoder.encode(json);
  if (usedBytes + bytes.length > MAX_BYTES) [encoded, usedBytes] = [new WeakMap(), 0];
  usedBytes += bytes.length;
  encoded.set(view, bytes);
  return bytes;
}
