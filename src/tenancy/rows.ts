// Plain statements on D1. Table names, column names and conditions come from code, and only values from users.
import type { Env } from "../env.ts";

type Columns = Record<string, string | number | null | undefined>;

const given = (columns: Columns): Columns =>
  Object.fromEntries(Object.entries(columns).filter(([, value]) => value !== undefined));

export function insertRow(env: Env, table: string, row: Columns): D1PreparedStatement {
  const names = Object.keys(row);
  return env.DB.prepare(`INSERT INTO ${table} (${names}) VALUES (${names.map(() => "?")})`).bind(
    ...Object.values(row),
  );
}

/** Columns that are undefined stay as they are. */
export function updateRow(env: Env, table: string, id: string, changes: Columns): D1PreparedStatement {
  const row = given(changes);
  const assignments =
    Object.keys(row)
      .map((name) => `${name} = ?`)
      .join() || "id = id";
  return env.DB.prepare(`UPDATE ${table} SET ${assignments} WHERE id = ?`).bind(...Object.values(row), id);
}

export function deleteRow(env: Env, table: string, id: string): D1PreparedStatement {
  return env.DB.prepare(`DELETE FROM ${table} WHERE id = ?`).bind(id);
}

/** Each condition has one placeholder, and applies only if its value is given. */
export async function selectWhere<Row>(
  env: Env,
  select: string,
  conditions: Columns,
  { orderBy = "id", limit = -1 } = {},
): Promise<Row[]> {
  const applied = given(conditions);
  const query = `${select} WHERE ${Object.keys(applied).join(" AND ") || "true"} ORDER BY ${orderBy} LIMIT ?`;
  return (
    await env.DB.prepare(query)
      .bind(...Object.values(applied), limit)
      .all<Row>()
  ).results;
}

/** Which rows of a table are wanted, in the order of their ids. */
export interface Range {
  id?: string;
  after?: string;
  limit?: number;
}
