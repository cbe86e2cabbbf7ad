import type { Json } from "../../json/node.ts";
import { reasoningAfterEdit } from "../../protocols/model-rules.ts";
import type { CallPart, Conversation, Part, ResultPart, Turn } from "../../protocols/shape.ts";
import type {
  AddedTool,
  Baseline,
  CacheSnapshot,
  Fold,
  FoldedSpan,
  HiddenExchange,
  Note,
  Outline,
  PartRecord,
  ReplyEntry,
  StoredView,
  TextRecord,
} from "../entries.ts";

export interface DraftCall {
  id: string;
  turn: number;
  part: CallPart;
  record: PartRecord;
}

/** One string of a tool result. */
export interface DraftText {
  id: string;
  turn: number;
  node: Json;
  result: ResultPart;
  call: DraftCall | undefined;
  record: TextRecord;
  /** What is forwarded now, which a fold may have made different from the record's. */
  view: StoredView | undefined;
}

export interface DraftTurn {
  index: number;
  source: Turn;
  /** Everything but the results' texts. */
  tokens: number;
  /** The share of `tokens` in system messages, which outlive a fold. */
  systemTokens: number;
  calls: DraftCall[];
  texts: DraftText[];
  note?: Note;
  hidden?: HiddenExchange;
  removedBy?: FoldedSpan;
  /** Its thinking followed a fold's edit. */
  lostThinking?: boolean;
}

/** A turn's tokens as the client sent it, and what each kind of change takes off or adds. */
export interface TurnSize {
  received: number;
  compressed: number;
  folded: number;
  added: number;
  sent: number;
}

export const viewTokensOf = ({ view, record }: DraftText): number => view?.tokens ?? record.tokens;

export function sum<T>(items: readonly T[], count: (item: T) => number): number {
  return items.reduce((total, item) => total + count(item), 0);
}

/** The conversation as it will be forwarded, built by replaying the journal from the first turn on. */
export class Draft {
  readonly turns: DraftTurn[];
  readonly calls: DraftCall[] = [];
  readonly texts = new Map<string, DraftText>();
  /** Each with the last turn of the request that made it. */
  readonly folds: { fold: Fold; turn: number }[] = [];
  tool: AddedTool | undefined;
  /** Each with the turn of the reply that it was filed under. The last is in force. */
  readonly baselines: { baseline: Baseline | Outline; turn: number }[] = [];
  thinkingFrom = 0;
  /** Whether the one-hour cache is bought. */
  longCache = false;
  /** Whether the deferred tools have gone back into the prompt for good. */
  deferralEnded = false;
  /** The newest request on record, and the turn of its reply. */
  previous: { snapshot: CacheSnapshot; turn: number } | undefined;
  /** A fold that the provider's cache has not seen yet. */
  unseenFold: Fold | undefined;

  readonly #afterEdit: ReturnType<typeof reasoningAfterEdit>;

  constructor({ turns, model }: Conversation) {
    this.#afterEdit = reasoningAfterEdit(model);
    this.turns = turns.map((source, index) => ({
      index,
      source,
      tokens: 0,
      systemTokens: 0,
      calls: [],
      texts: [],
    }));
  }

  get lastFold(): Fold | undefined {
    return this.folds.at(-1)?.fold;
  }

  turn(index: number): DraftTurn {
    const turn = this.turns[index];
    if (!turn) throw new RangeError(`The journal names turn ${index}, which the conversation lacks.`);
    return turn;
  }

  /** Returns the part's texts, if it is a result. */
  addPart(index: number, part: Part, record: PartRecord): DraftText[] {
    const turn = this.turn(index);
    turn.tokens += record.tokens;
    if (turn.source.messages.some(({ role, parts }) => role === "system" && parts.includes(part))) {
      turn.systemTokens += record.tokens;
    }
    if (part.kind === "call") {
      const call = { id: `${index}c${turn.calls.length}`, turn: index, part, record };
      turn.calls.push(call);
      this.calls.push(call);
    }
    if (part.kind !== "result") return [];
    const call = this.turns[index - 1]?.calls.find((each) => each.part.id === part.callId);
    return part.texts.map((node, i) => {
      const own = record.texts?.[i] ?? { tokens: 0 };
      const id = `${index}t${turn.texts.length}`;
      const text = { id, turn: index, node, result: part, call, record: own, view: own.view };
      turn.texts.push(text);
      this.texts.set(id, text);
      return text;
    });
  }

  addReply(index: number, reply: ReplyEntry): void {
    this.tool ??= reply.pins?.tool ?? reply.tool;
    this.longCache ||= reply.longCache === true;
    this.deferralEnded ||= reply.endsDeferral === true;
    const baseline = reply.outline ?? reply.baseline;
    if (baseline) this.baselines.push({ baseline, turn: index });
    this.thinkingFrom = Math.max(this.thinkingFrom, reply.thinkingFrom ?? 0);
    this.turn(index).hidden = reply.hidden;
    if (reply.note) this.turn(index - 1).note = reply.note;
    if (reply.fold) this.addFold(reply.fold, index - 1);
    if (reply.visit) {
      this.previous = { snapshot: reply.visit, turn: index };
      this.unseenFold = undefined;
    }
  }

  addFold(fold: Fold, turn = this.turns.length - 1): void {
    this.folds.push({ fold, turn });
    for (const span of fold.spans) {
      for (let index = span.from; index <= span.to; index++) {
        if (!span.except?.includes(index)) this.turn(index).removedBy = span;
      }
    }
    for (const [id, view] of Object.entries(fold.views)) {
      const text = this.texts.get(id);
      if (text) text.view = view ?? undefined;
    }
    for (const earlier of this.turns.slice(0, fold.retrievalsFrom ?? 0)) earlier.hidden = undefined;
    const { from = 0, to = 0 } = fold.thinkingGap ?? {};
    for (const later of this.turns.slice(Math.max(0, from), to)) later.lostThinking = true;
    this.tool ??= fold.tool;
    this.thinkingFrom = Math.max(this.thinkingFrom, fold.thinkingFrom ?? 0);
    this.unseenFold = fold;
  }

  sizeOf({ index, tokens, systemTokens, texts, note, hidden, removedBy }: DraftTurn): TurnSize {
    let [received, viewed, shown] = [tokens, tokens, tokens];
    for (const text of texts) {
      received += text.record.tokens;
      viewed += (text.record.view ?? text.record).tokens;
      shown += viewTokensOf(text);
    }
    const spanNote = removedBy?.from === index ? removedBy.note.tokens : 0;
    const kept = removedBy ? systemTokens + spanNote : shown;
    const added = removedBy ? 0 : (note?.tokens ?? 0) + (hidden?.tokens ?? 0);
    return { received, compressed: received - viewed, folded: viewed - kept, added, sent: kept + added };
  }

  /** The tokens forwarded for a range of turns, the end excluded. */
  sentTokens(from = 0, to = this.turns.length): number {
    return sum(this.turns.slice(from, to), (turn) => this.sizeOf(turn).sent);
  }

  /** The last client turn before `end` that is still forwarded, or -1. */
  clientTurnBefore(end: number): number {
    for (let index = Math.min(end, this.turns.length) - 1; index >= 0; index--) {
      const { source, removedBy } = this.turn(index);
      if (source.side === "client" && !removedBy) return index;
    }
    return -1;
  }

  /** Whether a signature covers the history, so that the provider would refuse an edit that thinking follows. */
  refusesEdits(): boolean {
    return this.#afterEdit === "refused" && this.thoughts().some(({ bound }) => bound);
  }

  /** Whether an edit costs the thinking that follows it, which is either refused or silently dropped. */
  hasBoundThinking(): boolean {
    return this.#afterEdit === "dropped" ? this.thoughts().length > 0 : this.refusesEdits();
  }

  /** The thinking that is forwarded before a turn. */
  thoughts(to = this.turns.length): Extract<Part, { kind: "thinking" }>[] {
    const thoughts = [];
    for (const { source, removedBy, lostThinking } of this.turns.slice(this.thinkingFrom, to)) {
      if (removedBy || lostThinking) continue;
      for (const part of source.parts) if (part.kind === "thinking") thoughts.push(part);
    }
    return thoughts;
  }
}
