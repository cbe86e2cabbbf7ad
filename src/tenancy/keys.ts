import type { Env } from "../env.ts";
import { hashOf, newId, newToken } from "./ids.ts";
import type { Grant } from "./principal.ts";

/** Everything about a key that its successor inherits. */
export interface KeyTerms extends Omit<Grant, "keyId"> {
  tenantId: string;
  name: string;
  expiresAt: number | null;
}

export interface StoredKey extends KeyTerms {
  id: string;
  hint: string;
  createdAt: number;
  revokedAt: number | null;
  lastUsedAt: number | null;
  replaces: string | null;
}

export interface IssuedKey {
  id: string;
  /** Shown once. Only its hash is stored. */
  key: string;
  insert: D1PreparedStatement;
}

export function issueKey(
  env: Env,
  terms: KeyTerms,
  replaces: string | null = null,
  id = newId("key"),
): IssuedKey {
  const key = newToken("tt");
  const columns = {
    id,
    tenant_id: terms.tenantId,
    owner_id: terms.ownerId,
    meter_id: terms.meterId,
    hash: hashOf(key),
    hint: `tt_…${key.slice(-4)}`,
    name: terms.name,
    role: terms.role,
    models: terms.models,
    policy: terms.policy,
    pause: terms.pause,
    limits: terms.limits,
    created_at: Date.now(),
    expires_at: terms.expiresAt,
    replaces,
  };
  const names = Object.keys(columns);
  const insert = env.DB.prepare(`INSERT INTO keys (${names.join()}) VALUES (${names.map(() => "?").join()})`);
  return { id, key, insert: insert.bind(...Object.values(columns)) };
}

export async function selectKeys(
  env: Env,
  tenantId: string,
  clause: string,
  ...values: unknown[]
): Promise<StoredKey[]> {
  const { results } = await env.DB.prepare(
    `SELECT id, tenant_id AS tenantId, owner_id AS ownerId, meter_id AS meterId, hint, name, role, models,
            policy, pause, limits, created_at AS createdAt, expires_at AS expiresAt, revoked_at AS revokedAt,
            last_used_at AS lastUsedAt, replaces
       FROM keys WHERE tenant_id = ? AND ${clause}`,
  )
    .bind(tenantId, ...values)
    .all<StoredKey>();
  return results;
}

export function statusOf({ revokedAt, expiresAt }: StoredKey): "active" | "expired" | "revoked" {
  if (revokedAt !== null) return "revoked";
  return expiresAt !== null && expiresAt <= Date.now() ? "expired" : "active";
}
