// Reads originals and their views back.
import { Buffer } from "node:buffer";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { fromHex, openText } from "./codec.ts";
import type { Holder, Original } from "./store.ts";

/** The holder's own original, unless it has expired or been erased. */
export async function loadOriginal(env: Env, holder: Holder, ref: string): Promise<Original | undefined> {
  const text = await loadLatest(env, holder, "text", ref, [ref, ref]);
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
    ref,
    viewId ? [`${ref}.${viewId}`, `${ref}.${viewId}`] : [ref, `${ref}.~`],
  );
}

async function loadLatest(
  env: Env,
  { tenantId, ownerId, settings, cipher }: Holder,
  kind: keyof Original,
  ref: string,
  names: [first: string, last: string],
): Promise<string | undefined> {
  const now = Date.now();
  // The second bound makes a shortened retention period hold at once, before any sweep.
  const row = await env.DB.prepare(
    `SELECT kv_key, hex(body) AS body FROM (
       SELECT id, saved_at, expires_at, kv_key, body FROM originals
        WHERE tenant_id = ?1 AND owner_id = ?2 AND kind = ?3 AND ref BETWEEN ?5 AND ?6
       UNION ALL SELECT 0, saved_at, expires_at, NULL, view_body FROM originals
        WHERE tenant_id = ?1 AND owner_id = ?2 AND ?3 = 'view' AND ref = ?4 AND ref || '.' || view_id BETWEEN ?5 AND ?6
     ) WHERE expires_at > ?7 AND saved_at > ?8 ORDER BY saved_at DESC, id DESC LIMIT 1`,
  )
    .bind(tenantId, ownerId, kind, ref, ...names, now, now - settings.originalsRetentionDays * DAY_MS)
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

/** The owners in a tenant who hold an original, the latest to save it first. */
export async function ownersOf(env: Env, tenantId: string, ref: string): Promise<string[]> {
  const { results } = await env.DB.prepare(
    "SELECT owner_id FROM originals WHERE tenant_id = ? AND ref = ? AND kind = 'text' ORDER BY saved_at DESC",
  )
    .bind(tenantId, ref)
    .all<{ owner_id: string }>();
  return results.map((row) => row.owner_id);
}
