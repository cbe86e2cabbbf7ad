import { within } from "../../deadline.ts";
import { habitsOf, learnHabits } from "../../metering/catalogues/habits.ts";
import { MIN_DEFERRED } from "../../planner/deferral/choose.ts";
import type { PlanInputs } from "../../planner/inputs.ts";
import { omits, rewrites } from "../../planner/pins.ts";
import type { Mode } from "../../planner/policy.ts";
import type { Parsed } from "../read/index.ts";

const LOOKUP_MS = 500;

/** Whether this request's tools can be deferred, and for a new conversation which of them its tenant calls. */
export async function deferralInputsOf(
  request: Parsed,
  mode: Mode,
  isKnown: boolean,
): Promise<Pick<PlanInputs, "deferral" | "toolHabits">> {
  const { env, principal, protocol, conversation, destinations, startedAt } = request;
  const form = protocol.deferral;
  const deferral = form?.upstreamKinds.includes(destinations[0].upstream.kind)
    ? form.termsOf(conversation)
    : undefined;
  const isWanted = !isKnown && omits(mode) && rewrites(mode) && principal.policy.deferTools;
  if (!isWanted || !deferral || deferral.eligible.size < MIN_DEFERRED || !deferral.mayBegin)
    return { deferral };
  // Without an answer, the choice rests on how conversations usually go.
  const known = await within(LOOKUP_MS, habitsOf(env, principal.tenantId, startedAt)).catch(() => undefined);
  if (known && startedAt >= known.staleAt)
    request.background("habits_unlearned", learnHabits(env, principal.tenantId, startedAt));
  return { deferral, ...(known && { toolHabits: known.habits }) };
}
