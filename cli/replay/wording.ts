// What the text and the page both say.
import { dollars } from "../figures.ts";
import type { Totals } from "./report.ts";

export const shareOf = ({ direct }: Totals, usd: number): number =>
  direct.costUsd ? usd / direct.costUsd : 0;

export function basisOf({ direct: { costUsd, measuredUsd } }: Totals): string {
  if (measuredUsd === 0) return "Estimated, not taken from the provider's own usage as it was logged.";
  if (measuredUsd === costUsd) return "Measured, from the usage that the provider reported for each request.";
  return `${dollars(measuredUsd)} is measured, from the provider's own usage. ${dollars(costUsd - measuredUsd)} is estimated.`;
}
