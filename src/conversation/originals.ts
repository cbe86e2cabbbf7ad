// Every original is still in the request, because clients resend their whole history.
import { originalOf } from "../protocols/shape.ts";
import type { Draft } from "./draft.ts";
import type { Span } from "./entries.ts";
import type { Plan } from "./plan.ts";
import { transcriptOf } from "./transcript.ts";

export interface FoundOriginal {
  ref: string;
  text: string;
  view: string;
}

export function transcriptOfSpan(draft: Draft, { from, to }: Pick<Span, "from" | "to">): string {
  return transcriptOf(draft.turns.slice(from, to + 1).map(({ source }) => source));
}

export function findOriginal(draft: Draft, ref: string): string | undefined {
  for (const { node, view, record } of draft.texts.values()) {
    if (view?.ref === ref || record.view?.ref === ref) return originalOf(node);
  }
  const span = draft.spans.find((each) => each.ref === ref);
  return span && transcriptOfSpan(draft, span);
}

/** The originals that this plan is the first to stand something in for. */
export function newOriginals({ draft, newTexts, fold }: Plan): FoundOriginal[] {
  const refolded = Object.keys(fold?.views ?? {}).flatMap((id) => draft.texts.get(id) ?? []);
  const texts = [...new Set([...newTexts, ...refolded])].flatMap(({ node, record, view: current }) => {
    const view = record.view ?? current;
    return view ? [{ ref: view.ref, text: originalOf(node), view: view.text }] : [];
  });
  const spans = (fold?.spans ?? []).map((span) => ({
    ref: span.ref,
    text: transcriptOfSpan(draft, span),
    view: span.note.text,
  }));
  return [...texts, ...spans];
}
