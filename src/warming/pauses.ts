// A Warmer's own storage. Every method is synchronous, so no other call comes between its steps.
import { Buffer } from "node:buffer";
import type { HeldPause, SealedBlock } from "./held.ts";

export const WARMER_TABLES = `
  CREATE TABLE IF NOT EXISTS pauses (conversation TEXT PRIMARY KEY, due_at INTEGER, pause TEXT, newest TEXT) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS blocks (conversation TEXT, name TEXT, sealed BLOB, PRIMARY KEY (conversation, name)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS client_renewals (key TEXT PRIMARY KEY, at INTEGER) WITHOUT ROWID;`;

/** A turn usually replaces a block or two. The newest stay in the pause's own row, which is written anyway. */
const MOST_NEWEST = 2;

export class PauseTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** `condition` is SQL, with a `?` for each value. */
  where(condition: string, ...values: SqlStorageValue[]): HeldPause[] {
    const rows = this.#sql.exec<{ pause: string }>(`SELECT pause FROM pauses WHERE ${condition}`, ...values);
    return rows.toArray().map(({ pause }) => JSON.parse(pause));
  }

  /** The pause as it is now, unless a later request has taken its place. */
  current({ entry }: HeldPause): HeldPause | undefined {
    return this.where("conversation = ?", entry.conversationId).find((pause) => pause.entry.id === entry.id);
  }

  get size(): number {
    return this.#sql.exec<{ size: number }>("SELECT count(*) AS size FROM pauses").one().size;
  }

  /** Without `newest`, the blocks in the pause's row stay as they are. */
  save(pause: HeldPause, dueAt: number, newest?: SealedBlock[]): void {
    const encoded = newest?.map(({ name, sealed }) => [name, Buffer.from(sealed).toString("base64")]);
    this.#sql.exec(
      `INSERT INTO pauses VALUES (?1, ?2, ?3, ?4)
       ON CONFLICT DO UPDATE SET due_at = ?2, pause = ?3, newest = coalesce(?4, newest)`,
      ...[pause.entry.conversationId, dueAt, JSON.stringify(pause), encoded ? JSON.stringify(encoded) : null],
    );
  }

  remove({ entry }: HeldPause): void {
    for (const table of ["blocks", "pauses"])
      this.#sql.exec(`DELETE FROM ${table} WHERE conversation = ?`, entry.conversationId);
  }

  /** Saves a pause, deletes the blocks that it no longer names, and returns the names of those that it lacks. */
  saveWithBlocks(pause: HeldPause, dueAt: number, added: SealedBlock[] = []): string[] {
    const conversation = pause.entry.conversationId;
    const others = "conversation = ? AND name NOT IN (SELECT value FROM json_each(?))";
    this.#sql.exec(`DELETE FROM blocks WHERE ${others}`, conversation, JSON.stringify(pause.blocks));
    const missing = new Set(pause.blocks);
    const stored = this.#sql.exec<{ name: string }>(
      "SELECT name FROM blocks WHERE conversation = ?",
      conversation,
    );
    for (const { name } of stored) missing.delete(name);
    const unfiled = [...this.#newest(conversation), ...added].filter(({ name }) => missing.delete(name));
    for (const { name, sealed } of unfiled.slice(0, -MOST_NEWEST))
      this.#sql.exec(
        "INSERT INTO blocks VALUES (?, ?, ?)",
        conversation,
        name,
        new Uint8Array(sealed).buffer,
      );
    this.save(pause, dueAt, unfiled.slice(-MOST_NEWEST));
    return [...missing];
  }

  /** The sealed body in order, or nothing if a block never arrived. */
  blocksOf({ entry, blocks }: HeldPause): Uint8Array[] | undefined {
    const query = "SELECT name, sealed FROM blocks WHERE conversation = ?";
    const rows = this.#sql.exec<{ name: string; sealed: ArrayBuffer }>(query, entry.conversationId);
    const all = [...rows, ...this.#newest(entry.conversationId)];
    const byName = new Map(all.map(({ name, sealed }) => [name, new Uint8Array(sealed)]));
    const inOrder = blocks.flatMap((name) => byName.get(name) ?? []);
    return inOrder.length === blocks.length ? inOrder : undefined;
  }

  #newest(conversation: string): SealedBlock[] {
    const query = "SELECT newest FROM pauses WHERE conversation = ?";
    const [row] = this.#sql.exec<{ newest: string | null }>(query, conversation).toArray();
    const encoded: [string, string][] = JSON.parse(row?.newest ?? "[]");
    return encoded.map(([name, sealed]) => ({ name, sealed: Buffer.from(sealed, "base64") }));
  }

  noteClientRenewal(key: string, at: number): void {
    this.#sql.exec("REPLACE INTO client_renewals VALUES (?, ?)", key, at);
  }

  clientRenewalOf(key: string): number | undefined {
    return this.#sql.exec<{ at: number }>("SELECT at FROM client_renewals WHERE key = ?", key).toArray()[0]
      ?.at;
  }

  /** Forgets clients' renewals after `keepMs`, and returns when there is next something to do, if ever. */
  nextDue(now: number, keepMs: number): number | null {
    this.#sql.exec("DELETE FROM client_renewals WHERE at <= ?", now - keepMs);
    const times = "SELECT due_at AS at FROM pauses UNION ALL SELECT at + ? FROM client_renewals";
    return this.#sql.exec<{ at: number | null }>(`SELECT min(at) AS at FROM (${times})`, keepMs).one().at;
  }
}
