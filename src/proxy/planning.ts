import { rewrites } from "../conversation/pins.ts";
import { type Plan, plan } from "../conversation/plan.ts";
import type { Situation } from "../conversation/situation.ts";
import { type Step, stepsOf } from "../conversation/steps.ts";
import { JournalSession } from "../journal/session.ts";
import { causeOf, log } from "../log.ts";
import type { Job } from "./job.ts";
import { situationOf } from "./situation.ts";
import { writeSummary } from "./summary.ts";

/** A second plan finds the first one's work on record. What still stands of it is still this request's. */
function succeeding(first: Plan, next: Plan): Plan {
  return {
    ...next,
    divergesAt: first.divergesAt,
    newTexts: [
      ...first.newTexts.filter(({ id, record }) => next.draft.texts.get(id)?.record === record),
      ...next.newTexts,
    ],
    fold: next.fold ?? (next.draft.lastFold === first.fold ? first.fold : undefined),
  };
}

/** Joins the pure planner to the journal, for one request. */
export class Planning {
  readonly steps: Step[];
  readonly journal: JournalSession;
  /** Whether this request leaves a record. */
  readonly isJournalled: boolean;
  plan: Plan;
  readonly #job: Job;
  #situation: Situation;

  private constructor(job: Job, steps: Step[], journal: JournalSession, situation: Situation) {
    this.#job = job;
    this.steps = steps;
    this.journal = journal;
    this.isJournalled = situation.journal !== "read-only";
    this.#situation = situation;
    this.plan = this.#replan({});
  }

  /** Reads the journal and makes a first plan. Nothing is written or spent yet. */
  static async begin(job: Job): Promise<Planning> {
    const { env, admission, conversation } = job;
    const { principal } = admission;
    const steps = stepsOf(conversation.turns, `${principal.ownerId} ${job.protocol.name}`);
    const journal = new JournalSession(env, principal, steps, conversation.turns);
    const readOnly = admission.route.kind === "count" || conversation.historyUpstream;
    // A summary is paid for before the write, which would be too late to learn that one exists.
    if (!conversation.historyUpstream) await journal.read(!readOnly && !principal.policy.summaryModel);
    const state = readOnly ? "read-only" : journal.reachable ? "writable" : "unreachable";
    return new Planning(job, steps, journal, await situationOf(job, state, journal.knowsConversation));
  }

  /** Puts the plan on record, so that every later request can forward the same. */
  async commit(): Promise<void> {
    await this.#improveSummary();
    // An opening is only counted, so a conversation's first request waits for no write.
    const hasReply = this.steps.some(({ replyTurn }) => replyTurn !== undefined);
    if (this.isJournalled && hasReply) {
      while (!(await this.journal.write(this.plan.pins.conversationId, this.plan.entries))) {
        // Another request was first, or the write failed. The journal's version stands either way.
        this.plan = succeeding(
          this.plan,
          this.#replan(this.journal.reachable ? {} : { journal: "unreachable" }),
        );
      }
    }
    if (!this.journal.reachable) this.#job.notices.add("journal_unreachable");
    if (this.#situation.paused) this.#job.notices.add("paused");
  }

  /** Plans again after the provider's refusal. Returns whether there is something new to try. */
  async recover(refusal: "signature" | "overflow"): Promise<boolean> {
    const before = this.plan;
    if (!rewrites(before.pins.mode) || this.#situation.refused?.[refusal]) return false;
    if (refusal === "signature" && before.draft.thoughts().length === 0) return false;
    // This second plan adds no step: what it changes is filed with the reply.
    for (const [key, entry] of before.entries)
      if (!this.journal.steps.has(key)) this.journal.steps.set(key, entry);
    const next = this.#replan({
      refused: { ...this.#situation.refused, [refusal]: true },
      summary: undefined,
    });
    if (refusal === "overflow" && !next.fold) return false;
    this.plan = next;
    await this.#improveSummary();
    this.plan = succeeding(before, this.plan);
    this.#job.notices.add(refusal === "signature" ? "thinking_dropped" : "overflow_compacted");
    return true;
  }

  async #improveSummary(): Promise<void> {
    const { summaryPrompt, policy, pins } = this.plan;
    if (!summaryPrompt || !policy.summaryModel || !rewrites(pins.mode)) return;
    const summary = await writeSummary(this.#job, policy.summaryModel, summaryPrompt);
    if (summary) this.plan = this.#replan({ summary });
  }

  #replan(changes: Partial<Situation>): Plan {
    const { conversation, notices, id } = this.#job;
    this.#situation = { ...this.#situation, ...changes };
    try {
      return plan(conversation, this.steps, this.journal, this.#situation);
    } catch (error) {
      // A fault in new work must not cost the request: replay what is on record, and add nothing.
      log("error", "planning_failed", { requestId: id, cause: causeOf(error) });
      notices.add("planning_failed");
      return plan(conversation, this.steps, this.journal, { ...this.#situation, paused: true });
    }
  }
}
