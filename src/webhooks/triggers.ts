import { DAY_MS } from "../days.ts";
import { formatDollars } from "../dollars.ts";

export const EVENTS = [
  "budget.threshold",
  "budget.exhausted",
  "errors.spike",
  "cache.gateway_miss",
  "savings.negative",
  "upstream.failover",
] as const;

export interface Alert {
  type: (typeof EVENTS)[number];
  /** One sentence, in the field that Slack and its imitators display. */
  text: string;
  data: object;
  /** No other alert on this subject is sent until `quietUntil`. */
  subject: string;
  quietUntil: number;
}

/** What alerts need to know about a finished request. */
export interface Observation {
  requestId: string;
  failed: boolean;
  savedUsd: number;
  failover?: { from: string; to: string; model: string } | undefined;
  gatewayMiss: { conversationId: string | undefined; place: string; tokens: number } | undefined;
}

export const TRAFFIC_TABLES = `
  CREATE TABLE IF NOT EXISTS traffic (minute INTEGER PRIMARY KEY, requests INTEGER, failures INTEGER, savedUsd REAL);`;

const HOUR_MS = 3_600_000;
const SPIKE = { minutes: 5, failures: 10, share: 0.25 };
/** A whole day, because a fold costs money first and earns it back over later turns. */
const LOSS = { minutes: 24 * 60, requests: 20, usd: 0.1 };

/** Counts a request, and returns the alerts that it sets off. */
export function trafficAlerts(sql: SqlStorage, seen: Observation, now: number): Alert[] {
  const minute = Math.floor(now / 60_000);
  sql.exec("DELETE FROM traffic WHERE minute <= ?", minute - LOSS.minutes);
  sql.exec(
    `INSERT INTO traffic VALUES (?1, 1, ?2, ?3)
     ON CONFLICT DO UPDATE SET requests = requests + 1, failures = failures + ?2, savedUsd = savedUsd + ?3`,
    ...[minute, Number(seen.failed), seen.savedUsd],
  );
  const totals = (minutes: number): Record<"requests" | "failures" | "savedUsd", number> =>
    sql
      .exec<ReturnType<typeof totals>>(
        `SELECT total(requests) AS requests, total(failures) AS failures, total(savedUsd) AS savedUsd
           FROM traffic WHERE minute > ?`,
        minute - minutes,
      )
      .one();

  const alerts: Alert[] = [];
  const add = (type: Alert["type"], quietMs: number, data: object, text: string): void => {
    alerts.push({ type, text, data, subject: type, quietUntil: now + quietMs });
  };
  if (seen.gatewayMiss) {
    const text = `Trimtab broke a prompt cache in request ${seen.requestId}. This is a bug: please report it.`;
    add("cache.gateway_miss", HOUR_MS, { requestId: seen.requestId, ...seen.gatewayMiss }, text);
  }
  if (seen.failover) {
    const { from, to, model } = seen.failover;
    const text = `Requests for ${model} are going to the upstream ${to}, because ${from} is failing.`;
    alerts.push({
      type: "upstream.failover",
      text,
      data: { requestId: seen.requestId, ...seen.failover },
      subject: `${from} ${to}`,
      quietUntil: now + HOUR_MS,
    });
  }
  if (seen.failed) {
    const { requests, failures } = totals(SPIKE.minutes);
    if (failures >= SPIKE.failures && failures >= requests * SPIKE.share) {
      const text = `${failures} of ${requests} requests failed in the last ${SPIKE.minutes} minutes.`;
      add("errors.spike", HOUR_MS, { requests, failures, minutes: SPIKE.minutes }, text);
    }
  }
  if (seen.savedUsd < 0) {
    const { requests, savedUsd } = totals(LOSS.minutes);
    if (requests >= LOSS.requests && savedUsd <= -LOSS.usd) {
      const text = `Trimtab cost an estimated ${formatDollars(-savedUsd)} more than it saved in the last 24 hours.`;
      add("savings.negative", DAY_MS, { requests, savedUsd }, text);
    }
  }
  return alerts;
}
