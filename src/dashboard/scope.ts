// The period and filters that a report's address holds, and that its links carry on to the next report.

import * as z from "zod";
import { addDays, DAY_MS, dayOf } from "../days.ts";
import { formatTags, parseTags, type Tags } from "../tenancy/tags.ts";
import type { Period } from "./calendar.ts";
import { path, type Query, type Visit } from "./visit.ts";

export const ROLLING_PERIODS = { 1: "Today", 7: "7 days", 30: "30 days", 90: "90 days" };
const DEFAULT_DAYS = 30;
/** Daily totals are kept for about this long, so a chart needs no more. */
const MOST_DAYS = 760;

export const SCOPE_NAMES = ["days", "from", "to", "ownerId", "keyId", "model", "repo", "tags"] as const;

const dayIn = (text: string | undefined): string | undefined => z.iso.date().safeParse(text).data;

/** How many days back from today the period reaches, or nothing if it is given as dates. */
export function rollingDaysOf({ query }: Visit): number | undefined {
  if (dayIn(query.from) || dayIn(query.to)) return undefined;
  return Number(Object.keys(ROLLING_PERIODS).find((days) => days === query.days) ?? DEFAULT_DAYS);
}

export function periodOf(visit: Visit, timeZone: string): Period {
  const last = dayIn(visit.query.to) ?? dayOf(Date.now(), timeZone);
  const first = dayIn(visit.query.from) ?? addDays(last, 1 - (rollingDaysOf(visit) ?? DEFAULT_DAYS));
  return first <= last ? { from: first, to: last } : { from: last, to: first };
}

/** The UTC days of the period, oldest first. */
export function daysOf(visit: Visit): string[] {
  const { from, to } = periodOf(visit, "UTC");
  const length = Math.min(MOST_DAYS, (Date.parse(to) - Date.parse(from)) / DAY_MS + 1);
  return Array.from({ length }, (_, index) => addDays(to, index + 1 - length));
}

/** The repository has a control of its own, and so a parameter of its own. */
export function tagsOf({ query }: Visit): Tags {
  const tags = parseTags(query.tags ?? "", "The tags filter", { emptyAllowed: true });
  return { ...tags, ...(query.repo && { repo: query.repo }) };
}

/** The parameters that `tagsOf` reads. */
export function tagsQuery(tags: Tags): Query {
  const { repo, ...others } = tags;
  return { repo, tags: formatTags(repo ? others : tags) };
}

/** The period and filters as the API takes them, for daily totals, whose days are UTC. */
export function reportQuery(visit: Visit): Record<string, string | undefined> {
  const { ownerId, keyId, model } = visit.query;
  return { ...periodOf(visit, "UTC"), ownerId, keyId, model, tags: formatTags(tagsOf(visit)) || undefined };
}

/** The same for single requests and conversations, whose days are the visitor's own. */
export function timedQuery(visit: Visit): Record<string, string | undefined> {
  const { timeZone } = visit;
  return { ...reportQuery(visit), ...periodOf(visit, timeZone), timeZone };
}

/** A link to another report that keeps the period and filters. */
export function reportLink(visit: Visit, page: string, query: Query = {}): string {
  return visit.link(page, {
    ...Object.fromEntries(SCOPE_NAMES.map((name) => [name, visit.query[name]])),
    ...query,
  });
}

/** With a request's id, the link opens the page that holds that request. */
export function conversationLink(visit: Visit, id: string, request?: string): string {
  return reportLink(visit, path`/conversations/${id}`, { request }) + (request ? `#${request}` : "");
}

/** A page of the open conversation that shows content, or nothing for a viewer. */
export function contentLink(visit: Visit, page: string, query: Query = {}): string | undefined {
  if (visit.me.role === "viewer") return undefined;
  return reportLink(visit, path`/conversations/${visit.params.conversationId}` + page, query);
}
