// What a request needs to know about renewals before it is planned.
import { within } from "../../deadline.ts";
import type { JournalSession } from "../../journal/session.ts";
import { causeOf, log } from "../../log.ts";
import type { Step } from "../../planner/history/steps.ts";
import type { PlanInputs } from "../../planner/inputs.ts";
import type { RenewalForm } from "../../protocols/renewal.ts";
import type { Upstream } from "../../upstreams/schema.ts";
import { backoffOf, keepsWarm } from "../../warming/clearance.ts";
import { callWarmer } from "../../warming/index.ts";
import type { Parsed } from "../read/index.ts";

/** A request that comes sooner is held before the last one's renewal is due, and need not stop it. */
const ASK_AFTER_MS = 2.5 * 60_000;
const LOOKUP_MS = 1000;

/** Whether the gateway may spend on this request's cache at all. A subscription's token is never kept or used. */
export const mayKeepWarm = ({ principal, client, conversation }: Parsed): boolean =>
  keepsWarm(principal) && !client.sentLogin && !conversation.historyUpstream;

/** How this request would be renewed at an upstream, or nothing if it cannot be. */
export function renewalFormOf(request: Parsed, upstream: Upstream): RenewalForm | undefined {
  const { protocol, conversation, principal, startedAt } = request;
  const { renewal } = protocol;
  const isBackedOff = startedAt < (backoffOf(principal, upstream.name, conversation.model)?.until ?? 0);
  const isOffered = renewal?.upstreamKinds.includes(upstream.kind) && upstream.cache !== "none";
  return isOffered && !isBackedOff && renewal?.fits(conversation) ? renewal : undefined;
}

/** The journal's keys of this request and of the one before it. */
export function requestKeysOf(steps: Step[]): { own: string | undefined; previous: string | undefined } {
  const lastReply = steps.findLastIndex(({ replyTurn }) => replyTurn !== undefined);
  return { own: steps.at(-1)?.key, previous: steps[lastReply - 1]?.key };
}

/** After a pause, stops the conversation's renewals and learns what has kept its cache warm. */
export async function endPause(
  request: Parsed,
  steps: Step[],
  journal: JournalSession,
): Promise<PlanInputs["renewed"]> {
  const { env, principal, protocol, conversation, route, startedAt, id: requestId } = request;
  const isTurn = route.kind === "inference" && protocol.renewal?.isOne(conversation) === false;
  const { key = "" } = steps.findLast(({ replyTurn }) => replyTurn !== undefined) ?? {};
  const lastAt = (journal.steps.get(key)?.reply ?? journal.replies.get(key))?.visit?.at;
  const { previous } = requestKeysOf(steps);
  if (!isTurn || !previous || lastAt === undefined || startedAt - lastAt < ASK_AFTER_MS) return undefined;
  try {
    return await within(
      LOOKUP_MS,
      callWarmer(env, principal, (warmer) => warmer.resume(previous, startedAt)),
    );
  } catch (error) {
    log("warn", "warmer_unreachable", { requestId, cause: causeOf(error) });
    return undefined;
  }
}
