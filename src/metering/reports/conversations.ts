import * as z from "zod";
import { MODES } from "../../planner/policy.ts";
import type { LedgerEntry } from "../entry.ts";
import type { Sums } from "../sums.ts";
import { figuresOf, figuresSchema } from "./figures.ts";
import { allOf, between, type Filter, type Listed, positionOf, type Slice, select, whose } from "./filter.ts";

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

export interface LabelColumns {
  owner_id: string;
  key_id: string;
  key_name: string | null;
  client: string;
  model: string;
  mode: LedgerEntry["mode"];
  holdout_group: NonNullable<LedgerEntry["group"]> | null;
  arm: string | null;
}

export const KEY_NAME = "(SELECT name FROM keys WHERE keys.id = key_id) AS key_name";

export function labelsIn(row: LabelColumns): z.infer<typeof labelsSchema> {
  const { owner_id: ownerId, key_id: keyId, key_name: keyName, client, model, mode, arm } = row;
  return { ownerId, keyId, keyName, client, model, mode, group: row.holdout_group, arm };
}

export const conversationSchema = z
  .object({
    id: z.string(),
    startedAt: z.iso.datetime(),
    lastAt: z.iso.datetime(),
    ...labelsSchema.shape,
    solved: z.boolean().nullable().describe("The outcome that the client reported, if it did."),
    ...figuresSchema.shape,
  })
  .meta({ id: "Conversation", description: "The labels are those of the first request." });

export type Conversation = z.infer<typeof conversationSchema>;

type Row = Sums & LabelColumns & { id: string; started_at: number; last_at: number; solved: number | null };
type Scope = { tenantId: string; ownerId?: string };

const SORT_COLUMNS = { recent: "last_at", cost: "cost_usd" } as const;

/** The conversations last active in the period, highest first. */
export async function listConversations(
  db: D1Database,
  filter: Filter & { sort: keyof typeof SORT_COLUMNS },
  { limit, cursor }: Slice,
): Promise<Listed<Conversation>[]> {
  const column = SORT_COLUMNS[filter.sort];
  const { sql, values } = allOf({
    ...whose(filter),
    ...between("last_at", filter),
    [`(${column}, rowid) < (?, ?)`]: positionOf(cursor, 2),
  });
  const rows = await select<Row & { seq: number }>(
    db,
    `SELECT rowid AS seq, *, ${KEY_NAME} FROM conversations WHERE ${sql}
     ORDER BY ${column} DESC, rowid DESC LIMIT ${limit}`,
    values,
  );
  return rows.map((row) => ({ item: conversationOf(row), cursor: `${row[column]}_${row.seq}` }));
}

export async function findConversation(
  db: D1Database,
  scope: Scope,
  id: string,
): Promise<Conversation | undefined> {
  const { sql, values } = allOf({ ...whose(scope), "id = ?": id });
  const [row] = await select<Row>(db, `SELECT *, ${KEY_NAME} FROM conversations WHERE ${sql}`, values);
  return row && conversationOf(row);
}

export function outcomeStatement(
  db: D1Database,
  tenantId: string,
  id: string,
  { solved, arm }: { solved: boolean; arm?: string },
): D1PreparedStatement {
  return db
    .prepare("UPDATE conversations SET solved = ?, arm = coalesce(?, arm) WHERE tenant_id = ? AND id = ?")
    .bind(Number(solved), arm ?? null, tenantId, id);
}

function conversationOf(row: Row): Conversation {
  return {
    id: row.id,
    startedAt: new Date(row.started_at).toISOString(),
    lastAt: new Date(row.last_at).toISOString(),
    ...labelsIn(row),
    solved: row.solved === null ? null : row.solved === 1,
    ...figuresOf(row),
  };
}
