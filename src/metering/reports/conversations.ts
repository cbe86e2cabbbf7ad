import * as z from "zod";
import { SESSION_PARTS, type Session } from "../../agents/agent.ts";
import { MODES } from "../../planner/policy.ts";
import type { LedgerEntry } from "../entry.ts";
import type { Sums } from "../sums.ts";
import { figuresOf, figuresSchema } from "./figures.ts";
import {
  allOf,
  between,
  type Conditions,
  type Filter,
  type Listed,
  positionOf,
  type Slice,
  select,
  whose,
} from "./filter.ts";

/** What a request and its conversation are both labelled with. */
export const labelsSchema = z.object({
  ownerId: z.string(),
  keyId: z.string(),
  keyName: z.string().nullable(),
  client: z.string(),
  model: z.string(),
  mode: z.enum(MODES),
  group: z.enum(["treated", "holdout"]).nullable().describe("The side of the holdout, if one was running."),
  arm: z.string().nullable().describe("The client's own label."),
});

/** These come last in a row, so that the earlier columns of an export keep their places. */
export const attributionSchema = z.object({
  ownerName: z.string().nullable().describe("The person's name at the time."),
  tags: z.record(z.string(), z.string()),
  sessionId: z
    .string()
    .nullable()
    .describe("Shared by an agent's main conversation, subagents and side requests."),
});

export interface LabelColumns {
  owner_id: string;
  known_owner_name: string | null;
  key_id: string;
  key_name: string | null;
  client: string;
  model: string;
  mode: LedgerEntry["mode"];
  holdout_group: NonNullable<LedgerEntry["group"]> | null;
  arm: string | null;
  tags: string | null;
  session_id: string | null;
}

/**
 * Selects the names for a row. The daily totals supply them where the row is older than its `owner_name`
 * column, or its key has been removed.
 */
export function namesFor(table: "ledger" | "conversations"): string {
  const thatDay = `FROM daily_usage d WHERE d.tenant_id = ${table}.tenant_id AND d.owner_id = ${table}.owner_id
    AND d.key_id = ${table}.key_id AND d.day = date(${table === "ledger" ? "at" : "started_at"} / 1000, 'unixepoch')`;
  return `coalesce(owner_name, (SELECT max(d.owner_name) ${thatDay}),
      (SELECT name FROM people WHERE people.id = owner_id)) AS known_owner_name,
    coalesce((SELECT name FROM keys WHERE keys.id = key_id), (SELECT max(d.key_name) ${thatDay})) AS key_name`;
}

export function labelsIn(
  row: LabelColumns,
): z.infer<typeof labelsSchema> & z.infer<typeof attributionSchema> {
  return {
    ownerId: row.owner_id,
    ownerName: row.known_owner_name,
    keyId: row.key_id,
    keyName: row.key_name,
    client: row.client,
    model: row.model,
    mode: row.mode,
    group: row.holdout_group,
    arm: row.arm,
    tags: JSON.parse(row.tags ?? "{}"),
    sessionId: row.session_id,
  };
}

export const conversationSchema = z
  .object({
    id: z.string(),
    startedAt: z.iso.datetime(),
    lastAt: z.iso.datetime(),
    ...labelsSchema.shape,
    solved: z.boolean().nullable().describe("The outcome that the client reported, if it did."),
    ...figuresSchema.shape,
    ...attributionSchema.shape,
    models: z.array(z.string()).describe("Every model that it used, starting with the first."),
    sessionPart: z.enum(SESSION_PARTS).nullable(),
  })
  .meta({
    id: "Conversation",
    description: "The labels are those of the first request, and each tag has its latest value.",
  });

export type Conversation = z.infer<typeof conversationSchema>;

type Row = Sums &
  LabelColumns &
  Record<"seq" | "started_at" | "last_at", number> & {
    id: string;
    solved: number | null;
    models: string | null;
    session_part: Session["part"] | null;
  };
type Scope = { tenantId: string; ownerId?: string };

const SORT_COLUMNS = { recent: "last_at", cost: "cost_usd" } as const;

export interface ConversationFilter extends Filter {
  sort: keyof typeof SORT_COLUMNS;
  /** Whether a request failed, or the client reported the task as not solved. */
  failed?: boolean;
}

/**
 * A first request that the provider refuses gets a new id on each retry. Those rows can be opened by
 * their id, but they are not conversations.
 */
export const ANSWERED = "(requests > failed_requests OR input_tokens + output_tokens > 0)";

/** Like `whose`, but a conversation belongs to every model that it used. */
export function whoseConversations({ model, ...filter }: Filter): Conditions {
  return {
    ...whose(filter),
    [ANSWERED]: [],
    "(model = ? OR ? IN (SELECT key FROM json_each(models)))": model === undefined ? model : [model, model],
  };
}

/** The conditions and order of a list, which continues after a cursor. */
export function listingOf(
  filter: ConversationFilter,
  cursor?: string,
): { where: Conditions; column: "last_at" | "cost_usd" } {
  const column = SORT_COLUMNS[filter.sort];
  const where = {
    ...whoseConversations(filter),
    ...between("last_at", filter),
    "(failed_requests > 0 OR solved IS 0) = ?":
      filter.failed === undefined ? undefined : Number(filter.failed),
    [`(${column}, rowid) < (?, ?)`]: positionOf(cursor, 2),
  };
  return { where, column };
}

/** `order` follows ORDER BY, and may end with a limit. */
export async function selectConversations(
  db: D1Database,
  where: Conditions,
  order = "rowid",
): Promise<Row[]> {
  const { sql, values } = allOf(where);
  const columns = `rowid AS seq, *, ${namesFor("conversations")}`;
  return select<Row>(db, `SELECT ${columns} FROM conversations WHERE ${sql} ORDER BY ${order}`, values);
}

/** The conversations last active in the period, highest first. `among` narrows them to some ids. */
export async function listConversations(
  db: D1Database,
  filter: ConversationFilter,
  { limit, cursor }: Slice,
  among?: string[],
): Promise<Listed<Conversation>[]> {
  const { where, column } = listingOf(filter, cursor);
  const chosen = { ...where, "id IN (SELECT value FROM json_each(?))": among && JSON.stringify(among) };
  const rows = await selectConversations(db, chosen, `${column} DESC, rowid DESC LIMIT ${limit}`);
  return rows.map((row) => ({ item: conversationOf(row), cursor: `${row[column]}_${row.seq}` }));
}

export async function findConversation(
  db: D1Database,
  scope: Scope,
  id: string,
): Promise<Conversation | undefined> {
  const [row] = await selectConversations(db, { ...whose(scope), "id = ?": id });
  return row && conversationOf(row);
}

export function outcomeStatement(
  db: D1Database,
  tenantId: string,
  id: string,
  { solved, arm }: { solved: boolean | null; arm?: string },
): D1PreparedStatement {
  return db
    .prepare("UPDATE conversations SET solved = ?, arm = coalesce(?, arm) WHERE tenant_id = ? AND id = ?")
    .bind(solved === null ? null : Number(solved), arm ?? null, tenantId, id);
}

export function conversationOf(row: Row): Conversation {
  return {
    id: row.id,
    startedAt: new Date(row.started_at).toISOString(),
    lastAt: new Date(row.last_at).toISOString(),
    ...labelsIn(row),
    models: [...new Set([row.model, ...Object.keys(JSON.parse(row.models ?? "{}"))])],
    sessionPart: row.session_part,
    solved: row.solved === null ? null : row.solved === 1,
    ...figuresOf(row),
  };
}
