import { causeOf, log } from "../../log.ts";
import { roundsIn } from "../../metering/attempts.ts";
import type { Notice } from "../../metering/entry.ts";
import { planAt, withDefinitions } from "../../planner/deferral/index.ts";
import { tokensOf } from "../../planner/history/count.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Problem, Round } from "../../protocols/protocol.ts";
import { partsOf } from "../../protocols/shape.ts";
import { bodySplicerFor, streamSplicerFor } from "../../protocols/tolerant.ts";
import { Refusal } from "../../refusal.ts";
import type { Sent } from "../../upstreams/attempt.ts";
import { type Failure, OVERFLOW } from "../../upstreams/failure.ts";
import { failureResponse, problemOf, refusalResponse } from "../errors.ts";
import { headersForClient } from "../headers.ts";
import type { Prepared } from "../prepare/index.ts";
import { storeInBackground } from "../settle/originals.ts";
import type { Accepted, Refused } from "./call.ts";
import { chunksOf } from "./chunks.ts";
import type { Ending, ExchangeEvent, Outcome, Progress } from "./events.ts";
import { fileReply } from "./file-reply.ts";
import { pipeRound } from "./pipe.ts";
import { commitPlan, mendPlan, type Replanned } from "./replan.ts";
import { addRound, hiddenToolsOf, NO_REPLY, type Reply, readRound } from "./retrieval.ts";
import { Sender } from "./sender.ts";
import { UNREAD, usageOfRound } from "./usage.ts";

/** nginx's status for a client that left. It appears only in the ledger. */
const CLIENT_LEFT = 499;

const BROKEN: Problem = {
  status: 502,
  code: "upstream_interrupted",
  message: "The upstream's response broke off before its end. Send the request again.",
};

const MENDED = {
  signature: "thinking_dropped",
  overflow: "overflow_compacted",
  deferral: "deferral_refused",
} as const;

type Events<Result> = AsyncGenerator<ExchangeEvent, Result>;

/** Every call to the provider behind one response. `outcome` resolves once `events` has been read to its end. */
export function exchange(request: Prepared): { events: Events<void>; outcome: Promise<Outcome> } {
  const outcome = Promise.withResolvers<Outcome>();
  async function* events(): Events<void> {
    outcome.resolve(yield* new Exchange(request).run());
  }
  return { events: events(), outcome: outcome.promise };
}

class Exchange {
  readonly #request: Prepared;
  readonly #sender: Sender;
  readonly #notices = new Set<Notice>();
  #plan: Plan;
  #reply: Reply = NO_REPLY;

  constructor(request: Prepared) {
    this.#request = request;
    this.#sender = new Sender(request);
    this.#plan = request.plan;
  }

  async *run(): Events<Outcome> {
    const { protocol, abort, id } = this.#request;
    let ending: Ending;
    try {
      this.#adopt(await commitPlan(this.#request));
      const first = await this.#sendUntilAccepted();
      if (first.kind === "refused") ending = yield* this.#passOnFailure(first.failure);
      else ending = yield* first.isStream ? this.#readStream(first) : this.#readWhole(first);
    } catch (error) {
      const response = refusalResponse(protocol, error, id, this.#request.headers);
      ending = abort.signal.aborted
        ? { status: CLIENT_LEFT, outcome: "cancelled" }
        : { status: response.status, outcome: "failed" };
      yield { type: "whole", response, ...this.#progress };
    }
    const { shown, retrievals, searches } = this.#reply;
    const calls = partsOf({ parts: shown }, "call");
    const endsInCall = ending.outcome === "complete" && calls.length > 0;
    return {
      ...this.#progress,
      ...ending,
      retrievals,
      searches,
      calls,
      endsInCall,
      movedFrom: this.#sender.movedFrom,
    };
  }

  /** Sends the client's request, and again after each refusal that a new plan can mend. The client has no byte yet. */
  async #sendUntilAccepted(): Promise<Accepted | Refused> {
    for (;;) {
      const sending = this.#send();
      storeInBackground(this.#request, this.#plan, sending);
      const sent = await sending;
      const overflows = sent.kind === "accepted" && OVERFLOW.test(sent.opening?.error ?? "");
      if (
        !(await this.#mend(sent.kind === "refused" ? sent.failure.kind : overflows ? "overflow" : undefined))
      )
        return sent;
      await this.#sender.discard(sent);
    }
  }

  /** On Responses, only the answer to a search shows whether the upstream can load tools later. */
  async #sendHiddenRound(): Promise<Accepted | Refused> {
    const sent = await this.#send();
    const cannotLoad = sent.kind === "refused" && sent.failure.kind === "deferral";
    return cannotLoad && (await this.#mend("deferral")) ? this.#send() : sent;
  }

  async #send(): Promise<Accepted | Refused> {
    const { rounds } = withDefinitions(this.#reply.hidden, this.#plan.deferred);
    const sent = await this.#sender.send(this.#plan, rounds);
    // The journal and the ledger record what the upstream that answered was sent.
    this.#plan = planAt(this.#request.protocol, this.#plan, this.#sender.destination.upstream.kind);
    return sent;
  }

  async #mend(refusal: Failure["kind"]): Promise<boolean> {
    if (refusal === "location") this.#notices.add("location_refused");
    const mended =
      (refusal === "signature" || refusal === "overflow" || refusal === "deferral") &&
      (await mendPlan(this.#request, this.#plan, refusal));
    if (!mended) return false;
    this.#adopt(mended);
    this.#notices.add(MENDED[refusal]);
    return true;
  }

  /** Answers with one JSON body, however many rounds it takes. */
  async *#readWhole(first: Accepted): Events<Ending> {
    const splicer = bodySplicerFor(this.#request.protocol, {
      hiddenTools: hiddenToolsOf(this.#plan),
      hideUsage: false,
    });
    for (let sent: Accepted | Refused = first; ; sent = await this.#sendHiddenRound()) {
      if (sent.kind === "refused") return yield* this.#passOnFailure(sent.failure);
      const { status, headers } = sent.response;
      const { bytes } = sent;
      const round = bytes ? splicer.push(new TextDecoder().decode(bytes)) : UNREAD;
      await this.#take(sent, round);
      if (!bytes) throw new Refusal(502, BROKEN.code, BROKEN.message);
      if (this.#reply.continues) continue;
      await this.#fileReply();
      const body = splicer.close(this.#reply.remark) ?? (bytes.length ? bytes : null);
      yield {
        type: "whole",
        response: new Response(body, { status, headers: headersForClient(headers) }),
        ...this.#progress,
      };
      return { status, outcome: round.state === "failed" ? "failed" : "complete" };
    }
  }

  /** Answers with one stream, however many rounds it takes. From here on, a failure can only be an event. */
  async *#readStream(first: Accepted): Events<Ending> {
    const { protocol, abort, id: requestId } = this.#request;
    const { status, headers } = first.response;
    yield { type: "opened", status, headers: headersForClient(headers), ...this.#progress };
    let problem: Problem | "reported" | undefined;
    try {
      problem = yield* this.#streamRounds(first);
    } catch (error) {
      if (!(error instanceof Refusal)) log("error", "relay_failed", { requestId, cause: causeOf(error) });
      problem = error instanceof Refusal ? error : BROKEN;
    }
    if (typeof problem === "object") {
      // Even a reply that was cut short is filed, because clients send back what they have of it.
      await this.#fileReply().catch((error) =>
        log("error", "reply_lost", { requestId, cause: causeOf(error) }),
      );
      yield { type: "bytes", pieces: [protocol.errorEvent(problem)] };
    }
    return { status, outcome: !problem ? "complete" : abort.signal.aborted ? "cancelled" : "failed" };
  }

  /** Returns the problem to tell the client of, if the stream did not end well and the provider has not said so. */
  async *#streamRounds(first: Accepted): Events<Problem | "reported" | undefined> {
    const { protocol, abort, conversation } = this.#request;
    const splicer = streamSplicerFor(protocol, {
      hiddenTools: hiddenToolsOf(this.#plan),
      hideUsage: first.hideUsage,
    });
    for (let sent: Accepted | Refused = first; ; sent = await this.#sendHiddenRound()) {
      if (sent.kind === "refused") return problemOf(sent.failure);
      const lasted = yield* pipeRound(
        this.#request,
        { plan: this.#plan, destination: this.#sender.destination },
        sent.opening?.chunks ?? (sent.response.body && chunksOf(sent.response.body)),
        splicer,
      );
      const round = splicer.round();
      await this.#take(sent, round);
      if (this.#reply.continues && !abort.signal.aborted) {
        splicer.nextRound();
        yield { type: "waiting" };
        continue;
      }
      // The answer to a body of no known shape need not end as this protocol's do.
      if (round.state === "open" && (!lasted || conversation.turns.length > 0)) return BROKEN;
      await this.#fileReply();
      yield { type: "bytes", pieces: splicer.close(this.#reply.remark) };
      return round.state === "failed" ? "reported" : undefined;
    }
  }

  async *#passOnFailure(failure: Failure): Events<Ending> {
    const { protocol, conversation } = this.#request;
    yield {
      type: "whole",
      response: failureResponse(protocol, failure, conversation.stream),
      ...this.#progress,
    };
    return { status: failure.status, outcome: "failed" };
  }

  /** Records a round's attempt, and answers its hidden calls. */
  async #take(sent: Sent, round: Round): Promise<void> {
    if (round.droppedReasoning) this.#notices.add("reasoning_dropped");
    const read = readRound(this.#request, this.#plan, round);
    const use = usageOfRound(this.#plan, round, read.parts);
    this.#sender.attempts.push(sent.finish({ ...use, hiddenOutput: sum(read.ours, tokensOf) }));
    this.#reply = await addRound(this.#request, this.#plan, this.#reply, read);
  }

  async #fileReply(): Promise<void> {
    const [first] = roundsIn(this.#sender.attempts);
    if (first) await fileReply(this.#request, this.#plan, this.#reply, first);
  }

  #adopt({ plan, attempts }: Replanned): void {
    this.#plan = plan;
    this.#sender.attempts.push(...attempts);
  }

  get #progress(): Progress {
    const { journal, principal } = this.#request;
    const notices: Notice[] = [
      ...(this.#plan.inputs.paused && !principal.paused ? (["planning_failed"] as const) : []),
      ...(journal.reachable ? [] : (["journal_unreachable"] as const)),
      ...(principal.paused ? (["paused"] as const) : []),
      ...(this.#sender.hasRetried ? (["retried"] as const) : []),
      ...(this.#sender.movedFrom ? (["failover"] as const) : []),
    ];
    const { attempts, destination } = this.#sender;
    return {
      plan: this.#plan,
      notices: [...notices, ...this.#notices],
      attempts: [...attempts],
      destination,
    };
  }
}
