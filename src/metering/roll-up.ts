// A request writes only its own ledger row. The rows are added to the daily and conversation totals later,
// many at a time: before a report, at the hourly sweep, and whenever a batch is full. One transaction adds a
// batch and moves the mark in `rolled_up` past it, so no crash or race can lose a row or count it twice.
import { SUM_COLUMNS, SUMS, type Sums } from "./sums.ts";

/** D1 serves nobody else during a batch, and a budget's check reads the rows that wait for one. */
export const BATCH_ROWS = 5000;
/** A tag whose value differs on every request would otherwise make a lasting row for each. */
export const MOST_DAILY_ROWS = 1000;
/** A conversation's tags and models stop growing at this many characters of JSON. */
const MAX_MERGED = 8000;
/** Past this many characters of JSON, a row takes no new counters. */
const MAX_COUNTERS = 64_000;

const MARK = "(SELECT seq FROM rolled_up)";
export const IS_ROLLED_UP = `seq <= ${MARK}`;
/** Without the hint, a condition on the tenant would have SQLite walk all of that tenant's rows. */
const WAITING = `(SELECT *, date(at / 1000, 'unixepoch') AS day FROM ledger NOT INDEXED WHERE seq > ${MARK})`;
const BATCH_END = `(SELECT max(seq) FROM (SELECT seq FROM ${WAITING} ORDER BY seq LIMIT ${BATCH_ROWS}))`;

const KEY_DAY = "tenant_id, day, owner_id, key_id";
const DAILY = `${KEY_DAY}, model, day_tags`;
const CONVERSATION = "tenant_id, conversation_id";

const ofKeyDay =
  "daily_usage d WHERE (d.tenant_id, d.day, d.owner_id, d.key_id) = (b.tenant_id, b.day, b.owner_id, b.key_id)";

/**
 * `batch` is the rows to add. `daily` is the same with `day_tags`: once a key has too many rows for one day,
 * its new sets of tags share one more. The request keeps its own.
 */
const WITH_BATCH = `WITH batch AS NOT MATERIALIZED (SELECT * FROM ${WAITING} WHERE seq <= ${BATCH_END}),
  tag_sets AS MATERIALIZED (
    SELECT ${KEY_DAY}, tags, min(seq) AS first, (SELECT count(*) FROM ${ofKeyDay}) AS stored,
           tags != '{}' AND NOT EXISTS (SELECT 1 FROM ${ofKeyDay} AND d.tags = b.tags) AS is_new
      FROM batch b GROUP BY ${KEY_DAY}, tags),
  overflowing AS MATERIALIZED (
    SELECT json_array(${KEY_DAY}, tags) AS tag_set FROM (
      SELECT *, stored + row_number() OVER (PARTITION BY ${KEY_DAY} ORDER BY first) AS place FROM tag_sets WHERE is_new
    ) WHERE place > ${MOST_DAILY_ROWS}),
  daily AS NOT MATERIALIZED (
    SELECT *, iif(json_array(${KEY_DAY}, tags) IN overflowing, '{"overflow":"true"}', tags) AS day_tags FROM batch)`;

/** A column's value in a group of rows, and what it becomes if the totals already have a value. */
type Column = [ofGroup: string, update?: (name: string) => string];

/** The first or last text that is given in a group, in the order of the rows. */
const pick = (end: "min" | "max", text: string): string =>
  `substr(${end}(format('%020d', seq) || ${text}), 21)`;

const added = (value: string): Column => [`total(${value})`, (name) => `${name} + excluded.${name}`];
const first = (text: string): Column => [pick("min", text), (name) => `coalesce(${name}, excluded.${name})`];
const last = (text: string): Column => [pick("max", text), (name) => `coalesce(excluded.${name}, ${name})`];
const extreme = (end: "min" | "max", value: string): Column => [
  `${end}(${value})`,
  (name) => `${end}(${name}, excluded.${name})`,
];
/** Beside a lone max(at), SQLite takes a bare column from the row that holds the maximum. */
const latest = (column: string): Column => [
  column,
  (name) => `iif(excluded.last_at >= last_at, excluded.${name}, ${name})`,
];
/** A JSON object, whose fields join the stored one's. */
const merged = (object: string): Column => [
  `coalesce(${object}, '{}')`,
  (name) =>
    `iif(length(${name}) > ${MAX_MERGED}, ${name}, json_patch(coalesce(${name}, '{}'), excluded.${name}))`,
];
/** A JSON object of numbers, each of which is added to the stored one's. */
const counters = (object: string): Column => [
  object,
  (name) =>
    `json_patch(coalesce(${name}, '{}'), (SELECT json_group_object(key, value + coalesce(${name} ->> fullkey, 0))
       FROM json_each(excluded.${name}) WHERE length(coalesce(${name}, '')) < ${MAX_COUNTERS} OR ${name} ->> fullkey IS NOT NULL))`,
];

const EVERY_SUM = Object.fromEntries(SUM_COLUMNS.map((name) => [name, added(SUMS[name])]));

interface Fields {
  rows: string;
  group: string;
  /** Each row's JSON object, and the aggregate that makes one `value` of a field's values. */
  object: string;
  combined: string;
  /** Later fields are left out, so that no batch can make a value too large for D1. */
  most: number;
}

/** Joins a column `name` to the rows, which holds the fields of their whole group's objects. */
function joinFields(name: string, { rows, group, object, combined, most }: Fields): string {
  return `LEFT JOIN (
    SELECT ${group}, json_group_object(key, value ORDER BY place) AS ${name} FROM (
      SELECT ${group}, key, ${combined} AS value, row_number() OVER (PARTITION BY ${group} ORDER BY min(seq)) AS place
        FROM ${rows}, json_each(${object}) GROUP BY ${group}, key
    ) WHERE place <= ${most} GROUP BY ${group}
  ) USING (${group})`;
}

interface Upsert {
  table: string;
  /** The table's key, and the columns of the rows that give it. */
  key: string;
  group: string;
  /** What follows FROM. */
  rows: string;
  columns: Record<string, Column>;
}

function upsert({ table, key, group, rows, columns }: Upsert): string {
  // D1 bills for an index whenever an update names one of its columns, so those that stay are not named.
  const updates = Object.entries(columns).flatMap(([name, [, update]]) =>
    update ? `${name} = ${update(name)}` : [],
  );
  return `${WITH_BATCH} INSERT INTO ${table} (${key}, ${Object.keys(columns)})
    SELECT ${group}, ${Object.values(columns).map(([ofGroup]) => ofGroup)} FROM ${rows} GROUP BY ${group}
    ON CONFLICT (${key}) DO UPDATE SET ${updates}`;
}

const views = upsert({
  table: "daily_views",
  key: `${KEY_DAY}, model, tags, compressor, shadow`,
  group: `${DAILY}, value ->> 'compressor', mode = 'shadow'`,
  rows: `(SELECT ${DAILY}, mode, value FROM daily, json_each(detail, '$.views') UNION ALL
          SELECT ${DAILY}, mode, value FROM daily, json_each(detail, '$.unlistedViews'))`,
  columns: {
    views: added("coalesce(value ->> 'count', 1)"),
    lossy_views: added("value ->> 'lossy'"),
    tokens_before: added("value ->> 'tokensBefore'"),
    tokens_after: added("value ->> 'tokensAfter'"),
  },
});

const listed = (kind: "hint" | "notice"): string =>
  `SELECT ${DAILY}, at, conversation_id, '${kind}', value, NULL, NULL, NULL FROM daily, json_each(detail, '$.${kind}s')`;

const events = upsert({
  table: "daily_events",
  key: `${KEY_DAY}, model, tags, kind, name`,
  group: `${DAILY}, kind, name`,
  rows: `(SELECT ${DAILY}, at, conversation_id, 'miss' AS kind, miss_cause AS name, miss_place, miss_tokens, miss_usd
            FROM daily WHERE miss_cause IS NOT NULL UNION ALL ${listed("hint")} UNION ALL ${listed("notice")})`,
  columns: {
    requests: added("1"),
    priced_requests: added("miss_usd IS NOT NULL"),
    tokens: added("miss_tokens"),
    usd: added("miss_usd"),
    last_at: extreme("max", "at"),
    place: latest("miss_place"),
    conversation_id: latest("conversation_id"),
  },
});

const usage = upsert({
  table: "daily_usage",
  key: `${KEY_DAY}, model, tags`,
  group: DAILY,
  rows: `daily ${joinFields("all_use", { rows: "daily", group: DAILY, object: "tool_use", combined: "sum(value)", most: 4000 })}`,
  columns: {
    ...EVERY_SUM,
    tool_use: counters("all_use"),
    owner_name: last("owner_name"),
    key_name: last("key_name_then"),
  },
});

const ofConversation = { rows: "batch", group: CONVERSATION, most: 100 };
const LABELS = ["owner_id", "owner_name", "key_id", "client", "model", "mode", "holdout_group", "arm"];

const conversations = upsert({
  table: "conversations",
  key: "tenant_id, id",
  group: CONVERSATION,
  rows: `batch ${joinFields("all_tags", { ...ofConversation, object: "tags", combined: pick("max", "value") })}
    ${joinFields("all_models", { ...ofConversation, object: "json_object(model, 1)", combined: "1" })}
    WHERE conversation_id IS NOT NULL`,
  columns: {
    ...EVERY_SUM,
    ...Object.fromEntries(LABELS.map((name) => [name, first(name)])),
    started_at: ["min(at)"],
    session_id: [pick("min", "session_id")],
    session_part: [pick("min", "session_part")],
    tags: merged("all_tags"),
    models: merged("all_models"),
    // A renewal is no sign of life, so it counts as of the request that it repeats.
    last_at: extreme("max", "at - iif(purpose = 'renewal', coalesce(pause_ms, 0), 0)"),
    rows_from: extreme("min", "at"),
    rows_to: extreme("max", "at"),
  },
});

/** The statements for one batch, to be run as one transaction. */
export const ROLL_UP = [
  views,
  events,
  // This comes after the other daily totals, because its rows decide which tags overflow in all three.
  usage,
  conversations,
  // A request that outlived its deleted conversation keeps its row, because the money was spent.
  `UPDATE ledger NOT INDEXED SET conversation_id = NULL, detail = NULL WHERE seq > ${MARK} AND seq <= ${BATCH_END}
     AND EXISTS (SELECT 1 FROM deleted_conversations d WHERE d.tenant_id = ledger.tenant_id AND d.id = conversation_id)`,
  `UPDATE rolled_up SET seq = coalesce(${BATCH_END}, seq)`,
];

/** Brings the totals up to date with every row that the ledger has now. */
export async function rollUp(db: D1Database): Promise<void> {
  const waiting = await db.prepare(`SELECT count(*) AS n FROM ${WAITING}`).first<number>("n");
  for (let done = 0; done < (waiting ?? 0); done += BATCH_ROWS)
    await db.batch(ROLL_UP.map((sql) => db.prepare(sql)));
}

/**
 * A subquery of `day`, `key_id` and `usd` that adds up to an exact sum without a roll-up, for the checks that
 * run too often to start one. `condition` appears twice, so its parameters must be numbered.
 */
export function spending(column: keyof Sums, condition: string): string {
  return `(SELECT day, key_id, ${column} AS usd FROM daily_usage WHERE ${condition} UNION ALL
           SELECT day, key_id, ${SUMS[column]} FROM ${WAITING} WHERE ${condition})`;
}
