import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";

type Dependence = Record<"dependentConversations" | "activeDependentConversations", number>;

/** Counts the conversations whose history would change if they went on without the gateway. */
export async function dependenceOf(env: Env, tenantId?: string): Promise<Dependence> {
  const now = Date.now();
  const counts = await env.DB.prepare(
    `SELECT count(*) AS dependentConversations, total(seen_at > ?) AS activeDependentConversations
       FROM journals WHERE rewritten AND expires_at > ? ${tenantId ? "AND tenant_id = ?" : ""}`,
  )
    .bind(now - DAY_MS, now, ...(tenantId ? [tenantId] : []))
    .first<Dependence>();
  return counts ?? { dependentConversations: 0, activeDependentConversations: 0 };
}
