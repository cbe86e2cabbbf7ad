import * as z from "zod";
import { DAY_MS, dayOf } from "../../days.ts";
import type { Filter, Listed, Slice } from "../../metering/reports/filter.ts";
import { Refusal } from "../../refusal.ts";
import { type ApiContext, scopeOf, scopeQuery } from "../endpoint.ts";
import { type Page, pageOf } from "../http/paging.ts";

const DEFAULT_DAYS = 30;

const dayField = z.iso.date("must be a day such as 2026-12-01");

export const periodQuery = z.object({
  from: dayField
    .optional()
    .describe(`The first day, in UTC. Without it, the period is ${DEFAULT_DAYS} days.`),
  to: dayField.optional().describe("The last day, which is included. Today unless given."),
});

export const filterQuery = z.object({
  ...periodQuery.shape,
  ...scopeQuery.shape,
  keyId: z.string().max(100).optional(),
  model: z.string().max(300).optional(),
});

export function periodOf(query: z.infer<typeof periodQuery>): Pick<Filter, "from" | "to"> {
  const { to = dayOf(Date.now()) } = query;
  const { from = dayOf(Math.max(0, Date.parse(to) - (DEFAULT_DAYS - 1) * DAY_MS)) } = query;
  if (from > to)
    throw new Refusal(400, "invalid_request", `The period starts (${from}) after it ends (${to}).`);
  return { from, to };
}

export function filterOf(c: ApiContext, query: z.infer<typeof filterQuery>): Filter {
  return { ...scopeOf(c, query), ...periodOf(query), keyId: query.keyId, model: query.model };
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
