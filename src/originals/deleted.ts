// Keeps a deleted conversation's originals from being stored again. For its other rows, triggers in D1 do that.
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import type { Scope } from "../tenancy/deleting.ts";

/** As long as a journal is kept, after which nobody expects a session to resume. */
const REMEMBER_MS = 30 * DAY_MS;

/** Must run before the conversation's journal and originals are erased, since it reads which they are. */
export function markDeleted(env: Env, { tenantId, conversationId }: Required<Scope>): D1PreparedStatement {
  return env.DB.prepare(
    `REPLACE INTO deleted_originals SELECT j.tenant_id, j.owner_id, j.shard, o.ref, ?1
       FROM journals j JOIN originals o USING (tenant_id, owner_id)
      WHERE j.tenant_id = ?2 AND j.conversation_id = ?3 AND o.kind = 'text'
        AND (o.conversation_id = ?3 OR o.id IN (SELECT original_id FROM original_uses WHERE conversation_id = ?3))`,
  ).bind(Date.now(), tenantId, conversationId);
}

/** Those of a conversation's originals that may be stored. `shard` is its journal's. */
export async function withoutDeleted<Item extends { ref: string }>(
  env: Env,
  { tenantId, ownerId, conversationId }: Required<Scope>,
  shard: string,
  items: Item[],
): Promise<Item[]> {
  if (items.length === 0) return items;
  const { results } = await env.DB.prepare(
    `SELECT ref FROM deleted_originals WHERE tenant_id = ?1 AND owner_id = ?2 AND shard = ?3
     UNION ALL SELECT NULL FROM deleted_conversations WHERE tenant_id = ?1 AND id = ?4`,
  )
    .bind(tenantId, ownerId, shard, conversationId)
    .all<{ ref: string | null }>();
  const deleted = new Set(results.map(({ ref }) => ref));
  return deleted.has(null) ? [] : items.filter(({ ref }) => !deleted.has(ref));
}

/** The marks go with their person or tenant. */
export async function eraseDeletionMarks(
  env: Env,
  { tenantId, ownerId, conversationId }: Scope,
): Promise<void> {
  if (conversationId !== undefined) return;
  await env.DB.prepare("DELETE FROM deleted_originals WHERE tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2)")
    .bind(tenantId, ownerId ?? null)
    .run();
}

export async function sweepDeletionMarks(env: Env, now: number): Promise<void> {
  await env.DB.prepare("DELETE FROM deleted_originals WHERE deleted_at < ?")
    .bind(now - REMEMBER_MS)
    .run();
}
