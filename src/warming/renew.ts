// Sends one renewal, checks what it did to the cache, and books it.
import { waitUntil } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import type { Env } from "../env.ts";
import { reserve } from "../limits/index.ts";
import { log } from "../log.ts";
import { type Attempt, billFor, type Payer, priceEach } from "../metering/attempts.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import { record } from "../metering/ledger.ts";
import { exportSpans } from "../metering/otlp/export.ts";
import { routeOf } from "../protocols/routes.ts";
import { bodySplicerFor } from "../protocols/tolerant.ts";
import { Refusal } from "../refusal.ts";
import { openJson } from "../tenancy/cipher.ts";
import { checkModel } from "../tenancy/models.ts";
import type { Principal } from "../tenancy/principal.ts";
import { NO_USAGE } from "../tokens/usage.ts";
import { type Sent, sendAttempt } from "../upstreams/attempt.ts";
import { upstreamFor, upstreamsOf } from "../upstreams/config.ts";
import { upstreamAtRoot } from "../upstreams/defaults.ts";
import { backoffOf, type Clearance } from "./clearance.ts";
import type { Envelope, HeldPause } from "./held.ts";
import { backOff, endBackoff } from "./store.ts";

const DEADLINE_MS = 20_000;
/** A renewal that might reach the provider after the cache has expired would pay for a whole write. */
const LATEST_MS = 5000;
/** A renewal that read less than this share of the cached prompt found it gone, and wrote it again. */
const MIN_READ_SHARE = 0.8;

export interface Renewal {
  /** "busy" is worth another try at once. "refused" and "wrote" say that this upstream may not renew at all. */
  outcome: "read" | "wrote" | "busy" | "refused" | "failed";
  costUsd: number | undefined;
}

function outcomeOf(
  sent: Sent,
  { status, usage, estimated }: Attempt,
  cachedTokens: number,
): Renewal["outcome"] {
  if (usage && !estimated) return usage.cacheRead >= cachedTokens * MIN_READ_SHARE ? "read" : "wrote";
  // A refusal with a known cause, such as one caller's spending limit, says nothing about the upstream.
  if (sent.kind === "refused" && sent.failure.kind) return "failed";
  if (status === 400 || status === 404 || status === 422) return "refused";
  return status === undefined || status === 408 || status === 429 || status >= 500 ? "busy" : "failed";
}

function entryFor({ entry }: HeldPause, payer: Payer, attempt: Attempt): LedgerEntry {
  const bill = billFor(payer, [attempt]);
  return {
    ...entry,
    ...bill,
    id: `req_${crypto.randomUUID().replaceAll("-", "")}`,
    at: attempt.startedAt,
    purpose: "renewal",
    status: attempt.status ?? 502,
    outcome: attempt.usage && attempt.status ? "complete" : "failed",
    attempts: priceEach(payer, [attempt]),
    // A renewal is a loss until its conversation comes back.
    savings: { compression: 0, folds: 0, stabilisation: 0, lifetime: 0 - (bill.costUsd ?? 0), overhead: 0 },
    pauseMs: attempt.startedAt - entry.at,
    latencyMs: attempt.answeredAt - attempt.startedAt,
  };
}

/** Budgets count renewals. Rates are the client's own to use up, and no alert is raised for a refusal. */
function withoutRates(principal: Principal): Principal {
  const none = { requestsPerMinute: null, tokensPerMinute: null };
  const meters = principal.meters.map((meter) => ({ ...meter, limits: { ...meter.limits, ...none } }));
  return { ...principal, meters, hasWebhooks: false };
}

async function finished(
  sent: Sent,
  { entry, prompt }: HeldPause,
  route: ReturnType<typeof routeOf>,
  timedOut: boolean,
): Promise<Attempt> {
  const expected = { ...NO_USAGE, cacheRead: prompt.cachedTokens, input: prompt.plainTokens };
  // The provider may bill a renewal that was not waited for.
  if (sent.kind !== "accepted")
    return sent.finish(timedOut ? { usage: expected, estimated: true } : undefined);
  const protocol = route.protocols.find(({ name }) => name === entry.protocol) ?? route.protocols[0];
  const { usage } = bodySplicerFor(protocol).push(await sent.response.text().catch(() => ""));
  return sent.finish({ usage: usage ?? expected, estimated: !usage });
}

async function send(
  env: Env,
  held: HeldPause,
  { principal, expectedUsd }: Clearance,
  blocks: Uint8Array[],
): Promise<Renewal | undefined> {
  const { entry, prompt } = held;
  const { cipher, settings } = principal;
  const {
    baseUrl,
    usesStoredCredential,
    path,
    headers: pairs,
  } = await openJson<Envelope>(cipher, held.envelope);
  const headers = new Headers(pairs);
  const route = routeOf("POST", path.replace(/\?.*/, ""), headers);
  const isNamed = upstreamsOf(principal).some(({ name }) => name === entry.upstream);
  const upstream = await (isNamed
    ? upstreamFor(env, principal, entry.upstream)
    : upstreamAtRoot(env, principal, route.provider));
  if (upstream.baseUrl !== baseUrl) return undefined;
  const { model } = entry;
  checkModel(principal, model);
  const body = Buffer.concat(await Promise.all(blocks.map((block) => cipher.open(block))));

  const reservation = await reserve(env, withoutRates(principal), {
    model,
    subscription: false,
    tokens: 0,
    usd: expectedUsd,
  });
  if (Date.now() > held.readAt + prompt.lifetimeMs - LATEST_MS) {
    await reservation.settle({ tokens: 0, usd: 0 });
    return undefined;
  }
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const call = { purpose: "renewal", model, path, headers, body, signal } as const;
  const sent = await sendAttempt({ upstream, usesStoredCredential }, call);
  const attempt = await finished(sent, held, route, signal.aborted);
  const booked = entryFor(held, { subscription: false, prices: settings.prices }, attempt);
  waitUntil(exportSpans(env, principal, booked));
  await Promise.all([reservation.settle({ tokens: 0, usd: booked.costUsd }), record(env, booked)]);
  return { outcome: outcomeOf(sent, attempt, prompt.cachedTokens), costUsd: booked.costUsd };
}

/** Returns nothing if it is too late, or if the budget, the key or the upstream no longer allows the renewal. */
export async function renew(
  env: Env,
  held: HeldPause,
  clearance: Clearance,
  blocks: Uint8Array[],
): Promise<Renewal | undefined> {
  const { entry } = held;
  const renewal = await send(env, held, clearance, blocks).catch((error): undefined => {
    if (!(error instanceof Refusal)) throw error;
  });
  if (renewal?.outcome === "wrote" || renewal?.outcome === "refused") {
    const { tenantId, upstream, model } = entry;
    log("warn", "renewals_backed_off", { tenantId, upstream, model, cause: renewal.outcome });
    await backOff(env, entry, Date.now());
  } else if (renewal?.outcome === "read" && backoffOf(clearance.principal, entry.upstream, entry.model)) {
    await endBackoff(env, entry);
  }
  return renewal;
}
