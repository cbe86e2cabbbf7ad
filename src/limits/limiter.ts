import { DurableObject } from "cloudflare:workers";
import { within } from "../deadline.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { OUTBOX_TABLES, Outbox } from "../webhooks/outbox.ts";
import { type Alert, type Observation, TRAFFIC_TABLES, trafficAlerts } from "../webhooks/triggers.ts";
import { budgetAlert, type Names } from "./alerts.ts";
import { adoptReleasedHolds, BUDGET_TABLES, Budgets } from "./budgets.ts";
import { RATE_TABLES, Rates } from "./rates.ts";
import { type Denial, hasBudget, hasRate, type Meter } from "./schema.ts";
import { spentInLedger } from "./spent.ts";

export interface Amount {
  tokens: number;
  /** Null for subscription traffic, which budgets do not count. */
  usd: number | null;
}

/** A request's claim on its meters. The Worker keeps it, and shows it again to settle. */
export interface Claim extends Amount {
  id: string;
  tenantId: string;
  /** The most that it can cost. It is admitted by `usd`, and this is held. */
  mostUsd: number;
  meters: Meter[];
  hasWebhooks: boolean;
  names: Names;
}

export type Verdict = { denial: Denial } | { reservedAt: number };

function budgeted({ usd, meters }: Claim): Meter[] {
  return usd === null ? [] : meters.filter((meter) => hasBudget(meter.limits));
}

function rated({ meters }: Claim): Meter[] {
  return meters.filter((meter) => hasRate(meter.limits));
}

/** One per tenant: the single place where its requests are counted, and so where alerts are raised. */
export class Limiter extends DurableObject<Env> {
  #hasTables = false;

  /** Made on first use, so that an erased object stores nothing and is not billed. */
  get #sql(): SqlStorage {
    const { sql } = this.ctx.storage;
    if (this.#hasTables) return sql;
    sql.exec(BUDGET_TABLES + RATE_TABLES + TRAFFIC_TABLES + OUTBOX_TABLES);
    adoptReleasedHolds(sql);
    this.#hasTables = true;
    return sql;
  }

  get #outbox(): Outbox {
    return new Outbox(this.env, this.#sql, (at) => this.ctx.storage.setAlarm(at));
  }

  async reserve(claim: Claim): Promise<Verdict> {
    await Promise.all(budgeted(claim).map((meter) => this.#reconcile(claim.tenantId, meter)));

    // Nothing below awaits, so no other request comes between the checks and the holds.
    const now = Date.now();
    const budgets = new Budgets(this.#sql, now);
    const rates = new Rates(this.#sql, now);
    // A caller whose answer was lost asks again. Only a rate can count it twice, and then for a minute.
    const reservedAt = budgeted(claim)
      .map((meter) => budgets.heldSince(meter, claim.id))
      .find(Boolean);
    if (reservedAt) return { reservedAt };
    const denials: (Denial | undefined)[] = [];
    for (const status of budgeted(claim).flatMap((meter) => budgets.statuses(meter))) {
      const denial = budgets.deny(status, claim.usd ?? 0);
      if (denial?.code === "budget_exceeded" && claim.hasWebhooks) {
        this.ctx.waitUntil(this.#raise(claim.tenantId, [budgetAlert(status, "refused", claim.names)]));
      }
      denials.push(denial);
    }
    denials.push(...rated(claim).map((meter) => rates.deny(meter, claim.tokens)));
    const [longest] = denials
      .filter((denial) => !!denial)
      .sort((a, b) => b.retryAfterSeconds - a.retryAfterSeconds);
    if (longest) return { denial: longest };

    for (const meter of budgeted(claim)) budgets.hold(meter, claim.id, claim.mostUsd);
    for (const meter of rated(claim)) rates.add(meter, { requests: 1, tokens: claim.tokens });
    return { reservedAt: now };
  }

  /** Admits a running request again with a larger claim, which takes the place of its hold. */
  extend(claim: Claim): Denial | undefined {
    const budgets = new Budgets(this.#sql, Date.now());
    const denial = budgeted(claim)
      .flatMap((meter) => budgets.statuses(meter))
      .map((status) => budgets.deny(status, claim.usd ?? 0, claim.id))
      .find(Boolean);
    if (!denial) for (const meter of budgeted(claim)) budgets.hold(meter, claim.id, claim.mostUsd);
    return denial;
  }

  async settle(claim: Claim, reservedAt: number, used: Amount): Promise<void> {
    const now = Date.now();
    const budgets = new Budgets(this.#sql, now);
    const rates = new Rates(this.#sql, now);
    for (const meter of budgeted(claim)) budgets.settle(meter, claim.id, used.usd ?? 0);
    for (const meter of rated(claim)) rates.correct(meter, reservedAt, used.tokens - claim.tokens);
    if (!claim.hasWebhooks) return;
    const statuses = budgeted(claim).flatMap((meter) => budgets.statuses(meter));
    await this.#raise(
      claim.tenantId,
      statuses.map((status) => budgetAlert(status, "spent", claim.names)),
    );
  }

  recount(meterId: string): void {
    new Budgets(this.#sql, Date.now()).reconcileNextTime(meterId);
  }

  async observe(tenantId: string, observation: Observation): Promise<void> {
    await this.#raise(tenantId, trafficAlerts(this.#sql, observation, Date.now()));
  }

  async erase(): Promise<void> {
    await this.ctx.storage.deleteAlarm();
    this.#hasTables = false;
    await this.ctx.storage.deleteAll();
  }

  override async alarm(): Promise<void> {
    await this.#outbox.flush();
  }

  async #raise(tenantId: string, alerts: (Alert | undefined)[]): Promise<void> {
    const outbox = this.#outbox;
    const added = alerts.filter((alert) => alert && outbox.add(tenantId, alert));
    if (added.length > 0) await outbox.flush();
  }

  async #reconcile(tenantId: string, meter: Meter): Promise<void> {
    const budgets = new Budgets(this.#sql, Date.now());
    if (!budgets.isDueToReconcile(meter)) return;
    const counted = budgets.isCounted(meter);
    const reading = within(counted ? 1_000 : 5_000, spentInLedger(this.env, tenantId, meter, Date.now()));
    const ledger = await reading.catch((error): undefined => {
      // A meter that has been counting can go on alone. A new one would be guessing.
      if (!counted) throw error;
      log("warn", "budget_not_reconciled", { tenantId, cause: causeOf(error) });
    });
    budgets.reconcile(meter, ledger);
  }
}
