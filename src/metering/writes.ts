import { dayOf } from "../days.ts";
import { canonicalTags } from "../tenancy/tags.ts";
import type { LedgerEntry } from "./entry.ts";
import { realSavingsOf, shadowSavingOf, sumsOf, tokenColumnsOf } from "./sums.ts";

/** A column's value can be an expression, with parameters of its own. */
type Columns = Record<string, string | number | Write | undefined>;

export interface Write {
  sql: string;
  params: (string | number | null)[];
}

/** The `detail` column. */
export type Detail = Partial<
  Pick<LedgerEntry, "views" | "fold" | "hints" | "notices" | "renewalEarnedUsd" | "deferral" | "attempts">
>;

/** Names that a client chose are cut to this, so that no request can make a row too large for D1. */
const MAX_NAME = 300;
/** A first request can bring a whole history. The roll-ups count every view; the row lists this many. */
const MAX_LISTED = 500;
/** Columns of JSON, which have limits of their own and must not be cut. */
const JSON_COLUMNS = ["detail", "tags", "models", "tool_use"];
/** A conversation's tags and models stop growing at this many characters of JSON. */
const MAX_MERGED = 8000;
/** Past this many characters of JSON, a row takes no new counters. */
const MAX_COUNTERS = 64_000;
/** A tag whose value differs on every request would otherwise make a lasting row for each. */
export const MOST_DAILY_ROWS = 1000;

/**
 * The statements that record one request, to be run as one transaction. Each does nothing if the ledger
 * already holds the id, and the ledger's own row comes last, so running them again is harmless.
 */
export function writesFor(entry: LedgerEntry): Write[] {
  const day = {
    tenant_id: entry.tenantId,
    day: dayOf(entry.at),
    owner_id: entry.ownerId,
    key_id: entry.keyId,
    model: entry.model,
    tags: dailyTagsOf(entry),
  };
  const sums = sumsOf(entry);
  const upserts: Upsert[] = [
    {
      table: "daily_usage",
      key: day,
      add: sums,
      counters: entry.toolUse && { tool_use: JSON.stringify(entry.toolUse) },
      last: { owner_name: entry.ownerName, key_name: entry.keyName },
    },
    ...viewUpserts(entry, day),
    ...eventUpserts(entry, day),
    ...conversationUpserts(entry, sums),
    { table: "ledger", key: { id: entry.id }, fixed: rowOf(entry) },
  ];
  return upserts.map((upsert) => writeOf(upsert, entry.id));
}

/** Once a key has too many rows for one day, its new sets of tags share one more. The request keeps its own. */
function dailyTagsOf({ tenantId, at, ownerId, keyId, tags }: LedgerEntry): Columns[string] {
  const given = canonicalTags(tags);
  if (given === canonicalTags()) return given;
  return {
    sql: `(SELECT iif(count(*) < ${MOST_DAILY_ROWS} OR max(tags = ?), ?, '{"overflow":"true"}') FROM daily_usage
            WHERE tenant_id = ? AND day = ? AND owner_id = ? AND key_id = ?)`,
    params: [given, given, tenantId, dayOf(at), ownerId, keyId],
  };
}

interface Upsert {
  table: string;
  key: Columns;
  /** Added to the row. */
  add?: Columns;
  /** Only written when the row is made. D1 bills for an index whenever an update names one of its columns. */
  fixed?: Columns;
  /** The last value given stays. */
  last?: Columns;
  /** JSON objects, whose fields join the row's. */
  merged?: Columns;
  /** JSON objects of numbers, each of which is added to the row's. */
  counters?: Columns | undefined;
  /** The first value given stays. */
  first?: Columns;
  /** The value with the latest `last_at` stays, whatever order the writes arrive in. */
  latest?: Columns;
}

function writeOf(upsert: Upsert, id: string): Write {
  const {
    table,
    key,
    add = {},
    fixed,
    last = {},
    merged = {},
    counters = {},
    first = {},
    latest = {},
  } = upsert;
  const row = { ...key, ...add, ...fixed, ...last, ...merged, ...counters, ...first, ...latest };
  const names = Object.keys(row);
  const values = names.map((name) => expressionOf(name, row[name]));
  const updates = [
    ...Object.keys(add).map((name) => `${name} = ${name} + excluded.${name}`),
    ...Object.keys(last).map((name) => `${name} = coalesce(excluded.${name}, ${name})`),
    ...Object.keys(merged).map(
      (name) =>
        `${name} = iif(length(${name}) > ${MAX_MERGED}, ${name}, json_patch(coalesce(${name}, '{}'), excluded.${name}))`,
    ),
    ...Object.keys(counters).map(
      (name) =>
        `${name} = json_patch(coalesce(${name}, '{}'), (SELECT json_group_object(key, value + coalesce(${name} ->> fullkey, 0))
           FROM json_each(excluded.${name}) WHERE length(coalesce(${name}, '')) < ${MAX_COUNTERS} OR ${name} ->> fullkey IS NOT NULL))`,
    ),
    ...Object.keys(first).map((name) => `${name} = coalesce(${name}, excluded.${name})`),
    ...Object.keys(latest).map(
      (name) => `${name} = iif(excluded.last_at >= last_at, excluded.${name}, ${name})`,
    ),
  ];
  const conflict =
    table === "ledger"
      ? ""
      : ` ON CONFLICT (${Object.keys(key).join(", ")}) DO UPDATE SET ${updates.join(", ")}`;
  return {
    sql:
      `INSERT INTO ${table} (${names.join(", ")}) SELECT ${values.map(({ sql }) => sql).join(", ")} ` +
      `WHERE NOT EXISTS (SELECT 1 FROM ledger WHERE id = ?)${conflict}`,
    params: [...values.flatMap(({ params }) => params), id],
  };
}

function expressionOf(name: string, value: Columns[string]): Write {
  if (value instanceof Object) return value;
  const isName = typeof value === "string" && !JSON_COLUMNS.includes(name);
  return { sql: "?", params: [isName ? value.slice(0, MAX_NAME) : (value ?? null)] };
}

function viewUpserts(entry: LedgerEntry, day: Columns): Upsert[] {
  return [...Map.groupBy(entry.views, (view) => view.compressor)].map(([compressor, views]) => ({
    table: "daily_views",
    key: { ...day, compressor, shadow: Number(entry.mode === "shadow") },
    add: {
      views: views.length,
      lossy_views: views.filter((view) => view.lossy).length,
      tokens_before: views.reduce((sum, view) => sum + view.tokensBefore, 0),
      tokens_after: views.reduce((sum, view) => sum + view.tokensAfter, 0),
    },
  }));
}

function eventUpserts(entry: LedgerEntry, day: Columns): Upsert[] {
  const event = (kind: string, name: string, miss?: LedgerEntry["miss"]): Upsert => ({
    table: "daily_events",
    key: { ...day, kind, name },
    add: {
      requests: 1,
      priced_requests: Number(miss?.lostUsd !== undefined),
      tokens: miss?.tokens ?? 0,
      usd: miss?.lostUsd ?? 0,
    },
    latest: { last_at: entry.at, place: miss?.place, conversation_id: entry.conversationId },
  });
  return [
    ...(entry.miss ? [event("miss", entry.miss.cause, entry.miss)] : []),
    ...entry.hints.map((hint) => event("hint", hint)),
    ...entry.notices.map((notice) => event("notice", notice)),
  ];
}

function conversationUpserts(entry: LedgerEntry, sums: Columns): Upsert[] {
  if (entry.conversationId === undefined) return [];
  return [
    {
      table: "conversations",
      key: { tenant_id: entry.tenantId, id: entry.conversationId },
      add: sums,
      fixed: { started_at: entry.at, session_id: entry.session?.id, session_part: entry.session?.part },
      merged: {
        tags: canonicalTags(entry.tags),
        models: JSON.stringify({ [entry.model.slice(0, MAX_NAME)]: 1 }),
      },
      first: labelsOf(entry),
      // A renewal is no sign of life, so it counts as of the request that it repeats.
      latest: { last_at: entry.at - (entry.purpose ? (entry.pauseMs ?? 0) : 0) },
    },
  ];
}

function labelsOf(entry: LedgerEntry): Columns {
  return {
    owner_id: entry.ownerId,
    owner_name: entry.ownerName,
    key_id: entry.keyId,
    client: entry.client,
    model: entry.model,
    mode: entry.mode,
    holdout_group: entry.group,
    arm: entry.arm,
  };
}

function rowOf(entry: LedgerEntry): Columns {
  const saved = realSavingsOf(entry);
  return {
    at: entry.at,
    tenant_id: entry.tenantId,
    conversation_id: entry.conversationId,
    ...labelsOf(entry),
    purpose: entry.purpose ?? "request",
    tags: canonicalTags(entry.tags),
    session_id: entry.session?.id,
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
    retrievals: entry.retrievals,
    repeated_calls: entry.repeatedCalls,
    miss_cause: entry.miss?.cause,
    miss_place: entry.miss?.place,
    miss_tokens: entry.miss?.tokens,
    miss_usd: entry.miss?.lostUsd,
    pause_ms: entry.pauseMs,
    latency_ms: entry.latencyMs,
    detail: detailOf(entry),
  };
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
