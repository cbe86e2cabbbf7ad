// A request's first plan is not always its last. Each function here returns the plan that replaces it.
import type { Attempt } from "../../metering/attempts.ts";
import { promptSizeOf } from "../../planner/caching/snapshot.ts";
import { withAllTools } from "../../planner/deferral/index.ts";
import { hiddenTokensOf, isStranded } from "../../planner/fit.ts";
import { mayCompact } from "../../planner/folds/index.ts";
import type { PlanInputs } from "../../planner/inputs.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import { Refusal } from "../../refusal.ts";
import { countTokens } from "../../tokens/index.ts";
import { reserveSummary } from "../prepare/budget.ts";
import type { Prepared } from "../prepare/index.ts";
import { planSafely } from "../prepare/planning.ts";
import { fileUnfinished } from "./file-reply.ts";
import { NO_REPLY } from "./retrieval.ts";
import { writeSummary } from "./summary.ts";

/** No model has a smaller window. */
const SMALLEST_WINDOW = 2000;
const JOURNAL_RETRY_SECONDS = 2;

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
  // If the budget has no room for it, the mechanical summary stands.
  const isPaid = await reserveSummary(request, policy.summaryModel, countTokens(summaryPrompt)).then(
    () => true,
    () => false,
  );
  if (!isPaid) return { plan, attempts: [] };
  const { text, attempts } = await writeSummary(request, policy.summaryModel, summaryPrompt);
  return { plan: text ? replan(request, plan, { summary: text }) : plan, attempts };
}

/** Puts the plan on record, so that every later request can forward the same. */
export async function commitPlan(request: Prepared): Promise<Replanned> {
  const { journal, steps } = request;
  let { plan, attempts } = await withSummary(request, request.plan);
  // An opening is only counted, so a conversation's first request waits for no write.
  const hasReply = steps.some(({ replyTurn }) => replyTurn !== undefined);
  const writes = hasReply && plan.inputs.journal !== "read-only";
  // A write fails if another request was first, or the journal is down. The journal's version stands.
  while (writes && !(await journal.write(plan.pins.conversationId, plan.entries)))
    plan = succeeding(plan, replan(request, plan, journal.reachable ? {} : { journal: "unreachable" }));
  fileUnfinished(request, plan, NO_REPLY);
  return { plan, attempts };
}

export function mayMendOverflow(plan: Plan): boolean {
  const { pins, inputs, draft } = plan;
  if (!rewrites(pins.mode) || promptSizeOf(plan).after <= SMALLEST_WINDOW) return false;
  return (
    mayCompact(plan) || isStranded(plan) || hiddenTokensOf(draft) > 0 || inputs.journal === "unreachable"
  );
}

/** The journal may hold the folds that make this history fit, so the client must not take the refusal as final. */
function awaitJournal({ journal }: Prepared, { pins }: Plan): void {
  if (journal.reachable || (journal.knowsConversation && !rewrites(pins.mode))) return;
  const message =
    "This conversation does not fit the model's window without the gateway's record of it, " +
    "which cannot be reached just now. Try again.";
  throw new Refusal(503, "journal_unreachable", message, JOURNAL_RETRY_SECONDS);
}

/**
 * Plans again after the provider's refusal. Returns nothing if there is nothing new to try, and throws a
 * refusal of the gateway's own if a later try may succeed.
 */
export async function mendPlan(
  request: Prepared,
  before: Plan,
  refusal: "signature" | "overflow" | "deferral",
): Promise<Replanned | undefined> {
  if (refusal === "deferral") return before.deferred && { plan: withAllTools(before), attempts: [] };
  const { refused, stranded = isStranded(before) } = before.inputs;
  if (refusal === "overflow") awaitJournal(request, before);
  if (!rewrites(before.pins.mode) || refused?.[refusal]) return undefined;
  if (refusal === "signature" && before.draft.thoughts().length === 0) return undefined;
  // This second plan adds no step: what it changes is filed with the reply.
  request.journal.assume(before.entries);
  const next = replan(request, before, {
    refused: { ...refused, [refusal]: true },
    stranded,
    summary: undefined,
  });
  if (refusal === "overflow" && !next.fold) return undefined;
  const { plan, attempts } = await withSummary(request, next);
  return { plan: succeeding(before, plan), attempts };
}
