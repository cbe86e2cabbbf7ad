import { formatDollars } from "../dollars.ts";
import type { Alert } from "../webhooks/triggers.ts";
import type { BudgetStatus } from "./budgets.ts";
import type { Meter } from "./schema.ts";

const THRESHOLD_PERCENTS = [100, 80, 50];

/** Whose request set an alert off, as they are called now. */
export interface Names {
  tenantName: string;
  ownerId: string;
  ownerName: string | undefined;
  keyId: string;
  keyName: string | undefined;
}

function holderOf({ of, id }: Meter, { tenantName, ownerId, ownerName, keyId, keyName }: Names): string {
  if (of === "tenant") return `the tenant ${tenantName} (${id})`;
  if (id === ownerId) return `the keys that ${ownerName} made for themselves`;
  return `the key "${keyName}"${ownerName === keyName ? "" : ` of ${ownerName}`} (${keyId})`;
}

/** Chat services read <…> in a message as a link or a mention. */
const inert = (text: string): string => text.replaceAll("<", "‹").replaceAll(">", "›");

export function budgetAlert(
  status: BudgetStatus,
  cause: "spent" | "refused",
  names: Names,
): Alert | undefined {
  const { meter, period, limitUsd, spentUsd, resetsAt } = status;
  const budget = `The ${period} budget of ${formatDollars(limitUsd)} for ${inert(holderOf(meter, names))}`;
  const data = { of: meter.of, id: meter.id, period, limitUsd, spentUsd, ...(meter.of === "key" && names) };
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
