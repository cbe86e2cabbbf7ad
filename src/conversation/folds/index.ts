import { type Draft, sum, viewTokensOf } from "../draft.ts";
import type { Fold } from "../entries.ts";
import { omits } from "../pins.ts";
import type { Preamble } from "../prefix/preamble.ts";
import { canRetrieve, type Replay, viewRulesOf } from "../replay.ts";
import { mayIntroduceTool, retrieveTool } from "../retrieve-tool.ts";
import { viewOf } from "../views.ts";
import { compact } from "./compact.ts";
import { exchangesOf } from "./exchanges.ts";
import { type Cut, retire } from "./retire.ts";
import { choose, type Pressure } from "./timing.ts";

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
function mendReferences(replay: Replay, fold: Fold): void {
  const { draft } = replay;
  const isChanged = (id: string): boolean =>
    id in fold.views || draft.turn(Number.parseInt(id, 10)).removedBy !== undefined;
  for (const text of draft.texts.values()) {
    if (draft.turn(text.turn).removedBy || !text.view?.dependsOn?.some(isChanged)) continue;
    text.view = viewOf(text, draft, viewRulesOf(replay)).view;
    fold.views[text.id] = text.view ?? null;
  }
}

function apply(replay: Replay, cut: Cut, reason: Fold["reason"], settled: number, addsTool: boolean): Fold {
  const { draft } = replay;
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
  mendReferences(replay, fold);
  return Object.assign(fold, {
    settledUpTo: draft.clientTurnBefore(lastEdit + 1),
    tokensRemoved: before - draft.sentTokens(),
  });
}

function isAllowed({ pins, policy, situation, conversation, draft }: Replay): boolean {
  if (draft.turns.length < 4) return false;
  const mayRecord = situation.journal === "writable" && !conversation.historyUpstream;
  return omits(pins.mode) && policy.folds && mayRecord && !situation.paused && !situation.compacting;
}

/** A client or a provider that compacts for itself is left to do so. */
export function mayCompact(replay: Replay): boolean {
  return isAllowed(replay) && !replay.situation.selfManaging && replay.conversation.compaction === undefined;
}

/** Makes a fold if one is due, and applies it to the draft. */
export function planFold(
  replay: Replay,
  preamble: Preamble,
): { fold: Fold; summaryPrompt?: string } | undefined {
  const { draft, policy, situation, conversation } = replay;
  if (!isAllowed(replay)) return undefined;
  const addsTool = !draft.tool && !canRetrieve(replay) && mayIntroduceTool(conversation);
  if (!addsTool && !canRetrieve(replay) && !policy.foldWithoutRetrieval) return undefined;

  const tokens = preamble.tokens + draft.sentTokens();
  const visit = draft.previous?.visit;
  const scale = visit ? visit.promptTokens / (visit.preambleTokens + visit.historyTokens || 1) : 1;
  const limit = (situation.window * policy.compactAt) / Math.min(MAX_SCALE, Math.max(1, scale));
  const forced = situation.refused?.overflow ? "overflow" : tokens > limit ? "window" : undefined;
  // A client that compacts for itself is waiting for exactly this error.
  if (forced === "overflow" && !mayCompact(replay)) return undefined;

  const pressure: Pressure = { tokens, forced, addsTool };
  const choice = forced === "overflow" ? undefined : choose(replay, preamble, exchangesOf(replay), pressure);
  const cut = choice && retire(draft, choice);
  const removed = cut ? tokensRemovedBy(draft, cut) : 0;
  const staysTooLong = forced === "overflow" || tokens - removed > limit * HEADROOM;
  if (forced && mayCompact(replay) && staysTooLong) {
    const compaction = compact(replay, Math.min(limit, tokens));
    if (
      compaction &&
      tokensRemovedBy(draft, compaction.cut) > Math.max(removed, tokens * MIN_COMPACTED_SHARE)
    ) {
      return { fold: apply(replay, compaction.cut, forced, -1, addsTool), summaryPrompt: compaction.prompt };
    }
  }
  if (!choice || !cut || removed < choice.worthwhile) return undefined;
  return { fold: apply(replay, cut, choice.reason, choice.settled, addsTool) };
}
