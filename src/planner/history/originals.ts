// Every original is still in the request, because clients resend their whole history.
import { originalOf } from "../../protocols/shape.ts";
import type { FoldedSpan, StoredView } from "../entries.ts";
import type { Draft, DraftText } from "./draft.ts";
import { transcriptOf } from "./transcript.ts";

/** An original that something stands in for. Its text is only decoded when it is read. */
export interface Replaced {
  ref: string;
  view: string;
  /** The turn at which it was replaced. */
  turn: number;
  read(): string;
}

export function transcriptOfSpan(draft: Draft, { from, to }: Pick<FoldedSpan, "from" | "to">): string {
  return transcriptOf(draft.turns.slice(from, to + 1).map(({ source }) => source));
}

export function findOriginal(draft: Draft, ref: string): string | undefined {
  for (const { node, view, record } of draft.texts.values()) {
    if (view?.ref === ref || record.view?.ref === ref) return originalOf(node);
  }
  // A model may still quote the ref of a span that a later one replaced.
  const span = draft.folds.flatMap(({ fold }) => fold.spans).find((each) => each.ref === ref);
  return span && transcriptOfSpan(draft, span);
}

/** The originals that views and folds have replaced, from a turn on. */
export function replacedSince(draft: Draft, since: number): Replaced[] {
  const ofText = ({ node }: DraftText, turn: number, view?: StoredView | null): Replaced[] =>
    view ? [{ ref: view.ref, view: view.text, turn, read: () => originalOf(node) }] : [];
  const ofFold = ({ fold, turn }: Draft["folds"][number]): Replaced[] => [
    ...Object.entries(fold.views).flatMap(([id, digest]) => {
      const text = draft.texts.get(id);
      return text ? ofText(text, turn, digest) : [];
    }),
    ...fold.spans.map((span) => ({
      ref: span.ref,
      view: span.note.text,
      turn,
      read: () => transcriptOfSpan(draft, span),
    })),
  ];
  return [
    ...draft.turns
      .slice(since)
      .flatMap(({ texts, index }) => texts.flatMap((text) => ofText(text, index, text.record.view))),
    ...draft.folds.filter(({ turn }) => turn >= since).flatMap(ofFold),
  ];
}
