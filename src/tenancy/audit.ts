import type { Env } from "../env.ts";
import { insertRow, selectWhere } from "./rows.ts";
import { DEFAULT_SETTINGS } from "./settings.ts";

export interface AuditEvent {
  /** Null for a change to the whole deployment. */
  tenantId: string | null;
  /** A noun and a verb, such as `key.revoke`. */
  action: string;
  /** The id of what was changed or read. */
  target: string;
  /** Ids and settings. Never a secret, and never content. */
  detail?: object;
}

/** A statement rather than a write, so that it can share a transaction with the change. */
export function auditStatement(env: Env, actor: string, event: AuditEvent): D1PreparedStatement {
  const { tenantId, action, target, detail = {} } = event;
  return insertRow(env, "audit", {
    at: Date.now(),
    tenant_id: tenantId,
    actor,
    action,
    target,
    detail: JSON.stringify(detail),
  });
}

type AuditRow = Omit<AuditEvent, "detail"> & { id: number; at: number; actor: string; detail: string };
type AuditFilter = Partial<Record<"tenantId" | "sinceCreationOf" | "actor" | "action" | "target", string>>;

/** Newest first, from below the record that `cursor` names. */
export async function selectAudit(
  env: Env,
  filter: AuditFilter & { cursor?: number },
  limit: number,
): Promise<AuditRow[]> {
  return selectWhere(
    env,
    "SELECT id, at, tenant_id AS tenantId, actor, action, target, detail FROM audit",
    {
      "tenant_id = ?": filter.tenantId,
      // An id can be chosen again after a deletion, and its new holder must not read the old one's log.
      "at >= (SELECT created_at FROM tenants WHERE id = ?)": filter.sinceCreationOf,
      "actor = ?": filter.actor,
      "action = ?": filter.action,
      "target = ?": filter.target,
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
