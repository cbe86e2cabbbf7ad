// Where a request's money went.
import { costOf } from "../../src/prices/index.ts";
import { promptTokensOf } from "../../src/tokens/usage.ts";
import { hasExpired, type Request, type Timeline } from "./timeline.ts";
import { cachedAfter, priceOf, ratesOf } from "./usage.ts";

export const PARTS = {
  fixedPrompt: {
    label: "Fixed prompt",
    meaning: "Instructions and tool definitions, sent with every request",
  },
  history: { label: "History", meaning: "Earlier turns, read again from the cache on every request" },
  newInput: { label: "New input", meaning: "Messages and tool output, the first time that they are sent" },
  expiredCaches: {
    label: "Expired caches",
    meaning: "Prompts paid for again, because the cache expired in a pause",
  },
  otherMisses: {
    label: "Other cache misses",
    meaning: "Prompts paid for again, after an edit or a miss at the provider",
  },
  output: {
    label: "Output",
    meaning: "Replies and reasoning, and searches or advisors that the provider ran",
  },
};

/** Dollars, which add up to the cost. */
export type Parts = Record<keyof typeof PARTS, number>;

/** A cache is read in steps and stops a little short of the last prompt's end. That is no miss. */
const MIN_MISS_TOKENS = 512;

export function partsOf(timeline: Timeline, request: Request, previous: Request | undefined): Parts {
  const { model, usage } = request;
  const rates = ratesOf(model, usage);
  const prompt = promptTokensOf(usage);
  const uncached = prompt - usage.cacheRead;
  const uncachedUsd = costOf({ ...usage, cacheRead: 0, output: 0 }, rates);
  const shareOf = (tokens: number): number => (uncached > 0 ? (uncachedUsd * tokens) / uncached : 0);

  const fixedRead = Math.min(timeline.fixedTokens, usage.cacheRead);
  const fixedWritten = previous ? 0 : timeline.fixedTokens - fixedRead;
  const shortfall = previous ? Math.min(cachedAfter(previous.usage), prompt) - usage.cacheRead : 0;
  const missed = shortfall >= MIN_MISS_TOKENS ? shortfall : 0;
  const expired = previous && hasExpired(timeline, previous, request) ? missed : 0;
  return {
    fixedPrompt: fixedRead * rates.cacheRead + shareOf(fixedWritten),
    history: (usage.cacheRead - fixedRead) * rates.cacheRead,
    newInput: shareOf(uncached - fixedWritten - missed),
    expiredCaches: shareOf(expired),
    otherMisses: shareOf(missed - expired),
    output: priceOf(model, usage) - uncachedUsd - usage.cacheRead * rates.cacheRead,
  };
}
