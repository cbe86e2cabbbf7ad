import { DurableObject } from "cloudflare:workers";
import { LRUCache } from "lru-cache";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { hourAdvantageIn } from "../planner/caching/lifetime.ts";
import { LONGEST_PAUSE_MS, SHORTEST_PAUSE_MS } from "../planner/caching/pause-odds.ts";
import { renewalIntervalMs } from "../planner/caching/pauses.ts";
import type { Renewed } from "../planner/inputs.ts";
import { clearToRenew } from "./clearance.ts";
import type { Held, HeldPause, SealedBlock } from "./held.ts";
import { PauseTable, WARMER_TABLES } from "./pauses.ts";
import { renew } from "./renew.ts";
import { countPauseOf } from "./store.ts";

/** An owner with more conversations in a pause than this is a fleet of jobs, and the rest go unrenewed. */
const MAX_PAUSES = 500;
/** Each renewal holds a whole body in memory. */
const AT_ONCE = 3;
/** The waits before a renewal that was turned away is tried again. Together they fit in the margin. */
const RETRY_WAITS_MS = [1000, 2000, 4000, 8000];
/** A request that comes back usually replaces its held one by then, and reuses the blocks. */
const REPLACEMENT_MS = 3 * 60_000;
const EVERYTHING = "";

/** One per owner. It holds the last request of each conversation, and renews its cache from an alarm. */
export class Warmer extends DurableObject<Env> {
  #hasTables = false;
  /** When each run or conversation was ended. A request is held just after its response, which can be later. */
  readonly #endedAt = new LRUCache<string, number>({ max: MAX_PAUSES });

  /** Made on first use, so that an idle object stores nothing and is not billed. */
  get #pauses(): PauseTable {
    const { sql } = this.ctx.storage;
    if (!this.#hasTables) sql.exec(WARMER_TABLES);
    this.#hasTables = true;
    return new PauseTable(sql);
  }

  /**
   * Makes this the request that its conversation's renewals repeat, and adds to the conversation's
   * allowance. Returns the names of the blocks that are still needed. It is safe to repeat.
   */
  async hold(held: Held, addedAllowance: number, blocks: SealedBlock[]): Promise<string[]> {
    const { entry, thread, run, prompt } = held;
    const names = [EVERYTHING, entry.conversationId, ...(run ? [run] : [])];
    if (names.some((name) => entry.at <= (this.#endedAt.get(name) ?? -Infinity))) return [];
    const pauses = this.#pauses;
    const replaced = pauses.where(
      "conversation = ? OR pause ->> 'thread' = ?",
      entry.conversationId,
      thread ?? null,
    );
    if (replaced.some((old) => old.entry.at > entry.at)) return [];
    if (replaced.length === 0 && pauses.size >= MAX_PAUSES) return [];
    for (const old of replaced) if (old.entry.conversationId !== entry.conversationId) pauses.remove(old);
    const [old] = replaced;
    const pause =
      old?.entry.id === entry.id
        ? { ...old, ...held }
        : {
            ...held,
            allowance: (old?.allowance ?? 0) + addedAllowance,
            hourAdvantage: old?.hourAdvantage ?? 0,
            renewals: 0,
            retries: 0,
            readAt: entry.at,
          };
    const dueAt = pause.readAt + renewalIntervalMs(prompt.lifetimeMs);
    const missing = pauses.saveWithBlocks(pause, dueAt, blocks);
    await this.#ringBy(dueAt);
    return missing;
  }

  /** A request has come that continues the one with this key. Its renewals stop. It is safe to repeat. */
  async resume(key: string, at: number): Promise<Renewed> {
    const [pause] = this.#withKey(key);
    const byClientAt = this.#pauses.clientRenewalOf(key);
    if (!pause) {
      await this.#tidy();
      return { byGatewayAt: undefined, byClientAt };
    }
    const { entry, rates, prompt, renewals, readAt, allowance, counted } = pause;
    if (!counted) this.ctx.waitUntil(this.#count(pause, at - entry.at));
    const had = { sent: renewals, isWarm: at <= readAt + prompt.lifetimeMs };
    const prices = { read: rates.cacheRead / rates.input, write: rates.cacheWrite / rates.input };
    const hourAdvantage = pause.hourAdvantage + (counted ? 0 : hourAdvantageIn(at - entry.at, had, prices));
    this.#pauses.save({ ...pause, hourAdvantage, stopped: true, counted: true }, at + REPLACEMENT_MS);
    await this.#ringBy(at + REPLACEMENT_MS);
    return {
      byGatewayAt: renewals > 0 ? readAt : undefined,
      byClientAt,
      allowance: allowance / rates.input,
      hourAdvantage,
    };
  }

  /** The client has renewed the cache of the requests with these keys itself, so ours can wait. */
  async noteClientRenewal(keys: string[], at: number): Promise<void> {
    for (const key of keys) this.#pauses.noteClientRenewal(key, at);
    for (const pause of keys.flatMap((key) => this.#withKey(key))) {
      if (!pause.stopped)
        this.#pauses.save({ ...pause, readAt: at }, at + renewalIntervalMs(pause.prompt.lifetimeMs));
    }
    await this.#tidy();
  }

  /** Forgets the request that a conversation or a thread has held. A later one can be held again. */
  async release(conversationId: string, thread: string | undefined): Promise<void> {
    await this.#remove("conversation = ? OR pause ->> 'thread' = ?", conversationId, thread ?? null);
  }

  /** Forgets a conversation that was deleted, or all of them. */
  async erase(conversationId: string | undefined): Promise<void> {
    this.#endedAt.set(conversationId ?? EVERYTHING, Date.now());
    await (conversationId === undefined ? this.#erase() : this.release(conversationId, undefined));
  }

  /** Forgets the conversations of a client that has exited, and counts their pauses as never ending. */
  async endRun(run: string): Promise<void> {
    this.#endedAt.set(run, Date.now());
    const ended = await this.#remove("pause ->> 'run' = ?", run);
    for (const pause of ended) {
      const wasLong = Date.now() - pause.entry.at >= SHORTEST_PAUSE_MS;
      if (wasLong && !pause.counted) await this.#count(pause, Infinity);
    }
  }

  override async alarm(): Promise<void> {
    const nextDue = (): HeldPause | undefined =>
      this.#pauses.where("due_at <= ? ORDER BY due_at LIMIT 1", Date.now())[0];
    const work = async (): Promise<void> => {
      for (let pause = nextDue(); pause; pause = nextDue()) await this.#attendTo(pause);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    await this.#tidy();
  }

  async #attendTo(pause: HeldPause): Promise<void> {
    const now = Date.now();
    if (now >= pause.entry.at + LONGEST_PAUSE_MS) {
      this.#pauses.remove(pause);
      return pause.counted ? undefined : this.#count(pause, Infinity);
    }
    if (pause.stopped) return this.#dropContent(pause);
    // The next time is on record before anything is sent, so an alarm that rings twice finds nothing due.
    const dueAt = now + renewalIntervalMs(pause.prompt.lifetimeMs);
    this.#pauses.save(pause, dueAt);
    try {
      const clearance = await clearToRenew(this.env, pause);
      // The conversation may have come back while D1 was asked.
      if (this.#pauses.current(pause)?.stopped) return;
      const blocks = clearance && this.#pauses.current(pause) && this.#pauses.blocksOf(pause);
      const result = blocks ? await renew(this.env, pause, clearance, blocks) : undefined;
      const current = this.#pauses.current(pause);
      if (!current) return;
      const allowance = current.allowance - (result?.costUsd ?? 0);
      const wait = result?.outcome === "busy" ? RETRY_WAITS_MS[current.retries] : undefined;
      if (wait !== undefined)
        return this.#pauses.save({ ...current, allowance, retries: current.retries + 1 }, Date.now() + wait);
      if (result?.outcome !== "read" && result?.outcome !== "wrote") return this.#dropContent(current);
      const renewed = { ...current, allowance, renewals: current.renewals + 1, retries: 0, readAt: now };
      if (result.outcome === "read") this.#pauses.save(renewed, dueAt);
      else this.#dropContent(renewed);
    } catch (error) {
      // What cannot be checked is not spent.
      log("warn", "renewal_failed", { tenantId: pause.entry.tenantId, cause: causeOf(error) });
      const current = this.#pauses.current(pause);
      if (current) this.#dropContent(current);
    }
  }

  /** The request and its credential go. What stays tells a late return what was renewed, and how long it paused. */
  #dropContent(pause: HeldPause): void {
    this.#pauses.saveWithBlocks(
      { ...pause, stopped: true, envelope: "", blocks: [] },
      pause.entry.at + LONGEST_PAUSE_MS,
    );
  }

  async #remove(condition: string, ...values: SqlStorageValue[]): Promise<HeldPause[]> {
    const removed = this.#pauses.where(condition, ...values);
    for (const pause of removed) this.#pauses.remove(pause);
    await this.#tidy();
    return removed;
  }

  #withKey(key: string): HeldPause[] {
    return this.#pauses.where("? IN (SELECT value FROM json_each(pause, '$.keys'))", key);
  }

  async #count({ entry, kind }: HeldPause, pauseMs: number): Promise<void> {
    await countPauseOf(this.env, entry, kind, pauseMs).catch((error) =>
      log("warn", "pause_not_counted", { tenantId: entry.tenantId, cause: causeOf(error) }),
    );
  }

  /** An alarm that is too early is left, because setting one is a row written and ringing it is cheaper. */
  async #ringBy(dueAt: number): Promise<void> {
    if (dueAt < ((await this.ctx.storage.getAlarm()) ?? Infinity)) await this.ctx.storage.setAlarm(dueAt);
  }

  async #tidy(): Promise<void> {
    const next = this.#pauses.nextDue(Date.now(), LONGEST_PAUSE_MS);
    if (next === null) return this.#erase();
    if (next !== (await this.ctx.storage.getAlarm())) await this.ctx.storage.setAlarm(next);
  }

  async #erase(): Promise<void> {
    await this.ctx.storage.deleteAlarm();
    this.#hasTables = false;
    await this.ctx.storage.deleteAll();
  }
}
