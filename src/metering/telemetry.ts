import type { LedgerEntry } from "./entry.ts";
import { netOf, realSavingsOf, shadowSavingOf } from "./sums.ts";

/** Keeps twenty blobs of any script within Analytics Engine's 16 KB. */
const MAX_BLOB = 200;

/**
 * One request as an Analytics Engine point. Saved queries address fields by position (blob1, double1, …),
 * so a new field goes at the end. docs/usage.md lists them.
 */
export function pointOf(entry: LedgerEntry): AnalyticsEngineDataPoint {
  const saved = realSavingsOf(entry);
  const billing = entry.subscription ? "subscription" : entry.costUsd === undefined ? "unpriced" : "priced";
  return {
    indexes: [entry.tenantId],
    blobs: [
      entry.keyId,
      entry.ownerId,
      entry.model,
      entry.upstream,
      entry.protocol,
      entry.client,
      entry.mode,
      entry.outcome,
      billing,
      entry.miss?.cause ?? "",
      entry.fold?.depth ?? "",
      entry.group ?? "",
      entry.notices.join(","),
      entry.purpose ?? "request",
    ].map((blob) => blob.slice(0, MAX_BLOB)),
    doubles: [
      entry.status,
      entry.latencyMs,
      entry.usage.input,
      entry.usage.cacheRead,
      entry.usage.cacheWrite + entry.usage.cacheWrite1h,
      entry.usage.output,
      entry.tokensBefore,
      entry.tokensAfter,
      entry.costUsd ?? 0,
      saved ? netOf(saved) : 0,
      shadowSavingOf(entry) ?? 0,
      entry.retrievals,
      entry.miss?.lostUsd ?? 0,
    ],
  };
}
