// A timeline's steps: each of the client's requests, and all the renewals of one pause together.
import type { LedgerRequest } from "../metering/reports/requests.ts";
import { LIFETIME_MS } from "../planner/caching/breakpoints.ts";

/** A pause has the labels of its first renewal, and the dollars of them all. */
export type Step = LedgerRequest & { renewals: LedgerRequest[] };

const plus = (a: number | null, b: number | null): number | null => (a === null ? b : a + (b ?? 0));

export function stepsOf(rows: LedgerRequest[]): Step[] {
  const steps: Step[] = [];
  for (const row of rows) {
    const last = steps.at(-1);
    if (row.purpose === "renewal" && last?.purpose === "renewal") {
      last.renewals.push(row);
      last.costUsd = plus(last.costUsd, row.costUsd);
      last.savedUsd = plus(last.savedUsd, row.savedUsd);
    } else steps.push({ ...row, renewals: row.purpose === "renewal" ? [row] : [] });
  }
  return steps;
}

export function labelOfStep({ purpose, turn }: Step): string {
  return purpose === "renewal" ? "Pause" : `Turn ${turn + 1}`;
}

/** How long the client was silent before a request, if that was long enough for a cache to expire. */
export function pauseBefore({ purpose, pauseMs }: Step): number | undefined {
  return purpose === "request" && pauseMs !== null && pauseMs > LIFETIME_MS["5m"] ? pauseMs : undefined;
}
