// What a request leaves in D1 and KV. Every request holds all of its conversation's originals, so
// those that an outage or a restart kept out of storage are simply stored by a later one.
import { LRUCache } from "lru-cache";
import { type Replaced, replacedSince } from "../conversation/originals.ts";
import { rewrites } from "../conversation/pins.ts";
import type { Plan } from "../conversation/plan.ts";
import { clientRetrieves } from "../conversation/retrieve-tool.ts";
import { promptSizeOf } from "../conversation/visit.ts";
import { registerJournal } from "../journal/registry.ts";
import { saveOriginals } from "../originals/store.ts";
import { Refusal } from "../refusal.ts";
import type { Job } from "./job.ts";
import type { Planning } from "./planning.ts";

/** Time for a large request to leave, and for the start of its answer to be passed on. */
const HEAD_START_MS = 50;
const FIRST_BYTE_MS = 3;

/** Saves that ended after their reply was filed, so that the journal does not know of them. */
const stored = new LRUCache<string, true>({ max: 10_000 });

const nameOf = ({ pins }: Plan, { ref }: Replaced): string => `${pins.conversationId} ${ref}`;

function unstored({ admission }: Job, plan: Plan): Replaced[] {
  if (!admission.principal.settings.storeOriginals) return [];
  const since = plan.draft.previous?.visit.storedUpTo ?? 0;
  return replacedSince(plan.draft, since).filter((each) => !stored.has(nameOf(plan, each)));
}

/** The turn from which the next request must store originals. */
export function storedUpTo(job: Job, plan: Plan): number {
  return unstored(job, plan).reduce((first, { turn }) => Math.min(first, turn), plan.draft.turns.length);
}

async function storeOriginals(job: Job, plan: Plan): Promise<void> {
  const { conversationId } = plan.pins;
  const wanted = unstored(job, plan);
  const done = (): void => {
    for (const each of wanted) stored.set(nameOf(plan, each), true);
  };
  await saveOriginals(
    job.env,
    job.admission.principal,
    wanted.map(({ ref, view, read }) => ({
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

function listJournal({ env, admission: { principal } }: Job, { plan, journal }: Planning): Promise<void> {
  const { conversationId, mode } = plan.pins;
  const { tenantId, ownerId, settings } = principal;
  const { before, after } = promptSizeOf(plan);
  return registerJournal(env, { tenantId, ownerId, conversationId }, journal.place, {
    rewritten: rewrites(mode) && before !== after,
    retentionDays: settings.journalRetentionDays,
  });
}

/** `answer` is the provider's. The work is done while it thinks, so that it delays nothing. */
export function storeInBackground(job: Job, planning: Planning, answer: Promise<unknown>): void {
  if (job.admission.route.kind !== "inference") return;
  const relayed = Promise.allSettled([answer]).then(() => scheduler.wait(FIRST_BYTE_MS));
  const idle = Promise.race([relayed, scheduler.wait(HEAD_START_MS)]);
  const store = (): Promise<void> => storeOriginals(job, planning.plan);
  // Again after the answer, because a refusal may have brought a compaction.
  job.background(
    "originals_unsaved",
    idle
      .then(store)
      .then(() => relayed)
      .then(store),
  );
  if (planning.isJournalled)
    job.background(
      "journal_unlisted",
      idle.then(() => listJournal(job, planning)),
    );
}
