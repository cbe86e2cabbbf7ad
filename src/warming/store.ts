// What renewals keep in D1: how long people pause, and where renewing has failed.
import { DAY_MS, dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import { spending } from "../metering/roll-up.ts";
import {
  countPause,
  type PauseCounts,
  type PauseKind,
  SHORTEST_PAUSE_MS,
} from "../planner/caching/pause-odds.ts";

/** One eviction is no pattern, so the first back-off is short. Each failure after one doubles it, up to a day. */
const FIRST_BACKOFF_MS = 15 * 60_000;

type Owner = Pick<LedgerEntry, "tenantId" | "ownerId">;
type Target = Pick<LedgerEntry, "tenantId" | "upstream" | "model">;

/** The tenant's counts, and then the owner's. */
export async function pauseCountsOf(env: Env, { tenantId, ownerId }: Owner): Promise<PauseCounts[]> {
  const { results } = await env.DB.prepare(
    "SELECT owner_id AS id, counts FROM pause_counts WHERE tenant_id = ? AND owner_id IN ('', ?)",
  )
    .bind(tenantId, ownerId)
    .all<{ id: string; counts: string }>();
  return ["", ownerId].map((wanted) => JSON.parse(results.find(({ id }) => id === wanted)?.counts ?? "{}"));
}

/** Two owners can overwrite each other's change to the tenant's counts, which only loses a sample. */
export async function countPauseOf(env: Env, owner: Owner, kind: PauseKind, pauseMs: number): Promise<void> {
  if (pauseMs < SHORTEST_PAUSE_MS) return;
  const counts = await pauseCountsOf(env, owner);
  const save = env.DB.prepare(
    "REPLACE INTO pause_counts SELECT ?1, ?2, ?3 WHERE EXISTS (SELECT 1 FROM people WHERE id = ?4)",
  );
  await env.DB.batch(
    ["", owner.ownerId].map((id, i) =>
      save.bind(
        owner.tenantId,
        id,
        JSON.stringify(countPause(counts[i] ?? {}, kind, pauseMs)),
        owner.ownerId,
      ),
    ),
  );
}

export async function forgetPauses(env: Env, { tenantId, ownerId }: Owner): Promise<void> {
  await env.DB.prepare("DELETE FROM pause_counts WHERE tenant_id = ? AND owner_id = ?")
    .bind(tenantId, ownerId)
    .run();
}

export async function renewalSpendOn(env: Env, tenantId: string, now: number): Promise<number> {
  const query = `SELECT total(usd) AS usd FROM ${spending("renewal_cost_usd", "tenant_id = ?1 AND day = ?2")}`;
  return (await env.DB.prepare(query).bind(tenantId, dayOf(now)).first<number>("usd")) ?? 0;
}

export async function backOff(env: Env, { tenantId, upstream, model }: Target, now: number): Promise<void> {
  await env.DB.prepare(
    `INSERT INTO renewal_backoffs VALUES (?1, ?2, ?3, 1, ?4 + ?5)
     ON CONFLICT DO UPDATE SET failures = failures + 1, until = ?4 + min(?6, ?5 << min(failures, 10))
     WHERE until <= ?4`,
  )
    .bind(tenantId, upstream, model, now, FIRST_BACKOFF_MS, DAY_MS)
    .run();
}

export async function endBackoff(env: Env, { tenantId, upstream, model }: Target): Promise<void> {
  await env.DB.prepare("DELETE FROM renewal_backoffs WHERE tenant_id = ? AND upstream = ? AND model = ?")
    .bind(tenantId, upstream, model)
    .run();
}
