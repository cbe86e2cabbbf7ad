import { stepKeys } from "../../isolate.ts";
import { JournalSession } from "../../journal/session.ts";
import { type Reservation, reserve } from "../../limits/index.ts";
import { type Payer, ratesOf } from "../../metering/attempts.ts";
import { predictedUsageOf } from "../../planner/caching/snapshot.ts";
import { type Step, stepsOf } from "../../planner/history/steps.ts";
import type { Plan } from "../../planner/plan.ts";
import { costOf } from "../../prices/index.ts";
import { termsAskedIn } from "../../protocols/terms.ts";
import { Refusal } from "../../refusal.ts";
import { checkModel } from "../../tenancy/models.ts";
import { NO_USAGE, promptTokensOf } from "../../tokens/usage.ts";
import { type Attribution, attributionOf } from "../attribution.ts";
import type { Parsed } from "../read/index.ts";
import { inputsOf } from "./inputs.ts";
import { planSafely } from "./planning.ts";
import { endPause } from "./renewals.ts";

/** Agents allow far more than they use, and reserving all of it would refuse work that a budget covers. */
const LONG_REPLY_TOKENS = 4096;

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

/** Reserves the price of no cache hit and a long reply. */
function reserveFor(
  { env, principal, conversation }: Parsed,
  plan: Plan,
  payer: Payer,
): Promise<Reservation> {
  const { model, maxOutputTokens = LONG_REPLY_TOKENS } = conversation;
  const output = Math.max(0, Math.min(maxOutputTokens, LONG_REPLY_TOKENS));
  const usage = { ...NO_USAGE, input: promptTokensOf(predictedUsageOf(plan)), output };
  const rates = ratesOf(payer, { model, usage: { ...usage, ...termsAskedIn(conversation.root) } });
  const use = { tokens: usage.input + output, usd: rates && costOf(usage, rates) };
  return reserve(env, principal, { model, subscription: payer.subscription, ...use });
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
  const journal = new JournalSession(env, principal, steps, conversation.turns);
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
