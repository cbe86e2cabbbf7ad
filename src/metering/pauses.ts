import type { Env } from "../env.ts";
import { LIFETIME_MS } from "../planner/caching/breakpoints.ts";
import type { PastRequest } from "../planner/caching/lifetime.ts";
import type { Usage } from "../tokens/usage.ts";

const RECENT_REQUESTS = 300;

/** An owner's latest answered requests in one protocol, oldest first: how long each had waited, and what it used. */
export async function recentPauses(
  env: Env,
  { tenantId, ownerId }: { tenantId: string; ownerId: string },
  protocol: string,
): Promise<PastRequest[]> {
  // The limit comes before the filter, so that an owner's other traffic cannot make this a long scan.
  const { results } = await env.DB.prepare(
    `SELECT conversation_id AS conversationId, pause_ms AS pauseMs, input_tokens AS input,
       cache_read_tokens AS cacheRead, cache_write_tokens AS cacheWrite,
       cache_write_1h_tokens AS cacheWrite1h, output_tokens AS output
     FROM (SELECT * FROM ledger WHERE tenant_id = ? AND owner_id = ? ORDER BY at DESC LIMIT ?)
     WHERE protocol = ? AND purpose = 'request' AND outcome != 'failed' ORDER BY at`,
  )
    .bind(tenantId, ownerId, RECENT_REQUESTS, protocol)
    .all<Usage & { conversationId: string | null; pauseMs: number | null }>();
  return results.map(({ conversationId, pauseMs, ...usage }) => ({
    conversationId: conversationId ?? undefined,
    pauseMs: pauseMs ?? undefined,
    usage,
  }));
}

/** Whether any other conversation in the tenant used a model in the five minutes before a moment. */
export async function wasInUse(
  env: Env,
  tenantId: string,
  model: string,
  at: number,
  except = "",
): Promise<boolean> {
  const row = await env.DB.prepare(
    "SELECT 1 FROM ledger WHERE tenant_id = ? AND at >= ? AND at < ? AND model = ? AND conversation_id IS NOT ? LIMIT 1",
  )
    .bind(tenantId, at - LIFETIME_MS["5m"], at, model, except)
    .first();
  return row !== null;
}
