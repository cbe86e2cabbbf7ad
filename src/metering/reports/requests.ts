import * as z from "zod";
import { COMPRESSOR_NAMES } from "../../compress/types.ts";
import { type FoldRecord, type LedgerEntry, MISS_CAUSES, type Miss } from "../entry.ts";
import { netOf, type TokenColumns } from "../sums.ts";
import type { Detail } from "../writes.ts";
import { MISS_ADVICE } from "./advice.ts";
import { attributionSchema, type LabelColumns, labelsIn, labelsSchema, namesFor } from "./conversations.ts";
import { dollars, savingsOf, savingsSchema, usageOf, usageSchema } from "./figures.ts";
import {
  allOf,
  between,
  type Filter,
  inConversation,
  LEDGER_BY_OWNER,
  type Listed,
  positionOf,
  type Slice,
  select,
  whose,
} from "./filter.ts";

export const requestSchema = z
  .object({
    id: z.string(),
    at: z.iso.datetime(),
    conversationId: z.string().nullable(),
    turn: z.int().describe("How many replies the conversation held."),
    ...labelsSchema.shape,
    upstream: z.string(),
    protocol: z.string(),
    status: z.int(),
    outcome: z.enum(["complete", "cancelled", "failed"]),
    estimated: z.boolean().describe("Whether some of the usage is our own count."),
    subscription: z.boolean(),
    usage: usageSchema,
    tokensBefore: z.int(),
    tokensAfter: z.int(),
    costUsd: dollars.describe("Null when the price is unknown, and for a subscription."),
    savedUsd: dollars,
    savings: savingsSchema.nullable(),
    wouldSaveUsd: dollars.describe("In shadow mode only."),
    retrievals: z.int(),
    repeatedCalls: z.int(),
    miss: z
      .object({
        cause: z.enum(MISS_CAUSES),
        place: z.string(),
        tokens: z.int(),
        lostUsd: dollars,
        cure: z.string(),
      })
      .nullable(),
    fold: z
      .object({
        depth: z.string(),
        reason: z.string(),
        calls: z.int(),
        tokensRemoved: z.int(),
        costUsd: dollars,
        refs: z.array(z.string()),
      })
      .nullable(),
    views: z.array(
      z.object({
        ref: z.string(),
        tool: z.string(),
        compressor: z.enum(COMPRESSOR_NAMES),
        lossy: z.boolean(),
        tokensBefore: z.int(),
        tokensAfter: z.int(),
        viewId: z
          .string()
          .nullable()
          .optional()
          .describe(
            "Names the exact text that was sent. Null if a fold took its place, and absent in older rows.",
          ),
      }),
    ),
    hints: z.array(z.string()),
    notices: z.array(z.string()),
    pauseMs: z.number().nullable(),
    latencyMs: z.number(),
    subscriptionValueUsd: dollars.describe(
      "For a subscription only: the cost at API prices, which nobody paid.",
    ),
    purpose: z.enum(["request", "renewal"]).describe("A renewal is the gateway's own, sent in a pause."),
    renewalEarnedUsd: dollars.describe("The rewrite that renewals spared this request."),
    deferral: z
      .object({
        searches: z.int(),
        savedUsd: dollars.describe("Net of searches. It is a part of savings.compression."),
      })
      .nullable()
      .describe("Null unless tools were left out of the prompt."),
    ...attributionSchema.shape,
    attempts: z
      .array(
        z.object({
          purpose: z.string(),
          upstream: z.string(),
          status: z.int().nullable(),
          ms: z.number(),
          costUsd: dollars,
        }),
      )
      .describe(
        "Each call to a provider, where there was more than one. The status is null if no response came.",
      ),
  })
  .meta({ id: "Request" });

export type LedgerRequest = z.infer<typeof requestSchema>;

type Row = LabelColumns &
  TokenColumns &
  Parameters<typeof savingsOf>[0] &
  Pick<LedgerEntry, "id" | "at" | "turn" | "upstream" | "protocol" | "status" | "outcome" | "retrievals"> &
  Record<"seq" | "estimated" | "subscription" | "tokens_before" | "tokens_after" | "repeated_calls", number> &
  Record<"cost_usd" | "shadow_saved_usd" | "miss_usd" | "pause_ms", number | null> & {
    conversation_id: string | null;
    miss_cause: Miss["cause"] | null;
    miss_place: string;
    miss_tokens: number;
    latency_ms: number;
    purpose: LedgerRequest["purpose"];
    subscription_value_usd: number | null;
    detail: string | null;
  };

/** Requests in the order of their time. */
export function listRequests(db: D1Database, filter: Filter, slice: Slice): Promise<Listed<LedgerRequest>[]> {
  // SQLite seeks on one lower bound and scans for the other, so only the later of the two is given.
  const [resumeAt = 0] = positionOf(slice.cursor, 2) ?? [];
  return inOrder(db, "ledger", { ...whose(filter), ...between("at", filter, resumeAt) }, slice);
}

export function listTurns(
  db: D1Database,
  tenantId: string,
  conversationId: string,
  slice: Slice,
): Promise<Listed<LedgerRequest>[]> {
  return inOrder(db, LEDGER_BY_OWNER, inConversation(tenantId, conversationId), slice);
}

/** The cursor of the page of a conversation's requests that holds one of them. The first page has none. */
export async function cursorOfPageWith(
  db: D1Database,
  tenantId: string,
  conversationId: string,
  requestId: string,
  pageSize: number,
): Promise<string | undefined> {
  const { sql, values } = allOf(inConversation(tenantId, conversationId));
  const [row] = await select<{ cursor: string }>(
    db,
    `WITH turns AS (
       SELECT id, at, seq, row_number() OVER (ORDER BY at, seq) AS place
         FROM ${LEDGER_BY_OWNER} WHERE ${sql}
     ) SELECT at || '_' || seq AS cursor FROM turns
        WHERE place = (SELECT place - 1 - (place - 1) % ? FROM turns WHERE id = ?)`,
    [...values, pageSize, requestId],
  );
  return row?.cursor;
}

async function inOrder(
  db: D1Database,
  table: string,
  conditions: Parameters<typeof allOf>[0],
  { limit, cursor }: Slice,
): Promise<Listed<LedgerRequest>[]> {
  const { sql, values } = allOf({ ...conditions, "(at, seq) > (?, ?)": positionOf(cursor, 2) });
  const query = `SELECT *, ${namesFor("ledger")} FROM ${table} WHERE ${sql} ORDER BY at, seq LIMIT ${limit}`;
  const rows = await select<Row>(db, query, values);
  return rows.map((row) => ({ item: requestOf(row), cursor: `${row.at}_${row.seq}` }));
}

/** Requests that missed the cache, costliest first. Those without a price follow, largest first. */
export async function listMisses(
  db: D1Database,
  filter: Filter & { cause?: Miss["cause"]; expected?: boolean },
  { limit, cursor }: Slice,
): Promise<Listed<LedgerRequest>[]> {
  const { sql, values } = allOf({
    ...whose(filter),
    ...between("at", filter),
    "miss_cause = ?": filter.cause,
    "(miss_cause = 'first_request') = ?": filter.expected === undefined ? undefined : Number(filter.expected),
    "(coalesce(miss_usd, 0), miss_tokens, seq) < (?, ?, ?)": positionOf(cursor, 3),
  });
  const order = "coalesce(miss_usd, 0) DESC, miss_tokens DESC, seq DESC";
  // The ranking reads only the index, and whole rows are fetched for the winners alone.
  const rows = await select<Row>(
    db,
    `SELECT *, ${namesFor("ledger")} FROM ledger WHERE seq IN (
       SELECT seq FROM ledger INDEXED BY ledger_by_miss WHERE miss_cause IS NOT NULL AND ${sql}
       ORDER BY ${order} LIMIT ${limit}
     ) ORDER BY ${order}`,
    values,
  );
  return rows.map((row) => ({
    item: requestOf(row),
    cursor: `${row.miss_usd ?? 0}_${row.miss_tokens}_${row.seq}`,
  }));
}

/** Counts no further than `limit`. */
export async function countRequests(db: D1Database, filter: Filter, limit: number): Promise<number> {
  const { sql, values } = allOf({ ...whose(filter), ...between("at", filter) });
  const query = `SELECT count(*) AS count FROM (SELECT 1 FROM ledger WHERE ${sql} LIMIT ${limit})`;
  return (await select<{ count: number }>(db, query, values))[0]?.count ?? 0;
}

/** A fold's parts have a route of their own. */
export function describeFold({ parts, costUsd, ...fold }: FoldRecord): NonNullable<LedgerRequest["fold"]> {
  return { ...fold, costUsd: costUsd ?? null };
}

function requestOf(row: Row): LedgerRequest {
  const {
    views = [],
    fold,
    hints = [],
    notices = [],
    renewalEarnedUsd,
    deferral,
    attempts = [],
  }: Detail = JSON.parse(row.detail ?? "{}");
  const savings = row.compression_usd === null ? null : savingsOf(row);
  return {
    id: row.id,
    at: new Date(row.at).toISOString(),
    conversationId: row.conversation_id,
    turn: row.turn,
    ...labelsIn(row),
    upstream: row.upstream,
    protocol: row.protocol,
    status: row.status,
    outcome: row.outcome,
    estimated: row.estimated === 1,
    subscription: row.subscription === 1,
    subscriptionValueUsd: row.subscription_value_usd,
    usage: usageOf(row),
    tokensBefore: row.tokens_before,
    tokensAfter: row.tokens_after,
    costUsd: row.cost_usd,
    savedUsd: savings && netOf(savings),
    savings,
    wouldSaveUsd: row.shadow_saved_usd,
    retrievals: row.retrievals,
    repeatedCalls: row.repeated_calls,
    miss: row.miss_cause && {
      cause: row.miss_cause,
      place: row.miss_place,
      tokens: row.miss_tokens,
      lostUsd: row.miss_usd,
      cure: MISS_ADVICE[row.miss_cause].cure,
    },
    fold: fold ? describeFold(fold) : null,
    views,
    hints,
    notices,
    pauseMs: row.pause_ms,
    latencyMs: row.latency_ms,
    purpose: row.purpose,
    attempts: attempts.map(({ purpose, upstream, status = null, startedAt, endedAt, costUsd = null }) => ({
      purpose,
      upstream,
      status,
      ms: endedAt - startedAt,
      costUsd,
    })),
    renewalEarnedUsd: renewalEarnedUsd ?? null,
    deferral: deferral ? { searches: deferral.searches, savedUsd: deferral.savedUsd ?? null } : null,
  };
}
