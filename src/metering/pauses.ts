import type { Env } from "../env.ts";
import type { Usage } from "./entry.ts";

const RECENT_REQUESTS = 300;

/** An owner's latest answered requests, oldest first: how long each had waited, and what it used. */
export async function recentPauses(
  env: Env,
  tenantId: string,
  ownerId: string,
): Promise<{ pauseMs: number | undefined; usage: Usage }[]> {
  const { results } = await env.DB.prepare(
    `SELECT pause_ms AS pauseMs, input_tokens AS input, cache_read_tokens AS cacheRead,
       cache_write_tokens AS cacheWrite, cache_write_1h_tokens AS cacheWrite1h, output_tokens AS output
     FROM ledger WHERE tenant_id = ? AND owner_id = ? AND outcome != 'failed' ORDER BY at DESC LIMIT ?`,
  )
    .bind(tenantId, ownerId, RECENT_REQUESTS)
    .all<Usage & { pauseMs: number | null }>();
  return results.reverse().map(({ pauseMs, ...usage }) => ({ pauseMs: pauseMs ?? undefined, usage }));
}
