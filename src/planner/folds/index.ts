import { type Preamble, samePreamble } from "../caching/preamble.ts";
import type { AddedTool, Fold } from "../entries.ts";
import { type Draft, sum, viewTokensOf } from "../history/draft.ts";
import { omits } from "../pins.ts";
import { canRetrieve, type PlannerState, viewRulesOf } from "../state.ts";
import { mayIntroduceTool, retrieveTool } from "../tools/retrieve.ts";
import { viewOf } from "../views.ts";
import { compact } from "./compact.ts";
import { mayFoldByDeletion } from "./deletion.ts";
import { exchangesOf } from "./exchanges.ts";
import { type Cut, retire } from "./retire.ts";
import { choose, coldSaving, type Pressure } from "./timing.ts";

/** A provider that counts more than this over our own count is counting something that no fold removes. */
const MAX_SCALE = 2;
/** Retiring must bring the prompt this far under the limit, or the next fold would follow at once. */
const HEADROOM = 0.7;
const MIN_COMPACTED_SHARE = 0.1;

function tokensRemovedBy(draft: Draft, { spans, views }: Cut): number {
  const goes = (index: number): boolean =>
    spans.some(({ from, to, except }) => index >= from && index <= to && !except?.includes(index));
  const turns = draft.turns.filter(({ index }) => goes(index));
  const isChanged = (id: string): boolean => id in views || goes(Number.parseInt(id, 10));
  const texts = sum([...draft.texts.values()], (text) => {
    if (goes(text.turn) || draft.turn(text.turn).removedBy) return 0;
    // A view that refers to removed text must spell it out again, at worst in full.
    const restored = text.view?.dependsOn?.some(isChanged) ? text.record.tokens : viewTokensOf(text);
    return viewTokensOf(text) - (views[text.id]?.tokens ?? restored);
  });
  return (
    texts +
    sum(turns, (turn) => draft.sizeOf(turn).sent - turn.systemTokens) -
    sum(spans, ({ note }) => note.tokens)
  );
}

/** Makes a new view of each text that referred to something now gone, and then of those that refer to it. */
function mendReferences(state: PlannerState, fold: Fold): void {
  const { draft } = state;
  const isChanged = (id: string): boolean =>
    id in fold.views || draft.turn(Number.parseInt(id, 10)).removedBy !== undefined;
  for (const text of draft.texts.values()) {
    if (draft.turn(text.turn).removedBy || !text.view?.dependsOn?.some(isChanged)) continue;
    text.view = viewOf(text, draft, viewRulesOf(state)).view;
    fold.views[text.id] = text.view ?? null;
  }
}

/** Claude's signatures cover everything before them, so no thinking can follow an edit. What precedes it stays. */
function thinkingLostTo(
  state: PlannerState,
  preamble: Preamble,
  firstEdit: number,
  changesTools: boolean,
): Partial<Fold> {
  const { draft, conversation } = state;
  if (!draft.refusesEdits()) return {};
  const snapshot = draft.previous?.snapshot;
  const isSameStart =
    !snapshot || (snapshot.model === conversation.model && samePreamble(snapshot.sent, preamble.sent));
  const end = draft.turns.length;
  return isSameStart && !changesTools ? { thinkingGap: { from: firstEdit, to: end } } : { thinkingFrom: end };
}

interface Decision {
  cut: Cut;
  reason: Fold["reason"];
  settled: number;
  tool: AddedTool | undefined;
}

function apply(state: PlannerState, preamble: Preamble, { cut, reason, settled, tool }: Decision): Fold {
  const { draft } = state;
  const before = draft.sentTokens();
  const textTurns = Object.keys(cut.views).map((id) => Number.parseInt(id, 10));
  const firstEdit = Math.min(...textTurns, ...cut.spans.map(({ from }) => draft.clientTurnBefore(from)));
  const lastEdit = Math.max(...textTurns, ...cut.spans.map(({ to }) => to));
  const thinking = thinkingLostTo(state, preamble, firstEdit, tool !== undefined);
  const firstChange = thinking.thinkingFrom ? Math.min(firstEdit, draft.thinkingFrom) : firstEdit;
  const fold: Fold = {
    ...cut,
    reason,
    ...thinking,
    ...(tool && { tool }),
    intactUpTo: settled >= 0 && settled < firstChange ? settled : draft.clientTurnBefore(firstChange),
    settledUpTo: -1,
    tokensRemoved: 0,
  };
  draft.addFold(fold);
  mendReferences(state, fold);
  return Object.assign(fold, {
    settledUpTo: draft.clientTurnBefore(lastEdit + 1),
    tokensRemoved: before - draft.sentTokens(),
  });
}

function isAllowed({ pins, policy, inputs, conversation, draft }: PlannerState): boolean {
  if (draft.turns.length < 4) return false;
  const mayRecord = inputs.journal === "writable" && !conversation.historyUpstream;
  return omits(pins.mode) && policy.folds && mayRecord && !inputs.paused && !inputs.compacting;
}

/** A client or a provider that compacts for itself is left to do so. */
export function mayCompact(state: PlannerState): boolean {
  return isAllowed(state) && !state.inputs.selfManaging && state.conversation.compaction === undefined;
}

function needsTool(state: PlannerState): boolean {
  const { draft, pins, conversation } = state;
  return !draft.tool && !pins.tool && !canRetrieve(state) && mayIntroduceTool(conversation);
}

function mayFold(state: PlannerState): boolean {
  return isAllowed(state) && (needsTool(state) || canRetrieve(state) || state.policy.foldWithoutRetrieval);
}

/**
 * The tokens that a fold would remove if the next request found the cache cold and came at a person's turn.
 * It is an estimate by our own count, and writes no digest.
 */
export function coldFoldTokens(plan: PlannerState & { preamble: Preamble }): number {
  if (!mayFold(plan)) return 0;
  const tokens = plan.preamble.tokens + plan.draft.sentTokens();
  return coldSaving(plan, exchangesOf(plan, true), tokens, mayFoldByDeletion(plan, needsTool(plan)));
}

/** Makes a fold if one is due, and applies it to the draft. */
export function planFold(
  state: PlannerState,
  preamble: Preamble,
): { fold: Fold; summaryPrompt?: string } | undefined {
  const { draft, policy, inputs } = state;
  if (!mayFold(state)) return undefined;
  const addsTool = needsTool(state);
  const tokens = preamble.tokens + draft.sentTokens();
  const snapshot = draft.previous?.snapshot;
  const counted = snapshot
    ? snapshot.promptTokens / (snapshot.preambleTokens + snapshot.historyTokens || 1)
    : 1;
  const scale = Math.min(MAX_SCALE, Math.max(1, counted));
  // Only the provider's own refusal can show that a window we guessed is full.
  const limit = inputs.windowIsGuess ? Infinity : (inputs.window * policy.compactAt) / scale;
  const forced = inputs.refused?.overflow ? "overflow" : tokens > limit ? "window" : undefined;
  // A client that compacts for itself is waiting for exactly this error.
  if (forced === "overflow" && !mayCompact(state)) return undefined;

  const deletesOnly = mayFoldByDeletion(state, addsTool);
  const pressure: Pressure = { tokens, scale, forced, changesTools: addsTool && !deletesOnly, deletesOnly };
  const choice = forced === "overflow" ? undefined : choose(state, preamble, exchangesOf(state), pressure);
  const cut = choice && retire(draft, choice, deletesOnly);
  const removed = cut ? tokensRemovedBy(draft, cut) : 0;
  const place = deletesOnly ? ({ from: draft.turns.length - 1, inHistory: true } as const) : {};
  const tool = addsTool ? { ...retrieveTool(), ...place } : undefined;
  const staysTooLong = forced === "overflow" || tokens - removed > limit * HEADROOM;
  if (forced && mayCompact(state) && staysTooLong) {
    const compaction = compact(state, Math.min(limit, tokens));
    if (
      compaction &&
      tokensRemovedBy(draft, compaction.cut) > Math.max(removed, tokens * MIN_COMPACTED_SHARE)
    ) {
      const fold = apply(state, preamble, { cut: compaction.cut, reason: forced, settled: -1, tool });
      return { fold, summaryPrompt: compaction.prompt };
    }
  }
  if (!choice || !cut || removed < choice.worthwhile) return undefined;
  return { fold: apply(state, preamble, { cut, reason: choice.reason, settled: choice.settled, tool }) };
}
