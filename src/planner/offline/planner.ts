import type { Conversation } from "../../protocols/shape.ts";
import type { Usage } from "../../tokens/usage.ts";
import { snapshotOf } from "../caching/snapshot.ts";
import type { ReplyEntry, StepEntry } from "../entries.ts";
import { type Step, stepsOf } from "../history/steps.ts";
import type { PlanInputs } from "../inputs.ts";
import { type Plan, plan } from "../plan.ts";
import type { Records } from "../state.ts";

/** One of the requests that a history was built by: how many of its turns and steps had been sent. */
export interface EarlierRequest {
  turns: number;
  steps: number;
}

/** Plans the requests behind one history again, in order, with a journal that lives in memory. */
export class OfflinePlanner implements Records {
  readonly steps = new Map<string, StepEntry>();
  readonly replies = new Map<string, ReplyEntry>();
  readonly history: Step[];
  /** One before each reply, and the whole history last. */
  readonly stops: EarlierRequest[];
  readonly #conversation: Conversation;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
    this.history = stepsOf(conversation.turns);
    this.stops = [
      ...this.history.flatMap(({ replyTurn }, steps) => (replyTurn ? { turns: replyTurn, steps } : [])),
      { turns: conversation.turns.length, steps: this.history.length },
    ];
  }

  plan(stop: EarlierRequest, inputs: PlanInputs): Plan {
    const conversation = { ...this.#conversation, turns: this.#conversation.turns.slice(0, stop.turns) };
    const planned = plan(conversation, this.history.slice(0, stop.steps), this, inputs);
    for (const [key, entry] of planned.entries) this.steps.set(key, entry);
    return planned;
  }

  /** Files what the provider's reply would have left for the next request. */
  answer(stop: EarlierRequest, planned: Plan, usage: Usage): void {
    const next = this.history[stop.steps];
    if (next) this.replies.set(next.key, { ...planned.pendingReplyEntry, visit: snapshotOf(planned, usage) });
  }
}
