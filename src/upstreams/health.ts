// An upstream that keeps failing for a model is skipped for a while, and then probed by one request.
// Each isolate counts failures for itself, and tells the others of an outage through D1.
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { upstreamHealth } from "../isolate.ts";
import type { Outage, Principal } from "../tenancy/principal.ts";

/** They must be different requests, so that one which the provider always fails on cannot move everyone. */
const FAILURES_IN_A_ROW = 5;
const SKIP_MS = 30_000;

export interface Health {
  /** The requests that have failed since the last answer. */
  failed: string[];
  isDown: boolean;
  skipUntil: number;
  /** An outage on record from before this time is over. */
  answeredAt: number;
  recordedAt?: number;
}

/** One model at one of a tenant's upstreams. Providers are overloaded and limited model by model. */
export class HealthCheck {
  readonly #key: [tenantId: string, upstream: string, model: string];
  readonly #recorded: Outage | undefined;

  constructor({ tenantId, outages }: Principal, upstream: string, model: string) {
    this.#key = [tenantId, upstream, model.slice(0, 300)];
    this.#recorded = outages.find((outage) => outage.upstream === upstream && outage.model === this.#key[2]);
  }

  /** What this isolate knows, with any newer outage that another has put on record. */
  get #health(): Health {
    const own = upstreamHealth.get(this.#key.join(" ")) ?? {
      failed: [],
      isDown: false,
      skipUntil: 0,
      answeredAt: 0,
    };
    if (!this.#recorded || this.#recorded.failedAt <= own.answeredAt) return own;
    return {
      ...own,
      isDown: true,
      skipUntil: Math.max(own.skipUntil, this.#recorded.failedAt + SKIP_MS),
    };
  }

  get isDown(): boolean {
    return this.#health.isDown;
  }

  /** Whether to pass it over. When its rest is up, the first to ask becomes the probe, and the others go on passing. */
  skip(now: number): boolean {
    if (!this.isDown) return false;
    if (now < this.#health.skipUntil) return true;
    this.#set({ skipUntil: now + SKIP_MS });
    return false;
  }

  async noteFailure(env: Env, request: string, status: number, now: number): Promise<void> {
    const wasDown = this.isDown;
    const failed = [...new Set([...this.#health.failed, request])].slice(-FAILURES_IN_A_ROW);
    this.#set({ failed, isDown: wasDown || failed.length === FAILURES_IN_A_ROW, skipUntil: now + SKIP_MS });
    const isOnRecord = wasDown && now - (this.#health.recordedAt ?? 0) < SKIP_MS;
    if (!this.isDown || isOnRecord) return;
    this.#set({ recordedAt: now });
    await env.DB.prepare(
      "INSERT INTO outages VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE SET failed_at = ?4, status = ?5",
    )
      .bind(...this.#key, now, status)
      .run();
  }

  async noteAnswer(env: Env, now: number): Promise<void> {
    const { isDown } = this;
    this.#set({ failed: [], isDown: false, answeredAt: now });
    if (isDown)
      await env.DB.prepare("DELETE FROM outages WHERE tenant_id = ? AND upstream = ? AND model = ?")
        .bind(...this.#key)
        .run();
  }

  #set(changes: Partial<Health>): void {
    upstreamHealth.set(this.#key.join(" "), { ...this.#health, ...changes });
  }
}

/** An outage that no request has probed for a day says nothing about today. */
export async function sweepOutages(env: Env, now: number): Promise<void> {
  await env.DB.prepare("DELETE FROM outages WHERE failed_at < ?")
    .bind(now - DAY_MS)
    .run();
}
