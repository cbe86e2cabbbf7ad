import { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import type { Env } from "../../env.ts";
import { Digest } from "../../json/digest.ts";
import { causeOf, log } from "../../log.ts";
import type { Turn } from "../../protocols/shape.ts";
import { within } from "../../tenancy/deadline.ts";
import type { Principal } from "../../tenancy/principal.ts";
import type { ReplyEntry, StepEntry } from "../entries.ts";
import type { Records } from "../replay.ts";
import { replyKeyAt, type Step } from "../steps.ts";
import type { Found, Row } from "./object.ts";
import { formerPlace, type Place, shardAt } from "./registry.ts";

const FORMAT = 1;
/** A shard's first use can take a few hundred milliseconds, and giving up risks a changed prefix. */
const DEADLINE_MS = 3000;
const LOOKUP_MS = 500;
const DAY_MS = 24 * 60 * 60_000;
/** A decoded entry's weight beside its text: objects, and the fingerprints kept with it. */
const ENTRY_OVERHEAD = 1000;

interface Copy {
  entry: StepEntry | ReplyEntry;
  /** Nothing while the journal has yet to accept the entry. */
  epoch: string | undefined;
}

/**
 * Step entries never change, so an isolate keeps those that it has decoded and asks only for the rest.
 * It also keeps what it could not write, which carries a conversation through an outage.
 */
const copies = new LRUCache<string, Copy>({ maxSize: 16 * 1024 * 1024 });

/** One request's dealings with the journal. It never throws: a failure only clears `reachable`. */
export class JournalSession implements Records {
  readonly steps = new Map<string, StepEntry>();
  readonly replies = new Map<string, ReplyEntry>();
  reachable = true;
  place: Place;
  readonly #env: Env;
  readonly #principal: Principal;
  readonly #unsaved = new Map<string, StepEntry>();

  constructor(env: Env, principal: Principal, opening: Step | undefined) {
    this.#env = env;
    this.#principal = principal;
    const { tenantId, ownerId, settings } = principal;
    const name = new Digest().text(tenantId).text(ownerId);
    this.place = {
      shard: name.text(opening?.key ?? "").finish(),
      jurisdiction: settings.journalJurisdiction,
    };
  }

  async read(steps: Step[], turns: Turn[]): Promise<void> {
    if (steps.every(({ replyTurn }) => replyTurn === undefined)) return;
    await this.#attempt("read", () => this.#read(steps, turns));
    if (!this.reachable || this.#holdsFirstReply(steps)) return;
    const former = await within(LOOKUP_MS, formerPlace(this.#env, this.place)).catch(() => undefined);
    if (!former) return;
    const home = this.place;
    this.place = former;
    await this.#attempt("read", () => this.#read(steps, turns));
    if (!this.#holdsFirstReply(steps)) this.place = home;
  }

  /** Whether the conversation's pins are on record. */
  get knowsConversation(): boolean {
    const copied = [...this.steps.values()].map(({ reply }) => reply);
    return [...copied, ...this.replies.values()].some((reply) => reply?.pins);
  }

  #holdsFirstReply(steps: Step[]): boolean {
    const key = steps.find(({ replyTurn }) => replyTurn !== undefined)?.key ?? "";
    return this.steps.has(key) || this.replies.has(key);
  }

  /** Returns whether these entries now stand. If not, the plan must be made again from those that do. */
  async write(conversationId: string, entries: ReadonlyMap<string, StepEntry>): Promise<boolean> {
    const all = new Map([...this.#unsaved, ...entries]);
    if (all.size === 0) return true;
    const rows = await Promise.all([...all].map((pair) => this.#seal(...pair)));
    let found: Found | undefined;
    if (this.reachable) {
      await this.#attempt("write", async () => {
        const answer = await this.#send(conversationId, rows, []);
        for (const [key, entry] of await this.#open(answer.rows)) all.set(key, entry as StepEntry);
        found = answer;
      });
    }
    const dropsFold = !found && [...entries.values()].some(({ fold }) => fold);
    for (const { key, sealed } of rows) {
      const whole = all.get(key) as StepEntry;
      // A fold that is not on record could not be replayed by another isolate.
      const entry = found || !entries.has(key) ? whole : { ...whole, fold: undefined };
      this.#keep(key, entry, found?.epoch, sealed.length);
      this.steps.set(key, entry);
    }
    this.#unsaved.clear();
    return !dropsFold && !found?.rows.length;
  }

  /** Another isolate may replace a reply's entry, so its copy only stands in when the journal has none. */
  async writeReply(conversationId: string, key: string, entry: ReplyEntry): Promise<void> {
    const row = await this.#seal(key, entry);
    this.#keep(key, entry, undefined, row.sealed.length);
    await this.#attempt("write_reply", async () => {
      const { epoch } = await this.#send(conversationId, [], [row]);
      this.#keep(key, entry, epoch, row.sealed.length);
    });
  }

  async #read(steps: Step[], turns: Turn[]): Promise<void> {
    const epochs = new Set<string>();
    const stepKeyOf = new Map<string, string>();
    const wanted: string[] = [];
    for (const [index, { key }] of steps.entries()) {
      const copy = copies.get(this.#nameOf(key));
      if (copy) this.steps.set(key, copy.entry as StepEntry);
      if (copy?.epoch !== undefined) {
        epochs.add(copy.epoch);
        continue;
      }
      if (copy) this.#unsaved.set(key, copy.entry as StepEntry);
      wanted.push(key);
      const replyKey = replyKeyAt(steps, index, turns);
      if (!replyKey) continue;
      stepKeyOf.set(replyKey, key);
      const reply = copies.get(this.#nameOf(replyKey));
      if (reply?.epoch !== undefined) epochs.add(reply.epoch);
      if (reply) this.replies.set(key, reply.entry as ReplyEntry);
    }

    const { epoch, rows } = await shardAt(this.#env, this.place).read([...wanted, ...stepKeyOf.keys()]);
    const opened = await this.#open(rows);
    // An answer that comes after the deadline must not change what the plan was made from.
    if (!this.reachable) return;
    if ([...epochs].some((held) => held !== epoch)) {
      for (const key of [...this.steps.keys(), ...stepKeyOf.keys()]) copies.delete(this.#nameOf(key));
      this.steps.clear();
      this.replies.clear();
      this.#unsaved.clear();
      return this.#read(steps, turns);
    }
    for (const [key, entry, size] of opened) {
      const stepKey = stepKeyOf.get(key);
      if (stepKey) this.replies.set(stepKey, entry as ReplyEntry);
      else {
        this.#keep(key, entry, epoch, size);
        this.#unsaved.delete(key);
        this.steps.set(key, entry as StepEntry);
      }
    }
  }

  async #attempt(action: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await within(DEADLINE_MS, work());
      return true;
    } catch (error) {
      log("warn", "journal_unreachable", {
        action,
        tenantId: this.#principal.tenantId,
        cause: causeOf(error),
      });
      this.reachable = false;
      return false;
    }
  }

  async #send(conversationId: string, steps: Row[], replies: Row[]): Promise<Found> {
    const retentionMs = this.#principal.settings.journalRetentionDays * DAY_MS;
    return shardAt(this.#env, this.place).write({ conversationId, retentionMs, steps, replies });
  }

  async #seal(key: string, entry: Copy["entry"]): Promise<Row> {
    return { key, sealed: await this.#principal.cipher.seal(Buffer.from(JSON.stringify([FORMAT, entry]))) };
  }

  #open(rows: Row[]): Promise<[key: string, entry: Copy["entry"], size: number][]> {
    return Promise.all(
      rows.map(async ({ key, sealed }) => {
        const [format, entry] = JSON.parse(
          new TextDecoder().decode(await this.#principal.cipher.open(sealed)),
        );
        if (format !== FORMAT) throw new Error(`The journal holds format ${format}, from a later version.`);
        return [key, entry, sealed.length];
      }),
    );
  }

  #keep(key: string, entry: Copy["entry"], epoch: string | undefined, size: number): void {
    copies.set(this.#nameOf(key), { entry, epoch }, { size: size + ENTRY_OVERHEAD });
  }

  #nameOf(key: string): string {
    return `${this.place.shard}${this.place.jurisdiction ?? ""}${key}`;
  }
}
