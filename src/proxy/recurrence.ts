// What this isolate has seen come back, which decides whether a cache write is likely to be read.
// Losing it only delays one write, or wastes one.
import { LRUCache } from "lru-cache";
import { LIFETIME_MS } from "../conversation/prefix/breakpoints.ts";
import type { Job } from "./job.ts";

/** Past this many replies, the last write is a small part of a conversation's bill. */
const MAX_REPLIES = 8;
const MIN_CONVERSATIONS = 8;
/** Counts are halved here, so that an app that changes is followed. */
const MAX_CONVERSATIONS = 64;
/** A write costs a quarter more and a read nine tenths less, so it needs about this chance of being read. */
const BREAK_EVEN = 0.22;

/** When each preamble was last sent, and by which request. */
const preambles = new LRUCache<string, { at: number; requestId: string; shared: boolean }>({ max: 5000 });
/** For each app, how many requests it has sent with each number of replies. */
const lengths = new LRUCache<string, number[]>({ max: 2000 });

export function sharesPreamble({ id, startedAt, admission }: Job, key: string): boolean {
  const name = `${admission.principal.tenantId} ${admission.upstream.name} ${key}`;
  const last = preambles.get(name);
  const shared =
    last?.requestId === id ? last.shared : startedAt - (last?.at ?? -Infinity) < LIFETIME_MS["5m"];
  preambles.set(name, { at: startedAt, requestId: id, shared });
  return shared;
}

/** Counts a request, and says whether the same app's conversations have nearly always ended at its length. */
export function isUsuallyLast({ admission, conversation: { model, tools, turns } }: Job): boolean {
  const replies = turns.filter(({ side }) => side === "model").length;
  if (replies > MAX_REPLIES + 1) return false;
  const name = `${admission.principal.ownerId} ${model.slice(0, 300)} ${tools.length}`;
  const counts = lengths.get(name) ?? Array<number>(MAX_REPLIES + 2).fill(0);
  const [reached = 0, wentOn = Infinity] = counts.slice(replies);
  counts[replies] = reached + 1;
  lengths.set(name, reached < MAX_CONVERSATIONS ? counts : counts.map((count) => count / 2));
  return reached >= MIN_CONVERSATIONS && wentOn < reached * BREAK_EVEN;
}
