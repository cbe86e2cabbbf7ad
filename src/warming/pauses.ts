// A Warmer's own storage. Every method is synchronous, so no other call comes between its steps.
import type { HeldPause, SealedBlock } from "./held.ts";

export const WARMER_TABLES = `
  CREATE TABLE IF NOT EXISTS pauses (conversation TEXT PRIMARY KEY, due_at INTEGER, pause TEXT) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS blocks (conversation TEXT, name TEXT, sealed BLOB, PRIMARY KEY (conversation, name)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS client_renewals (key TEXT PRIMARY KEY, at INTEGER) WITHOUT ROWID;`;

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

  save(pause: HeldPause, dueAt: number): void {
    this.#sql.exec(
      "REPLACE INTO pauses VALUES (?, ?, ?)",
      pause.entry.conversationId,
      dueAt,
      JSON.stringify(pause),
    );
  }

  remove({ entry }: HeldPause): void {
    this.keepBlocks(entry.conversationId, []);
    this.#sql.exec("DELETE FROM pauses WHERE conversation = ?", entry.conversationId);
  }

  /** Deletes a conversation's other blocks, and returns the names of those that it lacks. */
  keepBlocks(conversation: string, names: string[], added: SealedBlock[] = []): string[] {
    const others = "conversation = ? AND name NOT IN (SELECT value FROM json_each(?))";
    this.#sql.exec(`DELETE FROM blocks WHERE ${others}`, conversation, JSON.stringify(names));
    for (const { name, sealed } of added)
      this.#sql.exec(
        "INSERT OR IGNORE INTO blocks VALUES (?, ?, ?)",
        conversation,
        name,
        sealed.slice().buffer,
      );
    const stored = this.#sql.exec<{ name: string }>(
      "SELECT name FROM blocks WHERE conversation = ?",
      conversation,
    );
    return [...new Set(names).difference(new Set(stored.toArray().map(({ name }) => name)))];
  }

  /** The sealed body in order, or nothing if a block never arrived. */
  blocksOf({ entry, blocks }: HeldPause): Uint8Array[] | undefined {
    const query = "SELECT name, sealed FROM blocks WHERE conversation = ?";
    const rows = this.#sql.exec<{ name: string; sealed: ArrayBuffer }>(query, entry.conversationId).toArray();
    const byName = new Map(rows.map(({ name, sealed }) => [name, new Uint8Array(sealed)]));
    const inOrder = blocks.flatMap((name) => byName.get(name) ?? []);
    return inOrder.length === blocks.length ? inOrder : undefined;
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
