import type { PlannerState } from "../state.ts";
import { preambleTokensOf } from "./preamble.ts";

/** The shortest prefix that a model caches, where it is not the usual one. */
const MINIMUM_TOKENS: [RegExp, number][] = [
  [/gemini-2/, 2048],
  [/gemini/, 4096],
  [/opus-4[-.][56]|haiku-4[-.]5/, 4096],
  [/opus-4[-.]7|haiku-3|3[-.]5-haiku/, 2048],
  [/opus-5|(?:sonnet|haiku)-5[-.]\d\b|fable|mythos/, 512],
];
const USUAL_MINIMUM = 1024;
/** A prompt that keeps more than this share of its tokens gains less from a view than from the cache. */
const MODEST_SHARE = 0.6;
/** No text of this many bytes is shorter than the largest minimum. */
const SURELY_LONG_BYTES = 64 * 1024;

export function minimumCachedTokens(model: string): number {
  return MINIMUM_TOKENS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_MINIMUM;
}

/** Whether a modest saving would make a prompt that can be cached too short for it, and so dearer. */
export function forfeitsCache(
  { conversation, inputs, draft }: PlannerState,
  turn: number,
  saving: number,
): boolean {
  const end = draft.turn(turn).source.messages.at(-1)?.node.end ?? 0;
  if (inputs.cache.kind === "none" || end - conversation.history.start > SURELY_LONG_BYTES) return false;
  const minimum = minimumCachedTokens(conversation.model);
  const history = draft.sentTokens(0, turn + 1);
  if (history - saving >= minimum || conversation.historyUpstream) return false;
  const whole = history + preambleTokensOf(conversation) + (draft.tool?.tokens ?? 0);
  return whole >= minimum && whole - saving < minimum && whole - saving > whole * MODEST_SHARE;
}
