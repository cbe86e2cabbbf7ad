import type { Denial, Meter } from "./schema.ts";

export const RATE_TABLES = `
  CREATE TABLE IF NOT EXISTS rates (
    meter TEXT, second INTEGER, requests INTEGER, tokens INTEGER, PRIMARY KEY (meter, second)
  ) WITHOUT ROWID;`;

const WINDOW_SECONDS = 60;

type Use = { requests: number; tokens: number };

/** Requests and tokens over a sliding minute, counted by the second. */
export class Rates {
  readonly #sql: SqlStorage;
  readonly #second: number;

  constructor(sql: SqlStorage, now: number) {
    this.#sql = sql;
    this.#second = Math.floor(now / 1000);
  }

  deny(meter: Meter, tokens: number): Denial | undefined {
    this.#sql.exec(
      "DELETE FROM rates WHERE meter = ? AND second <= ?",
      meter.id,
      this.#second - WINDOW_SECONDS,
    );
    return (
      this.#denyOver(meter, "requests", meter.limits.requestsPerMinute, 1) ??
      this.#denyOver(meter, "tokens", meter.limits.tokensPerMinute, tokens)
    );
  }

  add(meter: Meter, use: Use): void {
    this.#sql.exec(
      `INSERT INTO rates VALUES (?1, ?2, ?3, ?4)
       ON CONFLICT DO UPDATE SET requests = requests + ?3, tokens = tokens + ?4`,
      ...[meter.id, this.#second, use.requests, use.tokens],
    );
  }

  /** Tokens beyond the estimate count now. Unused ones go back to the second that reserved them. */
  correct(meter: Meter, reservedAt: number, extraTokens: number): void {
    if (extraTokens > 0) this.add(meter, { requests: 0, tokens: extraTokens });
    if (extraTokens >= 0) return;
    const refund = "UPDATE rates SET tokens = max(0, tokens + ?) WHERE meter = ? AND second = ?";
    this.#sql.exec(refund, extraTokens, meter.id, Math.floor(reservedAt / 1000));
  }

  #denyOver(meter: Meter, unit: keyof Use, limit: number | null, wanted: number): Denial | undefined {
    if (limit === null) return undefined;
    const denial = (retryAfterSeconds: number, advice: string): Denial => ({
      code: "rate_limited",
      message: `This ${meter.of} is limited to ${limit} ${unit} a minute. ${advice}`,
      retryAfterSeconds,
    });
    if (wanted > limit) {
      return denial(
        WINDOW_SECONDS,
        `This request alone needs ${wanted}: shorten it, or have the limit raised.`,
      );
    }
    // Going back in time, the first second that overflows the limit is the one that has to age out.
    let total = wanted;
    const query = "SELECT * FROM rates WHERE meter = ? ORDER BY second DESC";
    for (const row of this.#sql.exec<Use & { second: number }>(query, meter.id).toArray()) {
      total += row[unit];
      const wait = row.second + WINDOW_SECONDS - this.#second;
      if (total > limit) return denial(wait, `Try again in ${wait} s.`);
    }
    return undefined;
  }
}
