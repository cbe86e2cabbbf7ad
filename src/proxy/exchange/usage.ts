import type { Attempt } from "../../metering/attempts.ts";
import { predictedUsageOf } from "../../planner/caching/snapshot.ts";
import { tokensOf } from "../../planner/history/count.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Round } from "../../protocols/protocol.ts";
import type { Part } from "../../protocols/shape.ts";
import { termsAskedIn } from "../../protocols/terms.ts";
import { NO_USAGE } from "../../tokens/usage.ts";

/** A round that the provider may bill, although nothing of its reply was read. */
export const UNREAD: Round = { messages: [], usage: undefined, state: "open" };

/** What a round used. Where the provider has not said, because the stream broke off, we count. */
export function usageOfRound(
  plan: Plan,
  { usage, state }: Round,
  said: Part[],
): Pick<Attempt, "usage" | "estimated"> {
  if (usage && state !== "open") return { usage, estimated: false };
  const output = Math.max(
    usage?.output ?? 0,
    sum(said, (part) => (part.kind === "thinking" ? 0 : tokensOf(part))),
  );
  if (!usage && state === "failed" && output === 0) return { usage: NO_USAGE, estimated: false };
  const counted = usage ?? { ...predictedUsageOf(plan), ...termsAskedIn(plan.conversation.root) };
  return { usage: { ...counted, output }, estimated: true };
}
