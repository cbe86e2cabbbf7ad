import { cacheMinimum, rebilledTokens } from "./models.ts";
import type { Position } from "./prefix.ts";
import { demand } from "./rejection.ts";
import { NO_USAGE, type Prompt, type Usage } from "./shape.ts";

const MINUTE = 60_000;
const LIFETIME_MS = { "5m": 5 * MINUTE, "1h": 60 * MINUTE };
const MAX_MARKERS = 4;
const LOOKBACK = 20;
const AUTOMATIC_STEP = 128;

/** Splits a prompt's tokens into price tiers, and leaves in the cache what the provider would. */
export type Cache = (positions: Position[], prompt: Prompt, now: number) => Usage;

export const noCache: Cache = (positions) => ({
  ...NO_USAGE,
  input: tokensAt(positions, positions.length - 1),
});

export function checkMarkers(positions: Position[]): void {
  const markers = positions.flatMap(({ marker }) => marker ?? []);
  demand(
    markers.length <= MAX_MARKERS,
    `A maximum of ${MAX_MARKERS} blocks with cache_control may be provided. Found ${markers.length}.`,
  );
  demand(
    !markers.includes("5m") || markers.lastIndexOf("1h") < markers.indexOf("5m"),
    "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.",
  );
}

/** Anthropic's: entries are written only at markers, and found only within a marker's lookback. */
export const markedCache: Cache = (positions, prompt, now) => {
  const messageScope = `${prompt.model} ${prompt.thinking} ${JSON.stringify(prompt.toolChoice)}`;
  const scopeOf = ({ message }: Position): string => (message < 0 ? prompt.model : messageScope);
  const minimum = cacheMinimum(prompt.model);
  const marked = [...positions.entries()].filter(([, at]) => at.marker && at.prefix.tokens >= minimum);

  let hit = -1;
  for (const [index] of marked) {
    for (let at = index, steps = 0; at >= 0 && steps < LOOKBACK; at--) {
      const position = positions[at] as Position;
      const entry = position.prefix.cached.get(scopeOf(position));
      if (entry && entry.until > now) {
        entry.until = now + entry.lifetimeMs;
        hit = Math.max(hit, at);
        break;
      }
      if (!continuesRun(positions, at)) steps++;
    }
  }

  const usage = { ...NO_USAGE, cacheRead: tokensAt(positions, hit) };
  let covered = usage.cacheRead;
  for (const [, position] of marked) {
    const { prefix, marker = "5m" } = position;
    const lifetimeMs = LIFETIME_MS[marker];
    // A live entry keeps the lifetime that was paid for.
    if ((prefix.cached.get(scopeOf(position))?.until ?? 0) <= now) {
      prefix.cached.set(scopeOf(position), { until: now + lifetimeMs, lifetimeMs });
    }
    usage[marker === "1h" ? "cacheWrite1h" : "cacheWrite"] += Math.max(0, prefix.tokens - covered);
    covered = Math.max(covered, prefix.tokens);
  }
  return { ...usage, input: tokensAt(positions, positions.length - 1) - covered };
};

/** Gemini's, and OpenAI's before GPT-5.6: every prefix of a long enough prompt is kept, and read in whole steps. */
export const automaticCache: Cache = (positions, { model, retentionMs }, now) => {
  const total = tokensAt(positions, positions.length - 1);
  const minimum = cacheMinimum(model);
  if (total < minimum) return { ...NO_USAGE, input: total };

  const lifetimeMs = retentionMs ?? 5 * MINUTE;
  const entry = { until: now + lifetimeMs, lifetimeMs };
  let shared = 0;
  for (const { prefix } of positions) {
    const until = prefix.cached.get(model)?.until ?? 0;
    if (until > now) shared = prefix.tokens;
    if (until < entry.until) prefix.cached.set(model, entry);
  }
  const again = total - shared < rebilledTokens(model) ? rebilledTokens(model) : 0;
  const cacheRead = shared < minimum ? 0 : inSteps(shared - again);
  return { ...NO_USAGE, cacheRead, input: total - cacheRead };
};

/**
 * OpenAI's from GPT-5.6. An entry is written where the opening block ends and where the prompt does. It is
 * found at the opening block and at the last message ends, and only under the same cache key.
 */
export const messageEndCache: Cache = (positions, { model, retentionMs, cacheKey = "" }, now) => {
  const total = tokensAt(positions, positions.length - 1);
  const minimum = cacheMinimum(model);
  if (total < minimum) return { ...NO_USAGE, input: total };

  const scope = `${model} ${cacheKey}`;
  const firstSpoken = positions.findIndex(({ role }) => role === "user" || role === "assistant");
  const opening = positions[firstSpoken - 1] ?? [];
  const ends = positions.filter(({ role }, at) => role === "user" && positions[at + 1]?.role !== "user");
  const last = positions.slice(-1);
  const hit = [opening, ...ends.slice(-LOOKBACK - 1), ...last]
    .flat()
    .findLast(({ prefix }) => (prefix.cached.get(scope)?.until ?? 0) > now);

  const lifetimeMs = retentionMs ?? 30 * MINUTE;
  for (const { prefix } of [opening, hit ?? [], last].flat()) {
    const until = Math.max(now + lifetimeMs, prefix.cached.get(scope)?.until ?? 0);
    if (prefix.tokens >= minimum) prefix.cached.set(scope, { until, lifetimeMs });
  }
  const cacheRead = inSteps(hit?.prefix.tokens ?? 0);
  const cacheWrite = inSteps(total) - cacheRead;
  return { ...NO_USAGE, cacheRead, cacheWrite, input: total - cacheRead - cacheWrite };
};

const inSteps = (tokens: number): number => tokens - (tokens % AUTOMATIC_STEP);

/** A run of calls, or of results, is one position of the lookback. */
function continuesRun(positions: Position[], at: number): boolean {
  const type = positions[at]?.piece.type;
  return (type === "call" || type === "result") && positions[at - 1]?.piece.type === type;
}

function tokensAt(positions: Position[], at: number): number {
  return positions[at]?.prefix.tokens ?? 0;
}
