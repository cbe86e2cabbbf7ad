import { stepKeys } from "../../isolate.ts";
import { JournalSession } from "../../journal/session.ts";
import type { Reservation } from "../../limits/index.ts";
import type { Payer } from "../../metering/attempts.ts";
import { askerOf } from "../../planner/history/replies.ts";
import { type Step, stepsOf } from "../../planner/history/steps.ts";
import type { Plan } from "../../planner/plan.ts";
import { Refusal } from "../../refusal.ts";
import { checkModel } from "../../tenancy/models.ts";
import { type Attribution, attributionOf } from "../attribution.ts";
import type { Parsed } from "../read/index.ts";
import { reserveFor } from "./budget.ts";
import { inputsOf } from "./inputs.ts";
import { planSafely } from "./planning.ts";
import { endPause } from "./renewals.ts";

/** A request that has a plan and is within its limits. Nothing has been written or spent yet. */
export interface Prepared extends Parsed {
  readonly steps: Step[];
  readonly journal: JournalSession;
  readonly plan: Plan;
  readonly payer: Payer;
  readonly attribution: Attribution;
  /** Nothing for a token count, which is not billed. */
  readonly reservation: Reservation | undefined;
}

/** A stored credential does not reach the path that gives a background job's result, nor could it be metered. */
function checkFetchable({ route, conversation, destinations: [{ usesStoredCredential }] }: Parsed): void {
  if (route.kind !== "inference" || !conversation.fetchedLater || !usesStoredCredential) return;
  throw new Refusal(
    403,
    "route_needs_own_credential",
    "The result of a background job cannot be fetched with a stored provider credential. " +
      "Stream the reply, or send your own provider key, with the Trimtab key in x-trimtab-key.",
  );
}

export async function prepare(parsed: Parsed): Promise<Prepared> {
  const { env, principal, route, protocol, conversation, client } = parsed;
  checkModel(principal, conversation.model);
  checkFetchable(parsed);
  const steps = stepsOf(conversation.turns, {
    scope: `${principal.ownerId} ${protocol.name}`,
    blocks: stepKeys,
  });
  const journal = new JournalSession(
    env,
    principal,
    steps,
    conversation.turns,
    askerOf(conversation, client.mode),
  );
  const readOnly = route.kind === "count" || conversation.historyUpstream;
  // A summary is paid for before the write, which would be too late to learn that one exists.
  if (!conversation.historyUpstream) await journal.read(!readOnly && !principal.policy.summaryModel);
  const access = readOnly ? "read-only" : journal.reachable ? "writable" : "unreachable";
  const renewed = await endPause(parsed, steps, journal);
  const inputs = await inputsOf(parsed, access, journal.knowsConversation);
  const plan = planSafely({ ...parsed, steps, journal }, { ...inputs, renewed });
  const payer = { subscription: client.subscription, prices: principal.settings.prices };
  const reservation = route.kind === "inference" ? await reserveFor(parsed, plan, payer) : undefined;
  return { ...parsed, steps, journal, plan, payer, reservation, attribution: attributionOf(parsed) };
}
