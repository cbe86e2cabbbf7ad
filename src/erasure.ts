import { retrying } from "./durable-retry.ts";
import type { Env } from "./env.ts";
import { eraseJournals } from "./journal/registry.ts";
import { causeOf, log } from "./log.ts";
import { eraseMemory } from "./memory/retention.ts";
import { eraseLedger } from "./metering/retention.ts";
import { eraseDeletionMarks } from "./originals/deleted.ts";
import { eraseOriginals } from "./originals/retention.ts";
import type { Scope } from "./tenancy/deleting.ts";
import { eraseWarming } from "./warming/index.ts";

/**
 * A request that was admitted before a deletion can still write after it, for as long as a key's
 * grace period and a long stream. So cron goes over each deletion again once this much has passed.
 */
const STRAGGLERS_MS = 45 * 60_000;

/** Deletes a scope's content from every store. It can be repeated until it succeeds. */
export async function erase(env: Env, scope: Scope): Promise<void> {
  const wholeTenant = scope.ownerId === undefined && scope.conversationId === undefined;
  const results = await Promise.allSettled([
    eraseWarming(env, scope).then(() => eraseJournals(env, scope)),
    eraseOriginals(env, scope),
    eraseMemory(env, scope),
    eraseDeletionMarks(env, scope),
    wholeTenant && retrying(() => env.LIMITER.getByName(scope.tenantId).erase()),
    wholeTenant && retrying(() => env.BACKLOG.getByName(scope.tenantId).erase()),
  ]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
  // The ledger goes last, because it is how a conversation is found for another attempt. What a
  // person spent stays: it is the tenant's record, and holds no content.
  if (wholeTenant || scope.conversationId !== undefined) await eraseLedger(env, scope);
}

/** Goes in the transaction that deletes a tenant or person, so that their content is never orphaned. */
export function bookErasure(env: Env, { tenantId, ownerId = "" }: Scope): D1PreparedStatement {
  return env.DB.prepare("REPLACE INTO erasures VALUES (?, ?, ?)").bind(tenantId, ownerId, Date.now());
}

/** Tries an erasure that is booked, and returns whether it finished. Cron takes up one that did not. */
export async function attemptErasure(env: Env, scope: Scope): Promise<boolean> {
  try {
    await erase(env, scope);
    return true;
  } catch (error) {
    log("error", "erasure_incomplete", { ...scope, cause: causeOf(error) });
    return false;
  }
}

export async function isBeingErased(env: Env, tenantId: string): Promise<boolean> {
  return (await env.DB.prepare("SELECT 1 FROM erasures WHERE tenant_id = ?").bind(tenantId).first()) !== null;
}

export async function finishErasures(env: Env, now: number): Promise<void> {
  // In random order, so that one which keeps failing cannot hold up the rest.
  const { results } = await env.DB.prepare(
    "SELECT tenant_id AS tenantId, owner_id AS ownerId, requested_at AS at FROM erasures ORDER BY random() LIMIT 25",
  ).all<{ tenantId: string; ownerId: string; at: number }>();
  for (const { tenantId, ownerId, at } of results) {
    const finished = await attemptErasure(env, { tenantId, ownerId: ownerId || undefined });
    if (!finished || now - at < STRAGGLERS_MS) continue;
    await env.DB.prepare("DELETE FROM erasures WHERE tenant_id = ? AND owner_id = ?")
      .bind(tenantId, ownerId)
      .run();
  }
}
