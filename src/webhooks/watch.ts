import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import type { Principal } from "../tenancy/principal.ts";

/** Shows a finished request to the tenant's alerts. Without a webhook, that costs nothing. */
export async function watch(
  env: Env,
  { tenantId, hasWebhooks }: Principal,
  entry: LedgerEntry,
): Promise<void> {
  if (!hasWebhooks) return;
  const { miss, conversationId } = entry;
  const savings = entry.mode === "shadow" ? undefined : entry.savings;
  try {
    const observation = {
      requestId: entry.id,
      failed: entry.outcome === "failed",
      savedUsd: Object.values({ ...savings }).reduce((sum, part) => sum + part, 0),
      failover: entry.movedFrom
        ? { from: entry.movedFrom, to: entry.upstream, model: entry.model }
        : undefined,
      gatewayMiss:
        miss?.cause === "gateway" ? { conversationId, place: miss.place, tokens: miss.tokens } : undefined,
    };
    await retrying(() => env.LIMITER.getByName(tenantId).observe(tenantId, observation));
  } catch (error) {
    log("warn", "watch_failed", { tenantId, cause: causeOf(error) });
  }
}
