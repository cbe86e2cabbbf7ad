import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { findReplies, type ReplyQuery, requestIn } from "./reply-keys.ts";
import { type Found, type Row, tagOf, type Write, type WritePrecondition } from "./rows.ts";
import { estimateOf, PRESUMED_DEAD_MS, Unbooked } from "./unbooked.ts";

/** SQLite rows hold 2 MB here, so larger entries take several. */
const CHUNK_BYTES = 1_500_000;
/** Idle time is tracked this coarsely, to save a row written on every request. */
const TOUCH_EVERY_MS = 60 * 60_000;
/** An index doubles the rows written, so a shard gets one on `rowid` only once it is too large to scan. */
const INDEX_FROM_BYTES = 32 * 1024 * 1024;

function areSameRows(some: Row[], others: Row[]): boolean {
  const tags = new Set(some.map(({ sealed }) => tagOf(sealed)));
  return others.every(({ sealed }) => tags.has(tagOf(sealed)));
}

/** One shard of the journal. It stores sealed entries by key, and cannot read them. */
export class Journal extends DurableObject<Env> {
  readonly #sql = this.ctx.storage.sql;
  readonly #unbooked = new Unbooked(this.ctx.storage);
  /** A shard of the first release has a table with SQLite's own row numbers. */
  #layout: "released" | "keyed" | undefined;
  #lastRowid = 0;

  /** Returns the entries of some steps, and those that may be of the replies that are asked for. */
  read(keys: string[], replies: ReplyQuery[] = []): Found {
    const epoch = this.#epoch();
    if (!epoch) return { epoch: "", rows: [] };
    const steps = this.#select(keys);
    const found = new Set<string | undefined>(steps.map(({ key }) => key));
    const wanted = replies.filter(({ unless }) => !found.has(unless));
    return {
      epoch,
      rows: [...steps, ...this.#select(wanted.flatMap((query) => findReplies(this.#sql, query)))],
    };
  }

  /**
   * Returns the epoch. Writes and returns nothing if the precondition is false or any step has an entry
   * already, because the other steps were planned on top of the caller's version of that one.
   */
  async write({
    conversationId,
    retentionMs,
    steps,
    replies,
    estimate,
    precondition,
    continues,
  }: Write): Promise<string | undefined> {
    if (precondition && !this.#holds(precondition)) return undefined;
    if (continues && !this.#has(conversationId)) return undefined;
    const epoch = this.#epoch() ?? this.#create();
    const standing = this.#select(steps.map(({ key }) => key));
    // A caller whose answer was lost sends the same write again, and has not lost a race.
    if (standing.length > 0) return areSameRows(standing, steps) ? epoch : undefined;
    const rows = [...steps, ...replies];
    if (estimate && rows.length === 0) rows.push({ key: estimate.id, sealed: new Uint8Array(1) });
    for (const [i, { key, sealed }] of rows.entries()) {
      for (let at = 0; at < sealed.length; at += CHUNK_BYTES) {
        const chunk = sealed.slice(at, at + CHUNK_BYTES).buffer;
        const note = estimate && i + at === 0 ? estimateOf(estimate) : null;
        this.#sql.exec(
          "INSERT OR IGNORE INTO entries (rowid, key, offset, conversation, sealed, estimate) VALUES (?, ?, ?, ?, ?, ?)",
          this.#nextRowid(),
          key,
          at,
          conversationId,
          chunk,
          note,
        );
      }
    }
    if (this.#layout === "keyed" && this.#sql.databaseSize > INDEX_FROM_BYTES)
      this.#sql.exec("CREATE INDEX IF NOT EXISTS entries_in_order ON entries (rowid)");
    const expiresAt = Date.now() + retentionMs;
    const { rowsWritten } = this.#sql.exec(
      `INSERT INTO conversations VALUES (?1, ?2)
       ON CONFLICT DO UPDATE SET expires_at = ?2 WHERE abs(expires_at - ?2) > ?3`,
      conversationId,
      expiresAt,
      TOUCH_EVERY_MS,
    );
    if (estimate) await this.#ringBy(Math.min(expiresAt, Date.now() + PRESUMED_DEAD_MS));
    else if (rowsWritten > 0) await this.#ringBy(expiresAt);
    return epoch;
  }

  /** Keeps a long request from being taken for one that was cut off. */
  stillRunning(requestId: string): void {
    if (this.#epoch()) this.#unbooked.postpone(requestId);
  }

  /** Deletes some of the shard's conversations, or all of them. */
  async erase(conversationIds?: string[]): Promise<void> {
    if (!this.#epoch()) return;
    const ids = JSON.stringify(conversationIds ?? []);
    const { next } = this.#sql
      .exec<{ next: number | null }>(
        "SELECT min(expires_at) AS next FROM conversations WHERE id NOT IN (SELECT value FROM json_each(?))",
        ids,
      )
      .one();
    if (!conversationIds || next === null) {
      await this.ctx.storage.deleteAlarm();
      this.#layout = undefined;
      return this.ctx.storage.deleteAll();
    }
    if (conversationIds.length > 0) {
      this.#sql.exec("DELETE FROM entries WHERE conversation IN (SELECT value FROM json_each(?))", ids);
      this.#sql.exec("DELETE FROM conversations WHERE id IN (SELECT value FROM json_each(?))", ids);
      this.ctx.storage.kv.put("epoch", crypto.randomUUID());
      this.#unbooked.afterDeleting();
    }
    const expiry = Math.max(next, Date.now() + TOUCH_EVERY_MS);
    await this.ctx.storage.setAlarm(this.#unbooked.nextCheck() ?? expiry);
  }

  override async alarm(): Promise<void> {
    if (!this.#epoch()) return;
    // The estimates stay where they are, for the next alarm.
    await this.#unbooked
      .book(this.env)
      .catch((error) => log("warn", "estimates_unchecked", { cause: causeOf(error) }));
    if (!this.#epoch()) return;
    const idle = this.#sql.exec<{ id: string }>(
      "SELECT id FROM conversations WHERE expires_at <= ?",
      Date.now(),
    );
    await this.erase(idle.toArray().map(({ id }) => id));
  }

  async #ringBy(time: number): Promise<void> {
    if (time < ((await this.ctx.storage.getAlarm()) ?? Infinity)) await this.ctx.storage.setAlarm(time);
  }

  /** Nothing until the first write, so that a read leaves no storage behind to be billed. */
  #epoch(): string | undefined {
    const epoch = this.ctx.storage.kv.get<string>("epoch");
    if (epoch && !this.#layout) {
      const { columnNames } = this.#sql.exec("SELECT * FROM entries LIMIT 0");
      if (!columnNames.includes("estimate")) this.#sql.exec("ALTER TABLE entries ADD COLUMN estimate TEXT");
      this.#layout = columnNames.includes("rowid") ? "keyed" : "released";
    }
    return epoch;
  }

  /** Rises from row to row. It comes from the clock, because finding the last one would take a scan. */
  #nextRowid(): number | null {
    this.#lastRowid = Math.max(this.#lastRowid + 1, Date.now() * 1000);
    return this.#layout === "keyed" ? this.#lastRowid : null;
  }

  #has(conversationId: string): boolean {
    if (!this.#epoch()) return false;
    return this.#sql.exec("SELECT 1 FROM conversations WHERE id = ?", conversationId).toArray().length > 0;
  }

  #holds({ epoch, reply }: WritePrecondition): boolean {
    const found = epoch === this.#epoch() ? findReplies(this.#sql, reply.query) : [];
    return found.includes(reply.key) && found.every((key) => requestIn(key) === requestIn(reply.key));
  }

  /** The key orders the table itself, so that an entry is one row written. `rowid` is an ordinary column. */
  #create(): string {
    this.#sql.exec(`
      CREATE TABLE entries (
        key TEXT NOT NULL, offset INTEGER NOT NULL, rowid INTEGER NOT NULL, conversation TEXT NOT NULL,
        estimate TEXT, sealed BLOB NOT NULL, PRIMARY KEY (key, offset)
      ) WITHOUT ROWID;
      CREATE TABLE conversations (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;`);
    this.#layout = "keyed";
    const epoch = crypto.randomUUID();
    this.ctx.storage.kv.put("epoch", epoch);
    return epoch;
  }

  #select(keys: string[]): Row[] {
    if (keys.length === 0) return [];
    const chunks = this.#sql.exec<{ key: string; sealed: ArrayBuffer }>(
      "SELECT key, sealed FROM entries WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key, offset",
      JSON.stringify(keys),
    );
    return [...Map.groupBy(chunks, ({ key }) => key)].map(([key, pieces]) => {
      const whole = new Uint8Array(pieces.reduce((size, { sealed }) => size + sealed.byteLength, 0));
      for (const [i, { sealed }] of pieces.entries()) whole.set(new Uint8Array(sealed), i * CHUNK_BYTES);
      return { key, sealed: whole };
    });
  }
}
