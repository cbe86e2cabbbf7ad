// Makes one attempt at a client's request, and says whether another could do better.
import type { Attempt } from "../../metering/attempts.ts";
import type { HiddenExchange } from "../../planner/entries.ts";
import type { Plan } from "../../planner/plan.ts";
import { Refusal } from "../../refusal.ts";
import { type Sent, sendAttempt } from "../../upstreams/attempt.ts";
import { joined } from "../../upstreams/body.ts";
import { framesDiffer, readdress, reframe } from "../../upstreams/envelope.ts";
import { DEAD_CONNECTION, type Trouble, troubleInEvent, troubleOf } from "../../upstreams/retry.ts";
import type { Destination } from "../../upstreams/send.ts";
import { originOf } from "../prepare/destinations.ts";
import type { Prepared } from "../prepare/index.ts";
import { type Opening, peek } from "./peek.ts";
import { renderRound } from "./render.ts";
import { mayMendOverflow } from "./replan.ts";
import { UNREAD, usageOfRound } from "./usage.ts";

/** An attempt that the provider accepted, whose reply is still to be read. */
export interface Accepted extends Extract<Sent, { kind: "accepted" }> {
  isStream: boolean;
  hideUsage: boolean;
  /** Set if the stream has been looked into, and is then read in place of the body. */
  opening?: Opening;
  /** The body of a reply that is no stream, unless it broke off. */
  bytes?: Uint8Array;
}

export type Refused = Extract<Sent, { kind: "refused" }>;
export type Answer = Accepted | Refused | Extract<Sent, { kind: "unanswered" }>;

export interface CallOptions {
  plan: Plan;
  rounds: HiddenExchange["rounds"];
  destination: Destination;
  /** The request has been sent before, here or elsewhere. */
  isRepeat: boolean;
  mayRetry: boolean;
  /** Another upstream could be tried after this one. */
  mayMove: boolean;
}

const isDead = ({ isStream, opening, bytes }: Accepted): boolean =>
  isStream ? opening?.isDead === true : !bytes;

export function troubleWith(answer: Answer): Trouble | undefined {
  if (answer.kind === "refused") return troubleOf(answer.failure, Date.now());
  if (answer.kind === "accepted")
    return isDead(answer) ? DEAD_CONNECTION : troubleInEvent(answer.opening?.error ?? "");
  const isUnreachable = answer.error instanceof Refusal && answer.error.code === "upstream_unreachable";
  // A redirect, or a credential that cannot be used, will be no different a moment later.
  return isUnreachable ? DEAD_CONNECTION : { status: 502, mayRepeat: false };
}

/** `ended` is the attempt's record, unless it was accepted and so has not ended yet. */
export async function callUpstream(
  request: Prepared,
  { plan, rounds, destination, isRepeat, mayRetry, mayMove }: CallOptions,
): Promise<{ answer: Answer; ended?: Attempt }> {
  const { protocol, conversation, destinations, path, abort, principal } = request;
  const { upstream } = destination;
  const headers = new Headers(request.headers);
  // A provider may answer a repeated key with its stored response, even with a stored failure.
  if (isRepeat) headers.delete("idempotency-key");
  const { body, hideUsage } = renderRound(request, plan, upstream, rounds);
  const own = { path, headers, body };
  const origin = originOf(request);
  const call =
    destination === destinations[0] ? own : readdress({ ...own, body: joined(body) }, origin, upstream);
  const purpose = rounds.length > 0 ? "retrieval" : "request";
  // Only a stream is given up for being silent. A whole reply sends nothing until it is all written.
  const silence = mayMove && origin.stream ? new AbortController() : undefined;
  const timer = silence && setTimeout(() => silence.abort(), principal.policy.failoverAfterSeconds * 1000);
  const signal = silence ? AbortSignal.any([abort.signal, silence.signal]) : abort.signal;
  const wasWanted = !signal.aborted;
  const sent = await sendAttempt(destination, { ...call, purpose, model: conversation.model, signal });
  if (timer) clearTimeout(timer);
  if (sent.kind !== "accepted") {
    // The provider may bill a request that was not waited for.
    const mayBeBilled = sent.kind === "unanswered" && wasWanted && signal.aborted;
    return { answer: sent, ended: sent.finish(mayBeBilled ? usageOfRound(plan, UNREAD, []) : undefined) };
  }
  const response =
    origin.stream && framesDiffer(origin, upstream)
      ? reframe(sent.response, origin, upstream)
      : sent.response;
  const type = response.headers.get("content-type") ?? "";
  // Some servers do not label their streams.
  const isStream = protocol.framing.matches(type) || (conversation.stream && !/json|html/.test(type));
  const looks = isStream && (mayRetry || mayMove || (purpose === "request" && mayMendOverflow(plan)));
  const opening = looks && response.body ? await peek(protocol, response.body) : undefined;
  const bytes = isStream ? undefined : await response.bytes().catch(() => undefined);
  return { answer: { ...sent, response, isStream, hideUsage, opening, bytes } };
}
