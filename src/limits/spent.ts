import { DAY_MS, dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import { spending } from "../metering/roll-up.ts";
import type { Meter } from "./schema.ts";

export interface Spent {
  dayUsd: number;
  monthUsd: number;
}

const SPENT = "total(iif(day = ?2, usd, 0)) AS dayUsd, total(usd) AS monthUsd";
/** Each day is named, so that SQLite can seek an owner's rows within it. */
const THIS_MONTH = "tenant_id = ?1 AND day IN (SELECT value FROM json_each(?3))";

/** The values for `SPENT` and `THIS_MONTH`. */
function monthOf(tenantId: string, now: number): string[] {
  const days = Array.from({ length: new Date(now).getUTCDate() }, (_, ago) => dayOf(now - ago * DAY_MS));
  return [tenantId, dayOf(now), JSON.stringify(days)];
}

/** What the ledger says that a tenant, or the keys that share a meter, have spent. */
export async function spentInLedger(
  env: Env,
  tenantId: string,
  meter: Pick<Meter, "id" | "of">,
  now: number,
): Promise<Spent> {
  const isKey = meter.of === "key";
  const ofKeys = (column: string): string =>
    `(SELECT ${column} FROM keys WHERE tenant_id = ?1 AND meter_id = ?4)`;
  const whose = isKey ? `AND owner_id IN ${ofKeys("owner_id")} AND key_id IN ${ofKeys("id")}` : "";
  const spent = await env.DB.prepare(`SELECT ${SPENT} FROM ${spending("cost_usd", `${THIS_MONTH} ${whose}`)}`)
    .bind(...monthOf(tenantId, now), ...(isKey ? [meter.id] : []))
    .first<Spent>();
  return spent ?? { dayUsd: 0, monthUsd: 0 };
}

/** The same for every meter of a tenant's keys at once. One that has spent nothing this month is left out. */
export async function spentByMeter(env: Env, tenantId: string, now: number): Promise<Map<string, Spent>> {
  const { results } = await env.DB.prepare(
    `SELECT k.meter_id AS id, ${SPENT} FROM ${spending("cost_usd", THIS_MONTH)} JOIN keys k ON k.id = key_id GROUP BY 1`,
  )
    .bind(...monthOf(tenantId, now))
    .all<Spent & { id: string }>();
  return new Map(results.map(({ id, ...spent }) => [id, spent]));
}
