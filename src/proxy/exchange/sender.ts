// Gets one request answered: it retries in place, and then moves on to the next upstream.
import { recentlyRetried } from "../../isolate.ts";
import type { Attempt } from "../../metering/attempts.ts";
import type { HiddenExchange } from "../../planner/entries.ts";
import type { Plan } from "../../planner/plan.ts";
import { Refusal } from "../../refusal.ts";
import { type Sent, sendAttempt } from "../../upstreams/attempt.ts";
import { joined } from "../../upstreams/body.ts";
import { framesDiffer, readdress, reframe } from "../../upstreams/envelope.ts";
import { HealthCheck } from "../../upstreams/health.ts";
import {
  DEAD_CONNECTION,
  type Trouble,
  troubleInEvent,
  troubleOf,
  waitBeforeRetry,
} from "../../upstreams/retry.ts";
import type { Destination } from "../../upstreams/send.ts";
import { candidatesFor, originOf } from "../prepare/destinations.ts";
import type { Prepared } from "../prepare/index.ts";
import { type Opening, peek } from "./peek.ts";
import { renderRound } from "./render.ts";
import { mayMendOverflow } from "./replan.ts";
import { UNREAD, usageOfRound } from "./usage.ts";

/** No retry starts later than this after the first attempt. A longer wait is the client's. */
const RETRY_WITHIN_MS = 4000;
/** A client that sends the same request again within this time is retrying for itself. */
const CLIENT_RETRY_MS = 2 * 60_000;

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
type Answer = Accepted | Refused | Extract<Sent, { kind: "unanswered" }>;

const isDead = ({ isStream, opening, bytes }: Accepted): boolean =>
  isStream ? opening?.isDead === true : !bytes;

function troubleWith(answer: Answer): Trouble | undefined {
  if (answer.kind === "refused") return troubleOf(answer.failure, Date.now());
  if (answer.kind === "accepted")
    return isDead(answer) ? DEAD_CONNECTION : troubleInEvent(answer.opening?.error ?? "");
  const isUnreachable = answer.error instanceof Refusal && answer.error.code === "upstream_unreachable";
  // A redirect, or a credential that cannot be used, will be no different a moment later.
  return isUnreachable ? DEAD_CONNECTION : { status: 502, mayRepeat: false };
}

export class Sender {
  readonly attempts: Attempt[] = [];
  /** Where the latest answer came from. */
  destination: Destination;
  readonly #request: Prepared;
  readonly #preferred: Destination;
  /** The current destination first, and then those that have not failed yet. */
  #candidates: Destination[];
  #retriesLeft: number;
  #hasRetried = false;

  constructor(request: Prepared) {
    const { principal, headers, startedAt } = request;
    this.#request = request;
    this.#candidates = candidatesFor(request, request.plan);
    this.#preferred = this.#candidates[0] as Destination;
    this.destination = this.#preferred;
    // The gateway's retries add to the client's own, and do not multiply them.
    const isClientsRetry =
      Number(headers.get("x-stainless-retry-count")) > 0 ||
      startedAt - (recentlyRetried.get(this.#name) ?? -Infinity) < CLIENT_RETRY_MS;
    this.#retriesLeft = isClientsRetry ? 0 : principal.policy.retries;
  }

  get movedFrom(): string | undefined {
    return this.destination === this.#preferred ? undefined : this.#preferred.upstream.name;
  }

  get hasRetried(): boolean {
    return this.#hasRetried;
  }

  /**
   * Returns the first answer that no other attempt could improve on. If every upstream fails, that is the
   * first one's failure, which is what the client would have had without fallbacks. Throws if none came.
   */
  async send(plan: Plan, rounds: HiddenExchange["rounds"]): Promise<Accepted | Refused> {
    const { abort } = this.#request;
    // A hidden round continues a reply, whose thinking and cache are where it began.
    const candidates = rounds.length > 0 ? [this.destination] : this.#candidates;
    let first: { answer: Answer; from: Destination } | undefined;
    for (const [index, destination] of candidates.entries()) {
      const isLast = index === candidates.length - 1;
      // Even an upstream that is down is tried, if nothing else has been.
      if ((first || !isLast) && this.#healthOf(destination)?.skip(Date.now())) continue;
      const answer = await this.#sendWithRetries(plan, rounds, destination, !isLast);
      // A fallback's refusal may only mean that it lacks the model, unless it is one that can be mended.
      const isOwnFault = first && answer.kind === "refused" && answer.failure.kind === undefined;
      if (abort.signal.aborted || !(troubleWith(answer) || isOwnFault)) {
        if (first) await this.discard(first.answer);
        this.#candidates = candidates.slice(index);
        return this.#settleOn(answer, destination);
      }
      if (first) await this.discard(answer);
      first ??= { answer, from: destination };
    }
    const { answer, from } = first as NonNullable<typeof first>;
    return this.#settleOn(answer, from);
  }

  /** Ends an accepted attempt whose reply will not be read. The others are on record already. */
  async discard(answer: Answer): Promise<void> {
    if (answer.kind !== "accepted") return;
    // A whole reply is written before any of it is sent, so the provider bills one that broke off.
    const use = answer.isStream ? undefined : usageOfRound(this.#request.plan, UNREAD, []);
    const status = troubleWith(answer)?.status ?? answer.response.status;
    this.attempts.push({ ...answer.finish(use), status: status || undefined, discarded: true });
    await answer.opening?.cancel();
  }

  #settleOn(answer: Answer, destination: Destination): Accepted | Refused {
    this.destination = destination;
    if (answer.kind === "unanswered") throw answer.error;
    return answer;
  }

  async #sendWithRetries(
    plan: Plan,
    rounds: HiddenExchange["rounds"],
    destination: Destination,
    mayMove: boolean,
  ): Promise<Answer> {
    const { env, abort, background } = this.#request;
    const health = this.#healthOf(destination);
    const latest = Date.now() + RETRY_WITHIN_MS;
    for (let retries = 0; ; retries++) {
      const answer = await this.#attempt(plan, rounds, destination, mayMove || this.#retriesLeft > 0);
      if (abort.signal.aborted) return answer;
      const trouble = troubleWith(answer);
      const now = Date.now();
      if (health)
        background(
          "health_unrecorded",
          trouble ? health.noteFailure(env, trouble.status, now) : health.noteAnswer(env, now),
        );
      const waitMs = trouble?.mayRepeat && !health?.isDown ? waitBeforeRetry(trouble, retries) : Infinity;
      if (this.#retriesLeft === 0 || now + waitMs > latest) return answer;
      this.#retriesLeft--;
      this.#hasRetried = true;
      recentlyRetried.set(this.#name, now);
      await this.discard(answer);
      await scheduler.wait(waitMs);
    }
  }

  async #attempt(
    plan: Plan,
    rounds: HiddenExchange["rounds"],
    destination: Destination,
    hasMoreTries: boolean,
  ): Promise<Answer> {
    const { protocol, conversation, destinations, path, abort } = this.#request;
    const { upstream } = destination;
    const headers = new Headers(this.#request.headers);
    // A provider may answer a repeated key with its stored response, even with a stored failure.
    if (this.attempts.some(({ purpose }) => purpose === "request")) headers.delete("idempotency-key");
    const { body, hideUsage } = renderRound(this.#request, plan, upstream, rounds);
    const own = { path, headers, body };
    const origin = originOf(this.#request);
    const call =
      destination === destinations[0] ? own : readdress({ ...own, body: joined(body) }, origin, upstream);
    const purpose = rounds.length > 0 ? "retrieval" : "request";
    const wasWanted = !abort.signal.aborted;
    const sent = await sendAttempt(destination, {
      ...call,
      purpose,
      model: conversation.model,
      signal: abort.signal,
    });
    if (sent.kind !== "accepted") {
      // The provider may bill a request that the client did not wait for.
      const mayBeBilled = sent.kind === "unanswered" && wasWanted && abort.signal.aborted;
      this.attempts.push(sent.finish(mayBeBilled ? usageOfRound(plan, UNREAD, []) : undefined));
      return sent;
    }
    const response =
      origin.stream && framesDiffer(origin, upstream)
        ? reframe(sent.response, origin, upstream)
        : sent.response;
    const type = response.headers.get("content-type") ?? "";
    // Some servers do not label their streams.
    const isStream = protocol.framing.matches(type) || (conversation.stream && !/json|html/.test(type));
    const looks = isStream && (hasMoreTries || (purpose === "request" && mayMendOverflow(plan)));
    const opening = looks && response.body ? await peek(protocol, response.body) : undefined;
    const bytes = isStream ? undefined : await response.bytes().catch(() => undefined);
    return { ...sent, response, isStream, hideUsage, opening, bytes };
  }

  /** What a caller's own credential meets says nothing about the tenant's upstream. */
  #healthOf({ upstream, usesStoredCredential }: Destination): HealthCheck | undefined {
    const { principal, conversation, route } = this.#request;
    return usesStoredCredential && route.kind === "inference"
      ? new HealthCheck(principal, upstream.name, conversation.model)
      : undefined;
  }

  get #name(): string {
    const { principal, steps, id } = this.#request;
    return `${principal.ownerId} ${steps.at(-1)?.key ?? id}`;
  }
}
