// The words that stand in for what a fold removes.
import { describeCall } from "../../compress/call.ts";
import { marker, refOf } from "../../compress/marker.ts";
import { originalOf, textOf } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import type { FoldedSpan, StoredView } from "../entries.ts";
import { callOf, stringsIn } from "../history/calls.ts";
import { noteOf } from "../history/count.ts";
import { type Draft, type DraftCall, type DraftText, sum, viewTokensOf } from "../history/draft.ts";
import { transcriptOfSpan } from "../history/originals.ts";
import { forwardedTextOf } from "../views.ts";
import type { Exchange } from "./exchanges.ts";
import { textFactsOf } from "./facts.ts";
import type { Names } from "./names.ts";

const MAX_FAILURE_CHARS = 160;
const MAX_SAID_CHARS = 120;
/** Names are what a model most often needs of old text, and a retrieval costs far more than listing them. */
const NAMES_SHARE = 0.2;
const COLLAPSED_NAMES_SHARE = 0.01;
const MAX_NAMES_TOKENS = 800;

interface Entry {
  head: string;
  names: string;
}

/** One line, cut between whole characters. */
export function clip(text: string, length: number): string {
  const line = text
    .slice(0, 4 * length)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** Success is never claimed: a result with no sign of failure is only said to have come. */
export function failureOf(texts: DraftText[]): string | undefined {
  const failure = texts.map((text) => textFactsOf(text).failure).findLast((line) => line !== undefined);
  return failure === undefined ? undefined : `failed: "${clip(failure, MAX_FAILURE_CHARS)}"`;
}

export function labelOf({ part }: DraftCall, files: string[]): string {
  const call = callOf(part);
  const label = describeCall(call);
  if (label !== call.name) return label;
  return `${label} \`${clip(files.join(" ") || stringsIn(call.input).join(" ") || JSON.stringify(call.input ?? ""), 70)}\``;
}

export class Digests {
  readonly #draft: Draft;
  readonly #names: Names;

  readonly #terse: boolean;

  /** `terse`: runs of reads are collapsing before their time, and promise a short note. */
  constructor(draft: Draft, names: Names, terse: boolean) {
    this.#terse = terse;
    this.#draft = draft;
    this.#names = names;
  }

  /** For a result whose call stays. */
  ofText(text: DraftText, reminders: string[]): StoredView {
    const original = originalOf(text.node);
    const names = this.#namesIn([forwardedTextOf(text)], viewTokensOf(text) * NAMES_SHARE);
    const facts = [
      `older result folded, ${original.split("\n").length} lines`,
      failureOf([text]),
      names && `names: ${names}`,
    ];
    const ref = refOf(original);
    const digest = [marker(facts.filter(Boolean).join("; "), ref), ...reminders].join("\n");
    return { text: digest, tokens: countTokens(digest), ref, lossy: true };
  }

  /** For consecutive exchanges that go whole. */
  ofSpan(exchanges: Exchange[]): FoldedSpan {
    const [from, to] = [exchanges[0]?.model.index ?? 0, exchanges.at(-1)?.client.index ?? 0];
    const ref = refOf(transcriptOfSpan(this.#draft, { from, to }));
    const entries = exchanges.flatMap((exchange) => this.#entriesOf(exchange));
    // Only neighbours are merged: a test that failed and then ran clean must read in that order.
    const lines: (Entry & { times: number })[] = [];
    for (const { head, names } of entries) {
      const last = lines.at(-1);
      if (last?.head === head)
        Object.assign(last, { times: last.times + 1, names: `${last.names} ${names}`.trim() });
      else lines.push({ head, names, times: 1 });
    }
    const count = sum(exchanges, ({ facts }) => facts.length);
    const text = [
      marker(`your next ${count === 1 ? "call" : `${count} calls`}, folded to names`, ref),
      ...lines.map(
        ({ head, times, names }) => `- ${head}${times > 1 ? ` ×${times}` : ""}${names && `: ${names}`}`,
      ),
    ].join("\n");
    return { from, to, ref, note: noteOf(text.toWellFormed()) };
  }

  #entriesOf({ model, client, facts }: Exchange): Entry[] {
    const said = clip(textOf(model.source), MAX_SAID_CHARS);
    this.#names.see(said);
    const share = this.#terse ? COLLAPSED_NAMES_SHARE : NAMES_SHARE;
    const calls = model.calls.map((call, i) => {
      const texts = client.texts.filter((text) => text.call === call);
      const head = [labelOf(call, facts[i]?.files ?? []), failureOf(texts)].filter(Boolean).join(" ");
      this.#names.see(head);
      const sources = [...stringsIn(callOf(call.part).input), ...texts.map(forwardedTextOf)];
      return { head, names: this.#namesIn(sources, (call.record.tokens + sum(texts, viewTokensOf)) * share) };
    });
    return said ? [{ head: `you said: "${said}"`, names: "" }, ...calls] : calls;
  }

  #namesIn(texts: string[], budget: number): string {
    return this.#names.take(texts.join("\n"), Math.min(MAX_NAMES_TOKENS, budget)).join(" ");
  }
}
