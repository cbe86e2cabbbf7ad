import type { Conversation } from "../protocols/shape.ts";
import { noteOf } from "./count.ts";
import type { Draft } from "./draft.ts";
import type { Fold, Note, ReplyEntry } from "./entries.ts";
import { planFold } from "./folds/index.ts";
import { omits } from "./pins.ts";
import { type Breakpoints, planBreakpoints } from "./prefix/breakpoints.ts";
import { type Preamble, planPreamble } from "./prefix/preamble.ts";
import { volatileNote } from "./prefix/volatile.ts";
import { type Records, type Replay, replay } from "./replay.ts";
import { mayIntroduceTool, retrieveTool } from "./retrieve-tool.ts";
import type { Situation } from "./situation.ts";
import type { Step } from "./steps.ts";

export interface Plan extends Replay {
  preamble: Preamble;
  breakpoints: Breakpoints;
  /** The fold that this plan makes. */
  fold: Fold | undefined;
  /** What to ask the tenant's summary model, whose answer would improve that fold. */
  summaryPrompt: string | undefined;
  /** To be filed under the reply, once there is one. */
  handover: ReplyEntry;
}

/** The note that brings the model up to date, unless the last one that it can see still holds. */
function noteFor(draft: Draft, changes: string[]): Note | undefined {
  const standing = draft.turns.findLast(({ note, removedBy }) => note && !removedBy)?.note?.text;
  const wanted = volatileNote(changes);
  return wanted === (standing ?? volatileNote([])) ? undefined : noteOf(wanted);
}

/** Decides everything about one request. It is pure: the same arguments give the same plan. */
export function plan(
  conversation: Conversation,
  steps: Step[],
  records: Records,
  situation: Situation,
): Plan {
  const past = replay(conversation, steps, records, situation);
  const { draft, pins, entries } = past;
  const last = steps.at(-1);
  const lastEntry = last && entries.get(last.key);
  // A request that ends with the model's turn continues that reply, and inherits its entry.
  const continues = draft.turns.at(-1)?.source.side === "model";
  const handover: ReplyEntry =
    continues && last ? { ...(lastEntry ?? records.steps.get(last.key))?.reply } : {};
  if (past.isNew) handover.pins = pins;

  const preamble = planPreamble(past);
  if (preamble.newBaseline) handover.baseline = preamble.newBaseline;
  if (situation.refused?.signature) {
    draft.thinkingFrom = draft.turns.length;
    handover.thinkingFrom = draft.turns.length;
    if (!draft.tool && omits(pins.mode) && mayIntroduceTool(conversation)) {
      draft.tool = retrieveTool();
      handover.tool = draft.tool;
    }
  }

  // A step that is on record was forwarded before, and other branches may have grown from it.
  const mayFold = !continues && (lastEntry !== undefined || situation.refused?.overflow === true);
  const { fold, summaryPrompt } = (mayFold && planFold(past, preamble)) || {};
  if (fold && lastEntry) lastEntry.fold = fold;
  else if (fold) handover.fold = fold;

  const tail = draft.turns.findLast(({ source }) => source.side === "client");
  // The provider has already seen the turn before a reply that it began.
  const isSent = continues && draft.previous?.turn === draft.turns.length - 1;
  const note = tail && !isSent && !tail.source.midCall ? noteFor(draft, preamble.changes) : undefined;
  if (tail && note) {
    tail.note = note;
    handover.note = note;
  }
  return { ...past, preamble, breakpoints: planBreakpoints(past, preamble), fold, summaryPrompt, handover };
}
