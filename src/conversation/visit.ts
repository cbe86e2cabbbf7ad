import { Digest } from "../json/digest.ts";
import type { Usage } from "../metering/entry.ts";
import { promptTokensOf } from "../metering/sums.ts";
import { sum } from "./draft.ts";
import type { Visit } from "./entries.ts";
import type { Plan } from "./plan.ts";
import { historyLifetimeMs, LIFETIME_MS } from "./prefix/breakpoints.ts";
import type { Replay } from "./replay.ts";

/** Automatic caches start at this length. */
export const MIN_AUTOMATIC_TOKENS = 1024;

/** The whole prompt by our own count, as the client sent it and as it is planned. */
export function promptSizeOf({ draft, preamble, pins }: Plan): { before: number; after: number } {
  const sizes = draft.turns.map((turn) => draft.sizeOf(turn));
  const additions = (draft.tool?.tokens ?? 0) + (pins.instruction?.tokens ?? 0);
  return {
    before: preamble.tokens + sum(sizes, ({ received }) => received),
    after: preamble.tokens + additions + sum(sizes, ({ sent }) => sent),
  };
}

export function settingsKeyOf({ conversation }: Replay): string {
  return conversation.cacheSettings.reduce((digest, node) => digest.json(node), new Digest()).finish();
}

export function pauseOf({ draft, situation }: Replay): number | undefined {
  return draft.previous && situation.now - draft.previous.visit.at;
}

export function hasExpired(replay: Replay): boolean {
  return (pauseOf(replay) ?? 0) > (replay.draft.previous?.visit.lifetimeMs ?? Infinity);
}

export function visitOf(plan: Plan, usage: Usage, storedUpTo = 0): Visit {
  const { conversation, situation, draft, preamble } = plan;
  const promptTokens = promptTokensOf(usage);
  const automatic = situation.cache.kind === "automatic" && promptTokens >= MIN_AUTOMATIC_TOKENS;
  return {
    at: situation.now,
    pauseMs: pauseOf(plan),
    model: conversation.model,
    settings: settingsKeyOf(plan),
    received: preamble.received,
    sent: preamble.sent,
    preambleTokens: preamble.tokens,
    historyTokens: draft.sentTokens(),
    thoughts: draft.thoughts().length,
    promptTokens,
    cachedTokens: automatic ? promptTokens : promptTokens - usage.input,
    lifetimeMs: historyLifetimeMs(plan) || LIFETIME_MS["5m"],
    storedUpTo,
  };
}
