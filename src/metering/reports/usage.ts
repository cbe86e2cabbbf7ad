import * as z from "zod";
import { COMPRESSOR_NAMES } from "../../compress/types.ts";
import type { Sums } from "../sums.ts";
import { conversationSchema, listConversations } from "./conversations.ts";
import { eventsOf, eventsSchema } from "./events.ts";
import { addUp, figuresOf, figuresSchema, SELECT_SUMS } from "./figures.ts";
import { allOf, type Filter, type Listed, onDays, type Slice, select, tagColumn } from "./filter.ts";

/** The name that the latest day's rows carry. */
const latest = (column: string): string => `substr(max(day || ${column}), length(day) + 1)`;
const current = (table: string, id: string): string =>
  `(SELECT name FROM ${table} WHERE ${table}.id = ${id})`;
const OWNER_NAME = `coalesce(${latest("owner_name")}, ${current("people", "owner_id")})`;

/** How usage is grouped, as SQL. A person has the name that they had at the time. */
interface Grouping {
  column: string;
  name?: string;
  ownerName?: string;
}

const GROUPINGS = {
  day: { column: "day" },
  key: {
    column: "key_id",
    name: `coalesce(${current("keys", "key_id")}, ${latest("key_name")})`,
    ownerName: OWNER_NAME,
  },
  owner: { column: "owner_id", name: OWNER_NAME, ownerName: OWNER_NAME },
  model: { column: "model" },
  tenant: { column: "tenant_id", name: current("tenants", "tenant_id") },
} satisfies Record<string, Grouping>;

type ByTag = `tag:${string}`;
export type Dimension = keyof typeof GROUPINGS | ByTag;

const isByTag = (by: string): by is ByTag => by.startsWith("tag:");

function groupingOf(by: Dimension): Grouping {
  if (!isByTag(by)) return GROUPINGS[by];
  const column = tagColumn(by.slice("tag:".length));
  return { column, name: `iif(${column} = '', '(untagged)', NULL)` };
}

const MOST_GROUPS = 100;
const MOST_CONVERSATIONS = 10;

export const groupSchema = z
  .object({
    id: z.string().describe("The day, the model, the tag's value, or the id of the key, owner or tenant."),
    name: z.string().describe("The id again, where there is no name or no longer one."),
    ...figuresSchema.shape,
    ownerName: z.string().nullable().describe("For a key or an owner, the person's name at the time."),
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
  byOwner: z.array(groupSchema).describe(`The ${MOST_GROUPS} costliest.`),
  byModel: z.array(groupSchema).describe(`The ${MOST_GROUPS} costliest.`),
  byConversation: z.array(conversationSchema).describe(`The ${MOST_CONVERSATIONS} costliest, each whole.`),
  byCompressor: z.array(compressorSchema),
  tagNames: z.array(z.string()).describe(`The ${MOST_GROUPS} most used in the period.`),
  ...eventsSchema.shape,
});

export type Group = z.infer<typeof groupSchema>;
export type UsageReport = z.infer<typeof usageReportSchema>;
type GroupRow = Sums & { id: string; name: string | null; owner: string | null };

/** Reads only the roll-ups, so its cost does not grow with the number of requests. */
export async function usageReport(db: D1Database, filter: Filter): Promise<UsageReport> {
  const costliest = `cost_usd DESC, input_tokens + cache_read_tokens DESC, id LIMIT ${MOST_GROUPS}`;
  const [days, keys, owners, models, conversations, byCompressor, tagNames, events] = await Promise.all([
    selectGroups(db, "day", onDays(filter), "id"),
    selectGroups(db, "key", onDays(filter), costliest),
    selectGroups(db, "owner", onDays(filter), costliest),
    selectGroups(db, "model", onDays(filter), costliest),
    listConversations(db, { ...filter, sort: "cost" }, { limit: MOST_CONVERSATIONS }),
    compressorsOf(db, filter),
    tagNamesOf(db, filter),
    eventsOf(db, filter),
  ]);
  return {
    from: filter.from,
    to: filter.to,
    totals: figuresOf(addUp(days)),
    byDay: days.map(groupOf),
    byKey: keys.map(groupOf),
    byOwner: owners.map(groupOf),
    byModel: models.map(groupOf),
    byConversation: conversations.map(({ item }) => item),
    byCompressor,
    tagNames,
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
  const after = { ...conditions, [`${groupingOf(by).column} > ?`]: cursor };
  const rows = await selectGroups(db, by, after, `id LIMIT ${limit}`);
  // A cursor cannot be empty, and a space sorts before every tag's value.
  return rows.map((row) => ({ item: groupOf(row), cursor: row.id || " " }));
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
  const { column, name = "NULL", ownerName = "NULL" } = groupingOf(by);
  const { sql, values } = allOf(conditions);
  return select(
    db,
    `WITH groups AS (
       SELECT ${column} AS id, ${name} AS name, ${ownerName} AS owner, ${SELECT_SUMS}
         FROM daily_usage WHERE ${sql} GROUP BY 1
     ) SELECT * FROM groups ORDER BY ${order}`,
    values,
  );
}

function groupOf(row: GroupRow): Group {
  return { id: row.id, name: row.name ?? row.id, ...figuresOf(row), ownerName: row.owner };
}

async function tagNamesOf(db: D1Database, filter: Filter): Promise<string[]> {
  const { sql, values } = allOf(onDays(filter));
  const rows = await select<{ name: string }>(
    db,
    `SELECT key AS name FROM daily_usage, json_each(tags) WHERE ${sql}
     GROUP BY key ORDER BY sum(requests) DESC, key LIMIT ${MOST_GROUPS}`,
    values,
  );
  return rows.map(({ name }) => name);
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
