import type { Env } from "../env.ts";

/** Fails unless D1 answers and has been migrated. */
export async function pingDatabase(env: Env): Promise<void> {
  await env.DB.prepare("SELECT 1 FROM deployment").first();
}

type Counts = { sweptAt: number | null; tenants: number; pendingErasures: number };

export async function deploymentState(env: Env): Promise<Counts & { databaseBytes: number }> {
  const { results, meta } = await env.DB.prepare(
    `SELECT swept_at AS sweptAt, (SELECT count(*) FROM tenants) AS tenants,
            (SELECT count(*) FROM erasures) AS pendingErasures FROM deployment`,
  ).all<Counts>();
  return { sweptAt: null, tenants: 0, pendingErasures: 0, ...results[0], databaseBytes: meta.size_after };
}
