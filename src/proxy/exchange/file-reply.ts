import { Json } from "../../json/node.ts";
import { snapshotOf } from "../../planner/caching/snapshot.ts";
import type { HiddenExchange, ReplyEntry } from "../../planner/entries.ts";
import { replyKeyOf } from "../../planner/history/steps.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Usage } from "../../tokens/usage.ts";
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
  };
}

/**
 * Files what the next request needs. The client must not have the end of the reply before this is done.
 * `usage` is the first round's.
 */
export async function fileReply(
  request: Prepared,
  plan: Plan,
  { shown, hidden }: Reply,
  usage: Usage,
): Promise<void> {
  const { steps, journal } = request;
  if (plan.inputs.journal === "read-only") return;
  const last = plan.conversation.turns.at(-1);
  const begun = last?.side === "model" ? last : undefined;
  const key = replyKeyOf(steps.at(begun ? -2 : -1)?.key, { parts: [...(begun?.parts ?? []), ...shown] });
  const entry: ReplyEntry = {
    ...plan.pendingReplyEntry,
    visit: snapshotOf(plan, usage, storedUpTo(request, plan)),
  };
  if (hidden.tokens > 0) entry.hidden = begun ? afterBeginning(request, plan, hidden) : hidden;
  const wasReachable = journal.reachable;
  const write = journal.writeReply(plan.pins.conversationId, key, entry);
  // A journal that has already failed this request is not waited for twice.
  if (wasReachable) await write;
  else request.background("reply_lost", write);
}
