import { tokensOf } from "../conversation/count.ts";
import { sum } from "../conversation/draft.ts";
import { rewrites } from "../conversation/pins.ts";
import type { Plan } from "../conversation/plan.ts";
import { hasExpired, promptSizeOf } from "../conversation/visit.ts";
import { costOf, ratesFor } from "../prices/index.ts";
import type { Round } from "../protocols/protocol.ts";
import type { Part } from "../protocols/shape.ts";
import { NO_USAGE, promptTokensOf, type Rates, type Usage } from "../tokens/usage.ts";
import type { Charge, Job } from "./job.ts";

const BYTES_PER_TOKEN = 4;
/** Agents allow far more than they use, and reserving all of it would refuse work that a budget covers. */
const LONG_REPLY_TOKENS = 4096;

/** The prompt by our own count, with the cache read that the journal predicts. */
function predictedPrompt(plan: Plan): Usage {
  const { conversation, draft, pins } = plan;
  const { before, after } = promptSizeOf(plan);
  const counted = rewrites(pins.mode) ? after : before;
  const tokens = conversation.turns.length ? counted : Math.ceil(conversation.root.size / BYTES_PER_TOKEN);
  const isWarm = !hasExpired(plan) && !draft.unseenFold;
  const cacheRead = Math.min(tokens, (isWarm && draft.previous?.visit.cachedTokens) || 0);
  return { ...NO_USAGE, input: tokens - cacheRead, cacheRead };
}

export function ratesOf(
  { admission, client }: Job,
  { model, usage }: Omit<Charge, "estimated">,
): Rates | undefined {
  const options = { promptTokens: promptTokensOf(usage), overrides: admission.principal.settings.prices };
  return client.subscription ? undefined : ratesFor(model, options);
}

/** What to reserve for a request: no cache hit, and a long reply. */
export function ceilingOf(job: Job, plan: Plan): { tokens: number; usd: number | undefined } {
  const { model, maxOutputTokens = LONG_REPLY_TOKENS } = job.conversation;
  const output = Math.max(0, Math.min(maxOutputTokens, LONG_REPLY_TOKENS));
  const usage = { ...NO_USAGE, input: promptTokensOf(predictedPrompt(plan)), output };
  const rates = ratesOf(job, { model, usage });
  return { tokens: usage.input + output, usd: rates && costOf(usage, rates) };
}

/** What a round cost. Where the provider has not said, because the stream broke off, we count. */
export function chargeFor(
  job: Job,
  plan: Plan,
  { usage, state }: Omit<Round, "messages">,
  said: Part[],
): Charge {
  const { model } = job.conversation;
  if (usage && state !== "open") return { model, usage, estimated: false };
  const output = Math.max(
    usage?.output ?? 0,
    sum(said, (part) => (part.kind === "thinking" ? 0 : tokensOf(part))),
  );
  if (!usage && state === "failed" && output === 0) return { model, usage: NO_USAGE, estimated: false };
  return { model, usage: { ...(usage ?? predictedPrompt(plan)), output }, estimated: true };
}
