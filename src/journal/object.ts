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

function areSameRows(some: Row[], others: Row[]): boolean {
  const tags = new Set(some.map(({ sealed }) => tagOf(sealed)));
  return others.every(({ sealed }) => tags.has(tagOf(sealed)));
}

/** One shard of the journal. It stores sealed entries by key, and cannot read them. */
export class Journal extends DurableObject<Env> {
  readonly #sql = this.ctx.storage.sql;
  readonly #unbooked = new Unbooked(this.ctx.storage);
  #hasEstimates = false;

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
          "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)",
          key,
          at,
          conversationId,
          chunk,
          note,
        );
      }
    }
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
    if (conversationIds?.length) {
      const ids = JSON.stringify(conversationIds);
      this.#sql.exec("DELETE FROM entries WHERE conversation IN (SELECT value FROM json_each(?))", ids);
      this.#sql.exec("DELETE FROM conversations WHERE id IN (SELECT value FROM json_each(?))", ids);
      this.ctx.storage.kv.put("epoch", crypto.randomUUID());
      this.#unbooked.afterDeleting();
    }
    const { next } = this.#sql
      .exec<{ next: number | null }>("SELECT min(expires_at) AS next FROM conversations")
      .one();
    if (conversationIds && next !== null) {
      const expiry = Math.max(next, Date.now() + TOUCH_EVERY_MS);
      return this.ctx.storage.setAlarm(this.#unbooked.nextCheck() ?? expiry);
    }
    await this.ctx.storage.deleteAlarm();
    await this.ctx.storage.deleteAll();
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
    if (epoch && !this.#hasEstimates) {
      // A shard of the first release lacks the column.
      const { columnNames } = this.#sql.exec("SELECT * FROM entries LIMIT 0");
      if (!columnNames.includes("estimate")) this.#sql.exec("ALTER TABLE entries ADD COLUMN estimate TEXT");
      this.#hasEstimates = true;
    }
    return epoch;
  }

  #has(conversationId: string): boolean {
    if (!this.#epoch()) return false;
    return this.#sql.exec("SELECT 1 FROM conversations WHERE id = ?", conversationId).toArray().length > 0;
  }

  #holds({ epoch, reply }: WritePrecondition): boolean {
    const found = epoch === this.#epoch() ? findReplies(this.#sql, reply.query) : [];
    return found.includes(reply.key) && found.every((key) => requestIn(key) === requestIn(reply.key));
  }

  #create(): string {
    this.#sql.exec(`
      CREATE TABLE entries (
        key TEXT NOT NULL, offset INTEGER NOT NULL, conversation TEXT NOT NULL, sealed BLOB NOT NULL,
        estimate TEXT, PRIMARY KEY (key, offset)
      );
      CREATE TABLE conversations (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;`);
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
