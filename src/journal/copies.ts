// Entries never change, so an isolate keeps those that it has decoded and asks only for the rest.
// It also keeps what it could not write, which carries a conversation through an outage.
import { journalCopies } from "../isolate.ts";
import type { ShardAddress } from "./registry.ts";
import type { ReplyQuery } from "./reply-keys.ts";
import type { Opened } from "./seal.ts";

/** A decoded entry's weight beside its text: objects, and the fingerprints kept with it. */
const ENTRY_OVERHEAD = 1000;

export interface Copy extends Pick<Opened, "key" | "entry"> {
  /** Nothing while the journal has yet to accept the entry. */
  epoch: string | undefined;
}

const nameOf = ({ shard, jurisdiction }: ShardAddress, key: string): string =>
  `${shard}${jurisdiction ?? ""}${key}`;

export function copyOf(address: ShardAddress, name: string): Copy | undefined {
  return journalCopies.get(nameOf(address, name));
}

export function keepCopy(address: ShardAddress, opened: Opened, epoch?: string, name = opened.key): void {
  const { key, entry, bytes } = opened;
  journalCopies.set(nameOf(address, name), { key, entry, epoch }, { size: bytes + ENTRY_OVERHEAD });
}

export function dropCopy(address: ShardAddress, name: string): void {
  journalCopies.delete(nameOf(address, name));
}

/** A reply's copy is kept as this asker's latest in these words, and as anyone's latest to this history. */
export function replyCopyNames({ after, identity, asker }: Omit<ReplyQuery, "calls">): string[] {
  return [`${identity} ${asker}`, `${after} `];
}
