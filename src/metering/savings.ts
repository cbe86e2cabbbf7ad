// Estimates what one request would have cost without the gateway. It starts from the provider's own
// usage and undoes our changes one at a time, so caching that the client already had earns nothing.

import { LIFETIME_MS } from "../planner/caching/breakpoints.ts";
import { minimumCachedTokens } from "../planner/caching/minimum.ts";
import { isStabilised, samePreamble, systemOf } from "../planner/caching/preamble.ts";
import {
  hasExpired,
  MIN_AUTOMATIC_TOKENS,
  pauseOf,
  promptSizeOf,
  scaleOf,
  wasKeptWarm,
} from "../planner/caching/snapshot.ts";
import { sum } from "../planner/history/draft.ts";
import type { Plan } from "../planner/plan.ts";
import { costOf } from "../prices/index.ts";
import { countTokens } from "../tokens/index.ts";
import { NO_USAGE, promptTokensOf, type Rates, type Usage } from "../tokens/usage.ts";
import type { Savings } from "./entry.ts";

/** An automatic cache is read in whole steps of this many tokens. */
const AUTOMATIC_STEP = 128;

type UncachedTier = "input" | "cacheWrite" | "cacheWrite1h";

function uncachedTierOf(usage: Usage): UncachedTier {
  const tiers = ["cacheWrite", "cacheWrite1h"] as const;
  return tiers.find((tier) => usage[tier] > usage.input) ?? "input";
}

/** The same prompt with another amount read from the cache. */
function reading(usage: Usage, wanted: number, tier = uncachedTierOf(usage)): Usage {
  const cacheRead = Math.max(0, Math.min(wanted, usage.cacheRead + usage[tier]));
  return { ...usage, cacheRead, [tier]: usage[tier] + usage.cacheRead - cacheRead };
}

/** Whether the previous request's prefix was there to be read. */
function wasWarm(plan: Plan): boolean {
  const snapshot = plan.draft.previous?.snapshot;
  if (!snapshot || hasExpired(plan) || plan.divergesAt !== undefined) return false;
  return snapshot.model === plan.conversation.model && samePreamble(snapshot.sent, plan.preamble.sent);
}

const boughtHour = ({ draft, breakpoints, conversation }: Plan): boolean =>
  draft.longCache && (breakpoints.lengthened || conversation.markers.length === 0);

/** Whether the same request sent direct would have found its cache expired, where ours did not. */
const outlivedDirectCache = (plan: Plan): boolean =>
  wasKeptWarm(plan) ||
  (boughtHour(plan) &&
    (pauseOf(plan) ?? 0) > LIFETIME_MS["5m"] &&
    plan.inputs.renewed?.byClientAt === undefined);

/** Whether deferring has left a preamble that no colleague has cached: one of its own, or one too short. */
function leftSharedCache(plan: Plan): boolean {
  const { deferred, pins, preamble, draft, conversation, inputs } = plan;
  const sharesPreamble =
    inputs.cache.kind === "automatic" || conversation.markers.some(({ place }) => place === "preamble");
  if (!deferred || !sharesPreamble || wasWarm(plan)) return false;
  const tokens = preamble.tokens + (draft.tool?.tokens ?? 0);
  return pins.deferral?.isOwnPreamble === true || tokens < minimumCachedTokens(conversation.model);
}

/** Whether the estimate needs to know if others in the tenant were using the model. */
export const dependsOnColleagues = (plan: Plan): boolean =>
  outlivedDirectCache(plan) || leftSharedCache(plan);

/** The same prompt after its cache has expired. Other conversations may have kept the preamble warm. */
function expired(plan: Plan, usage: Usage, scale: number, wasQuiet: boolean, tier: UncachedTier): Usage {
  return reading(usage, wasQuiet ? 0 : Math.min(usage.cacheRead, plan.preamble.tokens * scale), tier);
}

function withoutRenewals(plan: Plan, usage: Usage, scale: number, wasQuiet: boolean): Usage {
  const isLong = plan.draft.previous?.snapshot.lifetimeMs === LIFETIME_MS["1h"];
  return wasKeptWarm(plan)
    ? expired(plan, usage, scale, wasQuiet, isLong ? "cacheWrite1h" : "cacheWrite")
    : usage;
}

function withoutLongCache(plan: Plan, usage: Usage, scale: number, wasQuiet: boolean): Usage {
  if (!boughtHour(plan)) return usage;
  const short = { ...usage, cacheWrite: usage.cacheWrite + usage.cacheWrite1h, cacheWrite1h: 0 };
  return outlivedDirectCache(plan) ? expired(plan, short, scale, wasQuiet, "cacheWrite") : short;
}

function withoutRewrite(plan: Plan, usage: Usage, scale: number): Usage {
  const { unseenFold, previous } = plan.draft;
  if (!unseenFold || !previous || !wasWarm(plan) || outlivedDirectCache(plan)) return usage;
  const old = promptTokensOf(usage) - plan.draft.sentTokens(previous.turn) * scale;
  const cached = plan.pins.mode === "shadow" ? old : previous.snapshot.cachedTokens;
  return reading(usage, Math.max(usage.cacheRead, Math.min(old, cached)));
}

/** The tokens of the system prompt that come after its last volatile value. */
function tokensAfterChange({ conversation, preamble }: Plan): number {
  const [first, current] = [(preamble.system ?? []).join("\n"), systemOf(conversation).join("\n")];
  if (first === current) return 0;
  let same = 0;
  while (same < first.length && first.at(-1 - same) === current.at(-1 - same)) same++;
  return countTokens(first.slice(first.length - same));
}

function withoutStabilisation(plan: Plan, usage: Usage, scale: number): Usage {
  if (!isStabilised(plan)) return usage;
  if (plan.inputs.cache.kind === "markers") {
    const marked = plan.breakpoints.preamble !== undefined || plan.breakpoints.turns.size > 0;
    return marked ? { ...NO_USAGE, input: promptTokensOf(usage), output: usage.output } : usage;
  }
  const [was, is] = [plan.draft.previous?.snapshot.received, plan.preamble.received];
  if (!was || samePreamble(was, is) || samePreamble(is, plan.preamble.sent)) return usage;
  // An automatic cache would still have matched up to the change, if that much is long enough to keep.
  const matched = was.tools === is.tools ? (plan.preamble.tokens - tokensAfterChange(plan)) * scale : 0;
  const withTool = matched + (plan.draft.tool?.tokens ?? 0) * scale;
  return reading(usage, matched < MIN_AUTOMATIC_TOKENS ? 0 : Math.min(usage.cacheRead, withTool));
}

/** Colleagues who were at work had probably cached the whole catalogue, which would then have cost only a read. */
function withoutDeferring(plan: Plan, usage: Usage, scale: number, wasQuiet: boolean): Usage {
  if (wasQuiet || !leftSharedCache(plan)) return usage;
  return reading(usage, Math.max(usage.cacheRead, plan.preamble.tokens * scale));
}

/** Views and deferring can leave a prompt too short to be cached, where the client's own would have been. */
function withoutShortening(plan: Plan, usage: Usage, scale: number): Usage {
  const { draft, conversation, inputs, deferred } = plan;
  const { kind } = inputs.cache;
  const clientCaches = kind === "automatic" || (kind === "markers" && conversation.markers.length > 0);
  if (!draft.previous || !clientCaches || !wasWarm(plan) || outlivedDirectCache(plan)) return usage;
  const old = promptTokensOf(usage) - draft.sentTokens(draft.previous.turn) * scale;
  const removed =
    (deferred?.savedTokens ?? 0) +
    sum(draft.turns.slice(0, draft.previous.turn), (turn) => draft.sizeOf(turn).compressed);
  const minimum = minimumCachedTokens(conversation.model);
  return old < minimum && old + removed * scale >= minimum ? reading(usage, old) : usage;
}

/** The price of a token that lies so far from the prompt's end. */
function rateAt(distance: number, usage: Usage, rates: Rates): number {
  let reach = 0;
  for (const tier of ["input", "cacheWrite", "cacheWrite1h"] as const) {
    reach += usage[tier];
    if (distance < reach) return rates[tier];
  }
  return usage.cacheRead > 0 ? rates.cacheRead : rates[uncachedTierOf(usage)];
}

/**
 * How far from the prompt's end the previous request ended, by the provider's own counts. Ours leave out
 * thinking, and would price an old result as new because the cache stopped a little short of it.
 */
function distanceToOld({ draft, inputs, conversation }: Plan, usage: Usage): number {
  if (!draft.previous || draft.unseenFold) return 0;
  const step = inputs.cache.kind === "automatic" ? AUTOMATIC_STEP : 0;
  const { promptTokens, cachedTokens } = draft.previous.snapshot;
  return promptTokensOf(usage) - (conversation.readLast ? cachedTokens : promptTokens) + step;
}

/** How much of the planned prompt the gateway's own markers would have had the provider keep. */
function markedTokens(plan: Plan, prompt: number, scale: number): number {
  const { draft, breakpoints } = plan;
  const last = Math.max(-1, ...breakpoints.turns.keys());
  return last >= 0 || breakpoints.preamble ? prompt - draft.sentTokens(last + 1) * scale : 0;
}

/** In `shadow` mode the provider saw the client's own request. This is what it would have reported for ours. */
function predictedUsage(plan: Plan, actual: Usage, scale: number): Usage {
  const { draft, preamble, breakpoints, inputs } = plan;
  const { before, after } = promptSizeOf(plan);
  const prompt = promptTokensOf(actual) - (before - after) * scale;
  const live = draft.sentTokens(draft.previous?.turn) * scale;
  const old = Math.min(prompt - live, draft.previous?.snapshot.promptTokens ?? 0);
  const placesMarkers = isStabilised(plan) && inputs.cache.kind === "markers";
  const isOurs = placesMarkers
    ? draft.previous?.snapshot.marked
    : !samePreamble(preamble.received, preamble.sent);
  // Where the client's own request found the start of the prompt, ours would have found the added tool too.
  const found = placesMarkers ? (breakpoints.warmTokens ?? 0) * scale : actual.cacheRead;
  const shared = found && found + (draft.tool?.tokens ?? 0) * scale;
  const readable = isOurs && wasWarm(plan) ? old : Math.min(shared, draft.previous ? old : prompt);
  const intact =
    draft.unseenFold && (preamble.tokens + draft.sentTokens(0, draft.unseenFold.intactUpTo + 1)) * scale;
  const kept = placesMarkers ? markedTokens(plan, prompt, scale) : prompt;
  const cacheRead = Math.max(0, Math.min(readable, kept, intact ?? Infinity));
  const usage = { ...NO_USAGE, input: Math.max(0, prompt - kept), cacheRead, output: actual.output };
  usage[placesMarkers ? "cacheWrite" : uncachedTierOf(actual)] += Math.max(0, kept - cacheRead);
  return usage;
}

export interface Estimate {
  savings: Savings;
  /** What a fold that the cache had not seen cost to write. */
  rewriteUsd: number;
  /** The part of `savings.compression` that deferred tools earned, less the rent on what searches loaded. */
  deferralUsd: number;
  /** The part of `savings.lifetime` that renewals earned, if they kept this request's cache warm. */
  renewalEarnedUsd: number | undefined;
}

/**
 * `reported` is the first round's usage. Later rounds are pure overhead, which the caller adds.
 * `wasQuiet`: the ledger shows that nobody in the tenant had used the model just before.
 */
export function estimateSavings(plan: Plan, reported: Usage, rates: Rates, wasQuiet: boolean): Estimate {
  const { draft, pins } = plan;
  const scale = scaleOf(plan, reported);
  const actual = pins.mode === "shadow" ? predictedUsage(plan, reported, scale) : reported;
  const unrenewed = withoutRenewals(plan, actual, scale, wasQuiet);
  const shortLived = withoutLongCache(plan, unrenewed, scale, wasQuiet);
  const unfolded = withoutRewrite(plan, shortLived, scale);
  const unstabilised = withoutStabilisation(plan, unfolded, scale);
  const undeferred = withoutDeferring(plan, unstabilised, scale, wasQuiet);
  const direct = withoutShortening(plan, undeferred, scale);
  const [paid, asShort, asUnfolded, asDirect] = [actual, shortLived, unfolded, unstabilised].map((usage) =>
    costOf(usage, rates),
  ) as [number, number, number, number];

  // Where an automatic cache charges for writes, its plain input is only what is left over from a step.
  const writesAll = plan.inputs.cache.kind === "automatic" && direct.cacheWrite > 0;
  const tiers = writesAll ? { ...direct, input: 0, cacheWrite: direct.cacheWrite + direct.input } : direct;
  let distance = 0;
  const priced = draft.turns.toReversed().map((turn) => {
    if (turn.index + 1 === draft.previous?.turn) distance = Math.max(distance, distanceToOld(plan, actual));
    const size = draft.sizeOf(turn);
    const rate = scale * rateAt(distance + (size.sent * scale) / 2, tiers, rates);
    distance += size.sent * scale;
    const { note, hidden } = turn.removedBy ? {} : turn;
    return { ...size, rate, note: note?.tokens ?? 0, searched: hidden?.searchTokens ?? 0 };
  });
  const atStart = (draft.tool?.tokens ?? 0) + (pins.instruction?.tokens ?? 0);
  const rewriteUsd = asShort - asUnfolded;
  const lostCacheUsd = asDirect - costOf(direct, rates);
  const deferralUsd =
    (plan.deferred?.savedTokens ?? 0) * scale * rateAt(Infinity, tiers, rates) -
    sum(priced, ({ searched, rate }) => searched * rate) -
    (plan.deferred ? lostCacheUsd : 0);
  const savings = {
    compression:
      deferralUsd +
      sum(priced, ({ compressed, rate }) => compressed * rate) -
      (plan.deferred ? 0 : lostCacheUsd),
    folds: sum(priced, ({ folded, rate }) => folded * rate) - rewriteUsd,
    stabilisation: asDirect - asUnfolded - sum(priced, ({ note, rate }) => note * rate),
    lifetime: asShort - paid,
    overhead:
      0 -
      atStart * scale * rateAt(Infinity, direct, rates) -
      sum(priced, ({ added, note, searched, rate }) => (added - note - searched) * rate),
  };
  const renewalEarnedUsd = wasKeptWarm(plan) ? costOf(unrenewed, rates) - paid : undefined;
  return { savings, rewriteUsd, deferralUsd, renewalEarnedUsd };
}
