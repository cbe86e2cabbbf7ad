import { sum } from "../planner/history/draft.ts";
import { canonicalTags } from "../tenancy/tags.ts";
import type { LedgerEntry, ViewRecord } from "./entry.ts";
import { realSavingsOf, shadowSavingOf, tokenColumnsOf } from "./sums.ts";

type Columns = Record<string, string | number | undefined>;

interface Write {
  sql: string;
  params: (string | number | null)[];
}

/** The sum of one compressor's views. `lossy` counts those that are. */
type ViewTotal = Pick<ViewRecord, "compressor" | "tokensBefore" | "tokensAfter"> & {
  count: number;
  lossy: number;
};

/** The `detail` column. */
export type Detail = Partial<
  Pick<LedgerEntry, "views" | "fold" | "hints" | "notices" | "renewalEarnedUsd" | "deferral" | "attempts">
> & { unlistedViews?: ViewTotal[] };

/** Names that a client chose are cut to this, so that no request can make a row too large for D1. */
const MAX_NAME = 300;
/** A first request can bring a whole history. The row lists this many views, and sums the rest. */
const MAX_LISTED = 500;
/** Columns of JSON, which have limits of their own and must not be cut. */
const JSON_COLUMNS = ["detail", "tags", "tool_use"];

/**
 * The statement that records one request. It does nothing if the ledger already holds the id,
 * so running it again is harmless.
 */
export function insertOf(entry: LedgerEntry): Write {
  const row = rowOf(entry);
  const names = Object.keys(row);
  // SQLite would reuse the numbers of deleted last rows, and the new rows would pass for rolled up.
  const next = "max((SELECT seq FROM rolled_up), coalesce((SELECT max(seq) FROM ledger), 0)) + 1";
  return {
    sql: `INSERT INTO ledger (seq, ${names}) VALUES (${next}, ${names.map(() => "?")})
          ON CONFLICT (id) DO NOTHING`,
    params: Object.entries(row).map(([name, value = null]) =>
      typeof value === "string" && !JSON_COLUMNS.includes(name) ? value.slice(0, MAX_NAME) : value,
    ),
  };
}

function rowOf(entry: LedgerEntry): Columns {
  const saved = realSavingsOf(entry);
  return {
    id: entry.id,
    at: entry.at,
    tenant_id: entry.tenantId,
    conversation_id: entry.conversationId,
    owner_id: entry.ownerId,
    owner_name: entry.ownerName,
    key_id: entry.keyId,
    key_name_then: entry.keyName,
    client: entry.client,
    model: entry.model,
    mode: entry.mode,
    holdout_group: entry.group,
    arm: entry.arm,
    purpose: entry.purpose ?? "request",
    tags: canonicalTags(entry.tags),
    session_id: entry.session?.id,
    session_part: entry.session?.part,
    turn: entry.turn,
    upstream: entry.upstream,
    protocol: entry.protocol,
    status: entry.status,
    outcome: entry.outcome,
    estimated: Number(entry.estimated),
    subscription: Number(entry.subscription),
    subscription_value_usd: entry.subscriptionValueUsd,
    ...tokenColumnsOf(entry.usage),
    tokens_before: entry.tokensBefore,
    tokens_after: entry.tokensAfter,
    cost_usd: entry.costUsd,
    compression_usd: saved?.compression,
    folds_usd: saved?.folds,
    stabilisation_usd: saved?.stabilisation,
    lifetime_usd: saved?.lifetime,
    overhead_usd: saved?.overhead,
    shadow_saved_usd: shadowSavingOf(entry),
    omissions: entry.views.filter((view) => view.lossy).length + (entry.fold?.refs.length ?? 0),
    retrievals: entry.retrievals,
    repeated_calls: entry.repeatedCalls,
    miss_cause: entry.miss?.cause,
    miss_place: entry.miss?.place,
    miss_tokens: entry.miss?.tokens,
    miss_usd: entry.miss?.lostUsd,
    pause_ms: entry.pauseMs,
    latency_ms: entry.latencyMs,
    detail: detailOf(entry),
    tool_use: entry.toolUse && JSON.stringify(entry.toolUse),
  };
}

function totalsOf(views: ViewRecord[]): ViewTotal[] {
  return [...Map.groupBy(views, (view) => view.compressor)].map(([compressor, each]) => ({
    compressor,
    count: each.length,
    lossy: each.filter((view) => view.lossy).length,
    tokensBefore: sum(each, (view) => view.tokensBefore),
    tokensAfter: sum(each, (view) => view.tokensAfter),
  }));
}

function detailOf({
  views,
  fold,
  hints,
  notices,
  renewalEarnedUsd,
  deferral,
  attempts = [],
}: LedgerEntry): string | undefined {
  const listed = views.slice(0, MAX_LISTED).map((view) => ({ ...view, tool: view.tool.slice(0, MAX_NAME) }));
  const detail: Detail = {
    views: listed.length > 0 ? listed : undefined,
    unlistedViews: views.length > MAX_LISTED ? totalsOf(views.slice(MAX_LISTED)) : undefined,
    fold: fold && { ...fold, refs: fold.refs.slice(0, MAX_LISTED), parts: fold.parts?.slice(0, MAX_LISTED) },
    hints: hints.length > 0 ? hints : undefined,
    notices: notices.length > 0 ? notices : undefined,
    renewalEarnedUsd,
    deferral,
    // A lone attempt says nothing that its row does not.
    attempts: attempts.length > 1 ? attempts : undefined,
  };
  const json = JSON.stringify(detail);
  return json === "{}" ? undefined : json;
}
