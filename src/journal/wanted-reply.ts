import type { ReplyEntry, ReplyMarks } from "../planner/entries.ts";
import { type Asker, chooseReply, marksOf } from "../planner/history/replies.ts";
import type { Turn } from "../protocols/shape.ts";
import { type Copy, copyOf, replyCopyNames } from "./copies.ts";
import type { ShardAddress } from "./registry.ts";
import { answers, type ReplyQuery } from "./reply-keys.ts";
import type { Opened } from "./seal.ts";

interface Place {
  /** The keys of the step that the reply opens, and of the one before it. */
  step: string;
  after: string;
  isLast: boolean;
}

/** A reply in the client's history whose own entry is needed. */
export class WantedReply {
  readonly step: string;
  readonly query: ReplyQuery;
  /** The likeliest entry that this isolate has filed. */
  readonly copy: Copy | undefined;
  readonly #marks: ReplyMarks;
  readonly #asker: Asker;

  constructor(address: ShardAddress, asker: Asker, turn: Turn, { step, after, isLast }: Place) {
    this.step = step;
    this.#asker = asker;
    this.#marks = marksOf(after, turn);
    const { identity, calls = false } = this.#marks;
    this.query = { ...(!isLast && { unless: step }), after, identity, asker: asker.key, calls };
    this.copy = replyCopyNames(this.query)
      .map((name) => copyOf(address, name))
      .find(Boolean);
  }

  /** Chooses among the isolate's copy and those of a read's rows that answer this reply's history. */
  choose(rows: Opened[] = []): ReplyEntry | undefined {
    const { copy, query } = this;
    const filed = rows.filter(({ key }) => answers(key, query));
    const all = copy && !filed.some(({ key }) => key === copy.key) ? [...filed, copy] : filed;
    return chooseReply(
      all.map(({ entry }) => entry as ReplyEntry),
      this.#marks,
      this.#asker,
    );
  }
}
