import { DAY_MS, dayOf } from "../days.ts";
import { formatDollars } from "../dollars.ts";
import type { Denial, Meter } from "./schema.ts";
import type { Spent } from "./spent.ts";

export const BUDGET_TABLES = `
  CREATE TABLE IF NOT EXISTS spending (
    meter TEXT PRIMARY KEY, day TEXT, dayUsd REAL, monthUsd REAL, reconciledAt INTEGER
  ) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS holds (
    meter TEXT, id TEXT, usd REAL, at INTEGER, PRIMARY KEY (meter, id)
  ) WITHOUT ROWID;`;

/** A reservation that is not settled by then stops counting. */
const HOLD_MS = 15 * 60_000;
const RECONCILE_EVERY_MS = 5 * 60_000;
/** Far below any price, and above the error of adding up floating-point dollars. */
const ROUNDING_USD = 1e-12;

/** One of a meter's two budgets, as it stands. */
export interface BudgetStatus {
  meter: Meter;
  period: "daily" | "monthly";
  limitUsd: number;
  spentUsd: number;
  resetsAt: number;
}

type Row = { day: string; dayUsd: number; monthUsd: number; reconciledAt: number };

/** Dollars spent and reserved. Every method is synchronous, which is what makes a reservation atomic. */
export class Budgets {
  readonly #sql: SqlStorage;
  readonly #now: number;

  constructor(sql: SqlStorage, now: number) {
    this.#sql = sql;
    this.#now = now;
  }

  isCounted(meter: Meter): boolean {
    return this.#row(meter) !== undefined;
  }

  /** Only while nothing is in flight: a request in the ledger but not yet settled would count twice. */
  isDueToReconcile(meter: Meter): boolean {
    const row = this.#row(meter);
    return !row || (this.#now - row.reconciledAt > RECONCILE_EVERY_MS && this.#held(meter) === 0);
  }

  reconcileNextTime(meterId: string): void {
    this.#sql.exec("UPDATE spending SET reconciledAt = 0 WHERE meter = ?", meterId);
  }

  /** The ledger knows what was spent before the budget was set, and what was never settled. */
  reconcile(meter: Meter, ledger: Spent | undefined): void {
    const { dayUsd, monthUsd } = this.#spent(meter);
    this.#save(
      meter,
      Math.max(dayUsd, ledger?.dayUsd ?? 0),
      Math.max(monthUsd, ledger?.monthUsd ?? 0),
      this.#now,
    );
    this.#sql.exec("DELETE FROM holds WHERE meter = ? AND at < ?", meter.id, this.#now - DAY_MS);
  }

  statuses(meter: Meter): BudgetStatus[] {
    const { dayUsd, monthUsd } = this.#spent(meter);
    const date = new Date(this.#now);
    const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
    const both = [
      {
        period: "monthly",
        limitUsd: meter.limits.budgetUsd,
        spentUsd: monthUsd,
        resetsAt: Date.UTC(year, month + 1),
      },
      {
        period: "daily",
        limitUsd: meter.limits.dailyBudgetUsd,
        spentUsd: dayUsd,
        resetsAt: Date.UTC(year, month, date.getUTCDate() + 1),
      },
    ] as const;
    return both.flatMap(({ limitUsd, ...rest }) => (limitUsd === null ? [] : [{ meter, limitUsd, ...rest }]));
  }

  /** `id` names a hold that this amount would replace. */
  deny(
    { meter, period, limitUsd, spentUsd, resetsAt }: BudgetStatus,
    usd: number,
    id?: string,
  ): Denial | undefined {
    const left = limitUsd - spentUsd + ROUNDING_USD;
    const budget = `This ${meter.of}'s ${period} budget of ${formatDollars(limitUsd)}`;
    if (usd > left) {
      return {
        code: "budget_exceeded",
        message:
          `${budget} has ${formatDollars(Math.max(0, limitUsd - spentUsd))} left, and this request may cost ${formatDollars(usd)}. ` +
          `It resets at ${new Date(resetsAt).toISOString()}, or ${meter.of === "key" ? "an admin" : "the operator"} can raise it.`,
        retryAfterSeconds: Math.ceil((resetsAt - this.#now) / 1000),
      };
    }
    if (usd === 0 || usd + this.#held(meter, id) <= left) return undefined;
    const message = `${budget} is reserved by requests that are still running. Try again when they end.`;
    return { code: "budget_reserved", message, retryAfterSeconds: 5 };
  }

  hold(meter: Meter, id: string, usd: number): void {
    this.#sql.exec("REPLACE INTO holds VALUES (?, ?, ?, ?)", meter.id, id, usd, this.#now);
  }

  heldSince(meter: Meter, id: string): number | undefined {
    const query = "SELECT at FROM holds WHERE meter = ? AND id = ?";
    return this.#sql.exec<{ at: number }>(query, meter.id, id).toArray()[0]?.at;
  }

  /** An expired hold is still charged, and none is charged twice. */
  settle(meter: Meter, id: string, usd: number): void {
    const released = this.#sql.exec("DELETE FROM holds WHERE meter = ? AND id = ? RETURNING 1", meter.id, id);
    if (released.toArray().length === 0) return;
    const { dayUsd, monthUsd } = this.#spent(meter);
    this.#save(meter, dayUsd + usd, monthUsd + usd, this.#row(meter)?.reconciledAt ?? 0);
  }

  #row(meter: Meter): Row | undefined {
    return this.#sql.exec<Row>("SELECT * FROM spending WHERE meter = ?", meter.id).toArray()[0];
  }

  #spent(meter: Meter): Spent {
    const row = this.#row(meter);
    const today = dayOf(this.#now);
    return {
      dayUsd: row?.day === today ? row.dayUsd : 0,
      monthUsd: row?.day.startsWith(today.slice(0, 7)) ? row.monthUsd : 0,
    };
  }

  #held(meter: Meter, except = ""): number {
    const query = "SELECT total(usd) AS usd FROM holds WHERE meter = ? AND id != ? AND at > ?";
    return this.#sql.exec<{ usd: number }>(query, meter.id, except, this.#now - HOLD_MS).one().usd;
  }

  #save(meter: Meter, dayUsd: number, monthUsd: number, reconciledAt: number): void {
    const values = [meter.id, dayOf(this.#now), dayUsd, monthUsd, reconciledAt];
    this.#sql.exec("REPLACE INTO spending VALUES (?, ?, ?, ?, ?)", ...values);
  }
}
