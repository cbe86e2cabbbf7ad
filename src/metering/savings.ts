// Estimates what one request would have cost without the gateway. It starts from the provider's own
// usage and undoes our changes one at a time, so caching that the client already had earns nothing.
import { sum } from "../conversation/draft.ts";
import type { Plan } from "../conversation/plan.ts";
import { LIFETIME_MS } from "../conversation/prefix/breakpoints.ts";
import { minimumCachedTokens } from "../conversation/prefix/minimum.ts";
import { isStabilised, samePreamble } from "../conversation/prefix/preamble.ts";
import { hasExpired, pauseOf, promptSizeOf } from "../conversation/visit.ts";
import { NO_USAGE, type Rates, type Savings, type Usage } from "./entry.ts";
import { costOf } from "./prices.ts";
import { promptTokensOf } from "./sums.ts";

/** A provider that counts far more than we do is counting images or thinking, which we did not remove. */
const MAX_SCALE = 1.6;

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
  const visit = plan.draft.previous?.visit;
  if (!visit || hasExpired(plan) || plan.divergesAt !== undefined) return false;
  return visit.model === plan.conversation.model && samePreamble(visit.sent, plan.preamble.sent);
}

const boughtHour = ({ pins, breakpoints, conversation }: Plan): boolean =>
  pins.longCache === true && (breakpoints.lengthened || conversation.markers.length === 0);
const outlivedShortCache = (plan: Plan): boolean =>
  boughtHour(plan) && (pauseOf(plan) ?? 0) > LIFETIME_MS["5m"];

function withoutLongCache(plan: Plan, usage: Usage, scale: number): Usage {
  if (!boughtHour(plan)) return usage;
  const short = { ...usage, cacheWrite: usage.cacheWrite + usage.cacheWrite1h, cacheWrite1h: 0 };
  // Other conversations may have kept the preamble warm, so no credit is taken for that.
  return outlivedShortCache(plan)
    ? reading(short, Math.min(short.cacheRead, plan.preamble.tokens * scale), "cacheWrite")
    : short;
}

function withoutRewrite(plan: Plan, usage: Usage, scale: number): Usage {
  const { unseenFold, previous } = plan.draft;
  if (!unseenFold || !previous || !wasWarm(plan) || outlivedShortCache(plan)) return usage;
  const old = promptTokensOf(usage) - plan.draft.sentTokens(previous.turn) * scale;
  const cached = plan.pins.mode === "shadow" ? old : previous.visit.cachedTokens;
  return reading(usage, Math.max(usage.cacheRead, Math.min(old, cached)));
}

function withoutStabilisation(plan: Plan, usage: Usage, scale: number): Usage {
  if (!isStabilised(plan)) return usage;
  if (plan.situation.cache.kind === "markers") {
    const marked = plan.breakpoints.preamble !== undefined || plan.breakpoints.turns.size > 0;
    return marked ? { ...NO_USAGE, input: promptTokensOf(usage), output: usage.output } : usage;
  }
  const [was, is] = [plan.draft.previous?.visit.received, plan.preamble.received];
  if (!was || samePreamble(was, is) || samePreamble(is, plan.preamble.sent)) return usage;
  // An automatic cache would still have matched up to the change, at most the whole preamble.
  return reading(usage, was.tools === is.tools ? Math.min(usage.cacheRead, plan.preamble.tokens * scale) : 0);
}

/** Views can leave a prompt too short to be cached, where the client's own would have been. */
function withoutShortening(plan: Plan, usage: Usage, scale: number): Usage {
  const { draft, conversation, situation } = plan;
  const { kind } = situation.cache;
  const clientCaches = kind === "automatic" || (kind === "markers" && conversation.markers.length > 0);
  if (!draft.previous || !clientCaches || !wasWarm(plan) || outlivedShortCache(plan)) return usage;
  const old = promptTokensOf(usage) - draft.sentTokens(draft.previous.turn) * scale;
  const removed = sum(draft.turns.slice(0, draft.previous.turn), (turn) => draft.sizeOf(turn).compressed);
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

/** In `shadow` mode the provider saw the client's own request. This is what it would have reported for ours. */
function predictedUsage(plan: Plan, actual: Usage): Usage {
  const { draft, preamble, breakpoints } = plan;
  const { before, after } = promptSizeOf(plan);
  const scale = Math.min(MAX_SCALE, promptTokensOf(actual) / (before || 1));
  const prompt = promptTokensOf(actual) - (before - after) * scale;
  const old = prompt - draft.sentTokens(draft.previous?.turn) * scale;
  const placesMarkers = isStabilised(plan) && breakpoints.turns.size > 0;
  // We mark a conversation from its second request on, so the third is the first to read.
  const written = placesMarkers
    ? (draft.previous?.turn ?? 0) > 1
    : !samePreamble(preamble.received, preamble.sent);
  const readable = written && wasWarm(plan) ? old : Math.min(actual.cacheRead, draft.previous ? old : prompt);
  const intact =
    draft.unseenFold && (preamble.tokens + draft.sentTokens(0, draft.unseenFold.intactUpTo + 1)) * scale;
  const cacheRead = Math.max(0, Math.min(readable, intact ?? Infinity));
  const tier = boughtHour(plan) ? "cacheWrite1h" : placesMarkers ? "cacheWrite" : uncachedTierOf(actual);
  return { ...NO_USAGE, cacheRead, [tier]: Math.max(0, prompt - cacheRead), output: actual.output };
}

export interface Estimate {
  savings: Savings;
  /** What a fold that the cache had not seen cost to write. */
  rewriteUsd: number;
}

/** `reported` is the first round's usage. Later rounds are pure overhead, which the caller adds. */
export function estimateSavings(plan: Plan, reported: Usage, rates: Rates): Estimate {
  const { draft, pins } = plan;
  const actual = pins.mode === "shadow" ? predictedUsage(plan, reported) : reported;
  const scale = Math.min(MAX_SCALE, promptTokensOf(actual) / (promptSizeOf(plan).after || 1));
  const shortLived = withoutLongCache(plan, actual, scale);
  const unfolded = withoutRewrite(plan, shortLived, scale);
  const unstabilised = withoutStabilisation(plan, unfolded, scale);
  const direct = withoutShortening(plan, unstabilised, scale);
  const [paid, asShort, asUnfolded, asDirect] = [actual, shortLived, unfolded, unstabilised].map((usage) =>
    costOf(usage, rates),
  ) as [number, number, number, number];

  let distance = 0;
  const priced = draft.turns.toReversed().map((turn) => {
    const size = draft.sizeOf(turn);
    const rate = scale * rateAt(distance + (size.sent * scale) / 2, direct, rates);
    distance += size.sent * scale;
    return { ...size, rate, note: turn.removedBy ? 0 : (turn.note?.tokens ?? 0) };
  });
  const atStart = (draft.tool?.tokens ?? 0) + (pins.instruction?.tokens ?? 0);
  const rewriteUsd = asShort - asUnfolded;
  const savings = {
    compression: sum(priced, ({ compressed, rate }) => compressed * rate) + costOf(direct, rates) - asDirect,
    folds: sum(priced, ({ folded, rate }) => folded * rate) - rewriteUsd,
    stabilisation: asDirect - asUnfolded - sum(priced, ({ note, rate }) => note * rate),
    lifetime: asShort - paid,
    overhead:
      0 -
      atStart * scale * rateAt(Infinity, direct, rates) -
      sum(priced, ({ added, note, rate }) => (added - note) * rate),
  };
  return { savings, rewriteUsd };
}
