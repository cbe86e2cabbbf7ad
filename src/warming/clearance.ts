// Everything that is checked before each renewal. It is read afresh, so that a change stops renewals at once.
import type { Env } from "../env.ts";
import { wasInUse } from "../metering/pauses.ts";
import { type Pause, renewalCost, renewalIntervalMs, renewalsFor } from "../planner/caching/pauses.ts";
import { principalOfKey } from "../tenancy/authenticate.ts";
import type { Principal, RenewalBackoff } from "../tenancy/principal.ts";
import type { HeldPause } from "./held.ts";
import { pauseCountsOf, renewalSpendOn } from "./store.ts";

export interface Clearance {
  principal: Principal;
  expectedUsd: number;
}

export function backoffOf(
  { renewalBackoffs }: Principal,
  upstream: string,
  model: string,
): RenewalBackoff | undefined {
  return renewalBackoffs.find((backoff) => backoff.upstream === upstream && backoff.model === model);
}

export const keepsWarm = ({ policy, paused }: Principal): boolean => policy.keepWarm && !paused;

/** Returns nothing if the pause gets no more renewals. */
export async function clearToRenew(env: Env, held: HeldPause): Promise<Clearance | undefined> {
  const { entry, prompt, kind, rates } = held;
  const now = Date.now();
  const [principal, counts, spentToday, isShared] = await Promise.all([
    principalOfKey(env, entry.keyId),
    pauseCountsOf(env, entry),
    renewalSpendOn(env, entry.tenantId, now),
    wasInUse(env, entry.tenantId, entry.model, now, entry.conversationId),
  ]);
  if (!principal || !keepsWarm(principal)) return undefined;
  if (now < (backoffOf(principal, entry.upstream, entry.model)?.until ?? 0)) return undefined;

  const sharedTokens = isShared ? held.preambleTokens : 0;
  const pause: Pause = {
    ...prompt,
    sharedTokens,
    kind,
    rates,
    allowance: 0,
    maxMs: principal.policy.keepWarmMinutes * 60_000,
  };
  const expectedUsd = renewalCost(pause);
  // The client's own renewals count as steps of the pause too.
  const steps = Math.round((held.readAt - entry.at) / renewalIntervalMs(prompt.lifetimeMs));
  const wanted = renewalsFor({ ...pause, allowance: held.allowance + steps * expectedUsd }, counts);
  const isWithinDay = spentToday + expectedUsd <= principal.settings.keepWarmDailyUsd;
  return wanted > steps && isWithinDay ? { principal, expectedUsd } : undefined;
}
