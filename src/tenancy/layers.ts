// Policy, pause, settings and limits are JSON columns that hold only what was set at their level.
import type { Env } from "../env.ts";

export type LayerName = "policy" | "pause" | "settings" | "limits";

const TABLES = { deployment: "deployment", tenant: "tenants", key: "keys" };
export type Level = keyof typeof TABLES;

/**
 * SQL for the policy layer below all others, for `tenants t`. Renewals keep requests and spend money, so they
 * start off for a tenant that is older than they are, or that stores no originals.
 */
export const TENANT_DEFAULTS = `iif(t.keeps_warm_by_default IS 0 OR t.settings ->> 'storeOriginals' IS 0, '{"keepWarm":false}', '{}')`;

/** The layer's column in the deployment, where it has one, and then in the tenant. */
export async function selectLayers(env: Env, column: LayerName, tenantId: string | null): Promise<string[]> {
  const inherited = column === "policy" || column === "pause" ? `d.${column}` : "NULL";
  const query = `SELECT ${column === "policy" ? TENANT_DEFAULTS : "NULL"}, ${inherited}, t.${column} FROM deployment d LEFT JOIN tenants t ON t.id = ?`;
  const rows = await env.DB.prepare(query).bind(tenantId).raw();
  return rows.flat().filter((value) => typeof value === "string");
}

/** Fields are set and removed in SQL, so that two changes at once both take effect. Their names must be a schema's. */
export function updateLayer(
  env: Env,
  { level, id, column }: { level: Level; id: string; column: LayerName },
  set: [name: string, value: unknown][],
  removed: string[],
): D1PreparedStatement {
  const kept = `json_remove(${column}${removed.map((name) => `, '$.${name}'`).join("")})`;
  const changed = `json_set(${kept}${set.map(([name]) => `, '$.${name}', json(?)`).join("")})`;
  const values = set.map(([, value]) => JSON.stringify(value));
  return env.DB.prepare(`UPDATE ${TABLES[level]} SET ${column} = ${changed} WHERE id = ?`).bind(
    ...values,
    id,
  );
}
