import { dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import type { Meter } from "./schema.ts";

export interface Spent {
  dayUsd: number;
  monthUsd: number;
}

/** What the ledger says that a tenant, or the keys that share a meter, have spent. */
export async function spentInLedger(
  env: Env,
  tenantId: string,
  meter: Pick<Meter, "id" | "of">,
  now: number,
): Promise<Spent> {
  const today = dayOf(now);
  const spent = await env.DB.prepare(
    `SELECT total(iif(day = ?2, cost_usd, 0)) AS dayUsd, total(cost_usd) AS monthUsd FROM daily_usage
      WHERE tenant_id = ?1 AND day BETWEEN ?3 AND ?2
        AND (?4 IS NULL OR key_id IN (SELECT id FROM keys WHERE tenant_id = ?1 AND meter_id = ?4))`,
  )
    .bind(tenantId, today, `${today.slice(0, 7)}-01`, meter.of === "key" ? meter.id : null)
    .first<Spent>();
  return spent ?? { dayUsd: 0, monthUsd: 0 };
}

/** The same for every meter of a tenant's keys at once. One that has spent nothing this month is left out. */
export async function spentByMeter(env: Env, tenantId: string, now: number): Promise<Map<string, Spent>> {
  const today = dayOf(now);
  const { results } = await env.DB.prepare(
    `SELECT k.meter_id AS id, total(iif(day = ?2, cost_usd, 0)) AS dayUsd, total(cost_usd) AS monthUsd
       FROM daily_usage u JOIN keys k ON k.id = u.key_id WHERE u.tenant_id = ?1 AND day BETWEEN ?3 AND ?2 GROUP BY 1`,
  )
    .bind(tenantId, today, `${today.slice(0, 7)}-01`)
    .all<Spent & { id: string }>();
  return new Map(results.map(({ id, ...spent }) => [id, spent]));
}
