// The words that stand in for what a fold removes: what each call did, and how it ended.
import { counted, marker, refOf } from "../../../compress/marker.ts";
import { originalOf, partsOf, textOf } from "../../../protocols/shape.ts";
import { countTokens } from "../../../tokens/index.ts";
import type { FoldedSpan, StoredView } from "../../entries.ts";
import { callOf, isSameCall } from "../../history/calls.ts";
import { noteOf } from "../../history/count.ts";
import { type Draft, type DraftCall, type DraftText, sum, viewTokensOf } from "../../history/draft.ts";
import { transcriptOfSpan } from "../../history/originals.ts";
import type { Exchange } from "../exchanges.ts";
import { describeResult, tell } from "./call.ts";
import type { Detail } from "./fit.ts";
import { type Folders, foldersOf } from "./folder.ts";
import { outcomeOf, outputOf } from "./outcome.ts";
import type { KnownNames } from "./outline.ts";
import { conclusionsIn } from "./prose.ts";

/** What a call's digest may spend: a floor, and a share of what it replaces, up to a ceiling. */
const BASE_TOKENS = 35;
const SHARE = 0.12;
const MAX_TOKENS = 500;
/** Reads that collapse before their time promise a short note. */
const TERSE_DETAIL = 0.1;
const SAID_TOKENS = 300;
/** A result of one line up to this length stands on its call's own line. */
const INLINE_CHARS = 200;
const LINE_BREAK = /[\r\n\u2028\u2029]/g;

function written(head: string, { phrase, quoted = [] }: Detail): string {
  const [only = ""] = quoted;
  const isInline = quoted.length === 1 && !phrase && only.length <= INLINE_CHARS;
  const said = isInline ? only.trim() : phrase;
  const first = said ? `${head}: ${said}` : quoted.length > 0 ? `${head}:` : head;
  // Quoted lines are indented, so that none of them can pass for a line of the digest.
  return [first, ...(isInline ? [] : quoted)].map((line) => line.replace(LINE_BREAK, " ")).join("\n  ");
}

function withStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => withStrings(item, change));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withStrings(item, change)]));
}

export class Digests {
  readonly #draft: Draft;
  readonly #known: KnownNames;
  readonly #terse: boolean;

  /** `terse`: runs of reads are collapsing before their time. */
  constructor(draft: Draft, known: KnownNames, terse: boolean) {
    this.#draft = draft;
    this.#known = known;
    this.#terse = terse;
  }

  /** For a result whose call stays. */
  ofText(text: DraftText, reminders: string[]): StoredView {
    const { result, node } = text;
    const call = text.call ? callOf(text.call.part) : { name: "", input: undefined };
    const outcome = outcomeOf(call, result, outputOf(result));
    const { lines } = outputOf(result, [node]);
    const detail = describeResult(
      { call, lines, outcome, budget: this.#budgetFor(viewTokensOf(text)) },
      this.#known,
    );
    const ref = refOf(originalOf(node));
    const summary = written(["Result", outcome.words].filter(Boolean).join(" "), detail);
    const digest = [marker("older result folded", ref), summary, ...reminders].join("\n").toWellFormed();
    return { text: digest, tokens: countTokens(digest), ref, lossy: true };
  }

  /** For consecutive exchanges that go whole. `noteAt`: the later turn that carries the note, if one does. */
  ofSpan(exchanges: Exchange[], noteAt?: number): FoldedSpan {
    const [from, to] = [exchanges[0]?.model.index ?? 0, exchanges.at(-1)?.client.index ?? 0];
    const ref = refOf(transcriptOfSpan(this.#draft, { from, to }));
    const calls = exchanges.flatMap(({ model }) => model.calls);
    const folders = foldersOf(calls.map(({ part }) => callOf(part)));
    const lines: { entry: string; times: number; call?: DraftCall }[] = [];
    for (const { model, detail } of exchanges) {
      const said = conclusionsIn(textOf(model.source), SAID_TOKENS);
      if (said.length > 0) lines.push({ entry: written("You said", { quoted: said }), times: 1 });
      for (const call of model.calls) {
        const [entry, last] = [this.#entryOf(call, folders, detail), lines.at(-1)];
        // Only neighbours are merged: a test that failed and then ran clean must read in that order.
        if (last?.call && last.entry === entry && isSameCall(last.call.part, call.part)) last.times++;
        else lines.push({ entry, times: 1, call });
      }
    }
    const first = this.#draft.calls.findIndex(({ turn }) => turn === from) + 1;
    const which =
      noteAt === undefined
        ? `your next ${counted(calls.length, "call")}`
        : `${counted(calls.length, "earlier call")} of yours, from call ${first} of the ${this.#draft.calls.length} so far,`;
    const text = [
      marker(`${which} folded; tool output is quoted`, ref),
      ...folders.legend,
      ...lines.map(({ entry, times }) => `- ${times > 1 ? `${times} times: ` : ""}${entry}`),
    ].join("\n");
    return { from, to, ref, note: noteOf(text.toWellFormed()), ...(noteAt !== undefined && { noteAt }) };
  }

  #entryOf(own: DraftCall, { shorten, usual }: Folders, detail: number): string {
    const client = this.#draft.turn(own.turn + 1);
    const result = partsOf(client.source, "result").find(({ callId }) => callId === own.part.id);
    const { name, input } = callOf(own.part);
    if (!result) return `${name}: no result`;
    const call = { name, input: withStrings(input, shorten) };
    const output = outputOf(result);
    const tokens =
      own.record.tokens + sum(client.texts, (text) => (text.call === own ? viewTokensOf(text) : 0));
    const outcome = outcomeOf(call, result, output);
    const told = tell(
      { call, lines: output.lines.map(shorten), outcome, budget: this.#budgetFor(tokens, detail) },
      this.#known,
      usual,
    );
    const entry = written([told.label, told.outcome.words].filter(Boolean).join(" "), told);
    this.#known.add(entry);
    return entry;
  }

  #budgetFor(tokens: number, detail = 1): number {
    return Math.min(MAX_TOKENS, BASE_TOKENS + tokens * SHARE) * (this.#terse ? TERSE_DETAIL : detail);
  }
}
