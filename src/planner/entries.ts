// What the journal stores. These shapes are a stored format: a field may be added, never changed.
import type { CompressorName } from "../compress/types.ts";
import type { Answer, ToolDefinition } from "../protocols/protocol.ts";
import type { Mode, Policy } from "./policy.ts";

/** What was forwarded for one step of history. Written once, before forwarding, and never changed. */
export interface StepEntry {
  /** One for each of the step's parts. */
  parts: PartRecord[];
  /** Copied from the reply's own entry when the step is first seen. */
  reply?: ReplyEntry;
  fold?: Fold;
  /** The client had edited its history here. */
  edited?: true;
}

export interface PartRecord {
  /** Without a result's texts, which are counted one by one. */
  tokens: number;
  texts?: TextRecord[];
}

export interface TextRecord {
  tokens: number;
  view?: StoredView;
}

export interface StoredView {
  text: string;
  tokens: number;
  ref: string;
  lossy: boolean;
  /** Absent for a fold's digest. */
  compressor?: CompressorName;
  /** The ids of earlier texts that it refers to. */
  dependsOn?: string[];
}

/**
 * What belongs to one reply and not to the request alone, because a retry can get another reply.
 * It waits in the journal until the client sends that reply back.
 */
export interface ReplyEntry {
  pins?: Pins;
  /** As the first release filed it. An outline takes its place. */
  baseline?: Baseline;
  outline?: Outline;
  /** The current values of a stabilised system prompt, added at the end of the request. */
  note?: Note;
  hidden?: HiddenExchange;
  /** A compaction made after the provider refused the request as too long. */
  fold?: Fold;
  /** The provider refused a signature, so thinking before this turn stays out. */
  thinkingFrom?: number;
  /** With the thinking gone, the tool could be added at last. */
  tool?: AddedTool;
  /** The one-hour cache was bought when the conversation came back to a cold one. */
  longCache?: boolean;
  /** An upstream could not defer tools and was sent them all, so they stay in the prompt. */
  endsDeferral?: true;
  /** The request that this reply answered. */
  visit?: CacheSnapshot;
  origin?: ReplyOrigin;
  /** This conversation's own reply entries for earlier steps that are on record for a twin, by step key. */
  earlier?: Record<string, ReplyEntry>;
  /** It is not known which conversation got this reply, so no entry up to here is used. */
  unsure?: true;
}

/** What a reply is known by when a client sends it back, whole or in part. */
export interface ReplyMarks {
  /** A digest of the history before it, and of its first call's id or else its text. */
  identity: string;
  /** How its text begins, without spacing. */
  opening: string;
  calls?: true;
  /** Digests of its thinking's signatures. */
  thoughts: string[];
}

export interface ReplyOrigin extends ReplyMarks {
  conversationId: string;
  /** Tells the request from a retry of it. */
  request: string;
  /** A digest of the request's system prompt, tools and mode. */
  asker: string;
  /** Set while the reply is still coming: the number of hidden rounds so far. */
  unfinished?: number;
}

/** What a conversation keeps from its first request, whatever is changed later. */
export interface Pins {
  conversationId: string;
  mode: Mode;
  policy: Policy;
  group?: "treated" | "holdout";
  tool?: AddedTool;
  deferral?: Deferral;
  /** The instruction to be brief, added to the opening message. */
  instruction?: Note;
  /** Whether the one-hour cache lifetime is bought. */
  longCache?: boolean;
  /** No cache key is added, since on this model one would only split the cache. */
  sharesCache?: boolean;
}

export interface AddedTool {
  definition: ToolDefinition;
  tokens: number;
  /** It is offered from the request that ends with this turn, and not from the first. */
  from?: number;
  /** It is declared after that turn, because a change to the list of tools would cost the model its reasoning. */
  inHistory?: true;
}

/** The tools that are left out of the prompt until the model searches for them. */
export interface Deferral {
  /** The search tool, whose description lists their names. */
  tool: AddedTool;
  tools: [name: string, tokens: number][];
  /** The first message has kept a tool loaded, so the preamble is not the one that colleagues have cached. */
  isOwnPreamble?: boolean;
}

export interface Note {
  text: string;
  tokens: number;
}

/** The system prompt and tools as first sent, for a client whose own vary for no reason. */
export interface Baseline {
  system: string[];
  /** JSON source. */
  tools: string[];
  /** Equal for the same tools in any order. */
  toolSet: string;
  keys: PreambleKeys;
  tokens: number;
}

/** What it takes to make a baseline again from a later request, which is far less than a copy. */
export interface Outline extends Pick<Baseline, "toolSet" | "keys" | "tokens"> {
  /** The dates, times, ids and counters in each string of the system prompt. */
  values: string[][];
  toolCount: number;
  /** The order of the tools and of their fields. */
  toolOrder: string;
  /** Digests of the exact texts, which show whether they have been made again. */
  exact: PreambleKeys;
}

/** Digests of what comes before the history. */
export interface PreambleKeys {
  tools: string;
  system: string;
}

/** Retrievals and searches for tools that the client did not see. */
export interface HiddenExchange {
  /** Whole rounds before the last. Messages are JSON source. */
  rounds: { messages: string[]; answers: Answer[] }[];
  /** Calls of the last round, each with the number of the client's calls that came before it. */
  beside: { call: string; after: number; answer: Answer }[];
  tokens: number;
  /** The share of `tokens` that is searches for tools, with the definitions that they loaded. */
  searchTokens?: number | undefined;
}

/** A request as the provider's cache saw it, from which the next one's hit is predicted. */
export interface CacheSnapshot {
  at: number;
  /** Since the request before it. */
  pauseMs?: number;
  model: string;
  settings: string;
  /** As the client sent them, and as they were forwarded. */
  received: PreambleKeys;
  sent: PreambleKeys;
  /** Our own counts of what was forwarded. */
  preambleTokens: number;
  historyTokens: number;
  /** By how much deferred tools had shortened the preamble. */
  deferredTokens?: number | undefined;
  thoughts: number;
  /** The provider's counts: the whole prompt, and the part that it now has cached. */
  promptTokens: number;
  cachedTokens: number;
  lifetimeMs: number;
  /** The turn before which every replaced original is known to be in storage. */
  storedUpTo: number;
  /** Whether the plan had a marker of the gateway's own at the history's end. */
  marked?: boolean;
  /** Whether it was forwarded with the same preamble as the request before it. */
  steady?: boolean;
  /** The upstream whose cache this is. */
  upstream?: string;
  /** The provider's tokens for each of ours. */
  scale?: number;
}

export interface Fold {
  depth: "collapse" | "retire" | "compact";
  reason: "cold" | "rent" | "window" | "overflow" | "always";
  /** A span replaces any earlier one that it covers. */
  spans: FoldedSpan[];
  /** New views by text id. Null restores the original. */
  views: Record<string, StoredView | null>;
  /** Thinking before this turn is left out. */
  thinkingFrom?: number;
  /** Thinking from the first of these turns up to the second is left out. */
  thinkingGap?: { from: number; to: number };
  /** Hidden retrievals before this turn are left out. */
  retrievalsFrom?: number;
  tool?: AddedTool;
  /** The last turns that this fold leaves as they were, and that the next is expected to. */
  intactUpTo: number;
  settledUpTo: number;
  calls: number;
  tokensRemoved: number;
}

/** Whole exchanges, from a model's turn to a client's, that one note stands in for. */
export interface FoldedSpan {
  from: number;
  to: number;
  /** Turns in between that stay. */
  except?: number[];
  note: Note;
  /** The later turn whose end carries the note. Without one, the turn before the span does. */
  noteAt?: number;
  /** Names the transcript of the turns. */
  ref: string;
}
