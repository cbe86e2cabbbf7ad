import type { Env } from "../env.ts";
import { selectWhere } from "./rows.ts";
import { DEFAULT_SETTINGS } from "./settings.ts";

export interface AuditEvent {
  /** Null for a change to the whole deployment. */
  tenantId: string | null;
  /** A noun and a verb, such as `key.revoke`. The verb is `read` if nothing was changed. */
  action: string;
  /** The id of what was changed or read. */
  target: string;
  /** Ids and settings. Never a secret, and never content. */
  detail?: object;
  /** Names a target that is not a key, a person or a tenant. */
  targetName?: string;
  /** Two events with the same hash cannot both be recorded. */
  requestHash?: string;
}

/**
 * A statement rather than a write, so that it can share a transaction with the change. It copies the
 * names of the actor and the target, so it must run while both exist.
 */
export function auditStatement(env: Env, actor: string, event: AuditEvent): D1PreparedStatement {
  const { tenantId, action, target, detail = {}, targetName = null, requestHash = null } = event;
  return env.DB.prepare(
    `INSERT INTO audit (at, tenant_id, actor, action, target, detail, request_hash, owner_id, actor_name, target_name)
     SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, person.id, person.name, coalesce(?8,
         (SELECT iif(k.name = p.name, k.name, k.name || ' of ' || p.name) FROM keys k JOIN people p ON p.id = k.owner_id
           WHERE k.id = ?5 AND k.tenant_id = ?2),
         (SELECT name FROM people WHERE id = ?5 AND tenant_id = ?2),
         (SELECT name FROM tenants WHERE id = ?5 AND id = ?2),
         (SELECT ?5 || ' of ' || name FROM people WHERE id = ?6 ->> 'ownerId' AND tenant_id = ?2))
       FROM deployment LEFT JOIN people person ON person.id = coalesce(
         (SELECT owner_id FROM keys WHERE id = ?3), (SELECT id FROM people WHERE email = ?3 AND tenant_id = ?2))`,
  ).bind(Date.now(), tenantId, actor, action, target, JSON.stringify(detail), requestHash, targetName);
}

type AuditRow = Record<"actor" | "actorName" | "action" | "target" | "targetName" | "detail", string> & {
  id: number;
  at: number;
  tenantId: string | null;
  ownerId: string | null;
};
type AuditFilter = Partial<
  Record<"tenantId" | "sinceCreationOf" | "ownerId" | "actor" | "action" | "target" | "kind", string>
>;

/** Newest first, from below the record that `cursor` names. */
export async function selectAudit(
  env: Env,
  filter: AuditFilter & { cursor?: number },
  limit: number,
): Promise<AuditRow[]> {
  return selectWhere(
    env,
    `SELECT id, at, tenant_id AS tenantId, actor, owner_id AS ownerId, coalesce(actor_name, actor) AS actorName,
            action, target, coalesce(target_name, target) AS targetName, detail FROM audit`,
    {
      "tenant_id = ?": filter.tenantId,
      // An id can be chosen again after a deletion, and its new holder must not read the old one's log.
      "at >= (SELECT created_at FROM tenants WHERE id = ?)": filter.sinceCreationOf,
      "owner_id = ?": filter.ownerId,
      "actor = ?": filter.actor,
      "action = ?": filter.action,
      "target = ?": filter.target,
      "iif(action LIKE '%.read', 'read', 'change') = ?": filter.kind,
      "id < ?": filter.cursor,
    },
    { orderBy: "id DESC", limit },
  );
}

export async function sweepAudit(env: Env, now: number): Promise<void> {
  const day = 86_400_000;
  await env.DB.prepare(
    `DELETE FROM audit WHERE id IN (
       SELECT a.id FROM audit a LEFT JOIN tenants t ON t.id = a.tenant_id
        WHERE a.at < ?1 - ?2 * coalesce(t.settings ->> 'auditRetentionDays', ?3) AND a.at < ?1 - ?2 * 30
        LIMIT 20000)`,
  )
    .bind(now, day, DEFAULT_SETTINGS.auditRetentionDays)
    .run();
}
