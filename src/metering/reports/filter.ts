import { startOfDay } from "../../days.ts";
import { Refusal } from "../../refusal.ts";
import { TAG_NAME, type Tags } from "../../tenancy/tags.ts";

/** Whose requests a report covers, and when. */
export interface Filter {
  tenantId: string;
  ownerId?: string;
  keyId?: string;
  model?: string;
  /** All must match. An empty value matches where the tag is absent. */
  tags?: Tags;
  /** Days, as YYYY-MM-DD. Both are included. */
  from: string;
  to: string;
  /** Of those days, for single requests and conversations. Daily totals only have UTC days. */
  timeZone?: string;
}

/** A SQL condition and the values for its placeholders. */
export interface Where {
  sql: string;
  values: (string | number)[];
}

export type Conditions = Record<string, string | number | (string | number)[] | undefined>;

/** Joins the conditions whose value is given. Each holds one placeholder, or one for each of its values. */
export function allOf(conditions: Conditions): Where {
  const given = Object.entries(conditions).filter(([, value]) => value !== undefined);
  return { sql: given.map(([sql]) => sql).join(" AND "), values: given.flatMap(([, value]) => value ?? []) };
}

/** A tag's value in SQL, which is empty for a row without the tag. */
export function tagColumn(name: string): string {
  if (!TAG_NAME.test(name)) throw new RangeError("A tag's name must be checked before it is put into SQL.");
  return `coalesce(tags ->> '$."${name}"', '')`;
}

export function whose(filter: Omit<Filter, "from" | "to">): Record<string, string | undefined> {
  return {
    "tenant_id = ?": filter.tenantId,
    "owner_id = ?": filter.ownerId,
    "key_id = ?": filter.keyId,
    "model = ?": filter.model,
    ...Object.fromEntries(
      Object.entries(filter.tags ?? {}).map(([name, value]) => [`${tagColumn(name)} = ?`, value]),
    ),
  };
}

/** Left to itself, SQLite would search all of a tenant's rows of that time for a conversation's. */
export const LEDGER_BY_OWNER = "ledger INDEXED BY ledger_by_owner";

/** For `LEDGER_BY_OWNER`, where a conversation's rows are found by their owner and their time. */
export function inConversation(tenantId: string, id: string): Conditions {
  const own = (column: string): string =>
    `(SELECT ${column} FROM conversations WHERE tenant_id = ? AND id = ?)`;
  return {
    "tenant_id = ?": tenantId,
    "conversation_id = ?": id,
    [`owner_id = ${own("owner_id")}`]: [tenantId, id],
    [`at >= ${own("coalesce(rows_from, 0)")}`]: [tenantId, id],
    [`at <= ${own(`coalesce(rows_to, ${Number.MAX_SAFE_INTEGER})`)}`]: [tenantId, id],
  };
}

/** For the tables of daily totals. */
export function onDays(filter: Filter): Record<string, string | undefined> {
  return { ...whose(filter), "day >= ?": filter.from, "day <= ?": filter.to };
}

/** For a column of milliseconds. */
export function between(
  column: string,
  { from, to, timeZone }: Filter,
  notBefore = 0,
): Record<string, number[]> {
  return {
    [`${column} BETWEEN ? AND ?`]: [
      Math.max(startOfDay(from, timeZone), notBefore),
      startOfDay(to, timeZone, 1) - 1,
    ],
  };
}

export async function select<Row>(db: D1Database, sql: string, values: Where["values"]): Promise<Row[]> {
  const { results } = await db
    .prepare(sql)
    .bind(...values)
    .all<Row>();
  return results;
}

/** Which part of a list is wanted. */
export interface Slice {
  limit: number;
  cursor?: string;
}

/** An item of a list, and the cursor that continues after it. */
export interface Listed<Item> {
  item: Item;
  cursor: string;
}

/** A place in a list that is ordered by numbers, of which the last is the row's own. */
export function positionOf(cursor: string | undefined, length: number): number[] | undefined {
  const position = cursor?.split("_").map(Number);
  if (!position || (position.length === length && position.every(Number.isFinite))) return position;
  throw new Refusal(400, "invalid_request", "That cursor is not from this list. Start again without it.");
}
