import { Digest } from "../../json/digest.ts";
import type { Conversation } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import type { Baseline, PreambleKeys } from "../entries.ts";
import { FRAME_TOKENS } from "../history/count.ts";
import { sum } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { volatileChanges } from "./volatile.ts";

/** A client that edits its system prompt on every request would otherwise fill the journal with copies. */
const FREE_BASELINES = 12;
const TURNS_PER_BASELINE = 32;

/** The tools and system prompt as they will be forwarded. */
export interface Preamble {
  received: PreambleKeys;
  sent: PreambleKeys;
  /** Without the added tool. */
  tokens: number;
  /** Set where the first request's are forwarded in place of the client's. */
  system: string[] | undefined;
  tools: string[] | undefined;
  /** The current values that the forwarded system prompt lacks. */
  changes: string[];
  /** Set when this request's become the ones that later requests are held to. */
  newBaseline: Baseline | undefined;
}

/** A client that places markers, or is known to cache well, has its own reasons for what it sends. */
export function isStabilised({ conversation, inputs, pins, policy }: PlannerState): boolean {
  const careful = inputs.selfManaging || conversation.markers.length > 0;
  const hasCache = inputs.cache.kind !== "none" && !conversation.historyUpstream;
  return policy.stabilise && pins.mode !== "off" && hasCache && !careful;
}

export const samePreamble = (a: PreambleKeys, b: PreambleKeys): boolean =>
  a.tools === b.tools && a.system === b.system;

function keysOf({ tools, system }: Conversation): PreambleKeys {
  const loaded = tools.filter(({ deferred }) => !deferred);
  return {
    tools: loaded.reduce((digest, { node }) => digest.bytes(node.bytes), new Digest()).finish(),
    system: system.reduce((digest, text) => digest.json(text), new Digest()).finish(),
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

export function planPreamble(state: PlannerState): Preamble {
  const { conversation, draft } = state;
  const received = keysOf(conversation);
  const untouched = { received, sent: received, system: undefined, tools: undefined, changes: [] };
  if (!isStabilised(state)) {
    const snapshot = draft.previous?.snapshot;
    const tokens =
      snapshot && samePreamble(snapshot.sent, received)
        ? snapshot.preambleTokens
        : preambleTokensOf(conversation);
    return { ...untouched, tokens, newBaseline: undefined };
  }
  const { baseline: first, turn: filedAt = 0 } = draft.baselines.at(-1) ?? {};
  if (first && first.tools.length === conversation.tools.length && samePreamble(first.keys, received)) {
    return { ...untouched, tokens: first.tokens, newBaseline: undefined };
  }

  const toolSet = toolSetOf(conversation);
  const tools = first?.toolSet === toolSet ? first.tools : undefined;
  const changes = first && volatileChanges(first.system, systemOf(conversation));
  const system = changes && first.system;
  const sent = {
    tools: first && tools ? first.keys.tools : received.tools,
    system: first && system ? first.keys.system : received.system,
  };
  const repaired = { received, sent, system, tools, changes: changes ?? [] };
  if (first && tools && system) return { ...repaired, tokens: first.tokens, newBaseline: undefined };

  const tokens = preambleTokensOf(conversation);
  if (draft.baselines.length >= FREE_BASELINES && draft.turns.length - filedAt < TURNS_PER_BASELINE)
    return { ...repaired, tokens, newBaseline: undefined };
  const newBaseline = {
    system: system ?? systemOf(conversation),
    tools: tools ?? conversation.tools.map(({ node }) => node.raw()),
    toolSet,
    keys: sent,
    tokens,
  };
  return { ...repaired, tokens, newBaseline };
}
