// An edit gives every later step a new key. Gemini CLI shrinks an old output on most requests, so filing
// those steps again each time would fill the journal with entries that are never read.
import type { StepEntry } from "../entries.ts";
import type { Step } from "./steps.ts";

/** A client has made a habit of editing once it has done so this often. */
const HABITUAL_EDITS = 2;
/** An edit has lasted once this many steps are on record after it. */
const LASTING_STEPS = 8;

/**
 * Whether the old steps after the latest edit are left off the record for now. Until they are filed they
 * are worked out again for each request, which gives the same bytes.
 */
export function defersOldSteps(steps: Step[], recorded: ReadonlyMap<string, StepEntry>): boolean {
  const edits = steps.filter(({ key }) => recorded.get(key)?.edited).length;
  if (edits < HABITUAL_EDITS) return false;
  const lastRecorded = steps.findLastIndex(({ key }) => recorded.has(key));
  const lastGap = steps.findLastIndex(({ key }, index) => index < lastRecorded && !recorded.has(key));
  const isNewEdit = steps.slice(lastRecorded + 1).filter(({ replyTurn }) => replyTurn).length > 1;
  return isNewEdit || lastRecorded - lastGap < LASTING_STEPS;
}
