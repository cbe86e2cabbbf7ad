import { promptTokensOf, type Usage } from "../../tokens/usage.ts";
import { LIFETIME_MS } from "./breakpoints.ts";

/** Multiples of the input price. */
const READ = 0.1;
const WRITE = 1.25;
const LONG_WRITE = 2;
/** Pauses are rare and uneven, so the past must favour the hour by this factor, on enough evidence. */
const MARGIN = 1.25;
const MIN_REQUESTS = 20;
const MIN_PAUSES = 2;

export interface PastRequest {
  conversationId: string | undefined;
  pauseMs: number | undefined;
  usage: Usage;
}

/** Whether an owner's recent requests, oldest first, would have cost less with the hour, whichever they had. */
export function longCachePays(requests: PastRequest[]): boolean {
  /** What the one-hour cache would hold for each conversation. */
  const holdings = new Map<string | undefined, number>();
  let [earned, premium, pauses] = [0, 0, 0];
  for (const { conversationId, pauseMs = 0, usage } of requests) {
    const written = usage.cacheWrite + usage.cacheWrite1h;
    const cached = usage.cacheRead + written;
    const before = holdings.get(conversationId);
    const isBridged = pauseMs > LIFETIME_MS["5m"] && pauseMs <= LIFETIME_MS["1h"];
    // A conversation that is too slow for five minutes goes unmarked, but would be marked for the hour.
    const held = cached || (isBridged && before ? promptTokensOf(usage) : 0);
    if (conversationId) holdings.set(conversationId, held);
    if (!isBridged || !before) {
      premium += written * (LONG_WRITE - WRITE);
      continue;
    }
    const kept = Math.min(before, held);
    // What five minutes still had, such as a preamble that others keep warm, is no gain.
    const readAnyway = usage.cacheWrite1h > 0 ? 0 : Math.min(kept, usage.cacheRead);
    const shortPrice = cached > 0 ? WRITE : 1;
    earned += (kept - readAnyway) * (shortPrice - READ);
    premium += (held - kept) * (LONG_WRITE - shortPrice);
    pauses++;
  }
  return requests.length >= MIN_REQUESTS && pauses >= MIN_PAUSES && earned > MARGIN * premium;
}
