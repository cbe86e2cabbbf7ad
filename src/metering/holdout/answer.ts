import * as z from "zod";
import { type Comparison, type Metric, MIN_CONVERSATIONS } from "./compare.ts";

export const answerSchema = z
  .object({
    action: z.enum(["keep", "change", "wait", "start"]).describe("What to do about Trimtab, or the holdout."),
    text: z.string(),
  })
  .describe("The holdout's result in one sentence. The bill decides it, unless fewer tasks were solved.");

export type Answer = z.infer<typeof answerSchema>;

const points = (share: number): string => Math.abs(share * 100).toFixed(1);
const moreOrLess = (change: number): string => `${points(change)}% ${change < 0 ? "less" : "more"}`;

/** Such as "70.9% less (69.8% to 71.8%)". The interval lies on one side of zero. */
function sizeOf(change: number, { low, high }: NonNullable<Metric["interval"]>): string {
  const [least, most] = change < 0 ? [high, low] : [low, high];
  return `${moreOrLess(change)} (${points(least)}% to ${points(most)}%)`;
}

function qualityOf({ metrics: { successRate }, checks }: Comparison): string {
  if (checks.success === "pass") return "and tasks are solved as often";
  const reported = successRate.treated.conversations + successRate.control.conversations;
  return `though ${reported > 0 ? "too few" : "no"} outcomes are reported to compare how often tasks are solved`;
}

export function answerOf(comparison: Comparison): Answer {
  const { costPerConversation, tokensPerConversation, successRate } = comparison.metrics;
  // Without prices, tokens stand in for the bill.
  const priced = costPerConversation.treated.conversations > 0;
  const { treated, control, change, interval, finding } = priced
    ? costPerConversation
    : tokensPerConversation;
  const subject = priced ? "a conversation costs" : "a conversation's tokens come to";

  if (treated.conversations + control.conversations === 0)
    return {
      action: "start",
      text: "No holdout ran in this period, so savings stay estimates until one does.",
    };
  if (interval === null || change === null) {
    const sizes = `${treated.conversations} optimised and ${control.conversations} untouched conversations`;
    return {
      action: "wait",
      text: `Keep the holdout running: it has ${sizes}, and needs at least ${MIN_CONVERSATIONS} of each.`,
    };
  }
  if (successRate.finding === "lower") {
    const drop = `the share of tasks solved is ${points(successRate.change ?? 0)} points lower with Trimtab`;
    const bill = finding === "lower" ? `, although ${subject} ${moreOrLess(change)}` : "";
    return { action: "change", text: `Move to a gentler mode: ${drop}${bill}.` };
  }
  if (finding === "no_clear_difference") {
    const range = `between ${moreOrLess(interval.low)} and ${moreOrLess(interval.high)}`;
    return { action: "wait", text: `Keep the holdout running: so far ${subject} ${range} with Trimtab.` };
  }
  const bill = `${subject} ${sizeOf(change, interval)} with Trimtab`;
  return finding === "lower"
    ? { action: "keep", text: `Keep this policy: ${bill}, ${qualityOf(comparison)}.` }
    : { action: "change", text: `Move to a gentler mode, or turn optimising off: ${bill}.` };
}
