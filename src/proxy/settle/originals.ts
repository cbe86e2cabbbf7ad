// What a request leaves in D1 and KV. Every request holds all of its conversation's originals, so
// those that an outage or a restart kept out of storage are simply stored by a later one.

import { titleOf } from "../../agents/opening.ts";
import { storedOriginals } from "../../isolate.ts";
import { registerJournal } from "../../journal/registry.ts";
import { withoutDeleted } from "../../originals/deleted.ts";
import { saveOriginals, viewIdOf } from "../../originals/store.ts";
import { promptSizeOf } from "../../planner/caching/snapshot.ts";
import { type Replaced, replacedSince } from "../../planner/history/originals.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import { clientRetrieves } from "../../planner/tools/retrieve.ts";
import { Refusal } from "../../refusal.ts";
import { sealJson } from "../../tenancy/cipher.ts";
import type { Prepared } from "../prepare/index.ts";

/** Time for a large request to leave, and for the start of its answer to be passed on. */
const HEAD_START_MS = 50;
const FIRST_BYTE_MS = 3;
const MEDIA_BATCH_BYTES = 2 * 1024 * 1024;

const nameOf = ({ pins }: Plan, { ref, view }: Replaced): string =>
  `${pins.conversationId} ${ref} ${viewIdOf(view)}`;

function unstored({ principal }: Prepared, plan: Plan): Replaced[] {
  if (!principal.settings.storeOriginals) return [];
  const since = plan.draft.previous?.snapshot.storedUpTo ?? 0;
  return replacedSince(plan.draft, since).filter((each) => !storedOriginals.has(nameOf(plan, each)));
}

/** The turn from which the next request must store originals. */
export function storedUpTo(request: Prepared, plan: Plan): number {
  return unstored(request, plan).reduce((first, { turn }) => Math.min(first, turn), plan.draft.turns.length);
}

/** A batch is held in memory while it is stored, and images hardly compress, so they go a few at a time. */
async function storeOriginals(request: Prepared, plan: Plan): Promise<void> {
  let bytes = 0;
  const batches = Map.groupBy(unstored(request, plan), ({ mediaBytes = 0 }) => {
    bytes += mediaBytes;
    return mediaBytes && Math.floor(bytes / MEDIA_BATCH_BYTES);
  });
  for (const batch of batches.values()) await storeBatch(request, plan, batch);
}

async function storeBatch(request: Prepared, plan: Plan, wanted: Replaced[]): Promise<void> {
  const { conversationId } = plan.pins;
  const done = (): void => {
    for (const each of wanted) storedOriginals.set(nameOf(plan, each), true);
  };
  const { tenantId, ownerId } = request.principal;
  const scope = { tenantId, ownerId, conversationId };
  const allowed = await withoutDeleted(request.env, scope, request.journal.address.shard, wanted);
  await saveOriginals(
    request.env,
    request.principal,
    allowed.map(({ ref, view, read }) => ({
      ref,
      view,
      conversationId,
      // Decoded one at a time, so that a whole history is never held twice.
      get text(): string {
        return read();
      },
    })),
    // The client's own tool can only look in storage.
    { readableAtOnce: clientRetrieves(plan.conversation) },
  ).then(done, (error) => {
    // A full quota would refuse them on every later request too.
    if (error instanceof Refusal) done();
    throw error;
  });
}

function listJournal({ env, principal, journal }: Prepared, plan: Plan): Promise<void> {
  const { conversationId, mode } = plan.pins;
  const { tenantId, ownerId, settings, cipher } = principal;
  const { before, after } = promptSizeOf(plan);
  return registerJournal(env, { tenantId, ownerId, conversationId }, journal.address, {
    rewritten: rewrites(mode) && before !== after,
    retentionDays: settings.journalRetentionDays,
    async title() {
      const title = settings.storeOriginals && titleOf(plan.conversation);
      return title ? sealJson(cipher, title) : null;
    },
  });
}

/** `answer` is the provider's. The work is done while it thinks, so that it delays nothing. */
export function storeInBackground(request: Prepared, plan: Plan, answer: Promise<unknown>): void {
  if (request.route.kind !== "inference") return;
  const relayed = Promise.allSettled([answer]).then(() => scheduler.wait(FIRST_BYTE_MS));
  const idle = Promise.race([relayed, scheduler.wait(HEAD_START_MS)]);
  request.background(
    "originals_unsaved",
    idle.then(() => storeOriginals(request, plan)),
  );
  if (plan.inputs.journal !== "read-only")
    request.background(
      "journal_unlisted",
      idle.then(() => listJournal(request, plan)),
    );
}
