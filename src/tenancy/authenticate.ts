import { waitUntil } from "cloudflare:workers";
import { within } from "../deadline.ts";
import type { Env } from "../env.ts";
import { keyChecks } from "../isolate.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { requireConfigured } from "./configured.ts";
import { hashOf, KEY_PATTERN } from "./ids.ts";
import { LAPSES_AT } from "./keys.ts";
import {
  buildPrincipal,
  type Grant,
  type Labels,
  type Principal,
  TENANT_COLUMNS,
  type TenantRow,
} from "./principal.ts";

/** A check older than this is repeated in the background. */
const REFRESH_AFTER_MS = 5_000;
/** A check older than this is repeated before the request goes on, which bounds revocation. */
const TRUST_FOR_MS = 30_000;
/** How long a check stands in for D1 while D1 is down or slow. */
const GRACE_MS = 15 * 60_000;
const WAIT_WITH_FALLBACK_MS = 1_000;
const WAIT_WITHOUT_FALLBACK_MS = 10_000;
const LAST_USE_PRECISION_MS = 60_000;

interface KeyRow extends TenantRow, Grant, Labels {
  expiresAt: number | null;
  revokedAt: number | null;
  lapsesAt: number | null;
  lastUsedAt: number | null;
}

export interface Check {
  principal: Principal;
  expiresAt: number | null;
  lapsesAt: number | null;
  at: number;
  /** The value of `generation` when the row was asked for. */
  generation: number;
  refreshedAt: number;
  /** When D1 last failed to answer for this key. A change made since then shows that it is back. */
  failed?: { at: number; generation: number };
}

let generation = 0;

/** Makes this isolate see an administrative change at once. Others do within `TRUST_FOR_MS`. */
export function recheckKeys(): void {
  generation++;
}

/** Drops keys that were just withdrawn, so that not even an outage lets them in here. */
export function forgetKeys(withdrawn: (principal: Principal) => boolean): void {
  for (const [hash, check] of [...keyChecks.entries()])
    if (withdrawn(check.principal)) keyChecks.delete(hash);
}

/** The principal of a key that may send requests. */
export async function authenticate(env: Env, key: string): Promise<Principal> {
  const principal = await identify(env, keyHashOf(env, key));
  if (principal.role !== "viewer") return principal;
  throw new Refusal(403, "viewer_key", "A viewer key only reads figures. Ask an admin for a member key.");
}

/** Refuses what cannot be a key without asking D1. */
export function keyHashOf(env: Env, key: string): string {
  requireConfigured(env);
  if (KEY_PATTERN.test(key)) return hashOf(key);
  throw new Refusal(
    401,
    "invalid_key",
    "That is not a Trimtab key, which is tt_ and 48 more characters. Check that all of it was copied. The operator token is only for /api and /dashboard.",
  );
}

/** The principal of a key of any role. */
export async function identify(env: Env, hash: string): Promise<Principal> {
  const { principal, expiresAt, lapsesAt } = await currentCheck(env, hash);
  if (Date.now() >= (lapsesAt ?? Infinity))
    throw new Refusal(
      401,
      "lapsed_key",
      "This Trimtab key has lapsed, because its owner has not signed on lately. Sign on at /dashboard, and it works again within a minute.",
    );
  if (expiresAt === null || Date.now() < expiresAt) return principal;
  const when = new Date(expiresAt).toISOString();
  throw new Refusal(401, "expired_key", `This Trimtab key expired at ${when}. Ask an admin for a new one.`);
}

async function currentCheck(env: Env, hash: string): Promise<Check> {
  const now = Date.now();
  const cached = keyChecks.get(hash);
  const known = cached && now - cached.at < GRACE_MS ? cached : undefined;
  if (known?.generation === generation && now - known.at < TRUST_FOR_MS) {
    if (now - known.refreshedAt > REFRESH_AFTER_MS) {
      known.refreshedAt = now;
      startCheck(env, hash);
    }
    return known;
  }
  // During an outage, one request in a while waits for D1, not all of them.
  if (known?.failed?.generation === generation && now - known.failed.at < REFRESH_AFTER_MS) return known;
  try {
    return await within(known ? WAIT_WITH_FALLBACK_MS : WAIT_WITHOUT_FALLBACK_MS, startCheck(env, hash));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    log("warn", "key_check_failed", { cause: causeOf(error), keyId: known?.principal.keyId });
    if (!known) {
      const message = "The gateway's database is not answering, so this key cannot be checked. Try again.";
      throw new Refusal(503, "key_unverifiable", message, 5);
    }
    known.failed = { at: Date.now(), generation };
    return known;
  }
}

/** The check outlives the request, so that even a late answer from D1 revokes a key. */
function startCheck(env: Env, hash: string): Promise<Check> {
  const check = readKey(env, hash);
  // Whoever awaits the check reports its failure; a failed refresh is simply tried again.
  waitUntil(check.catch(() => {}));
  return check;
}

function keyRow(env: Env, column: "hash" | "id", value: string): Promise<KeyRow | null> {
  return env.DB.prepare(
    `SELECT ${TENANT_COLUMNS}, k.id AS keyId, k.owner_id AS ownerId, k.meter_id AS meterId, k.role, k.models,
            k.policy, k.pause, k.limits, k.expires_at AS expiresAt, k.revoked_at AS revokedAt, ${LAPSES_AT} AS lapsesAt,
            k.last_used_at AS lastUsedAt, k.name AS keyName, k.tags,
            (SELECT name FROM people WHERE id = k.owner_id) AS ownerName
       FROM keys k JOIN tenants t ON t.id = k.tenant_id, deployment d WHERE k.${column} = ?`,
  )
    .bind(value)
    .first<KeyRow>();
}

/** For work that the gateway does later on a key's behalf. Returns nothing if the key may no longer send requests. */
export async function principalOfKey(env: Env, keyId: string): Promise<Principal | undefined> {
  const row = await keyRow(env, "id", keyId);
  const isValid =
    row?.revokedAt === null && Date.now() < (row.expiresAt ?? Infinity) && row.role !== "viewer";
  return isValid ? buildPrincipal(env, row, row) : undefined;
}

async function readKey(env: Env, hash: string): Promise<Check> {
  const asked = { at: Date.now(), generation };
  const row = await keyRow(env, "hash", hash);
  if (!row || row.revokedAt !== null) {
    keyChecks.delete(hash);
    const [code, state] = row
      ? ["revoked_key", "was revoked"]
      : ["invalid_key", "is not known to this gateway"];
    throw new Refusal(401, code, `This Trimtab key ${state}. Ask an admin for a new one.`);
  }
  const principal = await buildPrincipal(env, row, row);
  const check = {
    principal,
    expiresAt: row.expiresAt,
    lapsesAt: row.lapsesAt,
    ...asked,
    refreshedAt: asked.at,
  };
  keyChecks.set(hash, check, { size: 2_000 + JSON.stringify(row).length });
  noteUse(env, row, asked.at);
  return check;
}

function noteUse(env: Env, row: KeyRow, now: number): void {
  if (now - (row.lastUsedAt ?? 0) < LAST_USE_PRECISION_MS || now >= (row.expiresAt ?? Infinity)) return;
  const update = env.DB.prepare("UPDATE keys SET last_used_at = ? WHERE id = ?").bind(now, row.keyId);
  waitUntil(update.run().catch((error) => log("warn", "last_use_lost", { cause: causeOf(error) })));
}
