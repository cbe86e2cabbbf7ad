// Leaves word of a request with the journal, which gives it a ledger row if a crash ends it.
import { PRESUMED_DEAD_MS } from "../../journal/unbooked.ts";
import type { Attempt } from "../../metering/attempts.ts";
import type { LedgerEntry } from "../../metering/entry.ts";
import { UNREAD, usageOfRound } from "../exchange/usage.ts";
import type { Prepared } from "../prepare/index.ts";
import { entryOf } from "./entry.ts";

/** A request with no step to file needs a call of its own, which is saved if it is over by then. */
const OWN_WRITE_AFTER_MS = 50;
const STILL_RUNNING_MS = PRESUMED_DEAD_MS / 3;

/** The prompt by our own count. What the provider went on to generate is not known. */
function cutOffEntryOf(request: Prepared): LedgerEntry {
  const { plan, startedAt, conversation, destinations } = request;
  const attempt: Attempt = {
    purpose: "request",
    upstream: destinations[0].upstream.name,
    model: conversation.model,
    status: undefined,
    startedAt,
    answeredAt: startedAt,
    endedAt: startedAt,
    ...usageOfRound(plan, UNREAD, []),
  };
  const entry = entryOf(
    request,
    {
      plan,
      attempts: [attempt],
      retrievals: 0,
      status: 500,
      outcome: "failed",
      notices: ["cut_off"],
      destination: destinations[0],
      endsInCall: false,
    },
    false,
  );
  // This is stored for every request, so it keeps little more than the money figures need.
  return { ...entry, attempts: undefined, savings: undefined, views: [], fold: undefined, hints: [] };
}

/** Call it before the plan is committed, so that the estimate goes with that write. */
export function guardAgainstCrash(request: Prepared, ended: Promise<unknown>): void {
  const { journal, plan, reservation } = request;
  if (!reservation) return;
  journal.carry(cutOffEntryOf(request));
  const isListed = plan.inputs.journal !== "read-only";
  const write = (): void =>
    request.background("estimate_lost", journal.writeEstimate(plan.pins.conversationId, isListed));
  const first = setTimeout(write, OWN_WRITE_AFTER_MS);
  const later = setInterval(
    () => request.background("estimate_lost", journal.stillRunning(request.id)),
    STILL_RUNNING_MS,
  );
  void ended.then(() => {
    clearTimeout(first);
    clearInterval(later);
  });
}
