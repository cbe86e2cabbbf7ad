import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import type { LedgerEntry } from "./entry.ts";
import { pointOf } from "./telemetry.ts";
import { writesFor } from "./writes.ts";

/** About 20 seconds in all, within the 30 that `waitUntil` allows after a response. */
const RETRY_DELAYS_MS = [100, 400, 1500, 6000, 12_000];

/** Records a request in the ledger and in Analytics Engine. It never throws: the reply is already out. */
export async function record(env: Env, entry: LedgerEntry): Promise<void> {
  const ids = { requestId: entry.id, tenantId: entry.tenantId };
  if (entry.miss?.cause === "gateway") {
    const { place, tokens, lostUsd } = entry.miss;
    log("error", "gateway_cache_miss", {
      ...ids,
      conversationId: entry.conversationId,
      place,
      tokens,
      lostUsd,
    });
  }
  try {
    env.TELEMETRY.writeDataPoint(pointOf(entry));
  } catch (error) {
    log("warn", "telemetry_failed", { ...ids, cause: causeOf(error) });
  }
  try {
    await withRetries(() =>
      env.DB.batch(writesFor(entry).map((w) => env.DB.prepare(w.sql).bind(...w.params))),
    );
  } catch (error) {
    // The log is now the only exact record of this spend, so it carries enough to reconcile a bill.
    const { keyId, model, costUsd, usage } = entry;
    log("error", "ledger_row_lost", { ...ids, keyId, model, costUsd, ...usage, cause: causeOf(error) });
  }
}

async function withRetries(attempt: () => Promise<unknown>): Promise<unknown> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await attempt();
    } catch {
      // Jitter keeps the requests that failed together from retrying together.
      await new Promise((resolve) => setTimeout(resolve, delay * (0.75 + Math.random() / 2)));
    }
  }
  return attempt();
}
