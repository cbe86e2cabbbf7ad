// A conversation's pinned deferral, as it applies to the tools that the client sends now.
import { Json } from "../../json/node.ts";
import type { Patch } from "../../json/patch.ts";
import { markerOf, present, readTool } from "../../protocols/content.ts";
import type { Answer, Protocol } from "../../protocols/protocol.ts";
import type { CacheMarker, Tool } from "../../protocols/shape.ts";
import type { Preamble } from "../caching/preamble.ts";
import type { AddedTool, HiddenExchange } from "../entries.ts";
import type { Draft } from "../history/draft.ts";
import type { Plan } from "../plan.ts";
import type { PlannerState } from "../state.ts";
import { FIND_TOOLS } from "../tools/find.ts";

export interface DeferredTool extends Tool {
  /** Its place in the client's list, which is `node` unless an earlier order is being restored. */
  slot: Json;
  tokens: number;
}

export interface Deferred {
  searchTool: AddedTool;
  tools: ReadonlyMap<string, DeferredTool>;
  /** By how much the preamble is shorter, net of the search tool. */
  savedTokens: number;
}

/** Whether the gateway answers searches. Once a model has searched, it may do so again with nothing deferred. */
export const answersSearches = ({ conversation, pins }: PlannerState): boolean =>
  pins.deferral !== undefined && !conversation.tools.some(({ name }) => name === FIND_TOOLS);

/** A tool that the client has added or forces is loaded, and on a model that cannot defer they all are. */
export function planDeferred(state: PlannerState, preamble: Preamble): Deferred | undefined {
  const { conversation, pins, inputs, draft } = state;
  const { deferral } = pins;
  if (!deferral || !inputs.deferral || draft.deferralEnded || !answersSearches(state)) return undefined;
  const pinned = new Map(deferral.tools);
  const restored = preamble.sent.tools === preamble.received.tools ? undefined : preamble.tools;
  const tools = new Map<string, DeferredTool>();
  let savedTokens = -deferral.tool.tokens;
  for (const [i, received] of conversation.tools.entries()) {
    const tool = restored ? readTool(Json.parse(restored[i] as string)) : received;
    const tokens = pinned.get(tool.name);
    if (tokens === undefined || !inputs.deferral.eligible.has(tool.name) || tools.has(tool.name)) continue;
    tools.set(tool.name, { ...tool, slot: received.node, tokens });
    savedTokens += tokens;
  }
  return tools.size > 0 ? { searchTool: deferral.tool, tools, savedTokens } : undefined;
}

/** The same plan with every tool in its prompt. Later requests extend that prompt, so they defer none either. */
export function withAllTools(plan: Plan): Plan {
  const { deferred, preamble, pendingReplyEntry } = plan;
  if (!deferred) return plan;
  return {
    ...plan,
    deferred: undefined,
    preamble: { ...preamble, tokens: preamble.tokens + deferred.savedTokens },
    pendingReplyEntry: { ...pendingReplyEntry, endsDeferral: true },
  };
}

/** The plan that an upstream of this kind is sent. A fallback may be unable to load tools later. */
export function planAt({ deferral }: Protocol, plan: Plan, upstreamKind: string): Plan {
  return deferral?.upstreamKinds.includes(upstreamKind) ? plan : withAllTools(plan);
}

/** Returns the client's tools that stay in the prompt. */
export function rewriteDeferred(
  { deferral: form, writer, caching }: Protocol,
  patch: Patch,
  plan: Plan,
): Tool[] {
  const { deferred, conversation, breakpoints } = plan;
  if (!deferred || !form || !conversation.toolList) return conversation.tools;
  for (const { slot, node } of deferred.tools.values())
    form.defer(patch, slot, node === slot ? undefined : node.raw());

  // A deferred tool cannot hold a cache marker, so the search tool, which comes last, takes it over.
  const markersOn = (tools: Iterable<Tool>): CacheMarker[] =>
    [...tools]
      .flatMap(({ node }) => present(node, "cache_control"))
      .map((node) => markerOf(node, "preamble"));
  const moved = markersOn(deferred.tools.values());
  const searchTool = writer.tool(deferred.searchTool.definition);
  const isLong = breakpoints.lengthened || moved.some(({ lifetime }) => lifetime === "1h");
  const marked = moved.length > 0 ? form.withMarker?.(searchTool, isLong ? "1h" : "5m") : undefined;
  patch.append(conversation.toolList, marked ?? searchTool);
  // No five-minute marker may come before a one-hour marker.
  if (marked && isLong && caching.kind === "markers")
    for (const marker of markersOn(conversation.tools)) caching.setLifetime(patch, marker, "1h");
  const slots = new Set([...deferred.tools.values()].map(({ slot }) => slot));
  return conversation.tools.filter(({ node }) => !slots.has(node));
}

const answersIn = (hidden: HiddenExchange | undefined): Answer[] =>
  hidden
    ? [...hidden.rounds.flatMap(({ answers }) => answers), ...hidden.beside.map(({ answer }) => answer)]
    : [];

export const toolsLoadedBy = (hidden: HiddenExchange | undefined): string[] =>
  answersIn(hidden).flatMap(({ tools }) => tools ?? []);

/** The deferred tools that earlier searches have loaded, and that no fold has unloaded since. */
export const toolsFoundIn = ({ turns }: Draft): string[] =>
  turns.flatMap(({ hidden, removedBy }) => (removedBy ? [] : toolsLoadedBy(hidden)));

/**
 * The journal keeps only the names that a search found. Their definitions come from the request, so a tool
 * that the client has since dropped is not referred to, which the provider would refuse.
 */
export function withDefinitions(hidden: HiddenExchange, deferred: Deferred | undefined): HiddenExchange {
  if (!hidden.searchTokens) return hidden;
  const resolve = (answer: Answer): Answer => {
    const found = (answer.tools ?? []).flatMap((name) => deferred?.tools.get(name) ?? []);
    return {
      ...answer,
      tools: found.map(({ name }) => name),
      definitions: found.map(({ node }) => node.raw()),
    };
  };
  return {
    ...hidden,
    rounds: hidden.rounds.map((round) => ({ ...round, answers: round.answers.map(resolve) })),
    beside: hidden.beside.map((each) => ({ ...each, answer: resolve(each.answer) })),
  };
}
