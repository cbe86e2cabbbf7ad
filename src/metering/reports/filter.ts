import { DAY_MS } from "../../days.ts";
import { Refusal } from "../../refusal.ts";

/** Whose requests a report covers, and when. */
export interface Filter {
  tenantId: string;
  ownerId?: string;
  keyId?: string;
  model?: string;
  /** UTC days, as YYYY-MM-DD. Both are included. */
  from: string;
  to: string;
}

/** A SQL condition and the values for its placeholders. */
export interface Where {
  sql: string;
  values: (string | number)[];
}

/** Joins the conditions whose value is given. Each holds one placeholder, or one for each of its values. */
export function allOf(conditions: Record<string, string | number | number[] | undefined>): Where {
  const given = Object.entries(conditions).filter(([, value]) => value !== undefined);
  return { sql: given.map(([sql]) => sql).join(" AND "), values: given.flatMap(([, value]) => value ?? []) };
}

export function whose(filter: Omit<Filter, "from" | "to">): Record<string, string | undefined> {
  return {
    "tenant_id = ?": filter.tenantId,
    "owner_id = ?": filter.ownerId,
    "key_id = ?": filter.keyId,
    "model = ?": filter.model,
  };
}

/** For the tables of daily totals. */
export function onDays(filter: Filter): Record<string, string | undefined> {
  return { ...whose(filter), "day >= ?": filter.from, "day <= ?": filter.to };
}

/** For a column of milliseconds. */
export function between(column: string, { from, to }: Filter, notBefore = 0): Record<string, number[]> {
  return {
    [`${column} BETWEEN ? AND ?`]: [Math.max(Date.parse(from), notBefore), Date.parse(to) + DAY_MS - 1],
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
