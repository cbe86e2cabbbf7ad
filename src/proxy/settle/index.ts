import { within } from "../../deadline.ts";
import { recordCatalogue } from "../../metering/catalogues/store.ts";
import { catalogueOf } from "../../metering/catalogues/use.ts";
import { record } from "../../metering/ledger.ts";
import { exportSpans } from "../../metering/otlp/export.ts";
import { wasInUse } from "../../metering/pauses.ts";
import { dependsOnColleagues } from "../../metering/savings.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import { watch } from "../../webhooks/watch.ts";
import type { Outcome } from "../exchange/events.ts";
import type { Prepared } from "../prepare/index.ts";
import { entryOf } from "./entry.ts";
import { keepWarm } from "./keep-warm.ts";
import { learnFrom } from "./learn.ts";

const LOOKUP_MS = 500;

/** Without an answer, the estimate takes the smaller credit. */
async function wasQuietBefore({ env, principal, conversation, startedAt, plan }: Prepared): Promise<boolean> {
  const inUse = wasInUse(env, principal.tenantId, conversation.model, startedAt, plan.pins.conversationId);
  return !(await within(LOOKUP_MS, inUse).catch(() => true));
}

/** The books for one request: its reservations, its ledger row, its renewals, and any alert that it sets off. */
export async function settle(request: Prepared, outcome: Outcome): Promise<void> {
  const { env, principal, reservation, heap } = request;
  heap.release();
  if (!reservation) return;
  const entry = entryOf(
    request,
    outcome,
    dependsOnColleagues(outcome.plan) && (await wasQuietBefore(request)),
  );
  // Each is waited for apart, so that one failure does not end the request before the others are done.
  for (const work of [
    reservation.settle({ tokens: promptTokensOf(entry.usage) + entry.usage.output, usd: entry.costUsd }),
    record(env, entry),
    entry.toolUse ? recordCatalogue(env, entry, catalogueOf(outcome.plan)) : Promise.resolve(),
    keepWarm(request, outcome, entry),
    learnFrom(request, outcome.plan),
    watch(env, principal, entry),
    exportSpans(env, principal, entry, request.headers.get("traceparent")),
  ])
    request.background("settle_failed", work);
}
