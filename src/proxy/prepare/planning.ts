import type { JournalSession } from "../../journal/session.ts";
import { causeOf, log } from "../../log.ts";
import type { Step } from "../../planner/history/steps.ts";
import type { PlanInputs } from "../../planner/inputs.ts";
import { type Plan, plan } from "../../planner/plan.ts";
import type { Parsed } from "../read/index.ts";
import { notePrefixes } from "./recurrence.ts";

/** Calls the pure planner, and acts on what it reports. A fault in it does not cost the request. */
export function planSafely(
  request: Parsed & { steps: Step[]; journal: JournalSession },
  inputs: PlanInputs,
): Plan {
  const { conversation, steps, journal, id: requestId } = request;
  let planned: Plan;
  try {
    planned = plan(conversation, steps, journal, inputs);
  } catch (error) {
    log("error", "planning_failed", { requestId, cause: causeOf(error) });
    planned = plan(conversation, steps, journal, { ...inputs, paused: true });
  }
  for (const { compressor, error } of planned.compressorFailures)
    log("error", "compressor_failed", { requestId, compressor, cause: causeOf(error) });
  if (inputs.journal !== "read-only") notePrefixes(request, planned.breakpoints.prefixKeys ?? []);
  return planned;
}
