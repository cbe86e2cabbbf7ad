// What passes between an isolate and a shard of the journal.
import type { LedgerEntry } from "../metering/entry.ts";
import type { ReplyQuery } from "./reply-keys.ts";

export interface Row {
  key: string;
  sealed: Uint8Array;
}

export interface Write {
  conversationId: string;
  retentionMs: number;
  /** Never replace what has the key. */
  steps: Row[];
  replies: Row[];
  /** The request's ledger row, should it never write its own. */
  estimate?: LedgerEntry | undefined;
  precondition?: WritePrecondition | undefined;
  /** The conversation was on record when the request began. If it no longer is, it has been deleted. */
  continues?: boolean;
}

/** What a caller that skipped its read took the journal to hold. */
export interface WritePrecondition {
  epoch: string;
  /** The search would find this row, and no other request's. */
  reply: { query: ReplyQuery; key: string };
}

/** Tells one sealed entry from any other, by the cipher's own authentication tag. */
export const tagOf = (sealed: Uint8Array): string => String.fromCharCode(...sealed.subarray(-16));

export interface Found {
  /** Changes whenever entries are deleted, which voids the copies that isolates hold. */
  epoch: string;
  rows: Row[];
}
