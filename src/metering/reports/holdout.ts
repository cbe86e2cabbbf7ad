import * as z from "zod";
import { Refusal } from "../../refusal.ts";
import { answerOf, answerSchema } from "../holdout/answer.ts";
import {
  compare,
  comparisonSchema,
  MIN_CONVERSATIONS,
  type Observation,
  TARGETS,
} from "../holdout/compare.ts";
import { CONFIDENCE, poolSizeFor } from "../holdout/intervals.ts";
import { whoseConversations } from "./conversations.ts";
import { allOf, between, type Filter, select } from "./filter.ts";

/** A longer period is cut to its latest conversations, on both sides alike. */
const MOST_CONVERSATIONS = 50_000;
const MOST_ARMS = 8;
/** A hash of the row's number. An evenly spread one would make pools too alike, and intervals too narrow. */
const SCATTER = "(seq * 48271 % 2147483647) * (seq * 69621 % 2147483647) % 2147483647";
const DEFAULT_BASELINE = "control";

const period = {
  from: z.iso.date(),
  to: z.iso.date(),
  confidence: z.number(),
  minimumConversations: z.int().describe("On each side, before a metric gets an interval."),
  targets: z.object({
    successMargin: z.number(),
    cacheReadMargin: z.number(),
    tokensPerSolvedChange: z.number(),
  }),
  truncated: z.boolean().describe(`Whether only the latest ${MOST_CONVERSATIONS} conversations were used.`),
};

export const holdoutReportSchema = z.object({ ...period, answer: answerSchema, ...comparisonSchema.shape });

export const armsReportSchema = z.object({
  ...period,
  baseline: z.string().nullable().describe("The arm that the others are compared with."),
  arms: z
    .array(z.object({ arm: z.string(), ...comparisonSchema.shape }))
    .describe(`The ${MOST_ARMS} largest. Clients choose their arms, so these are not randomised.`),
});

export type HoldoutReport = z.infer<typeof holdoutReportSchema>;
export type ArmsReport = z.infer<typeof armsReportSchema>;

export async function holdoutReport(db: D1Database, filter: Filter): Promise<HoldoutReport> {
  const { groups, ...about } = await observe(db, filter, "holdout_group");
  const comparison = compare(groups.get("treated") ?? [], groups.get("holdout") ?? []);
  return { ...about, answer: answerOf(comparison), ...comparison };
}

export async function armsReport(db: D1Database, filter: Filter, wanted?: string): Promise<ArmsReport> {
  const { groups, ...about } = await observe(db, filter, "arm", [wanted, DEFAULT_BASELINE]);
  const bySize = [...groups];
  if (wanted !== undefined && !groups.has(wanted))
    throw new Refusal(404, "not_found", "No conversation in this period has that arm. Leave out baseline.");
  const baseline = wanted ?? (groups.has(DEFAULT_BASELINE) ? DEFAULT_BASELINE : bySize[0]?.[0]);
  const control = groups.get(baseline ?? "") ?? [];
  const others = bySize.filter(([arm]) => arm !== baseline).slice(0, MOST_ARMS);
  const arms = others.map(([arm, treated]) => ({ arm, ...compare(treated, control) }));
  return { ...about, baseline: baseline ?? null, arms };
}

/**
 * The largest groups and those named, largest first. Conversations are chosen by when they began, which is
 * before a treatment could affect them.
 */
async function observe(
  db: D1Database,
  filter: Filter,
  label: "holdout_group" | "arm",
  named: (string | undefined)[] = [],
): Promise<z.infer<z.ZodObject<typeof period>> & { groups: Map<string, Observation[]> }> {
  const { sql, values } = allOf({ ...whoseConversations(filter), ...between("started_at", filter) });
  const chosen = `WITH chosen AS (
    SELECT rowid AS seq, ${label} AS label, * FROM conversations WHERE ${sql} AND ${label} IS NOT NULL
    ORDER BY started_at DESC LIMIT ${MOST_CONVERSATIONS}
  )`;
  const sizes = await select<{ label: string; size: number }>(
    db,
    `${chosen} SELECT label, count(*) AS size FROM chosen GROUP BY label ORDER BY size DESC, label`,
    values,
  );
  const compared = sizes.filter((group, rank) => rank <= MOST_ARMS || named.includes(group.label));
  // Fetching rows costs more than the statistics do, so large groups are pooled here, to one size on all sides.
  const pool = poolSizeFor(Math.min(...compared.map(({ size }) => size), MOST_CONVERSATIONS));
  const pools = compared.map(({ size }) => (pool === 1 ? Number.MAX_SAFE_INTEGER : Math.ceil(size / pool)));
  const rows =
    compared.length === 0
      ? []
      : await select<Observation & { label: string }>(
          db,
          `${chosen} SELECT label, count(*) AS conversations, sum(solved) AS solved,
       sum(iif(unpriced_requests + subscription_requests = 0, cost_usd, NULL)) AS costUsd,
       sum(requests - failed_requests) AS turns, sum(repeated_calls) AS repeatedCalls,
       sum(input_tokens + cache_read_tokens + cache_write_tokens + cache_write_1h_tokens) AS promptTokens,
       sum(cache_read_tokens) AS cacheReadTokens, sum(output_tokens) AS outputTokens,
       ${SCATTER} % CASE label ${pools.map((count) => `WHEN ? THEN ${count}`).join(" ")} END AS pool
     FROM chosen WHERE pool IS NOT NULL
     GROUP BY label, pool, solved IS NULL, unpriced_requests + subscription_requests = 0`,
          [...values, ...compared.map((group) => group.label)],
        );
  return {
    from: filter.from,
    to: filter.to,
    confidence: CONFIDENCE,
    minimumConversations: MIN_CONVERSATIONS,
    targets: TARGETS,
    truncated: sizes.reduce((sum, { size }) => sum + size, 0) === MOST_CONVERSATIONS,
    groups: new Map(compared.map((group) => [group.label, rows.filter((row) => row.label === group.label)])),
  };
}
