import { DurableObject } from "cloudflare:workers";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import type { LedgerEntry } from "./entry.ts";
import { reportLost, writeRow } from "./ledger.ts";

const SHORTEST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
/** Well inside the ledger's own retention, which is what stops a row from counting twice. */
const GIVE_UP_MS = 7 * DAY_MS;
/** An invocation may make 1,000 queries of D1. */
const ROWS_PER_ALARM = 500;

type Waiting = { position: number; entry: string };

/** Holds one tenant's ledger rows while D1 refuses them, and writes them once it is back. */
export class Backlog extends DurableObject<Env> {
  async add(entry: LedgerEntry): Promise<void> {
    this.#sql.exec("INSERT INTO waiting (entry) VALUES (?)", JSON.stringify(entry));
    if ((await this.ctx.storage.getAlarm()) === null) await this.#ringIn(SHORTEST_WAIT_MS);
  }

  async erase(): Promise<void> {
    await this.ctx.storage.deleteAlarm();
    await this.ctx.storage.deleteAll();
  }

  override async alarm(): Promise<void> {
    for (let written = 0; written < ROWS_PER_ALARM; written++) {
      const [row] = this.#sql.exec<Waiting>("SELECT * FROM waiting ORDER BY position LIMIT 1").toArray();
      if (!row) return this.erase();
      const entry: LedgerEntry = JSON.parse(row.entry);
      try {
        await writeRow(this.env, entry);
      } catch (error) {
        const age = Date.now() - entry.at;
        if (age < GIVE_UP_MS) return this.#postpone(row, age);
        reportLost(entry, error);
      }
      this.#sql.exec("DELETE FROM waiting WHERE position = ?", row.position);
    }
    await this.#ringIn(0);
  }

  /** The row goes to the back, in case the fault is its own and not D1's. */
  #postpone({ position }: Waiting, age: number): Promise<void> {
    const move = "UPDATE waiting SET position = (SELECT max(position) + 1 FROM waiting) WHERE position = ?";
    this.#sql.exec(move, position);
    return this.#ringIn(Math.min(LONGEST_WAIT_MS, Math.max(SHORTEST_WAIT_MS, age / 2)));
  }

  #ringIn(ms: number): Promise<void> {
    return this.ctx.storage.setAlarm(Date.now() + ms);
  }

  /** The table goes whenever it is empty, so that no storage is left to be billed. */
  get #sql(): SqlStorage {
    const { sql } = this.ctx.storage;
    sql.exec("CREATE TABLE IF NOT EXISTS waiting (position INTEGER PRIMARY KEY, entry TEXT NOT NULL)");
    return sql;
  }
}
