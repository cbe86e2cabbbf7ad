// What renewals would have saved a tenant that has them off, from the pauses in its ledger.
import * as z from "zod";
import { LIFETIME_MS } from "../../planner/caching/breakpoints.ts";
import {
  countPause,
  LONGEST_PAUSE_MS,
  type PauseCounts,
  pauseKindOf,
  SHORTEST_PAUSE_MS,
} from "../../planner/caching/pause-odds.ts";
import {
  MAX_LOSS_SHARE,
  type Pause,
  playPause,
  renewalCost,
  renewalsFor,
} from "../../planner/caching/pauses.ts";
import { DEFAULT_POLICY } from "../../planner/policy.ts";
import { type PriceOverrides, ratesFor } from "../../prices/index.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import type { TokenColumns } from "../sums.ts";
import { usageOf } from "./figures.ts";
import { allOf, between, type Filter, select, whose } from "./filter.ts";

const MOST_REQUESTS = 20_000;

export const forecastSchema = z
  .object({
    requests: z.int().describe(`The period's latest requests that were looked at, ${MOST_REQUESTS} at most.`),
    pauses: z.int().describe("Those that a long silence followed, in which no renewal was sent."),
    bridged: z.int().describe("Pauses after which the cache would still have been warm."),
    costUsd: z.number(),
    earnedUsd: z.number(),
  })
  .meta({ id: "RenewalForecast" });

type Row = TokenColumns & {
  requests: number;
  conversation_id: string;
  owner_id: string;
  client: string;
  /** Whether the conversation is a subagent's or a side request. */
  isAside: number | null;
  model: string;
  turn: number;
  at: number;
  nextAt: number | null;
  /** What the next request paid for its expired cache. */
  lostUsd: number | null;
  spentUsd: number;
};

/** Whether the gateway would have seen that no request follows: a subagent's last, or an app's only one. */
function hasEnded({ nextAt, isAside, client, turn }: Row): boolean {
  return nextAt === null && (isAside === 1 || (client === "other" && turn === 0));
}

/** The ledger has no index by conversation, so one pass finds the renewals of all the pauses, which are in order. */
async function withoutRenewed(db: D1Database, filter: Filter, pauses: Row[]): Promise<Row[]> {
  const [first, last] = [pauses[0], pauses.at(-1)];
  if (!first || !last) return [];
  const { sql, values } = allOf({
    ...whose(filter),
    "at BETWEEN ? AND ?": [first.at, last.at + LONGEST_PAUSE_MS],
  });
  const repeated = await select<{ conversation_id: string; requestAt: number }>(
    db,
    `SELECT DISTINCT conversation_id, at - pause_ms AS requestAt FROM ledger WHERE ${sql} AND purpose = 'renewal'`,
    values,
  );
  const renewed = new Set(repeated.map((row) => `${row.conversation_id} ${row.requestAt}`));
  return pauses.filter((row) => !renewed.has(`${row.conversation_id} ${row.at}`));
}

/**
 * Plays the pauses in order, and learns how long people pause as the gateway would have. The ledger does
 * not say which replies ended in a call, so each counts as a person's turn.
 */
export async function forecastRenewals(
  db: D1Database,
  filter: Filter,
  overrides: PriceOverrides,
): Promise<z.infer<typeof forecastSchema>> {
  const { sql, values } = allOf({ ...whose(filter), ...between("at", filter) });
  const paused = await select<Row>(
    db,
    `SELECT *, (SELECT session_part != 'main' FROM conversations
                 WHERE tenant_id = paused.tenant_id AND id = paused.conversation_id) AS isAside FROM (
       SELECT *, count(*) OVER () AS requests, lead(at) OVER later AS nextAt, total(cost_usd) OVER later AS spentUsd,
              lead(iif(miss_cause = 'idle_expiry', miss_usd, 0)) OVER later AS lostUsd
         FROM (SELECT * FROM ledger WHERE ${sql} ORDER BY at DESC LIMIT ${MOST_REQUESTS})
        WHERE purpose = 'request' AND outcome != 'failed' AND cost_usd > 0 AND conversation_id IS NOT NULL
          AND mode != 'off' AND protocol IN ('anthropic', 'responses')
       WINDOW later AS (PARTITION BY conversation_id ORDER BY at)
     ) AS paused WHERE coalesce(nextAt, ?) - at >= ${SHORTEST_PAUSE_MS} ORDER BY at`,
    [...values, Date.now()],
  );
  const rows = await withoutRenewed(db, filter, paused);
  const forecast = {
    requests: paused[0]?.requests ?? 0,
    pauses: rows.length,
    bridged: 0,
    costUsd: 0,
    earnedUsd: 0,
  };
  // The tenant's counts are kept under the empty id.
  const learned = new Map<string, PauseCounts>();
  for (const row of rows.filter((each) => !hasEnded(each))) {
    const usage = usageOf(row);
    const rates = ratesFor(row.model, { promptTokens: promptTokensOf(usage), overrides });
    // Only caches that charge for writes have a renewal.
    if (!rates || rates.cacheWrite <= rates.input) continue;
    const isClaude = row.model.includes("claude");
    const isLong = usage.cacheWrite1h > 0;
    const pause: Pause = {
      kind: pauseKindOf(false, row.turn + 1),
      cachedTokens: promptTokensOf(usage) - usage.input,
      plainTokens: usage.input,
      sharedTokens: 0,
      foldableTokens: 0,
      lifetimeMs: isClaude ? LIFETIME_MS[isLong ? "1h" : "5m"] : 30 * 60_000,
      rates: isLong ? { ...rates, cacheWrite: rates.cacheWrite1h } : rates,
      allowance: MAX_LOSS_SHARE * row.spentUsd,
      maxMs: DEFAULT_POLICY.keepWarmMinutes * 60_000,
    };
    const pauseMs = (row.nextAt ?? Date.now()) - row.at;
    const ids = ["", row.owner_id];
    const evidence = ids.map((id) => learned.get(id) ?? {});
    const { sent, isWarm } = playPause(pause.lifetimeMs, renewalsFor(pause, evidence), pauseMs);
    if (row.nextAt !== null || pauseMs >= LONGEST_PAUSE_MS)
      for (const id of ids) learned.set(id, countPause(learned.get(id) ?? {}, pause.kind, pauseMs));
    forecast.costUsd += sent * renewalCost(pause);
    if (!isWarm || !row.lostUsd) continue;
    forecast.bridged++;
    forecast.earnedUsd += row.lostUsd;
  }
  return forecast;
}
