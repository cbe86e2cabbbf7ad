// What is done when the provider refuses a prompt as too long. A conversation that would fit without the
// gateway, or that only the gateway let grow this far, must always have a way on.
import type { Preamble } from "./caching/preamble.ts";
import type { Fold } from "./entries.ts";
import { planFold } from "./folds/index.ts";
import { type Draft, sum } from "./history/draft.ts";
import type { PlannerState } from "./state.ts";

type Folded = ReturnType<typeof planFold>;

/** The tokens of retrievals that are put back on every request, and that the client knows nothing of. */
export const hiddenTokensOf = ({ turns }: Draft): number =>
  sum(turns, ({ hidden, removedBy }) => (removedBy ? 0 : (hidden?.tokens ?? 0)));

/**
 * Whether the client cannot help itself, so that even one that manages its own history needs a fold.
 * Either its own compaction is what does not fit, or it has edited away the folds that kept it in the window.
 */
export function isStranded({ inputs, draft, divergesAt, isNew }: PlannerState): boolean {
  const answered = sum(draft.turns.slice(0, -2), (turn) => draft.sizeOf(turn).received);
  return inputs.compacting || divergesAt !== undefined || (isNew && answered > inputs.window);
}

/** A fold that leaves out every retrieval so far. The model can ask for any of them again. */
function dropRetrievals(draft: Draft): Fold {
  const holding = draft.turns.filter(({ hidden, removedBy }) => hidden && !removedBy);
  const end = draft.turns.length;
  const isBound = draft.refusesEdits();
  return {
    depth: "retire",
    reason: "overflow",
    spans: [],
    views: {},
    retrievalsFrom: end,
    ...(isBound && { thinkingFrom: end }),
    intactUpTo: isBound ? -1 : draft.clientTurnBefore(holding[0]?.index ?? 0),
    settledUpTo: draft.lastFold?.settledUpTo ?? -1,
    calls: 0,
    tokensRemoved: hiddenTokensOf(draft),
  };
}

/** Folds as for an app whose window is full: old calls are retired, and compacted only if that is too little. */
function rescue(state: PlannerState, preamble: Preamble): Folded {
  const { inputs, policy, draft, conversation } = state;
  const window = Math.min(inputs.window, preamble.tokens + draft.sentTokens() - 1);
  return planFold(
    {
      ...state,
      conversation: { ...conversation, compaction: undefined },
      inputs: {
        ...inputs,
        window,
        windowIsGuess: false,
        refused: undefined,
        selfManaging: false,
        compacting: false,
      },
      // A compaction request often has no tools, and the client is about to replace this history anyway.
      policy: { ...policy, foldWithoutRetrieval: policy.foldWithoutRetrieval || inputs.compacting },
    },
    preamble,
  );
}

/** Makes the one fold that answers an overflow, and applies it to the draft. */
export function foldToFit(state: PlannerState, preamble: Preamble): Folded {
  const { draft, inputs, conversation } = state;
  const dropped = hiddenTokensOf(draft) > 0 ? dropRetrievals(draft) : undefined;
  if (dropped) draft.addFold(dropped);
  // If the client's own request fits with room to spare, the retrievals were all that was wrong.
  const received = preamble.tokens + sum(draft.turns, (turn) => draft.sizeOf(turn).received);
  const scale = Math.max(1, draft.previous?.snapshot.scale ?? 1);
  const needed = received * scale + (conversation.maxOutputTokens ?? 0);
  if (dropped && needed < inputs.window && needed + dropped.tokensRemoved * scale > inputs.window)
    return { fold: dropped };

  const folded = inputs.stranded ? rescue(state, preamble) : planFold(state, preamble);
  if (!dropped || !folded) return folded ?? (dropped && { fold: dropped });
  const { fold } = folded;
  fold.retrievalsFrom = dropped.retrievalsFrom;
  fold.thinkingFrom ??= dropped.thinkingFrom;
  fold.intactUpTo = Math.min(fold.intactUpTo, dropped.intactUpTo);
  fold.tokensRemoved += dropped.tokensRemoved;
  return folded;
}
