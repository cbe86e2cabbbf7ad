// What a call to a provider is likely to cost, and the most that it can. A budget admits a call by the first
// and holds the second, so that parallel requests cannot together spend more than the last of them overshoots.
import { type Reservation, reserve, type Want } from "../../limits/index.ts";
import { type Payer, ratesOf } from "../../metering/attempts.ts";
import { historyLifetimeMs, LIFETIME_MS } from "../../planner/caching/breakpoints.ts";
import { predictedUsageOf } from "../../planner/caching/snapshot.ts";
import type { Plan } from "../../planner/plan.ts";
import { costOf } from "../../prices/index.ts";
import { termsAskedIn } from "../../protocols/terms.ts";
import { NO_USAGE, promptTokensOf, type Usage } from "../../tokens/usage.ts";
import type { Parsed } from "../read/index.ts";
import type { Prepared } from "./index.ts";

/** Agents allow far more than they use, and refusing by all of it would turn away work that a budget covers. */
const LONG_REPLY_TOKENS = 4096;
/** For a request that sets no limit. */
const LONGEST_REPLY_TOKENS = 128_000;

function priceOf(payer: Payer, { conversation }: Plan, usage: Usage): number | undefined {
  const rates = ratesOf(payer, {
    model: conversation.model,
    usage: { ...usage, ...termsAskedIn(conversation.root) },
  });
  return rates && costOf(usage, rates);
}

/** `prompt` is how the prompt is likely to be billed. At worst, what is not read from the cache is written to it. */
function wantOf(payer: Payer, plan: Plan, prompt: Usage): Want {
  // A body without turns is not a conversation, and is mostly a request for embeddings.
  const unlimited = plan.conversation.turns.length > 0 ? LONGEST_REPLY_TOKENS : LONG_REPLY_TOKENS;
  const longest = Math.max(0, Math.min(plan.conversation.maxOutputTokens ?? unlimited, plan.inputs.window));
  const output = Math.min(longest, LONG_REPLY_TOKENS);
  const tier = historyLifetimeMs(plan) === LIFETIME_MS["1h"] ? "cacheWrite1h" : "cacheWrite";
  const worst = [prompt, { ...prompt, input: 0, [tier]: prompt.input }];
  return {
    tokens: promptTokensOf(prompt) + output,
    usd: priceOf(payer, plan, { ...prompt, output }),
    mostUsd: Math.max(...worst.map((usage) => priceOf(payer, plan, { ...usage, output: longest }) ?? 0)),
  };
}

/** Reserves for the client's own request, as if the cache were cold. */
export function reserveFor(
  { env, principal, conversation }: Parsed,
  plan: Plan,
  payer: Payer,
): Promise<Reservation> {
  const want = wantOf(payer, plan, { ...NO_USAGE, input: promptTokensOf(predictedUsageOf(plan)) });
  return reserve(env, principal, { model: conversation.model, subscription: payer.subscription, ...want });
}

/** Reserves for a hidden round, which follows one that used `last` and adds some tokens. Throws a refusal. */
export async function reserveRound(
  { payer, reservation }: Prepared,
  plan: Plan,
  last: Usage,
  addedTokens: number,
): Promise<void> {
  const cacheRead = promptTokensOf(last) - last.input;
  const prompt = { ...NO_USAGE, cacheRead, input: last.input + last.output + addedTokens };
  await reservation?.extend(wantOf(payer, plan, prompt), priceOf(payer, plan, last));
}

/** Reserves for a call to the summary model, beside the request's own. Throws a refusal. */
export async function reserveSummary(
  { payer, reservation }: Prepared,
  model: string,
  input: number,
): Promise<void> {
  const usage = { ...NO_USAGE, input, output: LONG_REPLY_TOKENS };
  const rates = ratesOf(payer, { model, usage });
  await reservation?.extend({ tokens: 0, usd: rates && costOf(usage, rates) });
}
