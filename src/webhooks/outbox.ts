import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { deliver, type Message, messageOf, webhooksOf } from "./deliver.ts";
import type { Alert } from "./triggers.ts";

export const OUTBOX_TABLES = `
  CREATE TABLE IF NOT EXISTS quiet (subject TEXT PRIMARY KEY, until INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS outbox (
    id TEXT PRIMARY KEY, message TEXT, reached TEXT, attempts INTEGER, dueAt INTEGER
  ) WITHOUT ROWID;`;

const RETRY_AFTER_MINUTES = [1, 5, 30, 120, 360];

/** `reached` lists the webhooks that have taken the message, so that a retry leaves them out. */
type Row = { id: string; message: string; reached: string; attempts: number };

/** Alerts that have yet to reach every webhook. Delivery is at least once. */
export class Outbox {
  readonly #env: Env;
  readonly #sql: SqlStorage;
  readonly #wakeAt: (time: number) => Promise<void>;

  constructor(env: Env, sql: SqlStorage, wakeAt: (time: number) => Promise<void>) {
    this.#env = env;
    this.#sql = sql;
    this.#wakeAt = wakeAt;
  }

  /** Returns false for an alert whose subject is still quiet. */
  add(tenantId: string, { subject, quietUntil, ...event }: Alert): boolean {
    const now = Date.now();
    const claimed = this.#sql.exec(
      "INSERT INTO quiet VALUES (?1, ?2) ON CONFLICT DO UPDATE SET until = ?2 WHERE until <= ?3 RETURNING 1",
      ...[subject, quietUntil, now],
    );
    if (claimed.toArray().length === 0) return false;
    this.#sql.exec("DELETE FROM quiet WHERE until <= ?", now);
    const message = messageOf(tenantId, event);
    this.#sql.exec("INSERT INTO outbox VALUES (?, ?, '[]', 0, ?)", message.id, JSON.stringify(message), now);
    return true;
  }

  async flush(): Promise<void> {
    const now = Date.now();
    const due = this.#sql.exec<Row>("SELECT * FROM outbox WHERE dueAt <= ?", now).toArray();
    // The retry is booked before the attempt, so it survives a restart and no other flush sends it too.
    for (const { id, attempts } of due) {
      const minutes = RETRY_AFTER_MINUTES[attempts];
      if (minutes === undefined) this.#remove(id);
      else
        this.#sql.exec(
          "UPDATE outbox SET attempts = ?, dueAt = ? WHERE id = ?",
          attempts + 1,
          now + minutes * 60_000,
          id,
        );
    }
    const { next } = this.#sql.exec<{ next: number | null }>("SELECT min(dueAt) AS next FROM outbox").one();
    if (next !== null) await this.#wakeAt(next);
    for (const row of due) {
      await this.#send(row).catch((error) =>
        log("error", "webhook_failed", { eventId: row.id, cause: causeOf(error) }),
      );
    }
  }

  async #send(row: Row): Promise<void> {
    const message: Message = JSON.parse(row.message);
    const reached: string[] = JSON.parse(row.reached);
    const waiting = (await webhooksOf(this.#env, message.tenantId)).filter(
      ({ id, events }) => events.includes(message.type) && !reached.includes(id),
    );
    const results = await Promise.all(waiting.map((webhook) => deliver(this.#env, webhook, message)));
    if (results.every(({ delivered }) => delivered)) return this.#remove(row.id);
    reached.push(...waiting.filter((_, index) => results[index]?.delivered).map(({ id }) => id));
    this.#sql.exec("UPDATE outbox SET reached = ? WHERE id = ?", JSON.stringify(reached), row.id);
  }

  #remove(id: string): void {
    this.#sql.exec("DELETE FROM outbox WHERE id = ?", id);
  }
}
