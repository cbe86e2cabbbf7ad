// What this isolate has seen come back, which decides whether a cache write is likely to be read.
// Losing it only delays one write, or wastes one.
import { conversationLengths, prefixesSentAt } from "../../isolate.ts";
import { LIFETIME_MS } from "../../planner/caching/breakpoints.ts";
import type { Parsed } from "../read/index.ts";

/** Past this many replies, the last write is a small part of a conversation's bill. */
const MAX_REPLIES = 8;
const MIN_CONVERSATIONS = 8;
/** Counts are halved here, so that an app that changes is followed. */
const MAX_CONVERSATIONS = 64;
/** A write costs a quarter more and a read nine tenths less, so it needs about this chance of being read. */
const BREAK_EVEN = 0.22;
const MAX_PREFIXES = 1000;

const scopeOf = ({ principal, destinations: [{ upstream }] }: Parsed): string =>
  `${principal.tenantId} ${upstream.name}`;

export const recentPrefixes = (request: Parsed): ReadonlyMap<string, number> | undefined =>
  prefixesSentAt.get(scopeOf(request));

/** Replaces the map instead of changing it, because the inputs of requests in flight hold the old one. */
export function notePrefixes(request: Parsed, keys: string[]): void {
  if (keys.length === 0) return;
  const now = request.startedAt;
  const others = [...(recentPrefixes(request) ?? [])].filter(
    ([key, at]) => now - at < LIFETIME_MS["5m"] && !keys.includes(key),
  );
  const sentNow = keys.map((key): [string, number] => [key, now]);
  prefixesSentAt.set(scopeOf(request), new Map([...others.slice(-MAX_PREFIXES), ...sentNow]));
}

/** Counts a request, and says whether the same app's conversations have nearly always ended at its length. */
export function isUsuallyLast({ principal, conversation: { model, tools, turns } }: Parsed): boolean {
  const replies = turns.filter(({ side }) => side === "model").length;
  if (replies > MAX_REPLIES + 1) return false;
  const name = `${principal.ownerId} ${model.slice(0, 300)} ${tools.length}`;
  const counts = conversationLengths.get(name) ?? Array<number>(MAX_REPLIES + 2).fill(0);
  const [reached = 0, wentOn = Infinity] = counts.slice(replies);
  counts[replies] = reached + 1;
  conversationLengths.set(name, reached < MAX_CONVERSATIONS ? counts : counts.map((count) => count / 2));
  return reached >= MIN_CONVERSATIONS && wentOn < reached * BREAK_EVEN;
}
