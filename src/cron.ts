import type { Env } from "./env.ts";
import { finishErasures } from "./erasure.ts";
import { sweepJournals } from "./journal/registry.ts";
import { causeOf, log } from "./log.ts";
import { sweepMemory } from "./memory/retention.ts";
import { sweepLedger } from "./metering/retention.ts";
import { sweepDeletionMarks } from "./originals/deleted.ts";
import { sweepOriginals } from "./originals/retention.ts";
import { sweepAudit } from "./tenancy/audit.ts";
import { sweepSessions } from "./tenancy/sessions.ts";
import { sweepOutages } from "./upstreams/health.ts";

const SWEEPS = {
  originals: sweepOriginals,
  deletionMarks: sweepDeletionMarks,
  journals: sweepJournals,
  outages: sweepOutages,
  memory: sweepMemory,
  ledger: sweepLedger,
  audit: sweepAudit,
  sessions: sweepSessions,
  erasures: finishErasures,
};

/** Enforces retention. One sweep's failure does not stop the others, but it does fail the run. */
export async function scheduled(env: Env): Promise<void> {
  const now = Date.now();
  const failed: string[] = [];
  for (const [name, sweep] of Object.entries(SWEEPS)) {
    try {
      await sweep(env, now);
    } catch (error) {
      log("error", "sweep_failed", { sweep: name, cause: causeOf(error) });
      failed.push(name);
    }
  }
  if (failed.length > 0) throw new Error(`These sweeps failed: ${failed.join(", ")}.`);
  await env.DB.prepare("UPDATE deployment SET swept_at = ?").bind(now).run();
}
