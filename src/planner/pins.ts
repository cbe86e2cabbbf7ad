import { marker } from "../compress/marker.ts";
import type { Conversation } from "../protocols/shape.ts";
import { chooseDeferral } from "./deferral/choose.ts";
import type { Pins } from "./entries.ts";
import { noteOf } from "./history/count.ts";
import type { PlanInputs } from "./inputs.ts";
import { DEFAULT_POLICY, type Mode, type Policy } from "./policy.ts";
import { mayIntroduceTool, retrieveTool } from "./tools/retrieve.ts";

const BREVITY = marker(
  "the operator asks for terse answers: no preamble, restating or recap, but every fact that the task needs",
);

/** `shadow` plans as `balanced` does, and then forwards none of it. */
export const omits = (mode: Mode): boolean => mode !== "off" && mode !== "lossless";
export const rewrites = (mode: Mode): boolean => mode !== "off" && mode !== "shadow";

/** `frozen`: the provider has signed what it saw so far, so nothing may be added before the live zone. */
export function pinsFor(conversation: Conversation, inputs: PlanInputs, frozen: boolean): Pins {
  const { policy, fresh, paused, callerRetrieves } = inputs;
  // Nothing is added or repaired, now or later, so that resuming changes only new results. It joins no holdout group.
  if (paused) {
    const mode = fresh.group === "holdout" ? "lossless" : fresh.mode;
    return { conversationId: fresh.conversationId, mode, policy: { ...policy, stabilise: false } };
  }
  const mayAdd = !frozen && !conversation.historyUpstream;
  const addsTool = mayAdd && omits(fresh.mode) && !callerRetrieves && mayIntroduceTool(conversation);
  // What searches would cost cannot be known without making them, so `shadow` estimates no deferring.
  const mayDefer = mayAdd && omits(fresh.mode) && rewrites(fresh.mode);
  const deferral = mayDefer ? chooseDeferral(conversation, inputs) : undefined;
  return {
    ...fresh,
    ...(deferral && { deferral }),
    policy,
    ...(addsTool && { tool: retrieveTool() }),
    ...(mayAdd && policy.brevity && rewrites(fresh.mode) && { instruction: noteOf(BREVITY) }),
  };
}

/** The pinned policy, except that a new restriction reaches a running conversation's new results. */
export function policyOf(pins: Pins, { policy: today, pausedCompressors }: PlanInputs): Policy {
  const pinned = { ...DEFAULT_POLICY, ...pins.policy };
  return {
    ...pinned,
    disabledCompressors: [...pinned.disabledCompressors, ...today.disabledCompressors, ...pausedCompressors],
    protectedTools: [...pinned.protectedTools, ...today.protectedTools],
    protectedPaths: [...pinned.protectedPaths, ...today.protectedPaths],
    folds: pinned.folds && today.folds,
  };
}
