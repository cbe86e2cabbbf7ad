import { formatDollars } from "../dollars.ts";
import type { Alert } from "../webhooks/triggers.ts";
import type { BudgetStatus } from "./budgets.ts";

const THRESHOLD_PERCENTS = [100, 80, 50];

export function budgetAlert(status: BudgetStatus, cause: "spent" | "refused"): Alert | undefined {
  const { meter, period, limitUsd, spentUsd, resetsAt } = status;
  const budget = `The ${period} budget of ${formatDollars(limitUsd)} for ${meter.of} ${meter.id}`;
  const data = { of: meter.of, id: meter.id, period, limitUsd, spentUsd };
  // The limit is part of the subject, so that raising a budget arms its alerts again.
  const subject = `${meter.id} ${period} ${limitUsd}`;
  if (cause === "refused") {
    const text = `${budget} has refused a request, with ${formatDollars(spentUsd)} spent.`;
    return { type: "budget.exhausted", text, data, subject, quietUntil: resetsAt };
  }
  const percent = THRESHOLD_PERCENTS.find((threshold) => spentUsd * 100 >= limitUsd * threshold);
  if (percent === undefined) return undefined;
  return {
    type: "budget.threshold",
    text: `${budget} is ${percent}% spent.`,
    data: { ...data, percent },
    subject: `${subject} ${percent}`,
    quietUntil: resetsAt,
  };
}
