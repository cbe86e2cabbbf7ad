import type { FC } from "hono/jsx";
import { DAY_MS, dayOf } from "../../days.ts";
import type { Visit } from "../visit.ts";
import { Segments } from "./basics.tsx";

const PERIODS = { 1: "Today", 7: "7 days", 30: "30 days", 90: "90 days" };
const DEFAULT_DAYS = 30;

function lengthOf(visit: Visit): number {
  return Number(Object.keys(PERIODS).find((days) => days === visit.query.days) ?? DEFAULT_DAYS);
}

/** The days of the period that the page's address asks for, oldest first. */
export function daysOf(visit: Visit): string[] {
  const length = lengthOf(visit);
  const now = Date.now();
  return Array.from({ length }, (_, index) => dayOf(now - (length - 1 - index) * DAY_MS));
}

/** The period and filters, as the API takes them. */
export function reportQuery(visit: Visit): Record<string, string | undefined> {
  const days = daysOf(visit);
  return { from: days[0], to: days.at(-1), keyId: visit.query.keyId, model: visit.query.model };
}

/** A link to another report that keeps the period and filters. */
export function reportLink(visit: Visit, page: string, query: Record<string, string> = {}): string {
  const { days, keyId, model } = visit.query;
  return visit.link(page, { days, keyId, model, ...query });
}

/** The period, and each filter as a link that removes it. */
export const ScopeTools: FC<{ visit: Visit; keyName?: string | null }> = ({ visit, keyName }) => (
  <>
    {Object.entries({ keyId: "Key", model: "Model", cause: "Cause" }).map(([name, label]) =>
      visit.query[name] ? (
        <a class="button" href={visit.here({ [name]: undefined })} title="Remove this filter">
          {label}: {(name === "keyId" && keyName) || visit.query[name]} ×
        </a>
      ) : null,
    )}
    <Segments visit={visit} name="days" label="Period" current={String(lengthOf(visit))} options={PERIODS} />
  </>
);
