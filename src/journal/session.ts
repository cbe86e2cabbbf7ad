import { DAY_MS } from "../days.ts";
import { within } from "../deadline.ts";
import type { Env } from "../env.ts";
import { Digest } from "../json/digest.ts";
import { causeOf, log } from "../log.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import type { ReplyEntry, ReplyOrigin, StepEntry } from "../planner/entries.ts";
import type { Asker } from "../planner/history/replies.ts";
import type { Step } from "../planner/history/steps.ts";
import type { Records } from "../planner/state.ts";
import type { Turn } from "../protocols/shape.ts";
import type { Principal } from "../tenancy/principal.ts";
import { copyOf, dropCopy, keepCopy, replyCopyNames } from "./copies.ts";
import { callShard, formerAddress, type ShardAddress } from "./registry.ts";
import { rowKeyOf } from "./reply-keys.ts";
import type { Found, Write, WritePrecondition } from "./rows.ts";
import { type Opened, openEntry, rowOf, sealEntry } from "./seal.ts";
import { WantedReply } from "./wanted-reply.ts";

/** A shard's first use can take a few hundred milliseconds, and giving up risks a changed prefix. */
const DEADLINE_MS = 3000;
const LOOKUP_MS = 500;
/** For an estimate in a shard that D1 does not list, and that no deletion would find. */
const UNLISTED_RETENTION_MS = 60 * 60_000;

/** Equal for two entries that forward their step alike. */
function effectOf({ parts, fold, reply = {} }: StepEntry): string {
  return JSON.stringify([parts, fold, reply.hidden, reply.note, reply.fold, reply.thinkingFrom]);
}

/** What the isolate's copies lack. */
interface Gaps {
  steps: string[];
  replies: WantedReply[];
  /** Of the copies that were used. */
  epochs: Set<string>;
}

/** One request's dealings with the journal. It never throws: a failure only clears `reachable`. */
export class JournalSession implements Records {
  readonly steps = new Map<string, StepEntry>();
  readonly replies = new Map<string, ReplyEntry>();
  reachable = true;
  /** The conversation was deleted while this request ran. */
  wasDeleted = false;
  address: ShardAddress;
  readonly asker: Asker;
  readonly #env: Env;
  readonly #principal: Principal;
  readonly #history: Step[];
  readonly #turns: Turn[];
  readonly #unsaved = new Map<string, StepEntry>();
  #precondition: WritePrecondition | undefined;
  /** The conversation that this request has seen the journal accept a write for. */
  #written: string | undefined;
  /** The request's estimate, until a write has taken it. */
  #estimate: LedgerEntry | undefined;

  constructor(env: Env, principal: Principal, history: Step[], turns: Turn[], asker: Asker) {
    this.asker = asker;
    this.#history = history;
    this.#turns = turns;
    this.#env = env;
    this.#principal = principal;
    const { tenantId, ownerId, settings } = principal;
    const name = new Digest().text(tenantId).text(ownerId);
    this.address = {
      shard: name.text(history[0]?.key ?? "").finish(),
      jurisdiction: settings.journalJurisdiction,
    };
  }

  /**
   * An isolate that relayed the last reply itself already has all that it needs. If a write is to follow,
   * which can check that, the round trip is saved.
   */
  async read(willWrite: boolean): Promise<void> {
    if (this.#history.every(({ replyTurn }) => replyTurn === undefined)) return;
    const gaps = this.#useCopies();
    this.#precondition = willWrite ? this.#preconditionFor(gaps) : undefined;
    if (this.#precondition) return;
    await this.#attempt("read", () => this.#fill(gaps));
    if (!this.reachable || this.#holdsFirstReply()) return;
    const former = await within(LOOKUP_MS, formerAddress(this.#env, this.address)).catch(() => undefined);
    if (!former) return;
    for (const address of [former, this.address]) {
      this.address = address;
      const missing = this.#useCopies();
      if (this.reachable) await this.#attempt("read", () => this.#fill(missing));
      if (this.#holdsFirstReply()) return;
    }
  }

  /** Whether the conversation's pins are on record. */
  get knowsConversation(): boolean {
    return (
      this.steps.values().some(({ reply }) => reply?.pins) || this.replies.values().some(({ pins }) => pins)
    );
  }

  #holdsFirstReply(): boolean {
    const key = this.#history.find(({ replyTurn }) => replyTurn !== undefined)?.key ?? "";
    return this.steps.has(key) || this.replies.has(key);
  }

  /** Returns whether these entries now stand. If not, the plan must be made again from those that do. */
  async write(conversationId: string, entries: ReadonlyMap<string, StepEntry>): Promise<boolean> {
    const all = new Map([...this.#unsaved, ...entries]);
    if (all.size === 0) return true;
    const estimate = this.#takeEstimate(conversationId);
    const rows = await Promise.all([...all].map((pair) => sealEntry(this.#principal.cipher, ...pair)));
    const write = { ...this.#writeOf(conversationId, rows, []), estimate, precondition: this.#precondition };
    this.#precondition = undefined;
    const epoch = this.reachable ? await this.#attempt("write", () => this.#send(write)) : undefined;
    if (this.reachable && epoch === undefined) {
      await this.read(false);
      this.#estimate = estimate;
      return false;
    }
    if (epoch !== undefined) this.#written = conversationId;
    for (const row of rows) {
      const whole = all.get(row.key) as StepEntry;
      // A fold that is not on record could not be replayed by another isolate.
      const entry = this.reachable ? whole : { ...whole, fold: undefined };
      keepCopy(this.address, { ...row, entry }, epoch);
      this.steps.set(row.key, entry);
    }
    this.#unsaved.clear();
    return this.reachable || ![...entries.values()].some(({ fold }) => fold);
  }

  /** Lets later plans of this request treat entries as written. */
  assume(entries: ReadonlyMap<string, StepEntry>): void {
    for (const [key, entry] of entries) if (!this.steps.has(key)) this.steps.set(key, entry);
  }

  /** Another isolate may file a rival reply, so the copy is only trusted as far as the journal agrees. */
  async writeReply(after: string, at: number, entry: ReplyEntry & { origin: ReplyOrigin }): Promise<void> {
    const { origin } = entry;
    const { conversationId } = origin;
    const estimate = origin.unfinished === undefined ? undefined : this.#takeEstimate(conversationId);
    const row = await sealEntry(this.#principal.cipher, rowKeyOf(after, at, origin), entry);
    const names = replyCopyNames({ after, ...origin });
    for (const name of names) keepCopy(this.address, row, undefined, name);
    const write = {
      ...this.#writeOf(conversationId, [], [row]),
      estimate,
      continues: this.#written === conversationId,
    };
    const epoch = await this.#attempt("write_reply", () => this.#send(write));
    this.wasDeleted ||= epoch === undefined && this.reachable;
    for (const name of names.filter((each) => copyOf(this.address, each)?.key === row.key)) {
      if (epoch !== undefined) keepCopy(this.address, row, epoch, name);
      else if (this.reachable) dropCopy(this.address, name);
    }
  }

  /** Has the next write take along a ledger row for the request, in case it is cut off. */
  carry(estimate: LedgerEntry): void {
    this.#estimate = estimate;
  }

  /** Writes that row by itself, if no write has taken it. A failure says nothing about the conversation's entries. */
  async writeEstimate(conversationId: string, isListed: boolean): Promise<void> {
    const estimate = this.#takeEstimate(conversationId);
    if (!estimate || !this.reachable) return;
    const retention = isListed ? {} : { retentionMs: UNLISTED_RETENTION_MS };
    await this.#send({ ...this.#writeOf(conversationId, [], []), ...retention, estimate });
  }

  stillRunning(requestId: string): Promise<void> {
    return callShard(this.#env, this.address, (shard) => shard.stillRunning(requestId));
  }

  #takeEstimate(conversationId: string): LedgerEntry | undefined {
    const estimate = this.#estimate;
    this.#estimate = undefined;
    return estimate && { ...estimate, conversationId: estimate.conversationId && conversationId };
  }

  #useCopies(): Gaps {
    const gaps: Gaps = { steps: [], replies: [], epochs: new Set() };
    for (const held of [this.steps, this.replies, this.#unsaved]) held.clear();
    const last = this.#history.findLast(({ replyTurn }) => replyTurn !== undefined);
    for (const [index, step] of this.#history.entries()) {
      const { key, replyTurn } = step;
      const copy = copyOf(this.address, key);
      if (copy) this.steps.set(key, copy.entry as StepEntry);
      if (copy?.epoch !== undefined) gaps.epochs.add(copy.epoch);
      else {
        if (copy) this.#unsaved.set(key, copy.entry as StepEntry);
        gaps.steps.push(key);
      }
      // A step on record holds its reply's entry, but the last may be on record for a twin.
      const turn = this.#turns[replyTurn ?? -1];
      if (!turn || (copy?.epoch !== undefined && step !== last)) continue;
      const place = { step: key, after: this.#history[index - 1]?.key ?? "", isLast: step === last };
      const reply = new WantedReply(this.address, this.asker, turn, place);
      if (reply.copy?.epoch !== undefined) gaps.epochs.add(reply.copy.epoch);
      gaps.replies.push(reply);
      this.#choose(reply);
    }
    return gaps;
  }

  #choose(reply: WantedReply, rows?: Opened[]): void {
    const chosen = reply.choose(rows);
    if (chosen) this.replies.set(reply.step, chosen);
  }

  #preconditionFor({ steps, replies, epochs }: Gaps): WritePrecondition | undefined {
    const [reply] = replies;
    if (!reply?.copy?.epoch || replies.length > 1 || epochs.size > 1 || this.#unsaved.size > 0)
      return undefined;
    // Unless the reply's step is new, no write may follow to check anything.
    if (!steps.includes(reply.step) || this.replies.get(reply.step) !== reply.copy.entry) return undefined;
    return { epoch: reply.copy.epoch, reply: { query: reply.query, key: reply.copy.key } };
  }

  async #fill({ steps, replies, epochs }: Gaps): Promise<void> {
    const queries = replies.map(({ query }) => query);
    const { epoch, rows } = await callShard<Found>(this.#env, this.address, (shard) =>
      shard.read(steps, queries),
    );
    const opened = await Promise.all(rows.map((row) => openEntry(this.#principal.cipher, row)));
    // An answer that comes after the deadline must not change what the plan was made from.
    if (!this.reachable) return;
    if ([...epochs].some((held) => held !== epoch)) {
      for (const name of [...this.steps.keys(), ...queries.flatMap(replyCopyNames)])
        dropCopy(this.address, name);
      return this.#fill(this.#useCopies());
    }
    const stepKeys = new Set(steps);
    const stepRows = opened.filter(({ key }) => stepKeys.has(key));
    const refutes = ({ key, entry }: Opened): boolean => {
      const guess = this.#unsaved.get(key);
      return guess !== undefined && effectOf(guess) !== effectOf(entry as StepEntry);
    };
    if (stepRows.some(refutes)) this.#dropGuesses();
    for (const row of stepRows) {
      keepCopy(this.address, row, epoch);
      this.#unsaved.delete(row.key);
      this.steps.set(row.key, row.entry as StepEntry);
    }
    for (const reply of replies) this.#choose(reply, opened);
  }

  /** These were planned in an outage, on top of guesses that the journal has now shown to be wrong. */
  #dropGuesses(): void {
    for (const key of this.#unsaved.keys()) {
      dropCopy(this.address, key);
      this.steps.delete(key);
    }
    this.#unsaved.clear();
  }

  async #attempt<Result>(action: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await within(DEADLINE_MS, work());
    } catch (error) {
      log("warn", "journal_unreachable", {
        action,
        tenantId: this.#principal.tenantId,
        cause: causeOf(error),
      });
      this.reachable = false;
      return undefined;
    }
  }

  #send(write: Write): Promise<string | undefined> {
    return callShard(this.#env, this.address, (shard) => shard.write(write));
  }

  #writeOf(conversationId: string, steps: Opened[], replies: Opened[]): Write {
    const retentionMs = this.#principal.settings.journalRetentionDays * DAY_MS;
    return { conversationId, retentionMs, steps: steps.map(rowOf), replies: replies.map(rowOf) };
  }
}
