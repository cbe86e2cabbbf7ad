import type { Hint, Session } from "../agents/agent.ts";
import type { CompressorName } from "../compress/types.ts";
import type { Fold } from "../planner/entries.ts";
import type { Mode } from "../planner/policy.ts";
import type { Tags } from "../tenancy/tags.ts";
import type { Usage } from "../tokens/usage.ts";
import type { PricedAttempt } from "./attempts.ts";
import type { ToolUse } from "./catalogues/use.ts";

/** Dollars saved against the same request sent direct. Each may be negative; the net is their sum. */
export interface Savings {
  compression: number;
  /** Rent no longer paid, less cache rewrites. */
  folds: number;
  stabilisation: number;
  /** What renewals and the one-hour cache earned, less what they cost. */
  lifetime: number;
  /** Retrieval rounds, summaries and the added tool. */
  overhead: number;
}

export const MISS_CAUSES = [
  "first_request",
  "idle_expiry",
  "model_changed",
  "tools_changed",
  "system_changed",
  "history_edited",
  "fold",
  "provider",
  /** Trimtab changed the prefix without a fold, which is a bug. */
  "gateway",
  "failover",
] as const;

export interface Miss {
  cause: (typeof MISS_CAUSES)[number];
  /** Where the prefix broke, such as "system" or "turn 14". */
  place: string;
  tokens: number;
  lostUsd: number | undefined;
}

/** Something out of the ordinary that happened to a request. */
export type Notice =
  | "thinking_dropped"
  | "reasoning_dropped"
  | "overflow_compacted"
  | "journal_unreachable"
  | "deferral_refused"
  | "paused"
  | "planning_failed"
  | "cut_off"
  | "retried"
  | "failover"
  | "location_refused";

/** A view first forwarded in this request. */
export interface ViewRecord {
  ref: string;
  tool: string;
  compressor: CompressorName;
  lossy: boolean;
  tokensBefore: number;
  tokensAfter: number;
  /** Names the exact text that was sent. Null if a fold in the same request took its place. */
  viewId?: string | null;
}

/** One digest of a fold, and the original that it replaced. */
export interface FoldPart {
  ref: string;
  viewId: string;
  label: string;
}

/** A fold made by this request. */
export interface FoldRecord extends Pick<Fold, "depth" | "reason" | "calls" | "tokensRemoved"> {
  /** The price of writing the rest of the conversation to the cache again. */
  costUsd: number | undefined;
  refs: string[];
  parts?: FoldPart[];
}

/** One request in the ledger. A dollar figure is undefined, never zero, when the price is unknown. */
export interface LedgerEntry {
  id: string;
  /** Milliseconds since the epoch. */
  at: number;
  tenantId: string;
  ownerId: string;
  keyId: string;
  /** As they were at the time. */
  ownerName?: string;
  keyName?: string;
  tags?: Tags;
  session?: Session;
  conversationId: string | undefined;
  /** How many replies the conversation held when this request was sent. */
  turn: number;
  upstream: string;
  protocol: string;
  /** "claude-code", "codex", "gemini-cli" or "other". */
  client: string;
  model: string;
  mode: Mode;
  /** The side of the holdout, when the conversation began while one was running. */
  group: "treated" | "holdout" | undefined;
  /** The client's own label, from x-trimtab-arm. */
  arm: string | undefined;
  status: number;
  outcome: "complete" | "cancelled" | "failed";
  /** The provider did not report all of the usage, so some of it is our own count. */
  estimated: boolean;
  /** The caller pays a flat fee: its figures are tokens, and its dollar fields are undefined. */
  subscription: boolean;
  /** What a request on a flat fee would have cost at API prices. It is not spend. */
  subscriptionValueUsd?: number | undefined;
  /** Every round, hidden retrievals and summaries included. */
  usage: Usage;
  costUsd: number | undefined;
  tokensBefore: number;
  tokensAfter: number;
  /** In `shadow` mode, what would have been saved: it must not be added to real savings. */
  savings: Savings | undefined;
  views: ViewRecord[];
  retrievals: number;
  /** New calls that exactly repeat an earlier one. */
  repeatedCalls: number;
  fold: FoldRecord | undefined;
  miss: Miss | undefined;
  /** Time since the conversation's previous request. */
  pauseMs: number | undefined;
  hints: Hint[];
  notices: Notice[];
  /** Time until the provider's response headers. */
  latencyMs: number;
  /** Set for a cache renewal, which the gateway sent in a pause and no client asked for. */
  purpose?: "renewal";
  /** The rewrite that this request was spared, because renewals had kept its cache warm. */
  renewalEarnedUsd?: number;
  /** The upstream that would have served this request, had it not been failing. */
  movedFrom?: string | undefined;
  /** Set when tools were deferred. `savedUsd` is net of searches, and is a part of `savings.compression`. */
  deferral?: { searches: number; savedUsd: number | undefined } | undefined;
  toolUse?: ToolUse | undefined;
  /** Every call to a provider behind this entry, in order. */
  attempts?: PricedAttempt[];
}
