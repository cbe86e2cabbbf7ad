import type { Attempt } from "../../metering/attempts.ts";
import { predictedUsageOf } from "../../planner/caching/snapshot.ts";
import { tokensOf } from "../../planner/history/count.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import type { StreamedRound } from "../../protocols/generated.ts";
import type { Round } from "../../protocols/protocol.ts";
import type { Part } from "../../protocols/shape.ts";
import { termsAskedIn } from "../../protocols/terms.ts";
import { countTokens } from "../../tokens/index.ts";
import { NO_USAGE } from "../../tokens/usage.ts";

/** A round that the provider may bill, although nothing of its reply was read. */
export const UNREAD: Round = { messages: [], usage: undefined, state: "open" };

/** Slower than any model that thinks, so that the estimate errs in the user's favour. */
const THINKING_TOKENS_PER_SECOND = 30;

/** Providers bill all of the thinking but stream a summary of it or nothing, so only its duration tells. */
function unseenThinking({ inputs, conversation }: Plan, said: Part[]): number {
  if (said.length === 0 || said.some(({ kind }) => kind !== "thinking")) return 0;
  const tokens = Math.floor((Date.now() - inputs.now) / 1000) * THINKING_TOKENS_PER_SECOND;
  return Math.min(tokens, conversation.maxOutputTokens ?? tokens);
}

/** What a round used. Where the provider has not said, because the stream broke off, we count. */
export function usageOfRound(
  plan: Plan,
  { usage, state, generated = "" }: StreamedRound,
  said: Part[],
): Pick<Attempt, "usage" | "estimated"> {
  if (usage && (state === "finished" || state === "cut")) return { usage, estimated: false };
  const output = Math.max(
    usage?.output ?? 0,
    countTokens(generated),
    unseenThinking(plan, said),
    sum(said, (part) => (part.kind === "thinking" ? 0 : tokensOf(part))),
  );
  if (state === "failed" && output === (usage?.output ?? 0))
    return { usage: usage ?? NO_USAGE, estimated: false };
  const counted = usage ?? { ...predictedUsageOf(plan), ...termsAskedIn(plan.conversation.root) };
  return { usage: { ...counted, output }, estimated: true };
}
