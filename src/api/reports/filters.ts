import * as z from "zod";
import { DAY_MS, dayOf, isTimeZone } from "../../days.ts";
import type { Filter, Listed, Slice } from "../../metering/reports/filter.ts";
import { Refusal } from "../../refusal.ts";
import { parseTags } from "../../tenancy/tags.ts";
import { type ApiContext, scopeOf, scopeQuery } from "../endpoint.ts";
import { type Page, pageOf } from "../http/paging.ts";

const DEFAULT_DAYS = 30;

const dayField = z.iso.date("must be a day such as 2026-12-01");

export const periodQuery = z.object({
  from: dayField.optional().describe(`The first day. Without it, the period is ${DEFAULT_DAYS} days.`),
  to: dayField.optional().describe("The last day, which is included. Today unless given."),
});

export const filterQuery = z.object({
  ...periodQuery.shape,
  ...scopeQuery.shape,
  keyId: z.string().max(100).optional(),
  model: z.string().max(300).optional(),
  tags: z
    .string()
    .optional()
    .describe("Such as `team=search, pr=41`. All must match, and `team=` matches where that tag is absent."),
});

/** For single requests and conversations, whose times are kept. Daily totals only have UTC days. */
export const timedQuery = filterQuery.extend({
  timeZone: z
    .string()
    .max(100)
    .refine(isTimeZone, "must be a time zone such as Europe/Paris")
    .optional()
    .describe("The zone that `from` and `to` are in. UTC unless given."),
});

export const flagField = z.enum(["true", "false"]).optional();

export function flagOf(value: z.infer<typeof flagField>): boolean | undefined {
  return value && value === "true";
}

export function periodOf(query: z.infer<typeof timedQuery>): Pick<Filter, "from" | "to"> {
  const { to = dayOf(Date.now(), query.timeZone) } = query;
  const { from = dayOf(Math.max(0, Date.parse(to) - (DEFAULT_DAYS - 1) * DAY_MS)) } = query;
  if (from > to)
    throw new Refusal(400, "invalid_request", `The period starts (${from}) after it ends (${to}).`);
  return { from, to };
}

export function filterOf(c: ApiContext, query: z.infer<typeof timedQuery>): Filter {
  const { keyId, model, timeZone } = query;
  const tags = parseTags(query.tags ?? "", "The tags filter", { emptyAllowed: true });
  return { ...scopeOf(c, query), ...periodOf(query), keyId, model, tags, timeZone };
}

export async function paged<Item>(
  { limit, cursor }: Slice,
  list: (slice: Slice) => Promise<Listed<Item>[]>,
): Promise<Page<Item>> {
  const { items, nextCursor } = pageOf(
    await list({ limit: limit + 1, cursor }),
    limit,
    (last) => last.cursor,
  );
  return { items: items.map(({ item }) => item), nextCursor };
}
