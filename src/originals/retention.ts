import { DAY_MS, dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import { TOOL_USAGE_DAYS } from "../metering/tools.ts";
import { deleteInRounds, erasureIncomplete, ROWS_PER_ROUND, type Scope } from "../tenancy/deleting.ts";

/** An invocation may make 1,000 KV operations and 1,000 D1 queries, and others need a share. */
const MAX_KV_DELETES = 800;
const KV_DELETES_PER_SWEEP = 150;

const IN_BLOCK = "id BETWEEN block * 256 AND block * 256 + 255";
const OUTLIVED_IN_KV = "shortened AND kv_key IS NOT NULL";

/** One round's worth of the originals that have expired by `?1` and meet a condition. */
const expired = (condition: string): string =>
  `id IN (SELECT id FROM original_expiries CROSS JOIN originals ON ${IN_BLOCK}
           WHERE earliest <= ?1 AND expires_at <= ?1 AND ${condition} LIMIT ${ROWS_PER_ROUND})`;

/** Deletes what has expired. A KV value expires by itself, unless its retention was shortened. */
export async function sweepOriginals(env: Env, now: number): Promise<void> {
  await env.DB.batch([
    env.DB.prepare("DELETE FROM original_bridges WHERE drop_at <= ?").bind(now),
    env.DB.prepare("DELETE FROM tool_usage WHERE day < ?").bind(dayOf(now - TOOL_USAGE_DAYS * DAY_MS)),
  ]);
  await deleteLarge(env, expired(OUTLIVED_IN_KV), [now], KV_DELETES_PER_SWEEP);
  await deleteInRounds(env, "originals", expired(`NOT (${OUTLIVED_IN_KV})`), [now]);
  const earliestLeft = `(SELECT min(expires_at) FROM originals WHERE ${IN_BLOCK})`;
  await env.DB.batch(
    [
      `DELETE FROM original_expiries WHERE earliest <= ? AND ${earliestLeft} IS NULL`,
      `UPDATE original_expiries SET earliest = ${earliestLeft} WHERE earliest <= ?`,
    ].map((sql) => env.DB.prepare(sql).bind(now)),
  );
}

/** Applies a shorter retention period to what a tenant has already stored. */
export async function shortenOriginals(env: Env, tenantId: string, days: number): Promise<void> {
  await env.DB.prepare(
    "UPDATE originals SET expires_at = saved_at + ?1, shortened = 1 WHERE tenant_id = ?2 AND expires_at > saved_at + ?1",
  )
    .bind(days * DAY_MS, tenantId)
    .run();
}

/** Deletes a scope's originals for good, including those that another conversation shares. */
export async function eraseOriginals(env: Env, scope: Scope): Promise<void> {
  const inScope = `tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2)
    AND (?3 IS NULL OR conversation_id = ?3 OR id IN (SELECT original_id FROM original_uses WHERE conversation_id = ?3))`;
  const values = [scope.tenantId, scope.ownerId ?? null, scope.conversationId ?? null];

  const large = await deleteLarge(env, inScope, values, MAX_KV_DELETES);
  const finished = await deleteInRounds(env, "originals", `${inScope} AND kv_key IS NULL`, values);
  if (!finished || large === MAX_KV_DELETES) throw erasureIncomplete();
  await env.DB.batch([
    env.DB.prepare("DELETE FROM original_usage WHERE tenant_id = ? AND bytes = 0").bind(scope.tenantId),
    env.DB.prepare(
      "DELETE FROM tool_usage WHERE tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2) AND ?3 IS NULL",
    ).bind(...values),
  ]);
}

/** Values go before their rows, so that a deletion which fails half-way can be run again. */
async function deleteLarge(env: Env, condition: string, values: unknown[], most: number): Promise<number> {
  const { results } = await env.DB.prepare(
    `SELECT id, kv_key FROM originals WHERE ${condition} AND kv_key IS NOT NULL LIMIT ${most}`,
  )
    .bind(...values)
    .all<{ id: number; kv_key: string }>();
  await Promise.all(results.map((row) => env.ORIGINALS.delete(row.kv_key)));
  const ids = JSON.stringify(results.map((row) => row.id));
  await deleteInRounds(env, "originals", "id IN (SELECT value FROM json_each(?))", [ids]);
  return results.length;
}
