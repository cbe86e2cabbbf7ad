import { Buffer } from "node:buffer";
import { refOf } from "../compress/marker.ts";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { fromHex, openText, sealText, toHex } from "./codec.ts";
import { dropOldest } from "./quota.ts";

export interface Original {
  text: string;
  view?: string;
}

export interface OriginalToSave extends Original {
  ref: string;
  conversationId?: string;
}

/** Whose originals are meant, and the tenant's key and settings. A `Principal` is one. */
export type Holder = Pick<Principal, "tenantId" | "ownerId" | "cipher" | "settings">;

interface Sealed {
  item: OriginalToSave;
  /** What its `ref` column holds. */
  name: string;
  kind: keyof Original;
  body: Uint8Array;
  kvKey: string | null;
}

/** Above this sealed size, KV's cheaper storage outweighs its dearer write, and D1's 10 GB is spared. */
const MAX_D1_BYTES = 32 * 1024;
/** KV holds 25 MiB in a value. */
const MAX_SEALED_BYTES = 24 * 1024 * 1024;
/** As hex this is half of the 2 MB that D1 allows in a value. */
const BRIDGE_PIECE_BYTES = 500_000;
/** KV promises no bound on how long a write takes to spread. It is usually a minute. */
const BRIDGE_MS = 3_600_000;
const STATEMENTS_PER_BATCH = 100;

/** One original can be shown in many ways, so each view is filed as REF.ID, by an id made from its text. */
export function viewIdOf(view: string): string {
  return `v${refOf(view).slice(1)}`;
}

/**
 * Stores originals, or renews those already stored. It does nothing for a tenant that stores none,
 * and throws a Refusal when no room can be made for them. With `readableAtOnce`, large ones are bridged
 * in D1, for callers that hand out a ref and have no request to fall back on.
 */
export async function saveOriginals(
  env: Env,
  holder: Holder,
  items: readonly OriginalToSave[],
  { readableAtOnce = false } = {},
): Promise<void> {
  if (!holder.settings.storeOriginals || items.length === 0) return;
  const now = Date.now();
  const retentionMs = holder.settings.originalsRetentionDays * DAY_MS;
  const rows = await sealAll(holder, items);
  const replacedKeys = await admit(env, holder, rows);

  // KV goes first, so that no row names a missing value. A value that gets no row expires by itself.
  const expirationTtl = Math.ceil((retentionMs + DAY_MS) / 1000);
  await Promise.all(
    rows.map(({ kvKey, body }) => kvKey && env.ORIGINALS.put(kvKey, body, { expirationTtl })),
  );

  const statements = rows.flatMap((row) => [
    // A renewed value moves to a new key, so whoever already holds its ref needs the bridge too.
    ...(readableAtOnce || replacedKeys.has(row) ? bridge(env, row, now) : []),
    ...upsert(env, holder, row, now, now + retentionMs),
  ]);
  for (let at = 0; at < statements.length; at += STATEMENTS_PER_BATCH)
    await env.DB.batch(statements.slice(at, at + STATEMENTS_PER_BATCH));
  await Promise.all([...replacedKeys.values()].map((key) => env.ORIGINALS.delete(key)));
}

async function sealAll(holder: Holder, items: readonly OriginalToSave[]): Promise<Sealed[]> {
  const rows = new Map<string, Sealed>();
  for (const item of items) {
    for (const kind of ["text", "view"] as const) {
      const name = kind === "text" ? item.ref : `${item.ref}.${viewIdOf(item.view ?? "")}`;
      const content = rows.has(name) ? undefined : item[kind];
      if (content === undefined) continue;
      const body = await sealText(holder.cipher, content);
      if (body.length > MAX_SEALED_BYTES)
        throw new Refusal(413, "original_too_large", "An original is over 24 MiB when compressed. Split it.");
      // A fresh key for each write: KV refuses two writes to one key in a second, and caches misses.
      const kvKey = body.length > MAX_D1_BYTES ? `${holder.tenantId}/${crypto.randomUUID()}` : null;
      rows.set(name, { item, name, kind, body, kvKey });
    }
  }
  return [...rows.values()];
}

/** Makes room under the quota, counting only growth, and returns the KV key that each row would replace. */
async function admit(env: Env, holder: Holder, rows: Sealed[]): Promise<Map<Sealed, string>> {
  const [used, { results }] = await Promise.all([
    storedBytes(env, holder.tenantId),
    env.DB.prepare(
      `SELECT id, ref, kind, bytes, kv_key FROM originals
       WHERE tenant_id = ? AND owner_id = ? AND ref IN (SELECT value FROM json_each(?))`,
    )
      .bind(holder.tenantId, holder.ownerId, JSON.stringify(rows.map((row) => row.name)))
      .all<{ id: number; ref: string; kind: string; bytes: number; kv_key: string | null }>(),
  ]);
  const stored = new Map(results.map((row) => [`${row.kind} ${row.ref}`, row]));
  const replacedKeys = new Map<Sealed, string>();
  let growth = 0;
  for (const row of rows) {
    const old = stored.get(`${row.kind} ${row.name}`);
    growth += row.body.length - (old?.bytes ?? 0);
    if (old?.kv_key) replacedKeys.set(row, old.kv_key);
  }
  const quotaBytes = holder.settings.storageQuotaBytes;
  const missingBytes = used + growth - quotaBytes;
  if (growth <= 0 || missingBytes <= 0) return replacedKeys;
  const shortage = {
    tenantId: holder.tenantId,
    quotaBytes,
    missingBytes,
    keptIds: results.map((row) => row.id),
  };
  if (growth > quotaBytes || !(await dropOldest(env, shortage)))
    throw new Refusal(
      409,
      "storage_quota",
      "The tenant's storage for originals is full, and dropping old ones would not make room. Raise storageQuotaBytes.",
    );
  return replacedKeys;
}

function upsert(
  env: Env,
  holder: Holder,
  row: Sealed,
  now: number,
  expiresAt: number,
): D1PreparedStatement[] {
  const name = [holder.tenantId, holder.ownerId, row.name, row.kind];
  const save = env.DB.prepare(
    `INSERT INTO originals (tenant_id, owner_id, ref, kind, saved_at, expires_at, bytes, kv_key, body)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, unhex(?))
     ON CONFLICT DO UPDATE SET saved_at = excluded.saved_at, expires_at = excluded.expires_at,
       shortened = 0, bytes = excluded.bytes, kv_key = excluded.kv_key, body = excluded.body`,
  ).bind(...name, now, expiresAt, row.body.length, row.kvKey, row.kvKey ? null : toHex(row.body));
  if (row.item.conversationId === undefined) return [save];
  const use = env.DB.prepare(
    `INSERT OR IGNORE INTO original_uses (original_id, conversation_id)
     SELECT id, ? FROM originals WHERE tenant_id = ? AND owner_id = ? AND ref = ? AND kind = ?`,
  ).bind(row.item.conversationId, ...name);
  return [save, use];
}

function bridge(env: Env, { kvKey, body }: Sealed, now: number): D1PreparedStatement[] {
  if (!kvKey) return [];
  return Array.from({ length: Math.ceil(body.length / BRIDGE_PIECE_BYTES) }, (_, piece) => {
    const bytes = body.subarray(piece * BRIDGE_PIECE_BYTES, (piece + 1) * BRIDGE_PIECE_BYTES);
    return env.DB.prepare(
      "INSERT INTO original_bridges (kv_key, piece, drop_at, body) VALUES (?, ?, ?, unhex(?))",
    ).bind(kvKey, piece, now + BRIDGE_MS, toHex(bytes));
  });
}

/** The holder's own original, unless it has expired or been erased. */
export async function loadOriginal(env: Env, holder: Holder, ref: string): Promise<Original | undefined> {
  const text = await loadLatest(env, holder, "text", [ref, ref]);
  return text === undefined ? undefined : { text };
}

/** One view of an original, or without an id the latest. Views stored before they had ids are under the bare ref. */
export function loadView(
  env: Env,
  holder: Holder,
  ref: string,
  viewId?: string,
): Promise<string | undefined> {
  return loadLatest(
    env,
    holder,
    "view",
    viewId ? [`${ref}.${viewId}`, `${ref}.${viewId}`] : [ref, `${ref}.~`],
  );
}

async function loadLatest(
  env: Env,
  { tenantId, ownerId, settings, cipher }: Holder,
  kind: keyof Original,
  names: [first: string, last: string],
): Promise<string | undefined> {
  const now = Date.now();
  // The second bound makes a shortened retention period hold at once, before any sweep.
  const row = await env.DB.prepare(
    `SELECT kv_key, hex(body) AS body FROM originals
     WHERE tenant_id = ? AND ref BETWEEN ? AND ? AND owner_id = ? AND kind = ? AND expires_at > ? AND saved_at > ?
     ORDER BY saved_at DESC, id DESC LIMIT 1`,
  )
    .bind(tenantId, ...names, ownerId, kind, now, now - settings.originalsRetentionDays * DAY_MS)
    .first<{ kv_key: string | null; body: string }>();
  const sealed = row && (row.kv_key ? await readLarge(env, row.kv_key) : fromHex(row.body));
  return sealed ? openText(cipher, sealed) : undefined;
}

/** The bridge is asked first, because asking KV too early makes it cache the miss. */
async function readLarge(env: Env, kvKey: string): Promise<Uint8Array | undefined> {
  const { results } = await env.DB.prepare(
    "SELECT hex(body) AS body FROM original_bridges WHERE kv_key = ? ORDER BY piece",
  )
    .bind(kvKey)
    .all<{ body: string }>();
  if (results.length > 0) return Buffer.concat(results.map((piece) => fromHex(piece.body)));
  const value = await env.ORIGINALS.get(kvKey, "arrayBuffer");
  return value ? new Uint8Array(value) : undefined;
}

/** Those of the refs that were saved within the hour, and are readable without waiting for KV. */
export async function justSaved(
  env: Env,
  holder: Holder,
  items: readonly { ref: string }[],
): Promise<Set<string>> {
  const { results } = await env.DB.prepare(
    `SELECT ref FROM originals o
     WHERE tenant_id = ? AND owner_id = ? AND ref IN (SELECT value FROM json_each(?)) AND kind = 'text' AND saved_at > ?
       AND (kv_key IS NULL OR EXISTS (SELECT 1 FROM original_bridges WHERE kv_key = o.kv_key))`,
  )
    .bind(
      holder.tenantId,
      holder.ownerId,
      JSON.stringify(items.map(({ ref }) => ref)),
      Date.now() - BRIDGE_MS,
    )
    .all<{ ref: string }>();
  return new Set(results.map((row) => row.ref));
}

/** The owners in a tenant who hold an original, the latest to save it first. */
export async function ownersOf(env: Env, tenantId: string, ref: string): Promise<string[]> {
  const { results } = await env.DB.prepare(
    "SELECT owner_id FROM originals WHERE tenant_id = ? AND ref = ? AND kind = 'text' ORDER BY saved_at DESC",
  )
    .bind(tenantId, ref)
    .all<{ owner_id: string }>();
  return results.map((row) => row.owner_id);
}

/** What counts against the tenant's quota: originals and views, compressed and encrypted. */
export async function storedBytes(env: Env, tenantId: string): Promise<number> {
  const usage = env.DB.prepare("SELECT bytes FROM original_usage WHERE tenant_id = ?").bind(tenantId);
  return (await usage.first<number>("bytes")) ?? 0;
}
