// A request's first plan is not always its last. Each function here returns the plan that replaces it.
import type { Attempt } from "../../metering/attempts.ts";
import { promptSizeOf } from "../../planner/caching/snapshot.ts";
import { mayCompact } from "../../planner/folds/index.ts";
import type { PlanInputs } from "../../planner/inputs.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Prepared } from "../prepare/index.ts";
import { planSafely } from "../prepare/planning.ts";
import { writeSummary } from "./summary.ts";

/** No model has a smaller window. */
const SMALLEST_WINDOW = 2000;

export interface Replanned {
  plan: Plan;
  /** Calls to the summary model. */
  attempts: Attempt[];
}

function replan(request: Prepared, { inputs }: Plan, changes: Partial<PlanInputs>): Plan {
  // A plan that fell back to a pause after a fault is tried in full again.
  return planSafely(request, { ...inputs, paused: request.principal.paused, ...changes });
}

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

async function withSummary(request: Prepared, plan: Plan): Promise<Replanned> {
  const { summaryPrompt, policy, pins } = plan;
  if (!summaryPrompt || !policy.summaryModel || !rewrites(pins.mode)) return { plan, attempts: [] };
  const { text, attempts } = await writeSummary(request, policy.summaryModel, summaryPrompt);
  return { plan: text ? replan(request, plan, { summary: text }) : plan, attempts };
}

/** Puts the plan on record, so that every later request can forward the same. */
export async function commitPlan(request: Prepared): Promise<Replanned> {
  const { journal, steps } = request;
  let { plan, attempts } = await withSummary(request, request.plan);
  // An opening is only counted, so a conversation's first request waits for no write.
  const hasReply = steps.some(({ replyTurn }) => replyTurn !== undefined);
  if (plan.inputs.journal === "read-only" || !hasReply) return { plan, attempts };
  // A write fails if another request was first, or the journal is down. The journal's version stands.
  while (!(await journal.write(plan.pins.conversationId, plan.entries)))
    plan = succeeding(plan, replan(request, plan, journal.reachable ? {} : { journal: "unreachable" }));
  return { plan, attempts };
}

export function mayMendOverflow(plan: Plan): boolean {
  return rewrites(plan.pins.mode) && mayCompact(plan) && promptSizeOf(plan).after > SMALLEST_WINDOW;
}

/** Plans again after the provider's refusal. Returns nothing if there is nothing new to try. */
export async function mendPlan(
  request: Prepared,
  before: Plan,
  refusal: "signature" | "overflow",
): Promise<Replanned | undefined> {
  const { refused } = before.inputs;
  if (!rewrites(before.pins.mode) || refused?.[refusal]) return undefined;
  if (refusal === "signature" && before.draft.thoughts().length === 0) return undefined;
  // This second plan adds no step: what it changes is filed with the reply.
  request.journal.assume(before.entries);
  const next = replan(request, before, { refused: { ...refused, [refusal]: true }, summary: undefined });
  if (refusal === "overflow" && !next.fold) return undefined;
  const { plan, attempts } = await withSummary(request, next);
  return { plan: succeeding(before, plan), attempts };
}
