import { DAY_MS, dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import { deleteInRounds, erasureIncomplete, type Scope } from "../tenancy/deleting.ts";
import { eraseCatalogues, sweepCatalogues } from "./catalogues/store.ts";
import { allOf, inConversation } from "./reports/filter.ts";
import { IS_ROLLED_UP, rollUp } from "./roll-up.ts";

/** Long enough to reconcile a month's invoice request by request. */
export const REQUEST_DAYS = 45;
const CONVERSATION_DAYS = 180;
const TOTALS_DAYS = 760;
/** Over all tenants. Past these the oldest rows go early, so that D1's 10 GB is never reached. */
const MAX_ROWS = { ledger: 4_000_000, conversations: 2_000_000 };

const DAILY_TABLES = ["daily_usage", "daily_views", "daily_events"];
/** Every index starts with the tenant, so naming each tenant turns a scan into a few seeks. */
const EVERY_TENANT = "tenant_id IN (SELECT DISTINCT tenant_id FROM daily_usage)";

/** Drops old detail. The daily totals already hold it, so no report by day, key or model changes. */
export async function sweepLedger(env: Env, now: number): Promise<void> {
  const ago = (days: number): number => now - days * DAY_MS;
  await rollUp(env.DB);
  await deleteInRounds(env, "ledger", `${EVERY_TENANT} AND ${IS_ROLLED_UP} AND at < ?`, [ago(REQUEST_DAYS)]);
  await deleteInRounds(env, "conversations", `${EVERY_TENANT} AND last_at < ?`, [ago(CONVERSATION_DAYS)]);
  for (const [table, rows] of Object.entries(MAX_ROWS))
    await deleteInRounds(env, table, `rowid <= (SELECT max(rowid) FROM ${table}) - ?`, [rows]);
  await sweepCatalogues(env, dayOf(ago(TOTALS_DAYS)));
  await deleteDaily(env, `${EVERY_TENANT} AND day < ?`, dayOf(ago(TOTALS_DAYS)));
}

/**
 * Deletes the requests of a conversation or a tenant. The daily totals go only with the whole tenant: they hold
 * no content, and the money was spent whether or not its conversation is kept.
 */
export async function eraseLedger(env: Env, { tenantId, conversationId }: Scope): Promise<void> {
  const erase = async (table: string, condition: string, values: unknown[]): Promise<void> => {
    if (!(await deleteInRounds(env, table, condition, values))) throw erasureIncomplete();
  };
  if (conversationId !== undefined) {
    // A row that comes after this is left to the next roll-up, which takes it out of its conversation.
    await rollUp(env.DB);
    const { sql, values } = allOf({ ...inConversation(tenantId, conversationId), [IS_ROLLED_UP]: [] });
    await erase("ledger", sql, values);
    return erase("conversations", "tenant_id = ? AND id = ?", [tenantId, conversationId]);
  }
  for (const table of ["ledger", "conversations"]) await erase(table, "tenant_id = ?", [tenantId]);
  await eraseCatalogues(env, tenantId);
  await deleteDaily(env, "tenant_id = ?", tenantId);
}

async function deleteDaily(env: Env, condition: string, value: string): Promise<void> {
  // daily_usage goes last, because it is the list of tenants for the other two.
  const statements = DAILY_TABLES.toReversed().map((table) => `DELETE FROM ${table} WHERE ${condition}`);
  await env.DB.batch(statements.map((sql) => env.DB.prepare(sql).bind(value)));
}
