import { DAY_MS, dayOf } from "../days.ts";
import { formatDollars } from "../dollars.ts";
import { sum } from "../planner/history/draft.ts";
import type { Denial, Meter } from "./schema.ts";
import type { Spent } from "./spent.ts";

export const BUDGET_TABLES = `
  CREATE TABLE IF NOT EXISTS spending (
    meter TEXT PRIMARY KEY, day TEXT, dayUsd REAL, monthUsd REAL, reconciledAt INTEGER
  ) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS lanes (
    meter TEXT, lane TEXT, day TEXT, dayUsd REAL, monthUsd REAL, holds TEXT, PRIMARY KEY (meter, lane)
  ) WITHOUT ROWID;`;

/** The first release had a row for each hold. Requests that were running at the upgrade keep theirs. */
export function adoptReleasedHolds(sql: SqlStorage): void {
  if (sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'holds'").toArray().length === 0) return;
  sql.exec(`
    INSERT OR IGNORE INTO lanes SELECT meter, substr(id, 1, 1), '', 0, 0, json_group_object(id, json_object('usd', usd, 'at', at))
      FROM holds GROUP BY 1, 2;
    DROP TABLE holds;`);
}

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

/** What was spent on `day`, and in its month. */
type Dated = { day: string; dayUsd: number; monthUsd: number };
/** What the ledger knew of, and no lane had counted. */
type Row = Dated & { reconciledAt: number };
type Holds = Record<string, { usd: number; at: number }>;

/**
 * A request's hold and its cost share a row, so that settling is one row written. A meter has 16 such lanes,
 * by the first digit of the hold's id, which keeps each one short when thousands of requests are running.
 */
interface Lane extends Spent {
  holds: Holds;
}

const laneOf = (id: string): string => id.slice(0, 1);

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
    const [counted, known] = [this.#spent(meter), this.#current(this.#row(meter))];
    const raised = (period: keyof Spent): number =>
      known[period] + Math.max(0, (ledger?.[period] ?? 0) - counted[period]);
    const values = [meter.id, dayOf(this.#now), raised("dayUsd"), raised("monthUsd"), this.#now];
    this.#sql.exec("REPLACE INTO spending VALUES (?, ?, ?, ?, ?)", ...values);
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
    const lane = this.#lane(meter, id);
    this.#save(meter, id, { ...lane, holds: { ...lane.holds, [id]: { usd, at: this.#now } } });
  }

  heldSince(meter: Meter, id: string): number | undefined {
    return this.#lane(meter, id).holds[id]?.at;
  }

  /** An expired hold is still charged, and none is charged twice. */
  settle(meter: Meter, id: string, usd: number): void {
    const { dayUsd, monthUsd, holds } = this.#lane(meter, id);
    const { [id]: released, ...others } = holds;
    if (released) this.#save(meter, id, { dayUsd: dayUsd + usd, monthUsd: monthUsd + usd, holds: others });
  }

  #row(meter: Meter): Row | undefined {
    return this.#sql.exec<Row>("SELECT * FROM spending WHERE meter = ?", meter.id).toArray()[0];
  }

  /** The part of a row's figures that belongs to today and to this month. */
  #current(row: Dated | undefined): Spent {
    const today = dayOf(this.#now);
    return {
      dayUsd: row?.day === today ? row.dayUsd : 0,
      monthUsd: row?.day.startsWith(today.slice(0, 7)) ? row.monthUsd : 0,
    };
  }

  #spent(meter: Meter): Spent {
    const lanes = this.#sql.exec<Dated>("SELECT day, dayUsd, monthUsd FROM lanes WHERE meter = ?", meter.id);
    const parts = [this.#row(meter), ...lanes].map((row) => this.#current(row));
    return { dayUsd: sum(parts, (part) => part.dayUsd), monthUsd: sum(parts, (part) => part.monthUsd) };
  }

  #held(meter: Meter, except = ""): number {
    const lanes = this.#sql.exec<{ holds: string }>("SELECT holds FROM lanes WHERE meter = ?", meter.id);
    const holds = lanes.toArray().flatMap((lane) => Object.entries(JSON.parse(lane.holds) as Holds));
    return sum(holds, ([id, { usd, at }]) => (id !== except && at > this.#now - HOLD_MS ? usd : 0));
  }

  #lane(meter: Meter, id: string): Lane {
    const query = "SELECT * FROM lanes WHERE meter = ? AND lane = ?";
    const [row] = this.#sql.exec<Dated & { holds: string }>(query, meter.id, laneOf(id)).toArray();
    return { ...this.#current(row), holds: JSON.parse(row?.holds ?? "{}") };
  }

  /** Forgets the holds that a day has not settled. */
  #save(meter: Meter, id: string, { dayUsd, monthUsd, holds }: Lane): void {
    const kept = Object.entries(holds).filter(([, { at }]) => at >= this.#now - DAY_MS);
    const values = [
      meter.id,
      laneOf(id),
      dayOf(this.#now),
      dayUsd,
      monthUsd,
      JSON.stringify(Object.fromEntries(kept)),
    ];
    this.#sql.exec("REPLACE INTO lanes VALUES (?, ?, ?, ?, ?, ?)", ...values);
  }
}
