import type { Conversation } from "../protocols/shape.ts";
import { type Breakpoints, planBreakpoints } from "./caching/breakpoints.ts";
import { buysHourOnReturn } from "./caching/lifetime.ts";
import { type Preamble, planPreamble } from "./caching/preamble.ts";
import { volatileNote } from "./caching/volatile.ts";
import { type Deferred, planDeferred } from "./deferral/index.ts";
import type { Fold, Note, ReplyEntry } from "./entries.ts";
import { foldToFit } from "./fit.ts";
import { planFold } from "./folds/index.ts";
import { noteOf } from "./history/count.ts";
import type { Draft } from "./history/draft.ts";
import type { Step } from "./history/steps.ts";
import type { PlanInputs } from "./inputs.ts";
import { omits } from "./pins.ts";
import { type PlannerState, type Records, rebuildState } from "./state.ts";
import { mayIntroduceTool, retrieveTool } from "./tools/retrieve.ts";

export interface Plan extends PlannerState {
  preamble: Preamble;
  /** The tools that this request leaves out of its prompt. */
  deferred: Deferred | undefined;
  breakpoints: Breakpoints;
  /** The fold that this plan makes. */
  fold: Fold | undefined;
  /** What to ask the tenant's summary model, whose answer would improve that fold. */
  summaryPrompt: string | undefined;
  /** To be filed under the reply, once there is one. */
  pendingReplyEntry: ReplyEntry;
}

/** The note that brings the model up to date, unless the last one that it can see still holds. */
function noteFor(draft: Draft, changes: string[]): Note | undefined {
  const standing = draft.turns.findLast(({ note, removedBy }) => note && !removedBy)?.note?.text;
  const wanted = volatileNote(changes);
  return wanted === (standing ?? volatileNote([])) ? undefined : noteOf(wanted);
}

/** Decides everything about one request. It is pure: the same arguments give the same plan. */
export function plan(conversation: Conversation, steps: Step[], records: Records, inputs: PlanInputs): Plan {
  const state = rebuildState(conversation, steps, records, inputs);
  const { draft, pins, entries, own } = state;
  const last = steps.at(-1);
  const lastEntry = last && entries.get(last.key);
  // A request that ends with the model's turn continues that reply, and inherits its entry.
  const continues = draft.turns.at(-1)?.source.side === "model";
  const pendingReplyEntry: ReplyEntry = continues
    ? { ...(lastEntry?.reply ?? own.replies.at(-1)) }
    : { ...(own.earlier && { earlier: own.earlier }) };
  if (state.isNew) pendingReplyEntry.pins = pins;

  const whole = planPreamble(state);
  const deferred = planDeferred(state, whole);
  const preamble = { ...whole, tokens: whole.tokens - (deferred?.savedTokens ?? 0) };
  if (preamble.newBaseline) pendingReplyEntry.outline = preamble.newBaseline;
  if (inputs.refused?.signature) {
    draft.thinkingFrom = draft.turns.length;
    pendingReplyEntry.thinkingFrom = draft.turns.length;
    if (!draft.tool && omits(pins.mode) && mayIntroduceTool(conversation)) {
      draft.tool = retrieveTool();
      pendingReplyEntry.tool = draft.tool;
    }
  }

  // A step that is on record was forwarded before, and other branches may have grown from it.
  const mayFold = !continues && (lastEntry !== undefined || inputs.refused?.overflow === true);
  const makeFold = inputs.refused?.overflow ? foldToFit : planFold;
  const { fold, summaryPrompt } = (mayFold && makeFold(state, preamble)) || {};
  if (fold && lastEntry) lastEntry.fold = fold;
  else if (fold) pendingReplyEntry.fold = fold;

  if (buysHourOnReturn(state, preamble.tokens)) {
    draft.longCache = true;
    pendingReplyEntry.longCache = true;
  }

  const tail = draft.turns.findLast(({ source }) => source.side === "client");
  // The provider has already seen the turn before a reply that it began.
  const isSent = continues && draft.previous?.turn === draft.turns.length - 1;
  const note = tail && !isSent && !tail.source.midCall ? noteFor(draft, preamble.changes) : undefined;
  if (tail && note) {
    tail.note = note;
    pendingReplyEntry.note = note;
  }
  return {
    ...state,
    preamble,
    deferred,
    breakpoints: planBreakpoints(state, preamble),
    fold,
    summaryPrompt,
    pendingReplyEntry,
  };
}
