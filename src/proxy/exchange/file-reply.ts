import { Json } from "../../json/node.ts";
import type { BilledAttempt } from "../../metering/attempts.ts";
import { predictedUsageOf, snapshotOf } from "../../planner/caching/snapshot.ts";
import type { HiddenExchange, ReplyEntry } from "../../planner/entries.ts";
import { marksOf } from "../../planner/history/replies.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Prepared } from "../prepare/index.ts";
import { storedUpTo } from "../settle/originals.ts";
import { render } from "./render.ts";
import type { Reply } from "./retrieval.ts";

/** The reply continued one that the request ended with, so its first hidden round starts with that. */
function afterBeginning(request: Prepared, plan: Plan, hidden: HiddenExchange): HiddenExchange {
  const { body } = render(request, plan, request.destinations[0].upstream);
  const forwarded = request.protocol.read(Json.parse(body), request.pathname);
  const beginning = forwarded?.turns.at(-1)?.messages.map(({ node }) => node.raw()) ?? [];
  const rounds = hidden.rounds.map((round, i) =>
    i ? round : { ...round, messages: [...beginning, ...round.messages] },
  );
  const earlier = plan.pendingReplyEntry.hidden;
  return {
    rounds: [...(earlier?.rounds ?? []), ...rounds],
    beside: hidden.beside,
    tokens: hidden.tokens + (earlier?.tokens ?? 0),
    searchTokens: (hidden.searchTokens ?? 0) + (earlier?.searchTokens ?? 0) || undefined,
  };
}

function write(
  request: Prepared,
  plan: Plan,
  { shown, hidden }: Reply,
  { usage, upstream }: { usage: BilledAttempt["usage"]; upstream: string | undefined },
  unfinished?: number,
): Promise<void> {
  const { steps, journal, id, startedAt } = request;
  const last = plan.conversation.turns.at(-1);
  const begun = last?.side === "model" ? last : undefined;
  const after = steps.at(begun ? -2 : -1)?.key;
  const entry: ReplyEntry = {
    ...plan.pendingReplyEntry,
    visit: { ...snapshotOf(plan, usage, storedUpTo(request, plan)), upstream },
  };
  if (hidden.tokens > 0) entry.hidden = begun ? afterBeginning(request, plan, hidden) : hidden;
  const origin = {
    ...marksOf(after, { parts: [...(begun?.parts ?? []), ...shown] }),
    conversationId: plan.pins.conversationId,
    request: id.slice(-8),
    asker: journal.asker.key,
    unfinished,
  };
  return journal.writeReply(after ?? "", startedAt, { ...entry, origin });
}

/**
 * Files what the next request needs. The client must not have the end of the reply before this is done.
 * The attempt is the first round's.
 */
export async function fileReply(
  request: Prepared,
  plan: Plan,
  reply: Reply,
  first: BilledAttempt,
): Promise<void> {
  if (plan.inputs.journal === "read-only") return;
  const wasReachable = request.journal.reachable;
  const writing = write(request, plan, reply, first);
  // A journal that has already failed this request is not waited for twice.
  if (wasReachable) await writing;
  else request.background("reply_lost", writing);
}

/**
 * Files a stream's reply as a round begins, if the next request's prefix depends on it, which it seldom does.
 * A client that interrupts the reply may be back before the gateway has noticed that it left.
 */
export function fileUnfinished(request: Prepared, plan: Plan, reply: Reply): void {
  const { rounds } = reply.hidden;
  const matters =
    plan.conversation.stream && (rounds.length > 0 || Object.keys(plan.pendingReplyEntry).length > 0);
  if (plan.inputs.journal !== "writable" || !rewrites(plan.pins.mode) || !matters) return;
  // No upstream has answered yet, so the conversation is taken to be where it was.
  const upstream = plan.draft.previous?.snapshot.upstream;
  request.background(
    "reply_lost",
    write(request, plan, reply, { usage: predictedUsageOf(plan), upstream }, rounds.length),
  );
}
