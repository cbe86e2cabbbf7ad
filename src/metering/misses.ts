import { LIFETIME_MS } from "../planner/caching/breakpoints.ts";
import { minimumCachedTokens } from "../planner/caching/minimum.ts";
import { hasExpired, pauseOf, settingsKeyOf } from "../planner/caching/snapshot.ts";
import { rewrites } from "../planner/pins.ts";
import type { Plan } from "../planner/plan.ts";
import { rebilledTokensOf } from "../protocols/model-rules.ts";
import { promptTokensOf, type Rates, type Usage } from "../tokens/usage.ts";
import type { Miss } from "./entry.ts";

/** Automatic caches work in steps, so a small shortfall is no miss. */
const TOLERANCE_TOKENS = 256;
const TOLERANCE_SHARE = 0.03;

/** The place of a miss that the gateway chose, and that is charged to it. */
export const TOOL_ADDED = "retrieve tool added";

/** The mean price of the prompt tokens that were not read from the cache. */
function uncachedRate(usage: Usage, rates: Rates): number {
  const tokens = promptTokensOf(usage) - usage.cacheRead;
  const cost =
    usage.input * rates.input + usage.cacheWrite * rates.cacheWrite + usage.cacheWrite1h * rates.cacheWrite1h;
  return tokens > 0 ? cost / tokens : rates.input;
}

/** The first thing, in the order that the provider reads a request, that differs from the one before. */
function causeOf(plan: Plan, usage: Usage, upstream: string): Pick<Miss, "cause" | "place"> {
  const { conversation, draft, preamble, pins, divergesAt, inputs } = plan;
  if (!draft.previous)
    return { cause: "first_request", place: draft.turns.length > 1 ? "history never seen" : "start" };
  const { snapshot, turn } = draft.previous;
  const acts = rewrites(pins.mode);
  const [was, is] = acts ? [snapshot.sent, preamble.sent] : [snapshot.received, preamble.received];
  if (divergesAt !== undefined) return { cause: "history_edited", place: `turn ${divergesAt + 1}` };
  if (snapshot.model !== conversation.model) return { cause: "model_changed", place: "model" };
  const pauseMs = pauseOf(plan) ?? 0;
  const idle = { cause: "idle_expiry", place: `${Math.round(pauseMs / 60_000)} min idle` } as const;
  if (hasExpired(plan)) return idle;
  if ((snapshot.upstream ?? upstream) !== upstream)
    return { cause: "failover", place: `${snapshot.upstream} to ${upstream}` };
  if (was.tools !== is.tools) return { cause: "tools_changed", place: "tools" };
  if (acts && pins.tool?.from === turn + 1 && !pins.tool.inHistory)
    return { cause: "tools_changed", place: TOOL_ADDED };
  if (was.system !== is.system) return { cause: "system_changed", place: "system" };
  if (snapshot.settings !== settingsKeyOf(plan))
    return { cause: "model_changed", place: "thinking or tool settings" };
  if (acts && draft.unseenFold) return { cause: "fold", place: `turn ${draft.unseenFold.intactUpTo + 2}` };
  if (inputs.refused?.signature) return { cause: "gateway", place: "thinking refused" };
  if (acts && draft.sentTokens(0, turn) !== snapshot.historyTokens)
    return { cause: "gateway", place: "history" };
  if (draft.thoughts(turn).length !== snapshot.thoughts)
    return { cause: "history_edited", place: "thinking" };
  // An automatic cache that does not charge for writes may keep them for as little as five minutes.
  const isBestEffort = inputs.cache.kind === "automatic" && usage.cacheWrite === 0;
  return isBestEffort && pauseMs > LIFETIME_MS["5m"] ? idle : { cause: "provider", place: "unknown" };
}

/** What the cache would have held, had nothing disturbed it. */
function expectedRead(plan: Plan, usage: Usage): number {
  const { conversation, draft, preamble, divergesAt, inputs } = plan;
  const prompt = promptTokensOf(usage);
  if (!draft.previous)
    return usage.cacheRead === 0 && prompt >= minimumCachedTokens(conversation.model) ? prompt : 0;
  const { cachedTokens, promptTokens } = draft.previous.snapshot;
  const reply = draft.turns.findLastIndex(({ source }) => source.side === "model");
  const oldShare =
    (preamble.tokens + draft.sentTokens(0, reply)) / (preamble.tokens + draft.sentTokens() || 1);
  // An automatic cache that matched nothing reports the same as none at all.
  const isCached =
    prompt > usage.input ||
    (inputs.cache.kind === "automatic" && prompt * oldShare >= minimumCachedTokens(conversation.model));
  // Past an edit the journal has no record, and after a fold less is left than was cached.
  if (divergesAt !== undefined && isCached) return prompt * oldShare;
  if (inputs.cache.kind === "automatic" && promptTokens < minimumCachedTokens(conversation.model)) return 0;
  return Math.min(cachedTokens, draft.unseenFold ? prompt * oldShare : prompt);
}

/** Compares the cache read that the journal predicts with the one that the provider reports. */
export function missOf(
  plan: Plan,
  usage: Usage,
  rates: Rates | undefined,
  upstream: string,
): Miss | undefined {
  const { inputs, conversation } = plan;
  if (inputs.cache.kind === "none" || conversation.historyUpstream) return undefined;
  if (!plan.draft.previous && inputs.journal === "unreachable") return undefined;
  const expected = expectedRead(plan, usage);
  const tokens = Math.round(expected - usage.cacheRead);
  const rebilled = rebilledTokensOf(conversation.model);
  const isShortStep = promptTokensOf(usage) - expected < rebilled;
  if (tokens <= Math.max(TOLERANCE_TOKENS, expected * TOLERANCE_SHARE) + (isShortStep ? rebilled : 0))
    return undefined;
  return {
    ...causeOf(plan, usage, upstream),
    tokens,
    lostUsd: rates && tokens * (uncachedRate(usage, rates) - rates.cacheRead),
  };
}
