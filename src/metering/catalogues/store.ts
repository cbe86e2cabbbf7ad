import { dayOf } from "../../days.ts";
import type { Env } from "../../env.ts";
import { recordedCatalogues } from "../../isolate.ts";
import { FRAME_TOKENS } from "../../planner/history/count.ts";
import { deleteInRounds } from "../../tenancy/deleting.ts";
import { countTokens } from "../../tokens/index.ts";
import type { LedgerEntry } from "../entry.ts";
import { allOf, type Filter, onDays, select } from "../reports/filter.ts";
import type { Catalogue, Measure } from "./use.ts";

type StoredTool = [name: string, tokens: number, deferred: boolean];

/** An app that picks other tools for every request would otherwise store a catalogue for each. */
export const MAX_CATALOGUES_A_MONTH = 2000;
/** A report covers this many of the catalogues that were sent most. */
const MAX_REPORTED = 1000;

const monthOf = (day: string): string => day.slice(0, 7);

/** Stores a catalogue the first time that it is seen, and marks it as still in use once a month. */
export async function recordCatalogue(
  env: Env,
  { tenantId, at }: Pick<LedgerEntry, "tenantId" | "at">,
  { id, tools }: Catalogue,
): Promise<void> {
  const month = monthOf(dayOf(at));
  const name = `${tenantId} ${id} ${month}`;
  if (recordedCatalogues.has(name)) return;
  const usedIn = await env.DB.prepare("SELECT used_in FROM tool_catalogues WHERE tenant_id = ? AND id = ?")
    .bind(tenantId, id)
    .first("used_in");
  if (usedIn !== month) {
    const sized = tools.map(
      ({ name, node, deferred }): StoredTool => [name, FRAME_TOKENS + countTokens(node.raw()), deferred],
    );
    await env.DB.prepare(
      `INSERT INTO tool_catalogues (tenant_id, id, used_in, tools) SELECT ?1, ?2, ?3, ?4
        WHERE (SELECT count(*) FROM tool_catalogues WHERE tenant_id = ?1 AND used_in = ?3) < ${MAX_CATALOGUES_A_MONTH}
        ON CONFLICT DO UPDATE SET used_in = excluded.used_in`,
    )
      .bind(tenantId, id, month, JSON.stringify(sized))
      .run();
  }
  recordedCatalogues.set(name, true);
}

export interface UsedCatalogue {
  tools: StoredTool[];
  /** The sum of one of the counters that `ToolUse` describes. */
  total(measure: Measure, index?: number): number;
}

/** The catalogues that a filter's requests sent. */
export async function usedCatalogues(db: D1Database, filter: Filter): Promise<UsedCatalogue[]> {
  const where = allOf(onDays(filter));
  const counters = await select<{ key: string; total: number }>(
    db,
    `SELECT key, total(value) AS total FROM daily_usage, json_each(tool_use) WHERE ${where.sql}
      GROUP BY key ORDER BY total DESC`,
    where.values,
  );
  const totals = new Map(counters.map(({ key, total }) => [key, total]));
  const ids = counters.filter(({ key }) => key.endsWith(" requests")).map(({ key }) => key.split(" ")[0]);
  const rows = await select<{ id: string; tools: string }>(
    db,
    "SELECT id, tools FROM tool_catalogues WHERE tenant_id = ? AND id IN (SELECT value FROM json_each(?))",
    [filter.tenantId, JSON.stringify(ids.slice(0, MAX_REPORTED))],
  );
  return rows.map(({ id, tools }) => ({
    tools: JSON.parse(tools),
    total: (...counter) => totals.get([id, ...counter].join(" ")) ?? 0,
  }));
}

export async function sweepCatalogues(env: Env, oldestDay: string): Promise<void> {
  await deleteInRounds(env, "tool_catalogues", "used_in < ?", [monthOf(oldestDay)]);
}

export async function eraseCatalogues(env: Env, tenantId: string): Promise<void> {
  const tables = ["tool_catalogues", "tool_habits"];
  await env.DB.batch(
    tables.map((table) => env.DB.prepare(`DELETE FROM ${table} WHERE tenant_id = ?`).bind(tenantId)),
  );
}
