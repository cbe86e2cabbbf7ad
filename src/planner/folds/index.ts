import type { Preamble } from "../caching/preamble.ts";
import type { Fold } from "../entries.ts";
import { type Draft, sum, viewTokensOf } from "../history/draft.ts";
import { omits } from "../pins.ts";
import { canRetrieve, type PlannerState, viewRulesOf } from "../state.ts";
import { mayIntroduceTool, retrieveTool } from "../tools/retrieve.ts";
import { viewOf } from "../views.ts";
import { compact } from "./compact.ts";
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

function apply(
  state: PlannerState,
  cut: Cut,
  reason: Fold["reason"],
  settled: number,
  addsTool: boolean,
): Fold {
  const { draft } = state;
  const before = draft.sentTokens();
  const isBound = draft.hasBoundThinking();
  const firstThought = draft.turns.findIndex(({ index }) => isBound && index >= draft.thinkingFrom);
  const textTurns = Object.keys(cut.views).map((id) => Number.parseInt(id, 10));
  const firstEdit = Math.min(
    ...textTurns,
    ...cut.spans.map(({ from }) => draft.clientTurnBefore(from)),
    isBound ? firstThought : Infinity,
  );
  const lastEdit = Math.max(...textTurns, ...cut.spans.map(({ to }) => to));
  const fold: Fold = {
    ...cut,
    reason,
    // Signatures cover everything before them, so none can follow the edit.
    ...(isBound && { thinkingFrom: draft.turns.length }),
    ...(addsTool && { tool: retrieveTool() }),
    intactUpTo: settled >= 0 && settled < firstEdit ? settled : draft.clientTurnBefore(firstEdit),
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
  return !state.draft.tool && !canRetrieve(state) && mayIntroduceTool(state.conversation);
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
  return coldSaving(plan, exchangesOf(plan, true), plan.preamble.tokens + plan.draft.sentTokens());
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
  const scale = snapshot
    ? snapshot.promptTokens / (snapshot.preambleTokens + snapshot.historyTokens || 1)
    : 1;
  const limit = (inputs.window * policy.compactAt) / Math.min(MAX_SCALE, Math.max(1, scale));
  const forced = inputs.refused?.overflow ? "overflow" : tokens > limit ? "window" : undefined;
  // A client that compacts for itself is waiting for exactly this error.
  if (forced === "overflow" && !mayCompact(state)) return undefined;

  const pressure: Pressure = { tokens, forced, addsTool };
  const choice = forced === "overflow" ? undefined : choose(state, preamble, exchangesOf(state), pressure);
  const cut = choice && retire(draft, choice);
  const removed = cut ? tokensRemovedBy(draft, cut) : 0;
  const staysTooLong = forced === "overflow" || tokens - removed > limit * HEADROOM;
  if (forced && mayCompact(state) && staysTooLong) {
    const compaction = compact(state, Math.min(limit, tokens));
    if (
      compaction &&
      tokensRemovedBy(draft, compaction.cut) > Math.max(removed, tokens * MIN_COMPACTED_SHARE)
    ) {
      return { fold: apply(state, compaction.cut, forced, -1, addsTool), summaryPrompt: compaction.prompt };
    }
  }
  if (!choice || !cut || removed < choice.worthwhile) return undefined;
  return { fold: apply(state, cut, choice.reason, choice.settled, addsTool) };
}
