// Hands a request to its owner's Warmer, which renews its cache if a pause follows.

import { Digest } from "../../json/digest.ts";
import { type Attempt, ratesOf, roundsIn } from "../../metering/attempts.ts";
import type { LedgerEntry } from "../../metering/entry.ts";
import { netOf } from "../../metering/sums.ts";
import { historyLifetimeMs, LIFETIME_MS } from "../../planner/caching/breakpoints.ts";
import { pauseKindOf } from "../../planner/caching/pause-odds.ts";
import { MAX_LOSS_SHARE } from "../../planner/caching/pauses.ts";
import { predictedUsageOf, scaleOf } from "../../planner/caching/snapshot.ts";
import { coldFoldTokens } from "../../planner/folds/index.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import { sealJson } from "../../tenancy/cipher.ts";
import { NO_USAGE, promptTokensOf } from "../../tokens/usage.ts";
import { readdress } from "../../upstreams/envelope.ts";
import { blocksOf } from "../../warming/blocks.ts";
import type { Envelope, Held } from "../../warming/held.ts";
import { callWarmer, holdRequest } from "../../warming/index.ts";
import type { Outcome } from "../exchange/events.ts";
import { render } from "../exchange/render.ts";
import { originOf } from "../prepare/destinations.ts";
import type { Prepared } from "../prepare/index.ts";
import { mayKeepWarm, renewalFormOf, requestKeysOf } from "../prepare/renewals.ts";
import { entryOf } from "./entry.ts";

/** A reply that takes longer might not end before its cache needs renewing. */
export const LONG_REPLY_MS = 2 * 60_000;
/** A larger body could take the Warmer past its memory. */
const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** A smaller rewrite is not worth keeping a request and a key for. */
const MIN_REWRITE_USD = 0.005;

/** Whether the signs say that no request will follow this one. */
function hasEnded(
  { client, conversation, headers, attribution, journal }: Prepared,
  { plan, endsInCall }: Outcome,
): boolean {
  if (plan.inputs.compacting || journal.wasDeleted) return true;
  if (endsInCall) return false;
  // An agent's request without tools asks for a title or the like. An app's first is usually its only one.
  const isAside = client.agent
    ? conversation.tools.length === 0
    : plan.inputs.usuallyLast || !plan.draft.previous;
  const { part = "main" } = attribution.session ?? {};
  return isAside || part !== "main" || client.agent?.isHeadless?.(headers) === true;
}

/** The labels that renewals take from a request's entry, without what that request itself did. */
function labelsOf(entry: LedgerEntry, conversationId: string): Held["entry"] {
  const nothing = {
    fold: undefined,
    miss: undefined,
    attempts: undefined,
    renewalEarnedUsd: undefined,
    movedFrom: undefined,
  };
  const tools = { deferral: undefined, toolUse: undefined };
  const counts = { tokensBefore: 0, tokensAfter: 0, retrievals: 0, repeatedCalls: 0 };
  return { ...entry, ...nothing, ...tools, ...counts, conversationId, views: [], hints: [], notices: [] };
}

/** A session has one main conversation at a time. Older agents' subagents differ from it only in their preamble. */
function threadOf({ client, attribution: { session } }: Prepared, { preamble }: Plan): string | undefined {
  const { tools, system } = preamble.received;
  return client.agent && session?.part === "main"
    ? new Digest().text(session.id).text(tools).text(system).finish()
    : undefined;
}

export async function keepWarm(request: Prepared, outcome: Outcome, entry: LedgerEntry): Promise<void> {
  const { env, principal, protocol, conversation, payer, startedAt } = request;
  const { plan, destination } = outcome;
  const { conversationId } = plan.pins;
  const [first] = roundsIn(outcome.attempts);
  const keys = Object.values(requestKeysOf(request.steps)).filter((key) => key !== undefined);
  if (!first || promptTokensOf(first.usage) === 0) return;
  if (protocol.renewal?.isOne(conversation)) {
    // A classifier asks for one token too, but continues no conversation.
    if (first.usage.cacheRead > 0 && (plan.draft.previous || conversation.maxOutputTokens !== 1))
      await callWarmer(env, principal, (warmer) => warmer.noteClientRenewal(keys, startedAt));
    return;
  }
  if (!mayKeepWarm(request) || !rewrites(plan.pins.mode) || !protocol.renewal) return;

  const form = renewalFormOf(request, destination.upstream);
  const rates = ratesOf(payer, first);
  const lifetimeMs = historyLifetimeMs(plan);
  const cachedTokens = promptTokensOf(first.usage) - first.usage.input;
  const isWorthIt = rates && lifetimeMs > 0 && cachedTokens * rates.cacheWrite >= MIN_REWRITE_USD;
  if (!form || !isWorthIt || conversation.root.size > MAX_BODY_BYTES || hasEnded(request, outcome)) {
    // A compaction may not find its conversation's pins, but is in the same thread.
    const thread = plan.inputs.compacting ? threadOf(request, plan) : undefined;
    const mayBeHeld = plan.draft.previous || Date.now() - startedAt >= LONG_REPLY_MS;
    if (mayBeHeld || thread)
      await callWarmer(env, principal, (warmer) => warmer.release(conversationId, thread));
    return;
  }

  const { root, history } = conversation;
  const own = {
    path: form.path?.(request.path) ?? request.path,
    headers: request.headers,
    body: render(request, plan, destination.upstream, form).body,
  };
  // Renewals follow a conversation that has moved.
  const { path, headers, body } =
    destination === request.destinations[0]
      ? own
      : readdress(own, { ...originOf(request), stream: false }, destination.upstream);
  const blocks = blocksOf(
    body,
    { start: history.start, fromEnd: root.end - history.end },
    principal.cipher.blindKey,
  );
  const envelope: Envelope = {
    baseUrl: destination.upstream.baseUrl,
    usesStoredCredential: destination.usesStoredCredential,
    path,
    // A provider may answer a repeated key with its stored response, and a renewal is no stream.
    headers: [...headers].filter(
      ([name, value]) => name !== "idempotency-key" && !(name === "accept" && value.includes("stream")),
    ),
  };
  const scale = scaleOf(plan, first.usage);
  // Where thinking is bound, nothing folds before a person's turn.
  const mayFold = !outcome.endsInCall || !plan.draft.hasBoundThinking();
  const held: Held = {
    entry: labelsOf(entry, conversationId),
    keys,
    thread: threadOf(request, plan),
    run: request.declared.run,
    kind: pauseKindOf(outcome.endsInCall, entry.turn + 1),
    prompt: {
      cachedTokens,
      plainTokens: first.usage.input,
      foldableTokens: mayFold ? coldFoldTokens(plan) * scale : 0,
      lifetimeMs,
    },
    preambleTokens: plan.preamble.tokens * scale,
    rates: { ...rates, cacheWrite: lifetimeMs === LIFETIME_MS["1h"] ? rates.cacheWrite1h : rates.cacheWrite },
    envelope: await sealJson(principal.cipher, envelope),
    blocks: blocks.map(({ name }) => name),
  };
  const saved = entry.savings ? netOf(entry.savings) : 0;
  await holdRequest(env, principal, held, MAX_LOSS_SHARE * ((entry.costUsd ?? 0) + saved) + saved, blocks);
}

/** A cache's lifetime runs while the reply is written, so a very long reply cannot wait for `settle`. */
export function keepWarmDuringReply(
  request: Prepared,
  soFar: Pick<Outcome, "plan" | "destination">,
): Promise<void> {
  const { input, cacheRead } = predictedUsageOf(soFar.plan);
  const { startedAt, conversation } = request;
  const attempt: Attempt = {
    purpose: "request",
    upstream: soFar.destination.upstream.name,
    model: conversation.model,
    status: 200,
    startedAt,
    answeredAt: startedAt,
    endedAt: startedAt,
    usage: { ...NO_USAGE, cacheRead, cacheWrite: input },
    estimated: true,
  };
  const outcome: Outcome = {
    ...soFar,
    notices: [],
    status: 200,
    outcome: "complete",
    attempts: [attempt],
    retrievals: 0,
    endsInCall: true,
  };
  return keepWarm(request, outcome, entryOf(request, outcome, false));
}
