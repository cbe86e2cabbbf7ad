import { Digest } from "../../json/digest.ts";
import type { Json } from "../../json/node.ts";
import type { Conversation } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import type { Baseline, Outline, PreambleKeys } from "../entries.ts";
import { FRAME_TOKENS } from "../history/count.ts";
import { sum } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { inOrder, orderOf } from "./outline.ts";
import { volatileChanges, volatileValues, withValues } from "./volatile.ts";

/** A client that edits its system prompt on every request would otherwise fill the journal with copies. */
const FREE_BASELINES = 12;
const TURNS_PER_BASELINE = 32;

/** The tools and system prompt as they will be forwarded. */
export interface Preamble {
  received: PreambleKeys;
  sent: PreambleKeys;
  /** Without the retrieve tool. In a plan, deferred tools do not count either. */
  tokens: number;
  /** Set where the first request's are forwarded in place of the client's. */
  system: string[] | undefined;
  tools: string[] | undefined;
  /** The current values that the forwarded system prompt lacks. */
  changes: string[];
  /** Set when this request's become the ones that later requests are held to. */
  newBaseline: Outline | undefined;
}

/** A client that places markers, or is known to cache well, has its own reasons for what it sends. */
export function isStabilised({ conversation, inputs, pins, policy }: PlannerState): boolean {
  const careful = inputs.selfManaging || conversation.markers.length > 0;
  const hasCache = inputs.cache.kind !== "none" && !conversation.historyUpstream;
  return policy.stabilise && pins.mode !== "off" && hasCache && !careful;
}

export const samePreamble = (a: PreambleKeys, b: PreambleKeys): boolean =>
  a.tools === b.tools && a.system === b.system;

export const systemKeyOf = ({ system }: Conversation): string => keyOfTexts(system);

const keyOfTexts = (texts: Json[]): string =>
  texts.reduce((digest, text) => digest.json(text), new Digest()).finish();

function keysOf(conversation: Conversation): PreambleKeys {
  const loaded = conversation.tools.filter(({ deferred }) => !deferred);
  return {
    tools: loaded.reduce((digest, { node }) => digest.bytes(node.bytes), new Digest()).finish(),
    system: keyOfTexts(conversation.system.filter(({ id }) => id !== conversation.readLast?.id)),
  };
}

function toolSetOf({ tools }: Conversation): string {
  const each = tools.map(({ node }) => new Digest().json(node).finish());
  return new Digest().text(each.sort().join()).finish();
}

export const systemOf = ({ system }: Conversation): string[] => system.map((text) => text.string() ?? "");

export function preambleTokensOf(conversation: Conversation): number {
  const tools = conversation.tools.flatMap(({ node, deferred }) => (deferred ? [] : node.raw()));
  return sum([...tools, ...systemOf(conversation)], (text) => FRAME_TOKENS + countTokens(text));
}

const exactKeyOf = (texts: string[]): string =>
  texts.reduce((digest, text) => digest.text(text), new Digest()).finish();

/** The tools as they were first sent, if the client's are the same but for their order. */
function firstTools(
  first: Baseline | Outline,
  { tools }: Conversation,
  toolSet: string,
): string[] | undefined {
  if (first.toolSet !== toolSet) return undefined;
  if ("tools" in first) return first.tools;
  const restored = inOrder(
    tools.map(({ node }) => node),
    first.toolOrder,
  );
  return exactKeyOf(restored) === first.exact.tools ? restored : undefined;
}

/** The system prompt as it was first sent. From an outline, only if the client's differs in nothing but values. */
function firstSystem(first: Baseline | Outline, current: string[]): string[] | undefined {
  if ("system" in first) return first.system;
  const restored = current.map((text, i) => withValues(text, first.values[i] ?? []));
  return exactKeyOf(restored) === first.exact.system ? restored : undefined;
}

export function planPreamble(state: PlannerState): Preamble {
  const { conversation, draft } = state;
  const received = keysOf(conversation);
  const untouched = { received, sent: received, system: undefined, tools: undefined, changes: [] };
  if (!isStabilised(state)) {
    const snapshot = draft.previous?.snapshot;
    const tokens =
      snapshot && samePreamble(snapshot.sent, received)
        ? snapshot.preambleTokens + (snapshot.deferredTokens ?? 0)
        : preambleTokensOf(conversation);
    return { ...untouched, tokens, newBaseline: undefined };
  }
  const { baseline: first, turn: filedAt = 0 } = draft.baselines.at(-1) ?? {};
  const toolCount = first && ("tools" in first ? first.tools.length : first.toolCount);
  if (first && toolCount === conversation.tools.length && samePreamble(first.keys, received)) {
    return { ...untouched, tokens: first.tokens, newBaseline: undefined };
  }

  const toolSet = toolSetOf(conversation);
  const tools = first && firstTools(first, conversation, toolSet);
  const current = systemOf(conversation);
  const earlier = first && firstSystem(first, current);
  const changes = earlier && volatileChanges(earlier, current);
  const system = changes && earlier;
  const sent = {
    tools: first && tools ? first.keys.tools : received.tools,
    system: first && system ? first.keys.system : received.system,
  };
  const repaired = { received, sent, system, tools, changes: changes ?? [] };
  if (first && tools && system) return { ...repaired, tokens: first.tokens, newBaseline: undefined };

  const tokens = preambleTokensOf(conversation);
  if (draft.baselines.length >= FREE_BASELINES && draft.turns.length - filedAt < TURNS_PER_BASELINE)
    return { ...repaired, tokens, newBaseline: undefined };
  const sentSystem = system ?? current;
  const sentTools = tools ?? conversation.tools.map(({ node }) => node.raw());
  const newBaseline = {
    values: sentSystem.map(volatileValues),
    toolCount: sentTools.length,
    toolOrder: orderOf(sentTools),
    exact: { system: exactKeyOf(sentSystem), tools: exactKeyOf(sentTools) },
    toolSet,
    keys: sent,
    tokens,
  };
  return { ...repaired, tokens, newBaseline };
}
