import { Digest } from "../../json/digest.ts";
import { partsOf } from "../../protocols/shape.ts";
import { NO_USAGE, promptTokensOf, type Usage } from "../../tokens/usage.ts";
import type { CacheSnapshot } from "../entries.ts";
import { rewrites } from "../pins.ts";
import type { Plan } from "../plan.ts";
import type { PlannerState } from "../state.ts";
import { historyLifetimeMs, LIFETIME_MS } from "./breakpoints.ts";
import { samePreamble } from "./preamble.ts";

/** Automatic caches start at this length. */
export const MIN_AUTOMATIC_TOKENS = 1024;

/** A provider that counts far more than we do is counting images or files, which no view changes. */
const MAX_SCALE = 1.6;
/** Providers add text of their own to a prompt, above all on how to call tools. This is about the most. */
const PROVIDERS_OWN_TOKENS = { withTools: 700, without: 30 };
/** For a body of no known shape, whose tokens are not counted. */
const BYTES_PER_TOKEN = 4;

interface PromptSize {
  before: number;
  after: number;
}

const sizes = new WeakMap<Plan, PromptSize>();

/** The whole prompt by our own count, as the client sent it and as it is planned. */
export function promptSizeOf(plan: Plan): PromptSize {
  const known = sizes.get(plan);
  if (known) return known;
  const { draft, preamble, pins } = plan;
  const additions = (draft.tool?.tokens ?? 0) + (pins.instruction?.tokens ?? 0);
  const size = {
    before: preamble.tokens + (plan.deferred?.savedTokens ?? 0),
    after: preamble.tokens + additions,
  };
  for (const turn of draft.turns) {
    const { received, sent } = draft.sizeOf(turn);
    size.before += received;
    size.after += sent;
  }
  sizes.set(plan, size);
  return size;
}

/** The provider's tokens for each of ours. We cannot count thinking, so a prompt with any cannot raise it. */
export function scaleOf(plan: Plan, usage: Usage): number {
  const { draft, pins, conversation } = plan;
  const { before, after } = promptSizeOf(plan);
  const isSent = rewrites(pins.mode);
  const thinks = isSent
    ? draft.thoughts().length > 0
    : conversation.turns.some((turn) => partsOf(turn, "thinking").length > 0);
  const most = thinks ? Math.max(1, draft.previous?.snapshot.scale ?? 1) : MAX_SCALE;
  const [ours, theirs] = [(isSent ? after : before) || 1, promptTokensOf(usage)];
  // What the provider adds is the same for any prompt, so it says nothing of how its tokenizer counts.
  const added = PROVIDERS_OWN_TOKENS[conversation.tools.length > 0 ? "withTools" : "without"];
  return Math.min(most, (theirs > ours ? Math.max(ours, theirs - added) : theirs) / ours);
}

export function settingsKeyOf({ conversation }: PlannerState): string {
  return conversation.cacheSettings.reduce((digest, node) => digest.json(node), new Digest()).finish();
}

export function pauseOf({ draft, inputs }: PlannerState): number | undefined {
  return draft.previous && inputs.now - draft.previous.snapshot.at;
}

/** Whether the previous request's cache is gone, given when else it was read. */
function expiresWith({ draft, inputs }: PlannerState, ...readAt: (number | undefined)[]): boolean {
  const snapshot = draft.previous?.snapshot;
  return (
    snapshot !== undefined &&
    inputs.now - Math.max(snapshot.at, ...readAt.map((at) => at ?? 0)) > snapshot.lifetimeMs
  );
}

export function hasExpired(state: PlannerState): boolean {
  const { byClientAt, byGatewayAt } = state.inputs.renewed ?? {};
  return expiresWith(state, byClientAt, byGatewayAt);
}

/** Whether the cache is warm only because the gateway renewed it. */
export function wasKeptWarm(state: PlannerState): boolean {
  return !hasExpired(state) && expiresWith(state, state.inputs.renewed?.byClientAt);
}

/** The prompt by our own count, with the cache read that the journal predicts. */
export function predictedUsageOf(plan: Plan): Usage {
  const { conversation, draft, pins } = plan;
  const { before, after } = promptSizeOf(plan);
  const counted = rewrites(pins.mode) ? after : before;
  const tokens = conversation.turns.length ? counted : Math.ceil(conversation.root.size / BYTES_PER_TOKEN);
  const isWarm = !hasExpired(plan) && !draft.unseenFold;
  const cacheRead = Math.min(tokens, (isWarm && draft.previous?.snapshot.cachedTokens) || 0);
  return { ...NO_USAGE, input: tokens - cacheRead, cacheRead };
}

export function snapshotOf(plan: Plan, usage: Usage, storedUpTo = 0): CacheSnapshot {
  const { conversation, inputs, draft, preamble, pins, breakpoints } = plan;
  const promptTokens = promptTokensOf(usage);
  const { before, after } = promptSizeOf(plan);
  const scale = scaleOf(plan, usage);
  const automatic = inputs.cache.kind === "automatic" && promptTokens >= MIN_AUTOMATIC_TOKENS;
  return {
    at: inputs.now,
    pauseMs: pauseOf(plan),
    model: conversation.model,
    settings: settingsKeyOf(plan),
    received: preamble.received,
    sent: preamble.sent,
    preambleTokens: preamble.tokens,
    deferredTokens: plan.deferred?.savedTokens,
    historyTokens: draft.sentTokens(),
    thoughts: draft.thoughts().length,
    // In `shadow` mode the provider counted the client's request, but folds are timed by the planned one.
    promptTokens: pins.mode === "shadow" ? Math.round(promptTokens - (before - after) * scale) : promptTokens,
    cachedTokens: automatic && !conversation.readLast ? promptTokens : promptTokens - usage.input,
    lifetimeMs: historyLifetimeMs(plan) || LIFETIME_MS["5m"],
    storedUpTo,
    scale,
    steady: draft.previous && samePreamble(draft.previous.snapshot.sent, preamble.sent),
    marked: breakpoints.turns.has(draft.clientTurnBefore(draft.turns.length)),
  };
}
