// Every original is still in the request, because clients resend their whole history.
import { refOf } from "../../compress/marker.ts";
import { mediaSourceOf } from "../../protocols/media.ts";
import { originalOf } from "../../protocols/shape.ts";
import type { FoldedSpan, StoredView } from "../entries.ts";
import type { Draft, DraftText } from "./draft.ts";
import { mediaInSpan, mediaMarker, mediaRefOf } from "./media.ts";
import { transcriptOf } from "./transcript.ts";

/** An original that something stands in for. Its text is only decoded when it is read. */
export interface Replaced {
  ref: string;
  view: string;
  /** The turn at which it was replaced. */
  turn: number;
  /** The size of an image or a file. */
  mediaBytes?: number;
  read(): string;
}

export function transcriptOfSpan(
  draft: Draft,
  span: Pick<FoldedSpan, "from" | "to"> & { ref?: string },
): string {
  const turns = draft.turns.slice(span.from, span.to + 1).map(({ source }) => source);
  const transcript = transcriptOf(turns);
  // Only its ref tells which of the two layouts a span on record was made with.
  return span.ref === undefined || span.ref === refOf(transcript)
    ? transcript
    : transcriptOf(turns, "inline");
}

/** The images and files that a span removed. */
export function mediaReplacedBy(draft: Draft, span: FoldedSpan, turn: number): Replaced[] {
  return mediaInSpan(draft, span).map((node) => {
    const ref = mediaRefOf(node);
    return { ref, view: mediaMarker(ref), turn, mediaBytes: node.size, read: () => mediaSourceOf(node) };
  });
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
    ...fold.spans.flatMap((span) => mediaReplacedBy(draft, span, turn)),
  ];
  return [
    ...draft.turns
      .slice(since)
      .flatMap(({ texts, index }) => texts.flatMap((text) => ofText(text, index, text.record.view))),
    ...draft.folds.filter(({ turn }) => turn >= since).flatMap(ofFold),
  ];
}
