import { type Conversation, textOf } from "../protocols/shape.ts";
import { tokensOf } from "./count.ts";
import { Draft, type DraftText } from "./draft.ts";
import type { PartRecord, Pins, ReplyEntry, StepEntry } from "./entries.ts";
import { omits, pinsFor, policyOf } from "./pins.ts";
import type { Policy } from "./policy.ts";
import { forfeitsCache } from "./prefix/minimum.ts";
import { clientRetrieves, hasRoomForTool } from "./retrieve-tool.ts";
import type { Situation } from "./situation.ts";
import type { Step } from "./steps.ts";
import { type ViewRules, viewOf } from "./views.ts";

/** A request's clock stands still while it computes, so its work is limited by bytes. */
const MAX_NEW_BYTES = 12 * 1024 * 1024;

/** What the journal holds for a conversation's steps, by step key. */
export interface Records {
  steps: ReadonlyMap<string, StepEntry>;
  /** For steps that have no entry yet. */
  replies: ReadonlyMap<string, ReplyEntry>;
}

export interface Replay {
  conversation: Conversation;
  situation: Situation;
  pins: Pins;
  policy: Policy;
  draft: Draft;
  /** Entries for the steps that had none. */
  entries: Map<string, StepEntry>;
  /** Texts that were seen for the first time. */
  newTexts: DraftText[];
  /** The journal has never seen this conversation. */
  isNew: boolean;
  /** The first turn that the journal should have known and did not: the client has edited it. */
  divergesAt: number | undefined;
  /** Names the history before the last reply. Unrelated conversations share it when it is their examples. */
  seed: string | undefined;
}

/** Whether the model can get back what a view leaves out. */
export function canRetrieve({ conversation, situation, draft }: Replay): boolean {
  if (situation.callerRetrieves) return true;
  if (conversation.historyUpstream) return false;
  if (draft.tool && hasRoomForTool(conversation) && conversation.allowsRetrieval) return true;
  return clientRetrieves(conversation) && situation.keepsOriginals;
}

export function viewRulesOf(replay: Replay, mayOmit = canRetrieve(replay)): ViewRules {
  const { pins, policy } = replay;
  const level = pins.mode === "aggressive" ? "aggressive" : "balanced";
  return {
    level: mayOmit && omits(pins.mode) ? level : "lossless",
    disabled: policy.disabledCompressors,
    onFailure: replay.situation.onCompressorFailure,
    protect: { tools: policy.protectedTools, paths: policy.protectedPaths },
  };
}

/** Claude Code keeps its last reply after compacting, whose signature that compaction has already broken. */
function continuesSummary({ turns }: Conversation): boolean {
  return textOf(turns[0]).includes("This session is being continued from a previous conversation");
}

/** Applies each step's entry in order, and makes an entry for each step that has none. */
export function replay(
  conversation: Conversation,
  steps: Step[],
  records: Records,
  situation: Situation,
): Replay {
  const replyOf = ({ key }: Step): ReplyEntry | undefined =>
    records.steps.has(key) ? records.steps.get(key)?.reply : records.replies.get(key);
  const known = steps.map(replyOf).find((reply) => reply?.pins)?.pins;
  const lastReply = steps.findLastIndex(({ replyTurn }) => replyTurn !== undefined);
  const draft = new Draft(conversation);
  // With the journal down, the history most likely went through here, and is recomputed as it was.
  const isForeign = !known && situation.journal !== "unreachable";
  const frozen = isForeign && draft.hasBoundThinking() && !continuesSummary(conversation);
  const pins = known ?? pinsFor(conversation, situation, frozen);
  const liveFrom = conversation.turns.findLastIndex(({ side }) => side === "model");
  draft.tool = pins.tool;

  const result: Replay = {
    conversation,
    situation,
    pins,
    policy: policyOf(pins, situation),
    draft,
    entries: new Map(),
    newTexts: [],
    isNew: !known,
    divergesAt: undefined,
    seed: steps[lastReply - 1]?.key,
  };
  let budget = MAX_NEW_BYTES;
  const makeView = (text: DraftText): void => {
    // An opening is shared by unrelated conversations, so its entry holds nothing of one's policy.
    const isOpening = text.turn === 0 && !conversation.historyUpstream;
    const untouched =
      pins.mode === "off" || situation.paused || isOpening || (frozen && text.turn < liveFrom);
    const affordable = text.node.size <= budget;
    if (affordable) budget -= text.node.size;
    const { tokens, view } = viewOf(text, draft, untouched || !affordable ? undefined : viewRulesOf(result));
    text.record.tokens = tokens;
    if (view && !forfeitsCache(result, text.turn, tokens - view.tokens)) text.record.view = view;
    text.view = text.record.view;
    result.newTexts.push(text);
  };

  let isPinned = false;
  for (const [index, step] of steps.entries()) {
    const recorded = records.steps.get(step.key);
    let reply = replyOf(step);
    isPinned ||= reply?.pins !== undefined;
    if (reply && step.replyTurn !== undefined) draft.addReply(step.replyTurn, reply);
    const parts = step.parts.map(({ turn, part }, i): PartRecord => {
      const texts =
        part.kind === "result" && !recorded ? { texts: part.texts.map(() => ({ tokens: 0 })) } : {};
      const record = recorded?.parts[i] ?? { tokens: tokensOf(part), ...texts };
      const added = draft.addPart(turn, part, record);
      if (!recorded) added.forEach(makeView);
      return record;
    });
    if (recorded?.fold) draft.addFold(recorded.fold, step.parts.at(-1)?.turn);
    if (recorded) continue;
    // Unseen history is pinned as late as can be, because it may open with examples that others share.
    const hasView = parts.some(({ texts }) => texts?.some(({ view }) => view));
    if (!known && !isPinned && (hasView || index === lastReply)) {
      reply = { ...reply, pins };
      isPinned = true;
    }
    result.entries.set(step.key, { parts, ...(reply && { reply }) });
    const lastTurn = step.parts.at(-1)?.turn ?? 0;
    const isOld = lastTurn > 0 && lastTurn < liveFrom;
    if (known && isPinned && isOld) result.divergesAt ??= reply ? lastTurn : (step.replyTurn ?? lastTurn);
  }
  return result;
}
