// Everything outside a request that its plan depends on, as plain data, so that planning does no I/O.
import type { CompressorName } from "../compress/types.ts";
import { contextWindowOf, type PriceOverrides, ratesFor } from "../prices/index.ts";
import type { DeferralTerms } from "../protocols/deferral.ts";
import { cachesAtMessageEnds, guessWindowOf } from "../protocols/model-rules.ts";
import type { Caching } from "../protocols/protocol.ts";
import type { Recognised } from "../protocols/recognise.ts";
import type { Conversation } from "../protocols/shape.ts";
import type { Rates } from "../tokens/usage.ts";
import type { ToolHabits } from "./deferral/price.ts";
import type { Pins } from "./entries.ts";
import type { Policy } from "./policy.ts";
import { type PriceStep, priceStepOf } from "./price-step.ts";

/** How the upstream caches prompts. Prices are multiples of the plain input price. */
export interface CacheTerms {
  kind: "markers" | "automatic" | "none";
  read: number;
  write: number;
  /** Of an automatic cache. Markers state their own. */
  lifetimeMs: number;
}

export interface Renewed {
  byGatewayAt: number | undefined;
  byClientAt: number | undefined;
  /** What the conversation may still lose, and what the hour would have saved it for each token. Both are in input prices. */
  allowance?: number;
  hourAdvantage?: number;
}

export interface PlanInputs {
  now: number;
  /** Today's policy. */
  policy: Policy;
  /** What the conversation gets if it turns out to be new. */
  fresh: Pick<Pins, "conversationId" | "mode" | "group" | "longCache" | "sharesCache">;
  /** Replay what is on record, and make no new views or folds. */
  paused: boolean;
  pausedCompressors: CompressorName[];
  /** "read-only" is a token count, which changes no state. */
  journal: "writable" | "read-only" | "unreachable";
  cache: CacheTerms;
  /** The model's context window, in tokens. */
  window: number;
  /** Nobody has stated the window, so no fold is forced by it. */
  windowIsGuess?: boolean;
  priceStep?: PriceStep | undefined;
  /** An agent that caches and compacts by itself, such as Claude Code. */
  selfManaging: boolean;
  /** The client says that this request is its own compaction. */
  compacting: boolean;
  /** Whether refs can be fetched outside the request: from storage, or by a library's caller. */
  keepsOriginals: boolean;
  /** The caller resolves refs itself, so views may omit information without a tool. */
  callerRetrieves?: boolean;
  /** When other requests last sent each prefix, by the keys that their plans gave. */
  prefixesSentAt?: ReadonlyMap<string, number>;
  /** The owner's conversations nearly always end at this length, so a cache write would not be read. */
  usuallyLast?: boolean;
  /** When renewals last read the previous request's cache. */
  renewed?: Renewed;
  /** Set where the upstream and the model can defer tools, and the caller answers searches for them. */
  deferral?: DeferralTerms | undefined;
  toolHabits?: ToolHabits;
  /** What the provider refused the previous attempt for. */
  refused?: { signature?: boolean; overflow?: boolean };
  /** The client has no way of its own to get past that overflow. */
  stranded?: boolean;
  /** A model's summary for the compaction that the previous plan proposed. */
  summary?: string;
}

/** What a caller knows. Whatever it leaves out follows from the policy and the model, or has a default. */
export interface KnownInputs extends Partial<Omit<PlanInputs, "cache">> {
  policy: Policy;
  prices?: PriceOverrides;
  /** False for an upstream that has no prompt cache. */
  hasCache?: boolean;
}

const USUAL_PRICES = { read: 0.1, write: 1.25 };
const NO_CACHE: CacheTerms = { kind: "none", read: 1, write: 1, lifetimeMs: 0 };

function cacheTermsOf(caching: Caching, conversation: Conversation, rates: Rates | undefined): CacheTerms {
  const prices = rates?.input
    ? { read: rates.cacheRead / rates.input, write: rates.cacheWrite / rates.input }
    : USUAL_PRICES;
  const lifetimeMs = caching.kind === "automatic" ? caching.lifetimeMs(conversation) : 0;
  return { kind: caching.kind, ...prices, lifetimeMs };
}

/** The gateway, the library and replay all put their inputs together here. */
export function planInputs({ protocol, conversation }: Recognised, known: KnownInputs): PlanInputs {
  const { prices, hasCache = true, window, fresh, ...rest } = known;
  const { model } = conversation;
  const statedWindow = known.policy.contextWindow ?? window ?? contextWindowOf(model);
  return {
    now: 0,
    fresh: {
      conversationId: "",
      mode: known.policy.mode,
      ...fresh,
      ...(cachesAtMessageEnds(model) && { sharesCache: true }),
    },
    paused: false,
    pausedCompressors: [],
    journal: "writable",
    selfManaging: false,
    compacting: false,
    keepsOriginals: true,
    ...rest,
    cache: hasCache
      ? cacheTermsOf(protocol.caching, conversation, ratesFor(model, { overrides: prices }))
      : NO_CACHE,
    window: statedWindow ?? guessWindowOf(model),
    windowIsGuess: statedWindow === undefined,
    priceStep: priceStepOf(model, prices),
  };
}
