// A request that is cut off by a crash never writes its ledger row, although the provider may bill it.
// So each request leaves an estimate in a journal row that it writes anyway, and an alarm later books the
// estimates of any requests that the ledger lacks. The usual request pays no row and no call for this.
import { DAY_MS } from "../days.ts";
import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import type { LedgerEntry } from "../metering/entry.ts";

/** A request that has not been heard of for this long, and is not in the ledger, was cut off. */
export const PRESUMED_DEAD_MS = 10 * 60_000;
/** Later than this, the ledger may have dropped a row that it once had. */
const GIVE_UP_MS = 7 * DAY_MS;
const ROWS_PER_ALARM = 1000;
/** The key under which a shard keeps the last row that it has checked. */
const CHECKED = "checked";

export const estimateOf = (entry: LedgerEntry): string =>
  JSON.stringify({ dueAt: Date.now() + PRESUMED_DEAD_MS, entry });

/** The estimates in one shard's `entries.estimate`. Rows are only ever added at the end, and checked in order. */
export class Unbooked {
  readonly #storage: DurableObjectStorage;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  /** The request is still running. */
  postpone(requestId: string): void {
    this.#storage.sql.exec(
      `UPDATE entries SET estimate = json_set(estimate, '$.dueAt', ?)
        WHERE rowid > ? AND estimate ->> '$.entry.id' = ?`,
      ...[Date.now() + PRESUMED_DEAD_MS, this.#checked, requestId],
    );
  }

  /** SQLite gives the numbers of deleted last rows to new ones, which must not pass for checked. */
  afterDeleting(): void {
    const { last } = this.#storage.sql
      .exec<{ last: number }>("SELECT coalesce(max(rowid), 0) AS last FROM entries")
      .one();
    if (last < this.#checked) this.#storage.kv.put(CHECKED, last);
  }

  /** Books what is due and missing from the ledger. Throws if D1 cannot say what that is. */
  async book(env: Env): Promise<void> {
    const now = Date.now();
    const waiting = this.#waiting(ROWS_PER_ALARM);
    const due = waiting.flatMap(({ dueAt, entry }) =>
      dueAt <= now && now - entry.at < GIVE_UP_MS ? entry : [],
    );
    if (due.length > 0) {
      const { results } = await env.DB.prepare(
        "SELECT id FROM ledger WHERE id IN (SELECT value FROM json_each(?))",
      )
        .bind(JSON.stringify(due.map(({ id }) => id)))
        .all<{ id: string }>();
      const booked = new Set(results.map(({ id }) => id));
      // In the backlog an estimate comes after the request's own entry, if that is only waiting there.
      for (const entry of due.filter(({ id }) => !booked.has(id)))
        await retrying(() => env.BACKLOG.getByName(entry.tenantId).add(entry));
    }
    const running = waiting.findIndex(({ dueAt }) => dueAt > now);
    const last = waiting[(running < 0 ? waiting.length : running) - 1];
    if (!last) return;
    this.#storage.kv.put(CHECKED, last.position);
    this.afterDeleting();
  }

  /** When to check again, if any estimate is left. Checks are spaced out, so that each covers many requests. */
  nextCheck(): number | undefined {
    const waiting = this.#waiting(ROWS_PER_ALARM);
    if (waiting.length === 0) return undefined;
    const isBehind = waiting.length === ROWS_PER_ALARM && waiting.every(({ dueAt }) => dueAt <= Date.now());
    return Date.now() + (isBehind ? PRESUMED_DEAD_MS / 60 : PRESUMED_DEAD_MS);
  }

  get #checked(): number {
    return this.#storage.kv.get<number>(CHECKED) ?? 0;
  }

  #waiting(limit: number): { position: number; dueAt: number; entry: LedgerEntry }[] {
    return this.#storage.sql
      .exec<{ rowid: number; estimate: string }>(
        "SELECT rowid, estimate FROM entries WHERE rowid > ? AND estimate IS NOT NULL ORDER BY rowid LIMIT ?",
        ...[this.#checked, limit],
      )
      .toArray()
      .map(({ rowid, estimate }) => ({ position: rowid, ...JSON.parse(estimate) }));
  }
}
