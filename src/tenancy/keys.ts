import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { hashOf, newId, newToken } from "./ids.ts";
import type { Grant } from "./principal.ts";
import { insertRow, type Range, selectWhere, updateRow } from "./rows.ts";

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
  replacedBy: string | null;
  lapsesAt: number | null;
}

export interface IssuedKey {
  id: string;
  /** Shown once. Only its hash is stored. */
  key: string;
  insert: D1PreparedStatement;
}

export const LONGEST_OVERLAP_SECONDS = 30 * 86_400;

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
    tags: terms.tags,
    created_at: Date.now(),
    expires_at: terms.expiresAt,
    replaces,
  };
  return { id, key, insert: insertRow(env, "keys", columns) };
}

/** When the key `k` stops unless its owner signs on again. Only keys that people make for themselves share their meter. */
export const LAPSES_AT = `iif(k.meter_id = k.owner_id,
  (SELECT max(coalesce(signed_on_at, 0), k.created_at) FROM people WHERE id = k.owner_id) +
  (SELECT ${DAY_MS} * (settings ->> 'selfServiceKeyLapseDays') FROM tenants WHERE id = k.tenant_id), NULL)`;

export function selectKeys(
  env: Env,
  tenantId: string,
  { id, ownerId, after, limit }: Range & { ownerId?: string },
): Promise<StoredKey[]> {
  return selectWhere(
    env,
    `SELECT id, tenant_id AS tenantId, owner_id AS ownerId, meter_id AS meterId, hint, name, role, models,
            policy, pause, limits, tags, created_at AS createdAt, expires_at AS expiresAt, revoked_at AS revokedAt,
            last_used_at AS lastUsedAt, replaces, (SELECT id FROM keys WHERE replaces = k.id) AS replacedBy,
            ${LAPSES_AT} AS lapsesAt FROM keys k`,
    { "tenant_id = ?": tenantId, "id = ?": id, "owner_id = ?": ownerId, "id > ?": after },
    { limit },
  );
}

/** `limits` is merged into those that the key has. */
export function updateKey(
  env: Env,
  id: string,
  changes: Partial<Pick<KeyTerms, "name" | "role" | "models" | "expiresAt" | "limits" | "tags">>,
): D1PreparedStatement[] {
  const { expiresAt, limits = "{}", ...columns } = changes;
  return [
    updateRow(env, "keys", id, { ...columns, expires_at: expiresAt }),
    env.DB.prepare("UPDATE keys SET limits = json_patch(limits, ?) WHERE id = ?").bind(limits, id),
  ];
}

export function revokeKey(env: Env, { id, revokedAt }: StoredKey): D1PreparedStatement {
  return updateRow(env, "keys", id, { revoked_at: revokedAt ?? Date.now() });
}

export const KEY_STATUSES = ["active", "expired", "revoked", "lapsed"] as const;

export function statusOf({ revokedAt, expiresAt, lapsesAt }: StoredKey): (typeof KEY_STATUSES)[number] {
  if (revokedAt !== null) return "revoked";
  if ((expiresAt ?? Infinity) <= Date.now()) return "expired";
  return (lapsesAt ?? Infinity) <= Date.now() ? "lapsed" : "active";
}

/** The keys that this one was rotated from and that still work. Whatever restricts it must restrict them. */
export async function predecessorsOf(env: Env, key: StoredKey): Promise<StoredKey[]> {
  const [old] = key.replaces ? await selectKeys(env, key.tenantId, { id: key.replaces }) : [];
  if (!old) return [];
  // A key that was replaced longer ago than any overlap lasts cannot still work.
  const older =
    old.createdAt > Date.now() - LONGEST_OVERLAP_SECONDS * 1000 ? await predecessorsOf(env, old) : [];
  return statusOf(old) === "active" ? [old, ...older] : older;
}
