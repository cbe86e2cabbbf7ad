import type { CallContext, CompressorName } from "../compress/types.ts";
import type { Caching } from "../protocols/protocol.ts";
import type { Conversation } from "../protocols/shape.ts";
import type { Rates } from "../tokens/usage.ts";
import type { Pins } from "./entries.ts";
import type { Policy } from "./policy.ts";

/** How the upstream caches prompts. Prices are multiples of the plain input price. */
export interface CacheTerms {
  kind: "markers" | "automatic" | "none";
  read: number;
  write: number;
  /** Of an automatic cache. Markers state their own. */
  lifetimeMs: number;
}

export const DEFAULT_WINDOW = 128_000;
const USUAL_PRICES = { read: 0.1, write: 1.25 };

/** `caching` is absent for an upstream known to have no cache, and `rates` for an unknown price. */
export function cacheTermsOf(
  caching: Caching | undefined,
  conversation: Conversation,
  rates?: Rates,
): CacheTerms {
  if (!caching) return { kind: "none", read: 1, write: 1, lifetimeMs: 0 };
  const prices = rates?.input
    ? { read: rates.cacheRead / rates.input, write: rates.cacheWrite / rates.input }
    : USUAL_PRICES;
  return {
    kind: caching.kind,
    ...prices,
    lifetimeMs: caching.kind === "automatic" ? caching.lifetimeMs(conversation) : 0,
  };
}

/** Everything outside the request that a plan depends on, so that planning itself does no I/O. */
export interface Situation {
  now: number;
  /** Today's policy. */
  policy: Policy;
  /** What the conversation gets if it turns out to be new. */
  fresh: Pick<Pins, "conversationId" | "mode" | "group" | "longCache">;
  paused: boolean;
  pausedCompressors: CompressorName[];
  /** "read-only" is a token count, which changes no state. */
  journal: "writable" | "read-only" | "unreachable";
  cache: CacheTerms;
  /** The model's context window, in tokens. */
  window: number;
  /** An agent that caches and compacts by itself, such as Claude Code. */
  selfManaging: boolean;
  /** The client says that this request is its own compaction. */
  compacting: boolean;
  /** Whether refs can be fetched outside the request: from storage, or by a library's caller. */
  keepsOriginals: boolean;
  /** The caller resolves refs itself, so views may omit information without a tool. */
  callerRetrieves?: boolean;
  /** Whether another conversation has lately sent the preamble with this key. */
  sharesPreamble(key: string): boolean;
  /** The owner's conversations nearly always end at this length, so a cache write would not be read. */
  usuallyLast?: boolean;
  onCompressorFailure?: CallContext["onFailure"];
  /** What the provider refused the previous attempt for. */
  refused?: { signature?: boolean; overflow?: boolean };
  /** A model's summary for the compaction that the previous plan proposed. */
  summary?: string;
}
