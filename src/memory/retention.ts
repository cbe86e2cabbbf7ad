import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { deleteInRounds, erasureIncomplete, type Scope } from "../tenancy/deleting.ts";
import { spareOthersFacts } from "./shared.ts";

/** How long a conversation's failures count as evidence after its last request. */
const EVIDENCE_DAYS = 30;

export async function sweepMemory(env: Env, now: number): Promise<void> {
  await deleteInRounds(env, "facts", "expires_at <= ?", [now]);
  await env.DB.batch([
    env.DB.prepare("DELETE FROM learn_conversations WHERE last_at < ?").bind(now - EVIDENCE_DAYS * DAY_MS),
    env.DB.prepare("DELETE FROM fact_counts WHERE facts = 0"),
  ]);
}

/** Deletes a scope's facts and evidence. Decisions on rules are the team's, and go only with the tenant. */
export async function eraseMemory(env: Env, { tenantId, ownerId, conversationId }: Scope): Promise<void> {
  const values = [tenantId, ownerId ?? null, conversationId ?? null];
  const inScope = (conversation: string): string =>
    `tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2) AND (?3 IS NULL OR ${conversation} = ?3)`;
  await spareOthersFacts(env, { tenantId, ownerId, conversationId });
  if (!(await deleteInRounds(env, "facts", inScope("conversation_id"), values))) throw erasureIncomplete();
  await env.DB.batch([
    env.DB.prepare(`DELETE FROM learn_conversations WHERE ${inScope("id")}`).bind(...values),
    env.DB.prepare("DELETE FROM fact_counts WHERE tenant_id = ? AND facts = 0").bind(tenantId),
    env.DB.prepare("DELETE FROM rule_decisions WHERE tenant_id = ? AND coalesce(?, ?) IS NULL").bind(
      ...values,
    ),
  ]);
}
