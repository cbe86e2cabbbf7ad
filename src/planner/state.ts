import { continuesSummary } from "../agents/claude-code.ts";
import type { CompressorName } from "../compress/types.ts";
import type { Conversation } from "../protocols/shape.ts";
import { forfeitsCache } from "./caching/minimum.ts";
import type { PartRecord, Pins, StepEntry } from "./entries.ts";
import { tokensOf } from "./history/count.ts";
import { Draft, type DraftText } from "./history/draft.ts";
import { defersOldSteps } from "./history/edits.ts";
import type { Step } from "./history/steps.ts";
import { type OwnReplies, ownReplies, type Records } from "./history/twins.ts";
import type { PlanInputs } from "./inputs.ts";
import { omits, pinsFor, policyOf } from "./pins.ts";
import type { Policy } from "./policy.ts";
import { clientRetrieves, hasRoomForTool, withToolPlaced } from "./tools/retrieve.ts";
import { type ViewRules, viewOf } from "./views.ts";

/** A request's clock stands still while it computes, so its work is limited by bytes. */
const MAX_NEW_BYTES = 12 * 1024 * 1024;

/** Our count of a history that fills the window, allowing for providers that count more than we do. */
const FULL_SHARE = 0.85;

export type { Records };

export interface PlannerState {
  conversation: Conversation;
  inputs: PlanInputs;
  pins: Pins;
  policy: Policy;
  draft: Draft;
  own: OwnReplies;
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
  /** Compressors that threw. Their texts go on whole, and the caller may log them. */
  compressorFailures: { compressor: CompressorName; error: unknown }[];
}

/** Whether the model can get back what a view leaves out. */
export function canRetrieve({ conversation, inputs, draft }: PlannerState): boolean {
  if (inputs.callerRetrieves) return true;
  if (conversation.historyUpstream) return false;
  if (draft.tool && hasRoomForTool(conversation) && conversation.allowsRetrieval) return true;
  return clientRetrieves(conversation) && inputs.keepsOriginals;
}

export function viewRulesOf(state: PlannerState, mayOmit = canRetrieve(state)): ViewRules {
  const { pins, policy } = state;
  const level = pins.mode === "aggressive" ? "aggressive" : "balanced";
  return {
    level: mayOmit && omits(pins.mode) ? level : "lossless",
    disabled: policy.disabledCompressors,
    onFailure: (compressor, error) => state.compressorFailures.push({ compressor, error }),
    protect: { tools: policy.protectedTools, paths: policy.protectedPaths },
  };
}

/** Applies each step's entry in order, and makes an entry for each step that has none. */
export function rebuildState(
  conversation: Conversation,
  steps: Step[],
  records: Records,
  inputs: PlanInputs,
  mayFreeze = true,
): PlannerState {
  const own = ownReplies(steps, records);
  const known = own.replies.find((reply) => reply?.pins)?.pins;
  const lastReply = steps.findLastIndex(({ replyTurn }) => replyTurn !== undefined);
  const draft = new Draft(conversation);
  // With the journal down or unsure, the history most likely went through here, and is recomputed as it was.
  const isForeign = !known && inputs.journal !== "unreachable" && !own.replies.some((each) => each?.unsure);
  const frozen = mayFreeze && isForeign && draft.hasBoundThinking() && !continuesSummary(conversation);
  const pins = known ?? withToolPlaced(pinsFor(conversation, inputs, frozen), conversation);
  const liveFrom = conversation.turns.findLastIndex(({ side }) => side === "model");
  if ((pins.tool?.from ?? 0) < draft.turns.length) draft.tool = pins.tool;
  draft.longCache = pins.longCache === true;

  const result: PlannerState = {
    conversation,
    inputs,
    pins,
    policy: policyOf(pins, inputs),
    draft,
    own,
    entries: new Map(),
    newTexts: [],
    isNew: !known,
    divergesAt: undefined,
    seed: steps[lastReply - 1]?.key,
    compressorFailures: [],
  };
  let budget = MAX_NEW_BYTES;
  /** `isReplay`: the text was forwarded before, although its step is not on record. */
  const makeView = (text: DraftText, isReplay: boolean): void => {
    // An opening is shared by unrelated conversations, so its entry holds nothing of one's policy.
    const isOpening = text.turn === 0 && !conversation.historyUpstream;
    const untouched =
      pins.mode === "off" || (inputs.paused && !isReplay) || isOpening || (frozen && text.turn < liveFrom);
    const affordable = text.node.size <= budget;
    if (affordable) budget -= text.node.size;
    const { tokens, view } = viewOf(text, draft, untouched || !affordable ? undefined : viewRulesOf(result));
    text.record.tokens = tokens;
    if (view && !forfeitsCache(result, text.turn, tokens - view.tokens)) text.record.view = view;
    text.view = text.record.view;
    if (!isReplay) result.newTexts.push(text);
  };

  const lastRecorded = steps.findLastIndex(({ key }) => records.steps.has(key));
  const defers = defersOldSteps(steps, records.steps);
  let isPinned = false;
  for (const [index, step] of steps.entries()) {
    const recorded = records.steps.get(step.key);
    const isReplay = known !== undefined && index < lastRecorded;
    let reply = own.replies[index];
    isPinned ||= reply?.pins !== undefined;
    if (reply && step.replyTurn !== undefined) draft.addReply(step.replyTurn, reply);
    const parts = step.parts.map(({ turn, part }, i): PartRecord => {
      const texts =
        part.kind === "result" && !recorded ? { texts: part.texts.map(() => ({ tokens: 0 })) } : {};
      const record = recorded?.parts[i] ?? { tokens: tokensOf(part), ...texts };
      const added = draft.addPart(turn, part, record);
      if (!recorded) for (const text of added) makeView(text, isReplay);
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
    const lastTurn = step.parts.at(-1)?.turn ?? 0;
    const isOld = known !== undefined && isPinned && lastTurn > 0 && lastTurn < liveFrom;
    const edited = isOld && !isReplay && result.divergesAt === undefined;
    if (edited) result.divergesAt = reply ? lastTurn : (step.replyTurn ?? lastTurn);
    if (isOld && defers && !edited && !reply) continue;
    result.entries.set(step.key, { parts, ...(reply && { reply }), ...(edited && { edited }) });
  }
  // History that fills the window cannot go on as it is, so there is no cache or thinking to be kept.
  const isTooLong = frozen && !inputs.windowIsGuess && draft.sentTokens() > inputs.window * FULL_SHARE;
  return isTooLong ? rebuildState(conversation, steps, records, inputs, false) : result;
}
