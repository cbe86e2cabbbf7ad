// Counts a tenant's originals against its quota, and makes room by dropping the oldest.
import type { Env } from "../env.ts";

/** A ref that was handed out this recently is likely to be asked for, so its original is never dropped. */
const PROTECTED_MS = 3_600_000;
/** One save drops no more rows than this. */
const MOST_DROPPED = 10_000;
/** A hundredth of the quota is freed beyond the need, up to this, so that few saves have to search. */
const MOST_SPARE_BYTES = 4 * 1024 * 1024;

interface Shortage {
  tenantId: string;
  quotaBytes: number;
  missingBytes: number;
  /** The rows that the save will replace, whose bytes it has already counted as free. */
  keptIds: number[];
}

/** What counts against the tenant's quota: originals and views, compressed and encrypted. */
export async function storedBytes(env: Env, tenantId: string): Promise<number> {
  const usage = env.DB.prepare(
    `SELECT coalesce((SELECT bytes FROM original_usage WHERE tenant_id = ?1), 0) + total(bytes) AS bytes
       FROM originals NOT INDEXED WHERE id > (SELECT id FROM originals_counted) AND tenant_id = ?1`,
  );
  return (await usage.bind(tenantId).first<number>("bytes")) ?? 0;
}

/** Frees the missing bytes and returns true, or drops nothing and returns false. */
export async function dropOldest(env: Env, shortage: Shortage): Promise<boolean> {
  const { tenantId, quotaBytes, missingBytes, keptIds } = shortage;
  const savedBefore = Date.now() - PROTECTED_MS;
  const wantedBytes = missingBytes + Math.min(quotaBytes / 100, MOST_SPARE_BYTES);
  // Ids give the order of first saves, and an index has them, so no other tenant's rows are read.
  const { results } = await env.DB.prepare(
    `SELECT id, bytes, kv_key FROM (
       SELECT *, sum(bytes) OVER (ORDER BY saved_at, id) - bytes AS freed FROM (
         SELECT id, bytes, kv_key, saved_at FROM originals
         WHERE id IN (SELECT id FROM originals WHERE tenant_id = ?) AND saved_at < ? AND id NOT IN (SELECT value FROM json_each(?))
         ORDER BY id LIMIT ${MOST_DROPPED}))
     WHERE freed < ?`,
  )
    .bind(tenantId, savedBefore, JSON.stringify(keptIds), wantedBytes)
    .all<{ id: number; bytes: number; kv_key: string | null }>();
  if (results.reduce((sum, row) => sum + row.bytes, 0) < missingBytes) return false;

  // KV goes first, because erasure finds a value through its row. A row that was renewed meanwhile stays.
  await Promise.all(results.map((row) => row.kv_key && env.ORIGINALS.delete(row.kv_key)));
  await env.DB.prepare("DELETE FROM originals WHERE id IN (SELECT value FROM json_each(?)) AND saved_at < ?")
    .bind(JSON.stringify(results.map((row) => row.id)), savedBefore)
    .run();
  return true;
}
