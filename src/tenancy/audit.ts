import type { Env } from "../env.ts";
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
  return env.DB.prepare(
    "INSERT INTO audit (at, tenant_id, actor, action, target, detail) VALUES (?, ?, ?, ?, ?, ?)",
  ).bind(Date.now(), event.tenantId, actor, event.action, event.target, JSON.stringify(event.detail ?? {}));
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
