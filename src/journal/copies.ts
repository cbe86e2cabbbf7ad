import { LRUCache } from "lru-cache";
import type { ReplyEntry, StepEntry } from "../conversation/entries.ts";
import type { Place } from "./registry.ts";
import { type Row, tagOf } from "./rows.ts";

/** A decoded entry's weight beside its text: objects, and the fingerprints kept with it. */
const ENTRY_OVERHEAD = 1000;

export interface Copy {
  entry: StepEntry | ReplyEntry;
  tag: string;
  /** Nothing while the journal has yet to accept the entry. */
  epoch: string | undefined;
}

/**
 * Step entries never change, so an isolate keeps those that it has decoded and asks only for the rest.
 * It also keeps what it could not write, which carries a conversation through an outage.
 */
const copies = new LRUCache<string, Copy>({ maxSize: 16 * 1024 * 1024 });

const nameOf = ({ shard, jurisdiction }: Place, key: string): string => `${shard}${jurisdiction ?? ""}${key}`;

export function copyOf(place: Place, key: string): Copy | undefined {
  return copies.get(nameOf(place, key));
}

export function keepCopy(place: Place, { key, sealed }: Row, entry: Copy["entry"], epoch?: string): void {
  copies.set(
    nameOf(place, key),
    { entry, epoch, tag: tagOf(sealed) },
    { size: sealed.length + ENTRY_OVERHEAD },
  );
}

export function dropCopy(place: Place, key: string): void {
  copies.delete(nameOf(place, key));
}
