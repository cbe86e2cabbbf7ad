import { billFor, priceEach, ratesOf, roundsIn } from "../../metering/attempts.ts";
import { toolUseOf } from "../../metering/catalogues/use.ts";
import type { LedgerEntry, Miss } from "../../metering/entry.ts";
import { hintsOf } from "../../metering/hints.ts";
import { missOf, TOOL_ADDED } from "../../metering/misses.ts";
import { type Estimate, estimateSavings } from "../../metering/savings.ts";
import { pauseOf, promptSizeOf } from "../../planner/caching/snapshot.ts";
import { isSameCall } from "../../planner/history/calls.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import { costOf } from "../../prices/index.ts";
import { NO_USAGE } from "../../tokens/usage.ts";
import type { Outcome } from "../exchange/events.ts";
import type { Prepared } from "../prepare/index.ts";
import { foldOf, viewsOf } from "./views.ts";

function estimateOf(
  { payer, conversation }: Prepared,
  { plan, attempts, retrievals, searches = 0 }: Outcome,
  miss: Miss | undefined,
  wasQuiet: boolean,
): Estimate | undefined {
  const rounds = roundsIn(attempts);
  const [first = { model: conversation.model, usage: NO_USAGE, hiddenOutput: 0 }] = rounds;
  const rates = ratesOf(payer, first);
  // Sent direct, there would have been the first round's prompt and what the client saw of the last one's output.
  const { usage: last, hiddenOutput = 0 } = rounds.at(-1) ?? first;
  const direct = { ...first.usage, output: Math.max(0, last.output - hiddenOutput) };
  const spent = billFor(payer, attempts).costUsd;
  if (!rates || spent === undefined) return undefined;
  const { savings, ...parts } = estimateSavings(plan, first.usage, rates, wasQuiet);
  const ourMiss = miss?.cause === "gateway" || miss?.place === TOOL_ADDED ? (miss.lostUsd ?? 0) : 0;
  // The provider's own rounds and its fees for searches would have been paid without the gateway too.
  const providersOwn = sum(
    rounds,
    (round) => (billFor(payer, [round]).costUsd ?? 0) - costOf(round.usage, ratesOf(payer, round) ?? rates),
  );
  const overhead = savings.overhead - (spent - providersOwn - costOf(direct, rates)) - ourMiss;
  // Rounds that searched for tools are charged to deferring.
  const hiddenRounds = sum(rounds, (round) => costOf(round.usage, rates)) - costOf(direct, rates);
  const searching = searches && (hiddenRounds * searches) / (searches + retrievals);
  return {
    ...parts,
    savings: { ...savings, compression: savings.compression - searching, overhead: overhead + searching },
    deferralUsd: parts.deferralUsd - searching,
  };
}

function repeatedCallsOf({ draft }: Plan): number {
  const latest = draft.turns.at(-2)?.calls ?? [];
  return latest.filter((call) =>
    draft.calls.some(({ turn, part }) => turn < call.turn && isSameCall(part, call.part)),
  ).length;
}

/** A request's row in the ledger. `wasQuiet`: nobody in the tenant had used the model just before. */
export function entryOf(request: Prepared, ended: Outcome, wasQuiet: boolean): LedgerEntry {
  const { principal, client, conversation, payer } = request;
  const { plan, attempts } = ended;
  const [first] = roundsIn(attempts);
  const answered = attempts.findLast(({ purpose, status }) => purpose === "request" && status !== undefined);
  const miss =
    first && !first.estimated ? missOf(plan, first.usage, ratesOf(payer, first), first.upstream) : undefined;
  const estimate = estimateOf(request, ended, miss, wasQuiet);
  const { before, after } = promptSizeOf(plan);
  return {
    id: request.id,
    at: request.startedAt,
    tenantId: principal.tenantId,
    ownerId: principal.ownerId,
    keyId: principal.keyId,
    ...request.attribution,
    conversationId: conversation.historyUpstream ? undefined : plan.pins.conversationId,
    turn: conversation.turns.filter(({ side }) => side === "model").length,
    upstream: ended.destination.upstream.name,
    protocol: request.protocol.name,
    client: client.agent?.name ?? "other",
    model: conversation.model.slice(0, 300),
    mode: plan.pins.mode,
    group: plan.pins.group,
    arm: client.arm,
    status: ended.status,
    outcome: ended.outcome,
    subscription: client.subscription,
    ...billFor(payer, attempts),
    attempts: priceEach(payer, attempts),
    renewalEarnedUsd: estimate?.renewalEarnedUsd,
    movedFrom: ended.movedFrom,
    deferral: first && plan.deferred && { searches: ended.searches ?? 0, savedUsd: estimate?.deferralUsd },
    toolUse: toolUseOf(plan, ended.calls ?? [], roundsIn(attempts), payer),
    tokensBefore: before,
    tokensAfter: after,
    savings: estimate?.savings,
    views: viewsOf(plan),
    retrievals: ended.retrievals,
    repeatedCalls: repeatedCallsOf(plan),
    fold: foldOf(plan, estimate?.rewriteUsd),
    miss,
    pauseMs: pauseOf(plan),
    hints: [...(client.agent?.hints?.(conversation) ?? []), ...hintsOf(plan)],
    notices: ended.notices,
    latencyMs: answered ? answered.answeredAt - answered.startedAt : 0,
  };
}
