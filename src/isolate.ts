// Everything that an isolate remembers from one request to the next, apart from the results of pure
// functions. Any of it can vanish at any time, and each comment says what that costs.

import { LRUCache } from "lru-cache";
import type { Copy } from "./journal/copies.ts";
import type { KnownHabits } from "./metering/catalogues/habits.ts";
import type { SpanQueue } from "./metering/otlp/export.ts";
import type { HeapReservation } from "./proxy/read/heap.ts";
import type { Check } from "./tenancy/authenticate.ts";
import type { Health } from "./upstreams/health.ts";

const MB = 1024 * 1024;

/** Keys that D1 vouched for, by hash. Without one, D1 is asked again, and must be up. */
export const keyChecks = new LRUCache<string, Check>({ maxSize: 8 * MB });

/** The memory that requests in flight have reserved. */
export const heapReservations = new Set<HeapReservation>();

/** The chain hashes of old turns, by a hash of their bytes. Without them, they are worked out again. */
export const stepKeys = new LRUCache<string, string[]>({ max: 2000 });

/** Decoded journal entries. Without them the journal is read, and must be up. */
export const journalCopies = new LRUCache<string, Copy>({ maxSize: 16 * MB });

/** When each journal was last listed in D1. Without that, its row is written again. */
export const journalsListedAt = new LRUCache<string, number>({ max: 5000 });

/** Originals that were saved after their reply was filed. Without this, they are saved again. */
export const storedOriginals = new LRUCache<string, true>({ max: 10_000 });

/** For each tenant's upstream, when each prefix was last sent. Without that, one cache write comes later. */
export const prefixesSentAt = new LRUCache<string, ReadonlyMap<string, number>>({
  maxSize: 5000,
  sizeCalculation: ({ size }) => size + 1,
});

/** For each app, its requests by number of replies. Without them, a last request's cache write is wasted. */
export const conversationLengths = new LRUCache<string, number[]>({ max: 2000 });

/** The repository and branch that each session last named. Without them, a side request has neither tag. */
export const sessionCheckouts = new LRUCache<string, Record<string, string>>({ max: 2000 });

/** Spans that are waiting for their batch to be sent, by collector. Without them, a trace lacks its spans. */
export const spanQueues = new LRUCache<string, SpanQueue>({ max: 500 });

/** Catalogues of tools that D1 holds, by tenant and month. Without one, D1 is asked. */
export const recordedCatalogues = new LRUCache<string, true>({ max: 5000 });

/** Which tools each tenant's conversations call. Without that, it is read from D1 again. */
export const knownHabits = new LRUCache<string, KnownHabits>({ max: 200 });

/** The context windows that self-hosted servers list. Without them, the list is fetched again. */
export const listedWindows = new LRUCache<string, { at: number; windows: Map<string | undefined, number> }>({
  max: 100,
});

/** Google's access tokens, by service account. Without one, it is fetched again. */
export const accessTokens = new LRUCache<string, { token: string; until: number }>({ max: 500 });

/** For each conversation, the blocks that its Warmer was sent. Without them, the Warmer is asked what it lacks. */
export const heldBlocks = new LRUCache<string, Set<string>>({
  maxSize: 50_000,
  sizeCalculation: ({ size }) => size + 1,
});

/** How each model has fared at each upstream. Without it, a failing upstream gets a few more attempts. */
export const upstreamHealth = new LRUCache<string, Health>({ max: 2000 });

/** When each request was last retried. Without it, a client's own retry is retried too. */
export const recentlyRetried = new LRUCache<string, number>({ max: 2000 });
