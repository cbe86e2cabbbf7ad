import { isSameCall } from "../conversation/calls.ts";
import { sum } from "../conversation/draft.ts";
import type { Plan } from "../conversation/plan.ts";
import { pauseOf, promptSizeOf } from "../conversation/visit.ts";
import { within } from "../deadline.ts";
import { watch } from "../metering/alerts.ts";
import type { FoldRecord, LedgerEntry, Miss, ViewRecord } from "../metering/entry.ts";
import { record } from "../metering/ledger.ts";
import { missOf } from "../metering/misses.ts";
import { wasInUse } from "../metering/pauses.ts";
import { type Estimate, estimateSavings, outlivedShortCache } from "../metering/savings.ts";
import { costOf } from "../prices/index.ts";
import type { Reservation } from "../tenancy/limits/index.ts";
import { NO_USAGE, promptTokensOf, type Usage } from "../tokens/usage.ts";
import { ratesOf } from "./charges.ts";
import { hintsOf } from "./client.ts";
import type { Charge, Job } from "./job.ts";
import { learnFrom } from "./learn.ts";

const LOOKUP_MS = 500;

function total(charges: Charge[]): Usage {
  const tiers = Object.keys(NO_USAGE) as (keyof Usage)[];
  return {
    ...NO_USAGE,
    ...Object.fromEntries(tiers.map((tier) => [tier, sum(charges, ({ usage }) => usage[tier])])),
  };
}

/** Unknown as soon as any one price is. */
function priceOf(job: Job, charges: Charge[]): number | undefined {
  const costs = charges.map((charge) => {
    const rates = ratesOf(job, charge);
    return rates && costOf(charge.usage, rates);
  });
  return job.client.subscription || costs.includes(undefined) ? undefined : sum(costs, (cost) => cost ?? 0);
}

function estimateOf(job: Job, plan: Plan, miss: Miss | undefined, wasQuiet: boolean): Estimate | undefined {
  const [first = { model: job.conversation.model, usage: NO_USAGE, estimated: false }] = job.rounds;
  const rates = ratesOf(job, first);
  // Sent direct, there would have been the first round's prompt and what the client saw of the last one's output.
  const { usage: last, hiddenOutput = 0 } = job.rounds.at(-1) ?? first;
  const direct = { ...first.usage, output: Math.max(0, last.output - hiddenOutput) };
  const spent = priceOf(job, [...job.rounds, ...job.summaries]);
  if (!rates || spent === undefined) return undefined;
  const { savings, rewriteUsd } = estimateSavings(plan, first.usage, rates, wasQuiet);
  const ourMiss = miss?.cause === "gateway" ? (miss.lostUsd ?? 0) : 0;
  const overhead = savings.overhead - (spent - costOf(direct, rates)) - ourMiss;
  return { savings: { ...savings, overhead }, rewriteUsd };
}

function viewsOf({ newTexts }: Plan): ViewRecord[] {
  return newTexts.flatMap(({ record: { view, tokens }, call }) => {
    if (!view?.compressor) return [];
    const { ref, compressor, lossy } = view;
    return {
      ref,
      tool: call?.part.name ?? "",
      compressor,
      lossy,
      tokensBefore: tokens,
      tokensAfter: view.tokens,
    };
  });
}

function foldOf({ fold }: Plan, costUsd: number | undefined): FoldRecord | undefined {
  if (!fold) return undefined;
  const digests = Object.values(fold.views).flatMap((view) => (view && !view.compressor ? view.ref : []));
  const { depth, reason, calls, tokensRemoved } = fold;
  return {
    depth,
    reason,
    calls,
    tokensRemoved,
    costUsd,
    refs: [...fold.spans.map(({ ref }) => ref), ...digests],
  };
}

function repeatedCallsOf({ draft }: Plan): number {
  const latest = draft.turns.at(-2)?.calls ?? [];
  return latest.filter((call) =>
    draft.calls.some(({ turn, part }) => turn < call.turn && isSameCall(part, call.part)),
  ).length;
}

type Ending = Pick<LedgerEntry, "status" | "outcome">;

function entryOf(job: Job, plan: Plan, { status, outcome }: Ending, wasQuiet: boolean): LedgerEntry {
  const { admission, client, conversation } = job;
  const { tenantId, ownerId, keyId } = admission.principal;
  const [first] = job.rounds;
  const charges = [...job.rounds, ...job.summaries];
  const miss = first && !first.estimated ? missOf(plan, first.usage, ratesOf(job, first)) : undefined;
  const estimate = estimateOf(job, plan, miss, wasQuiet);
  const { before, after } = promptSizeOf(plan);
  return {
    id: job.id,
    at: job.startedAt,
    tenantId,
    ownerId,
    keyId,
    conversationId: conversation.historyUpstream ? undefined : plan.pins.conversationId,
    turn: conversation.turns.filter(({ side }) => side === "model").length,
    upstream: admission.upstream.name,
    protocol: job.protocol.name,
    client: client.name,
    model: conversation.model.slice(0, 300),
    mode: plan.pins.mode,
    group: plan.pins.group,
    arm: client.arm,
    status,
    outcome,
    estimated: charges.some(({ estimated }) => estimated),
    subscription: client.subscription,
    usage: total(charges),
    costUsd: priceOf(job, charges),
    tokensBefore: before,
    tokensAfter: after,
    savings: estimate?.savings,
    views: viewsOf(plan),
    retrievals: job.retrievals,
    repeatedCalls: repeatedCallsOf(plan),
    fold: foldOf(plan, estimate?.rewriteUsd),
    miss,
    pauseMs: pauseOf(plan),
    hints: hintsOf(client, conversation),
    notices: [...job.notices],
    latencyMs: job.latencyMs,
  };
}

/** Without an answer, the estimate takes the smaller credit. */
async function wasQuietBefore({ env, admission, conversation, startedAt }: Job): Promise<boolean> {
  const inUse = wasInUse(env, admission.principal.tenantId, conversation.model, startedAt);
  return !(await within(LOOKUP_MS, inUse).catch(() => true));
}

/** The books for one request: its reservation, its ledger row, and any alert that it sets off. */
export async function settle(job: Job, plan: Plan, reservation: Reservation, ending: Ending): Promise<void> {
  const entry = entryOf(job, plan, ending, outlivedShortCache(plan) && (await wasQuietBefore(job)));
  // Each is waited for apart, so that one failure does not end the request before the others are done.
  for (const work of [
    reservation.settle({ tokens: promptTokensOf(entry.usage) + entry.usage.output, usd: entry.costUsd }),
    record(job.env, entry),
    learnFrom(job, plan),
    watch(job.env, job.admission.principal, entry),
  ])
    job.background("settle_failed", work);
}
