import { within } from "../deadline.ts";
import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import type { Claim, Verdict } from "./limiter.ts";
import { type Denial, hasBudget, hasRate, type Limits, NO_LIMITS } from "./schema.ts";

export { Limiter } from "./limiter.ts";

interface Use {
  tokens: number;
  /** Undefined when the price is unknown. */
  usd: number | undefined;
}

/** A call's likely use. */
export interface Want extends Use {
  /** The most that it can cost, if that is more. */
  mostUsd?: number;
}

export interface Reservation {
  /**
   * Reserves for one more call, or throws a refusal. If the calls so far have ended, `lastUsd` is what the
   * last of them cost, and the rest of what was held for them is given back.
   */
  extend(want: Want, lastUsd?: number): Promise<void>;
  /** Replaces the estimate with what was used. Only the first call counts, and it never throws. */
  settle(used: Use): Promise<void>;
}

const NOTHING_RESERVED: Reservation = { extend: async () => {}, settle: async () => {} };

const BUDGET_DEADLINE_MS = 10_000;

const refusalOf = ({ code, message, retryAfterSeconds }: Denial): Refusal =>
  new Refusal(429, code, message, retryAfterSeconds);

const unverifiable = (): Refusal =>
  new Refusal(503, "budget_unverifiable", "The budget cannot be checked just now. Try again.", 5);

function unpriced(tenantId: string, model: string): Refusal {
  const name = JSON.stringify(model.slice(0, 200));
  return new Refusal(
    400,
    "unpriced_model",
    `A dollar budget applies, but the price of ${name} is unknown. Add it to the tenant's prices, ` +
      `in dollars per million tokens: PATCH /api/tenants/${tenantId}/settings with ` +
      `{"prices": {${name}: {"input": 3, "output": 15}}} and any prices already set.`,
  );
}

/** Claims a request's estimated use from every limit that applies, or refuses it. */
export async function reserve(
  env: Env,
  { tenantId, meters, hasWebhooks, tenantName, ownerId, ownerName, keyId, keyName }: Principal,
  want: Want & { model: string; subscription: boolean },
): Promise<Reservation> {
  const budgeted = !want.subscription && meters.some((meter) => hasBudget(meter.limits));
  if (!budgeted && !meters.some((meter) => hasRate(meter.limits))) return NOTHING_RESERVED;
  if (budgeted && want.usd === undefined) throw unpriced(tenantId, want.model);

  // An estimate comes from the caller's max_tokens, and a negative one must not earn credit.
  const usd = budgeted ? Math.max(0, want.usd || 0) : null;
  const mostUsd = Math.max(usd ?? 0, want.mostUsd || 0);
  const tokens = Math.max(0, Math.ceil(want.tokens || 0));
  const names = { tenantName, ownerId, ownerName, keyId, keyName };
  const claim: Claim = {
    id: crypto.randomUUID(),
    tenantId,
    meters,
    hasWebhooks,
    names,
    tokens,
    usd,
    mostUsd,
  };
  let answer: Verdict;
  try {
    const asking = retrying<Verdict>(() => env.LIMITER.getByName(tenantId).reserve(claim));
    answer = await within(budgeted ? BUDGET_DEADLINE_MS : 1_000, asking);
  } catch (error) {
    log("error", "limiter_unreachable", { tenantId, cause: causeOf(error) });
    // A rate only smooths traffic, but a budget is a promise about money.
    if (!budgeted) return NOTHING_RESERVED;
    throw unverifiable();
  }
  if ("denial" in answer) throw refusalOf(answer.denial);

  const { reservedAt } = answer;
  let settled = false;
  let [spentUsd, heldUsd] = [0, mostUsd];
  return {
    async extend(more, lastUsd) {
      if (!budgeted) return;
      spentUsd += lastUsd ?? 0;
      const before = lastUsd === undefined ? heldUsd : spentUsd;
      const larger = {
        ...claim,
        usd: before + (more.usd ?? 0),
        mostUsd: before + (more.mostUsd ?? more.usd ?? 0),
      };
      const asking = retrying<Denial | undefined>(() => env.LIMITER.getByName(tenantId).extend(larger));
      const denial = await within(BUDGET_DEADLINE_MS, asking).catch((error) => {
        log("error", "limiter_unreachable", { tenantId, cause: causeOf(error) });
        throw unverifiable();
      });
      if (denial) throw refusalOf(denial);
      heldUsd = larger.mostUsd;
    },
    async settle(used) {
      if (settled) return;
      settled = true;
      try {
        const amount = { tokens: used.tokens, usd: used.usd ?? usd };
        await retrying(() => env.LIMITER.getByName(tenantId).settle(claim, reservedAt, amount));
      } catch (error) {
        // The hold expires, and the ledger supplies the cost when the meter is next reconciled.
        log("error", "settlement_lost", { tenantId, cause: causeOf(error) });
      }
    },
  };
}

/** Spending is not counted while a meter has no budget, so a changed budget must start from the ledger. */
export async function recount(
  env: Env,
  tenantId: string,
  meterId: string,
  changes: Partial<Limits>,
): Promise<void> {
  if (!hasBudget({ ...NO_LIMITS, ...changes })) return;
  // Failing this, it happens by itself within minutes.
  await retrying(() => env.LIMITER.getByName(tenantId).recount(meterId)).catch((error) =>
    log("warn", "budget_not_recounted", { tenantId, cause: causeOf(error) }),
  );
}
