// What differs between one provider's models, as far as their names tell.

/** Azure spells GPT-3.5 as `gpt-35`, which is not a version. */
const gptVersionOf = (model: string): number => Number(/gpt-(\d(?:\.\d)?)(?!\d)/.exec(model)?.[1]);

/** From GPT-5.6, a cached prefix is found only where an earlier request ended, and a cache key only splits the cache. */
export const cachesAtMessageEnds = (model: string): boolean => gptVersionOf(model) >= 5.6;

/** How many message ends back such a cache looks. */
export const MESSAGE_END_LOOKBACK = 20;

/** From GPT-6.2, a request's `instructions` are read after its input, and are never cached. */
export const readsInstructionsLast = (model: string): boolean => gptVersionOf(model) >= 6.2;

/**
 * What becomes of reasoning that follows an edit. GPT-6.2 and later drop it without an error, unless the
 * edit only deletes whole items. Claude refuses it from version 5, and an unknown name may be such a Claude.
 */
export function reasoningAfterEdit(model: string): "dropped" | "refused" | "accepted" {
  if (gptVersionOf(model) >= 6.2) return "dropped";
  return /claude-(?:3|[a-z]+-4)/.test(model) ? "accepted" : "refused";
}

/** Tools can be loaded in the middle of a conversation from Claude 4.5 and GPT-5.4. Two models are left out. */
export const loadsToolsLater = (model: string): boolean =>
  !/nano|sonnet-5(?![-.]\d\b)/.test(model) &&
  (gptVersionOf(model) >= 5.4 || /claude-[a-z]+-(?:4[-.][5-9]\b|[5-9])/.test(model));

/** After a request that adds fewer tokens than this, Gemini 4 bills as many of the cached ones again. */
export const rebilledTokensOf = (model: string): number => (/gemini-4/.test(model) ? 2050 : 0);

/** Whether a model thinks without being asked to, and takes an effort that limits how long. */
export const thinksByDefault = (model: string): boolean =>
  (gptVersionOf(model) >= 5.5 && !/-pro|-chat/.test(model)) ||
  /claude-(?:opus|sonnet|fable|mythos)-[5-9]|gemini-[3-9](?!.*lite)/.test(model);

/** The likely window of a model that nobody has stated one for. */
export function guessWindowOf(model: string): number {
  if (/gemini/.test(model)) return 1_000_000;
  return /claude/.test(model) ? 200_000 : 128_000;
}
