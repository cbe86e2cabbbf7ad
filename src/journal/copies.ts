// Step entries never change, so an isolate keeps those that it has decoded and asks only for the rest.
// It also keeps what it could not write, which carries a conversation through an outage.
import { journalCopies } from "../isolate.ts";
import type { ReplyEntry, StepEntry } from "../planner/entries.ts";
import type { ShardAddress } from "./registry.ts";
import { type Row, tagOf } from "./rows.ts";

/** A decoded entry's weight beside its text: objects, and the fingerprints kept with it. */
const ENTRY_OVERHEAD = 1000;

export interface Copy {
  entry: StepEntry | ReplyEntry;
  tag: string;
  /** Nothing while the journal has yet to accept the entry. */
  epoch: string | undefined;
}

const nameOf = ({ shard, jurisdiction }: ShardAddress, key: string): string =>
  `${shard}${jurisdiction ?? ""}${key}`;

export function copyOf(address: ShardAddress, key: string): Copy | undefined {
  return journalCopies.get(nameOf(address, key));
}

export function keepCopy(
  address: ShardAddress,
  { key, sealed }: Row,
  entry: Copy["entry"],
  epoch?: string,
): void {
  journalCopies.set(
    nameOf(address, key),
    { entry, epoch, tag: tagOf(sealed) },
    { size: sealed.length + ENTRY_OVERHEAD },
  );
}

export function dropCopy(address: ShardAddress, key: string): void {
  journalCopies.delete(nameOf(address, key));
}
