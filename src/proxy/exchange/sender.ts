// Gets one request answered: it retries in place, and then moves on to the next upstream.
import { recentlyRetried } from "../../isolate.ts";
import type { Attempt } from "../../metering/attempts.ts";
import type { HiddenExchange } from "../../planner/entries.ts";
import type { Plan } from "../../planner/plan.ts";
import { HealthCheck } from "../../upstreams/health.ts";
import { waitBeforeRetry } from "../../upstreams/retry.ts";
import type { Destination } from "../../upstreams/send.ts";
import { candidatesFor } from "../prepare/destinations.ts";
import type { Prepared } from "../prepare/index.ts";
import {
  type Accepted,
  type Answer,
  type CallOptions,
  callUpstream,
  type Refused,
  troubleWith,
} from "./call.ts";
import { UNREAD, usageOfRound } from "./usage.ts";

/** The waits before one upstream's retries add up to no more than this. A longer wait is the client's. */
const MAX_WAITING_MS = 4000;
/** An upstream that takes this long to fail is not asked again. */
const RETRY_WITHIN_MS = 15_000;
/** A client that sends the same request again within this time is retrying for itself. */
const CLIENT_RETRY_MS = 2 * 60_000;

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
   * preferred one's failure, which is what the client would have had without fallbacks. Throws if none came.
   */
  async send(plan: Plan, rounds: HiddenExchange["rounds"]): Promise<Accepted | Refused> {
    const { abort, destinations } = this.#request;
    // A hidden round continues a reply, whose thinking and cache are where it began.
    const candidates = rounds.length > 0 ? [this.destination] : this.#candidates;
    const queue = [...candidates];
    const passedOver = new Set<Destination>();
    let kept: { answer: Answer; from: Destination } | undefined;
    for (let destination = queue.shift(); destination; destination = queue.shift()) {
      if (passedOver.has(destination)) {
        // Even an upstream that is down is tried, unless another has given a failure worth passing on.
        if (kept && troubleWith(kept.answer)) break;
      } else if (this.#healthOf(destination)?.skip(Date.now())) {
        passedOver.add(destination);
        queue.push(destination);
        continue;
      }
      const answer = await this.#sendWithRetries({ plan, rounds, destination, mayMove: queue.length > 0 });
      // A fallback's refusal may only mean that it lacks the model, unless it is one that can be mended.
      const mayBeFallbacksFault =
        destination !== destinations[0] && answer.kind === "refused" && answer.failure.kind === undefined;
      const isFinal = abort.signal.aborted || !(troubleWith(answer) || mayBeFallbacksFault);
      if (isFinal || !kept || destination === this.#preferred) {
        if (kept) await this.discard(kept.answer);
        kept = { answer, from: destination };
      } else await this.discard(answer);
      if (isFinal) break;
    }
    const { answer, from } = kept as NonNullable<typeof kept>;
    this.#candidates = candidates.slice(candidates.indexOf(from));
    this.destination = from;
    if (answer.kind === "unanswered") throw answer.error;
    return answer;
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

  async #sendWithRetries(call: Omit<CallOptions, "isRepeat" | "mayRetry">): Promise<Answer> {
    const { env, abort, background } = this.#request;
    const health = this.#healthOf(call.destination);
    const latest = Date.now() + RETRY_WITHIN_MS;
    for (let retries = 0, waitedMs = 0; ; retries++) {
      const isRepeat = this.attempts.some(({ purpose }) => purpose === "request");
      const mayRetry = this.#retriesLeft > 0;
      const { answer, ended } = await callUpstream(this.#request, { ...call, isRepeat, mayRetry });
      if (ended) this.attempts.push(ended);
      if (abort.signal.aborted) return answer;
      const trouble = troubleWith(answer);
      const now = Date.now();
      if (health)
        background(
          "health_unrecorded",
          trouble ? health.noteFailure(env, this.#name, trouble.status, now) : health.noteAnswer(env, now),
        );
      const waitMs = trouble?.mayRepeat && !health?.isDown ? waitBeforeRetry(trouble, retries) : Infinity;
      waitedMs += waitMs;
      if (!mayRetry || waitedMs > MAX_WAITING_MS || now + waitMs > latest) return answer;
      this.#retriesLeft--;
      this.#hasRetried = true;
      recentlyRetried.set(this.#name, now);
      await this.discard(answer);
      await scheduler.wait(waitMs);
    }
  }

  /** What a caller's own credential meets says nothing about the tenant's upstream. */
  #healthOf({ upstream, usesStoredCredential }: Destination): HealthCheck | undefined {
    const { principal, conversation, route } = this.#request;
    return usesStoredCredential && route.kind === "inference"
      ? new HealthCheck(principal, upstream.name, conversation.model)
      : undefined;
  }

  /** The same for a request and for its client's retries. */
  get #name(): string {
    const { principal, steps, id } = this.#request;
    return `${principal.ownerId} ${steps.at(-1)?.key ?? id}`;
  }
}
