// What the gateway keeps of a conversation's last request while it may be renewed. These shapes are stored.
import type { LedgerEntry } from "../metering/entry.ts";
import type { PauseKind } from "../planner/caching/pause-odds.ts";
import type { CachedPrompt, Pause } from "../planner/caching/pauses.ts";

/** A request that the Worker hands to its owner's Warmer. */
export interface Held {
  /** The request's own ledger entry, whose labels each renewal takes. */
  entry: LedgerEntry & { conversationId: string };
  /** The journal's keys of this request and of the one before it. */
  keys: string[];
  /** An agent's thread, in which a new conversation ends the old one, as after a compaction. */
  thread: string | undefined;
  /** Names the `trimtab wrap` that started the client. */
  run: string | undefined;
  kind: PauseKind;
  prompt: Omit<CachedPrompt, "sharedTokens">;
  preambleTokens: number;
  /** In dollars per token. */
  rates: Pause["rates"];
  /** An `Envelope`, sealed. */
  envelope: string;
  /** The names of the body's blocks, in order. */
  blocks: string[];
}

/** Everything of a renewal but its body. The path and the headers can hold the caller's own API key. */
export interface Envelope {
  /** The address that the request went to. Its renewals go nowhere else. */
  baseUrl: string;
  usesStoredCredential: boolean;
  path: string;
  headers: [string, string][];
}

/** A held request, and what has happened in the pause since. */
export interface HeldPause extends Held {
  /** What renewals may still cost this conversation, in dollars. */
  allowance: number;
  /** What the one-hour cache would have saved in the conversation's pauses so far, for each token, in input prices. */
  hourAdvantage: number;
  /** The renewals that the provider has answered, and the tries at the next that it has not. */
  renewals: number;
  retries: number;
  /** When the cache was last read, by anyone. */
  readAt: number;
  /** No renewal follows, and the content goes at the next alarm. */
  stopped?: boolean;
  /** The pause's length has been added to its owner's counts. */
  counted?: boolean;
}

export interface SealedBlock {
  name: string;
  sealed: Uint8Array;
}
