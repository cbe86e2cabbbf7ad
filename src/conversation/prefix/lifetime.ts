import type { Usage } from "../../metering/entry.ts";
import { promptTokensOf } from "../../metering/sums.ts";
import { sum } from "../draft.ts";
import { LIFETIME_MS } from "./breakpoints.ts";

/** Multiples of the input price. */
const READ = 0.1;
const WRITE = 1.25;
const LONG_WRITE = 2;
/** Pauses are rare and uneven, so the past must favour the hour by this factor, on enough evidence. */
const MARGIN = 1.25;
const MIN_REQUESTS = 20;
const MIN_PAUSES = 2;

export interface PastRequest {
  pauseMs: number | undefined;
  usage: Usage;
}

/** Whether an owner's recent requests would have cost less with the one-hour cache, whichever they had. */
export function longCachePays(all: PastRequest[]): boolean {
  const writtenBy = ({ usage }: PastRequest): number => usage.cacheWrite + usage.cacheWrite1h;
  const isBridged = ({ pauseMs = 0 }: PastRequest): boolean =>
    pauseMs > LIFETIME_MS["5m"] && pauseMs <= LIFETIME_MS["1h"];
  // A request that wrote nothing went to a provider that has no such choice, or was too short to cache.
  const requests = all.filter((request) => writtenBy(request) > 0);
  const bridged = requests.filter(isBridged);
  const brisk = requests.filter(({ pauseMs = Infinity }) => pauseMs <= LIFETIME_MS["5m"]);
  if (requests.length < MIN_REQUESTS || bridged.length < MIN_PAUSES) return false;

  // What a request adds is written under either lifetime. After a pause, only the rest is at stake.
  const usualGrowth = sum(brisk, writtenBy) / (brisk.length || 1);
  const kept = sum(bridged, ({ usage }) => Math.max(0, promptTokensOf(usage) - usage.input - usualGrowth));
  const written = sum(requests, (request) => (isBridged(request) ? usualGrowth : writtenBy(request)));
  return kept * (WRITE - READ) > MARGIN * written * (LONG_WRITE - WRITE);
}
