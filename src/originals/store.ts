import { refOf } from "../compress/marker.ts";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { sum } from "../planner/history/draft.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { sealText, toHex } from "./codec.ts";
import { dropOldest, storedBytes } from "./quota.ts";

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

/** A row that is stored already. `bytes` leaves out the view that the row carries. */
interface Stored {
  id: number;
  ref: string;
  bytes: number;
  kv_key: string | null;
  view_id: string | null;
  expires_at: number;
  /** The conversations that have saved it, as JSON. */
  conversations: string;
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
  const stored = await findStored(env, holder, items);
  const rows = await sealAll(
    holder,
    items.filter((item) => !isSaved(item, stored, now, readableAtOnce)),
  );
  if (rows.length === 0) return;
  await admit(env, holder, rows, stored);
  const replacedKey = ({ name, kind }: Sealed): string | undefined =>
    find(stored, kind, name)?.kv_key ?? undefined;

  // KV goes first, so that no row names a missing value. A value that gets no row expires by itself.
  const expirationTtl = Math.ceil((retentionMs + DAY_MS) / 1000);
  await Promise.all(
    rows.map(({ kvKey, body }) => kvKey && env.ORIGINALS.put(kvKey, body, { expirationTtl })),
  );

  const statements = rows.flatMap((row, i) => [
    // A renewed value moves to a new key, so whoever already holds its ref needs the bridge too.
    ...(readableAtOnce || replacedKey(row) ? bridge(env, row, now) : []),
    ...upsert(env, holder, row, viewToCarry(row, rows[i + 1]), now, now + retentionMs),
  ]);
  for (let at = 0; at < statements.length; at += STATEMENTS_PER_BATCH)
    await env.DB.batch(statements.slice(at, at + STATEMENTS_PER_BATCH));
  await Promise.all(rows.map(replacedKey).map((key) => key && env.ORIGINALS.delete(key)));
}

const viewNameOf = ({ ref, view = "" }: OriginalToSave): string => `${ref}.${viewIdOf(view)}`;

const find = (stored: Map<string, Stored>, kind: keyof Original, name: string): Stored | undefined =>
  stored.get(`${kind} ${name}`);

async function findStored(
  env: Env,
  holder: Holder,
  items: readonly OriginalToSave[],
): Promise<Map<string, Stored>> {
  const { results } = await env.DB.prepare(
    `SELECT id, ref, kind, bytes - coalesce(length(view_body), 0) AS bytes, kv_key, view_id, expires_at,
       (SELECT json_insert(json_group_array(conversation_id), '$[#]', o.conversation_id)
          FROM original_uses WHERE original_id = o.id) AS conversations
     FROM originals o WHERE tenant_id = ? AND owner_id = ? AND ref IN (SELECT value FROM json_each(?))`,
  )
    .bind(
      holder.tenantId,
      holder.ownerId,
      JSON.stringify(items.flatMap((item) => [item.ref, viewNameOf(item)])),
    )
    .all<Stored & { kind: string }>();
  return new Map(results.map((row) => [`${row.kind} ${row.ref}`, row]));
}

/** A client that edits its history brings the results after the edit again, and they need no second write. */
function isSaved(
  item: OriginalToSave,
  stored: Map<string, Stored>,
  now: number,
  readableAtOnce: boolean,
): boolean {
  const isOwn = (row: Stored | undefined): row is Stored =>
    !!row && row.expires_at > now + DAY_MS / 2 && JSON.parse(row.conversations).includes(item.conversationId);
  const text = find(stored, "text", item.ref);
  if (!isOwn(text) || (readableAtOnce && text.kv_key)) return false;
  return (
    item.view === undefined ||
    carries(text, viewNameOf(item)) ||
    isOwn(find(stored, "view", viewNameOf(item)))
  );
}

const carries = (text: Stored | undefined, viewName: string): boolean =>
  `${text?.ref}.${text?.view_id}` === viewName;

/** A small view goes in the row of its text, unless that holds another. It is sealed right after the text. */
const viewToCarry = (row: Sealed, next: Sealed | undefined): Sealed | undefined =>
  next?.item === row.item && !next.kvKey ? next : undefined;

async function sealAll(holder: Holder, items: readonly OriginalToSave[]): Promise<Sealed[]> {
  const rows = new Map<string, Sealed>();
  for (const item of items) {
    for (const kind of ["text", "view"] as const) {
      const name = kind === "text" ? item.ref : viewNameOf(item);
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

/** Makes room under the quota, counting only growth. */
async function admit(env: Env, holder: Holder, rows: Sealed[], stored: Map<string, Stored>): Promise<void> {
  const { tenantId, settings } = holder;
  const growth = sum(rows, ({ item, kind, name, body }) =>
    carries(find(stored, "text", item.ref), name) ? 0 : body.length - (find(stored, kind, name)?.bytes ?? 0),
  );
  if (growth <= 0) return;
  const quotaBytes = settings.storageQuotaBytes;
  // A tenant whose quota was lowered comes down to it a little with each save.
  const missingBytes = Math.min(growth, (await storedBytes(env, tenantId)) + growth - quotaBytes);
  if (missingBytes <= 0) return;
  const keptIds = [...stored.values()].map((row) => row.id);
  if (growth > quotaBytes || !(await dropOldest(env, { tenantId, quotaBytes, missingBytes, keptIds })))
    throw new Refusal(
      409,
      "storage_quota",
      "The tenant's storage for originals is full, and dropping old ones would not make room. Raise storageQuotaBytes.",
    );
}

function upsert(
  env: Env,
  holder: Holder,
  { item, name, kind, body, kvKey }: Sealed,
  view: Sealed | undefined,
  now: number,
  expiresAt: number,
): D1PreparedStatement[] {
  const { conversationId = null } = item;
  const key = [holder.tenantId, holder.ownerId, name, kind];
  const content = [body.length + (view?.body.length ?? 0), kvKey, kvKey ? null : toHex(body)];
  const carried = view ? [viewIdOf(item.view ?? ""), toHex(view.body)] : [null, null];
  // A view that its text's row carries gets no row. SQL decides that, because two saves can race for the place.
  const save = env.DB.prepare(
    `INSERT INTO originals (tenant_id, owner_id, ref, kind, saved_at, expires_at, conversation_id,
                            bytes, kv_key, body, view_id, view_body)
     SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, unhex(?10), ?11, unhex(?12) WHERE NOT EXISTS (
       SELECT 1 FROM originals WHERE tenant_id = ?1 AND owner_id = ?2 AND ref = ?13 AND ref || '.' || view_id = ?3)
     ON CONFLICT DO UPDATE SET saved_at = ?5, expires_at = ?6, shortened = 0, kv_key = ?9, body = excluded.body,
       conversation_id = coalesce(conversation_id, ?7),
       view_id = coalesce(view_id, ?11), view_body = coalesce(view_body, excluded.view_body),
       bytes = ?8 - coalesce(length(excluded.view_body), 0) + coalesce(length(view_body), length(excluded.view_body), 0)`,
  ).bind(...key, now, expiresAt, conversationId, ...content, ...carried, item.ref);
  if (conversationId === null) return [save];
  const use = env.DB.prepare(
    `INSERT OR IGNORE INTO original_uses (original_id, conversation_id) SELECT id, ?5 FROM originals
      WHERE tenant_id = ?1 AND owner_id = ?2 AND ref = ?3 AND kind = ?4 AND conversation_id != ?5`,
  ).bind(...key, conversationId);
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
