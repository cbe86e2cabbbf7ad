// What the ledger records of the texts that a request changed.
import type { FoldPart, FoldRecord, ViewRecord } from "../../metering/entry.ts";
import { viewIdOf } from "../../originals/store.ts";
import type { Fold } from "../../planner/entries.ts";
import type { Draft } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";

export function viewsOf({ newTexts, draft }: Plan): ViewRecord[] {
  return newTexts.flatMap(({ id, turn, record: { view, tokens }, call }) => {
    if (!view?.compressor) return [];
    const { ref, compressor, lossy } = view;
    // A request that brings a long history can fold a result away before its view is ever sent.
    const isSent = !draft.turn(turn).removedBy && draft.texts.get(id)?.view?.text === view.text;
    return {
      ref,
      tool: call?.part.name ?? "",
      compressor,
      lossy,
      tokensBefore: tokens,
      tokensAfter: view.tokens,
      viewId: isSent ? viewIdOf(view.text) : null,
    };
  });
}

function partsOf({ spans, views }: Fold, draft: Draft): FoldPart[] {
  // The planner counts the turns of both sides, and the ledger counts one for each reply.
  const turnOf = (index: number): number => Math.ceil(index / 2);
  const ofSpans = spans.map(({ from, to, ref, note }) => {
    const [first, last] = [turnOf(from), turnOf(to)];
    const label = first === last ? `Turn ${first}` : `Turns ${first} to ${last}`;
    return { at: from, ref, label, viewId: viewIdOf(note.text) };
  });
  const ofResults = Object.entries(views).flatMap(([id, view]) => {
    const text = draft.texts.get(id);
    if (!text || !view) return [];
    const label = `${text.call?.part.name.slice(0, 100) ?? "Tool"} result of turn ${turnOf(text.turn)}`;
    return { at: text.turn, ref: view.ref, label, viewId: viewIdOf(view.text) };
  });
  return [...ofSpans, ...ofResults].sort((a, b) => a.at - b.at).map(({ at, ...part }) => part);
}

export function foldOf({ fold, draft }: Plan, costUsd: number | undefined): FoldRecord | undefined {
  if (!fold) return undefined;
  const digests = Object.values(fold.views).flatMap((view) => (view && !view.compressor ? view.ref : []));
  const { depth, reason, calls, tokensRemoved } = fold;
  return {
    depth,
    reason,
    calls,
    tokensRemoved,
    costUsd,
    refs: [...fold.spans.map(({ ref }) => ref), ...digests],
    parts: partsOf(fold, draft),
  };
}
