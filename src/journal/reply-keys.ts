// Every reply has a row of its own, because replies to one history may be different conversations'.
// A row's key lists what the reply is known by, so that each way of looking for it is a range of keys.
import type { ReplyOrigin } from "../planner/entries.ts";
import { MAX_CANDIDATES } from "../planner/history/replies.ts";

/** What a request knows of one reply in its history. */
export interface ReplyQuery {
  /** The key of the step that the reply opens, if an entry under that makes the search needless. */
  unless?: string;
  /** The key of the history that it answers. */
  after: string;
  /** Also the whole key of a row that the first release filed. */
  identity: string;
  asker: string;
  /** It makes calls, so its identity is not that of a text which a client may have cut short. */
  calls: boolean;
}

/** Digests are cut to 48 bits where they only tell apart the replies to one history. */
const short = (digest: string): string => digest.slice(0, 8);

export function rowKeyOf(after: string, at: number, origin: ReplyOrigin): string {
  const { identity, asker, request, unfinished = "end" } = origin;
  return [after, short(identity), short(asker), at.toString(36), request, unfinished].join(" ");
}

/** Equal for the rows that one request filed as its reply went on. */
export const requestIn = (rowKey: string): string | undefined => rowKey.split(" ")[4];

export const answers = (rowKey: string, { after, identity }: ReplyQuery): boolean =>
  rowKey === identity || rowKey.startsWith(`${after} `);

/** The keys of the replies that a query may mean. Their number is bounded, however many jobs open alike. */
export function findReplies(sql: SqlStorage, { after, identity, asker, calls }: ReplyQuery): string[] {
  const keys = (clause: string, ...parts: string[]): string[] =>
    sql
      .exec<{ key: string }>(
        `SELECT key FROM entries ${clause} LIMIT ${MAX_CANDIDATES}`,
        `${parts.join(" ")} `,
        `${parts.join(" ")}!`,
      )
      .toArray()
      .map(({ key }) => key);
  const under = (...parts: string[]): string[] =>
    keys("WHERE key > ? AND key < ? ORDER BY key DESC", ...parts);

  const exact = under(after, short(identity), short(asker));
  if (exact.length > 0) return exact;
  const released = sql.exec("SELECT 1 FROM entries WHERE key = ?", identity).toArray().length > 0;
  const alike = [...under(after, short(identity)), ...(released ? [identity] : [])];
  if (calls && alike.length > 0) return alike;
  // An interrupted reply is sent back soon, so among many it is one of the last to be filed.
  const all = under(after);
  const recent =
    all.length < MAX_CANDIDATES ? all : keys("WHERE +key > ? AND +key < ? ORDER BY rowid DESC", after);
  return [...new Set([...alike, ...recent])];
}
