import * as z from "zod";
import { COMPRESSOR_NAMES } from "../../compress/types.ts";
import type { Sums } from "../sums.ts";
import { conversationSchema, listConversations } from "./conversations.ts";
import { eventsOf, eventsSchema } from "./events.ts";
import { addUp, figuresOf, figuresSchema, SELECT_SUMS } from "./figures.ts";
import { allOf, type Filter, type Listed, onDays, type Slice, select } from "./filter.ts";

/** What usage can be grouped by: its column, and the table that has the names. */
const DIMENSIONS = {
  day: { column: "day" },
  key: { column: "key_id", names: "keys" },
  owner: { column: "owner_id", names: "people" },
  model: { column: "model" },
  tenant: { column: "tenant_id", names: "tenants" },
};
export type Dimension = keyof typeof DIMENSIONS;

const MOST_GROUPS = 100;
const MOST_CONVERSATIONS = 10;

export const groupSchema = z
  .object({
    id: z.string().describe("The day, the model, or the id of the key, owner or tenant."),
    name: z.string().describe("The id again, where there is no name or no longer one."),
    ...figuresSchema.shape,
  })
  .meta({ id: "UsageGroup" });

const compressorSchema = z.object({
  compressor: z.enum(COMPRESSOR_NAMES),
  shadow: z.boolean().describe("Whether these views were only measured, not sent."),
  views: z.int(),
  lossyViews: z.int(),
  tokensBefore: z.int().describe("Each result counts once, although later turns resend it."),
  tokensAfter: z.int(),
});

export const usageReportSchema = z.object({
  from: z.iso.date(),
  to: z.iso.date(),
  totals: figuresSchema,
  byDay: z.array(groupSchema).describe("Days with requests, oldest first."),
  byKey: z.array(groupSchema).describe(`The ${MOST_GROUPS} costliest.`),
  byModel: z.array(groupSchema).describe(`The ${MOST_GROUPS} costliest.`),
  byConversation: z.array(conversationSchema).describe(`The ${MOST_CONVERSATIONS} costliest, each whole.`),
  byCompressor: z.array(compressorSchema),
  ...eventsSchema.shape,
});

export type Group = z.infer<typeof groupSchema>;
export type UsageReport = z.infer<typeof usageReportSchema>;
type GroupRow = Sums & { id: string; name: string | null };

/** Reads only the roll-ups, so its cost does not grow with the number of requests. */
export async function usageReport(db: D1Database, filter: Filter): Promise<UsageReport> {
  const costliest = `cost_usd DESC, input_tokens + cache_read_tokens DESC, id LIMIT ${MOST_GROUPS}`;
  const [days, keys, models, conversations, byCompressor, events] = await Promise.all([
    selectGroups(db, "day", onDays(filter), "id"),
    selectGroups(db, "key", onDays(filter), costliest),
    selectGroups(db, "model", onDays(filter), costliest),
    listConversations(db, { ...filter, sort: "cost" }, { limit: MOST_CONVERSATIONS }),
    compressorsOf(db, filter),
    eventsOf(db, filter),
  ]);
  return {
    from: filter.from,
    to: filter.to,
    totals: figuresOf(addUp(days)),
    byDay: days.map(groupOf),
    byKey: keys.map(groupOf),
    byModel: models.map(groupOf),
    byConversation: conversations.map(({ item }) => item),
    byCompressor,
    ...events,
  };
}

/** Every group, in the order of its id. */
export async function listGroups(
  db: D1Database,
  by: Dimension,
  conditions: Parameters<typeof allOf>[0],
  { limit, cursor }: Slice,
): Promise<Listed<Group>[]> {
  const after = { ...conditions, [`${DIMENSIONS[by].column} > ?`]: cursor };
  const rows = await selectGroups(db, by, after, `id LIMIT ${limit}`);
  return rows.map((row) => ({ item: groupOf(row), cursor: row.id }));
}

export function listTenants(
  db: D1Database,
  { from, to }: Pick<Filter, "from" | "to">,
  slice: Slice,
): Promise<Listed<Group>[]> {
  // Naming the tenants lets each be read from the index, and leaves out those being erased.
  const conditions = { "tenant_id IN (SELECT id FROM tenants) AND day >= ?": from, "day <= ?": to };
  return listGroups(db, "tenant", conditions, slice);
}

function selectGroups(
  db: D1Database,
  by: Dimension,
  conditions: Parameters<typeof allOf>[0],
  order: string,
): Promise<GroupRow[]> {
  const { column, names }: { column: string; names?: string } = DIMENSIONS[by];
  const { sql, values } = allOf(conditions);
  const name = names ? `(SELECT name FROM ${names} WHERE ${names}.id = groups.id)` : "NULL";
  return select(
    db,
    `WITH groups AS (SELECT ${column} AS id, ${SELECT_SUMS} FROM daily_usage WHERE ${sql} GROUP BY 1)
     SELECT *, ${name} AS name FROM groups ORDER BY ${order}`,
    values,
  );
}

function groupOf(row: GroupRow): Group {
  return { id: row.id, name: row.name ?? row.id, ...figuresOf(row) };
}

async function compressorsOf(db: D1Database, filter: Filter): Promise<UsageReport["byCompressor"]> {
  const { sql, values } = allOf(onDays(filter));
  const rows = await select<Omit<z.infer<typeof compressorSchema>, "shadow"> & { shadow: number }>(
    db,
    `SELECT compressor, shadow, sum(views) AS views, sum(lossy_views) AS lossyViews,
       sum(tokens_before) AS tokensBefore, sum(tokens_after) AS tokensAfter
     FROM daily_views WHERE ${sql} GROUP BY compressor, shadow ORDER BY shadow, tokensBefore - tokensAfter DESC`,
    values,
  );
  return rows.map((row) => ({ ...row, shadow: row.shadow === 1 }));
}
