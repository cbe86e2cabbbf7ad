import { within } from "../deadline.ts";
import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import type { LedgerEntry } from "./entry.ts";
import { BATCH_ROWS, rollUp } from "./roll-up.ts";
import { pointOf } from "./telemetry.ts";
import { insertOf } from "./writes.ts";

/** Together within the 30 seconds that `waitUntil` allows after a response. */
const ATTEMPT_MS = 4000;
const RETRY_FOR_MS = 15_000;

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
    env.TELEMETRY?.writeDataPoint(pointOf(entry));
  } catch (error) {
    log("warn", "telemetry_failed", { ...ids, cause: causeOf(error) });
  }
  const giveUpAt = Date.now() + RETRY_FOR_MS;
  for (let delay = 250; ; delay *= 2) {
    try {
      return await within(ATTEMPT_MS, writeRow(env, entry)).catch((error) => {
        log("warn", "ledger_row_delayed", { ...ids, cause: causeOf(error) });
        return within(
          ATTEMPT_MS,
          retrying(() => env.BACKLOG.getByName(entry.tenantId).add(entry)),
        );
      });
    } catch (error) {
      if (Date.now() + delay > giveUpAt) return reportLost(entry, error);
    }
    // Jitter keeps the requests that failed together from retrying together.
    await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random() / 2)));
  }
}

/** Writing an entry again changes nothing. */
export async function writeRow(env: Env, entry: LedgerEntry): Promise<void> {
  const { sql, params } = insertOf(entry);
  const { meta } = await env.DB.prepare(sql)
    .bind(...params)
    .run();
  // The row is safe whatever happens now. If this fails, the next report or sweep does the work.
  if (meta.changes > 0 && meta.last_row_id % BATCH_ROWS === 0)
    await rollUp(env.DB).catch((error) => log("warn", "roll_up_failed", { cause: causeOf(error) }));
}

/** The log is now the only exact record of this spend, so it carries enough to reconcile a bill. */
export function reportLost(
  { id, tenantId, keyId, model, costUsd, usage }: LedgerEntry,
  error: unknown,
): void {
  const spend = { keyId, model, costUsd, ...usage };
  log("error", "ledger_row_lost", { requestId: id, tenantId, ...spend, cause: causeOf(error) });
}
