// What one request says about its tools, as a few counters that ride in a row that is written anyway.
// No tokens are counted here: a catalogue's are counted once, when it is first stored.
import { Digest } from "../../json/digest.ts";
import { scaleOf } from "../../planner/caching/snapshot.ts";
import { MAX_TOOLS } from "../../planner/deferral/choose.ts";
import { toolsFoundIn } from "../../planner/deferral/index.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import type { CallPart, Tool } from "../../protocols/shape.ts";
import { type BilledAttempt, type Payer, ratesOf } from "../attempts.ts";

/**
 * Counters, named "CATALOGUE MEASURE" for a whole catalogue and "CATALOGUE MEASURE INDEX" for one tool.
 * - `requests`, `conversations`, and `cold` for requests that read nothing from the cache.
 * - `rate`: the dollars paid for each token of the catalogue. A deferred tool has its own, once it is loaded.
 * - `calls`, and `first` for the conversations that called the tool at all.
 */
export type ToolUse = Record<string, number>;
export type Measure = "requests" | "conversations" | "cold" | "rate" | "calls" | "first";

export interface Catalogue {
  id: string;
  /** Sorted by name. */
  tools: Tool[];
}

const MAX_NAME = 128;
/** A schema that holds a date or a list changes size all the time. Sizes within about 9% are the same tool. */
const SIZES_PER_DOUBLING = 8;

const fullName = (namespace: string | undefined, name: string): string =>
  (namespace ? `${namespace.replace(/_+$/, "")}__${name}` : name).slice(0, MAX_NAME);

const catalogues = new WeakMap<Plan, Catalogue>();

/** The client's tools, with namespaces opened. Its id is the same in whatever order they come. */
export function catalogueOf(plan: Plan): Catalogue {
  const known = catalogues.get(plan);
  if (known) return known;
  const tools = plan.conversation.tools
    .flatMap(({ members, ...tool }) =>
      (members ?? [tool]).map(({ node, name, deferred }) => ({
        node,
        name: fullName(members && tool.name, name),
        deferred: deferred || tool.deferred || plan.deferred?.tools.has(tool.name) === true,
      })),
    )
    .filter(({ name }) => name)
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name))
    .slice(0, MAX_TOOLS);
  const digest = new Digest();
  for (const { name, node, deferred } of tools)
    digest.text(`${name} ${Math.round(Math.log2(node.size) * SIZES_PER_DOUBLING)} ${deferred}`);
  const catalogue = { id: digest.finish().slice(0, 12), tools };
  catalogues.set(plan, catalogue);
  return catalogue;
}

/** Tools come first in a prompt, so they are read if anything is, and otherwise written if anything is. */
function rateOfTools(payer: Payer, round: BilledAttempt): number {
  const tier = (["cacheRead", "cacheWrite1h", "cacheWrite"] as const).find((each) => round.usage[each] > 0);
  return ratesOf(payer, round)?.[tier ?? "input"] ?? 0;
}

export function toolUseOf(
  plan: Plan,
  calls: CallPart[],
  rounds: BilledAttempt[],
  payer: Payer,
): ToolUse | undefined {
  const { id, tools } = catalogueOf(plan);
  const [first] = rounds;
  if (!first || tools.length === 0) return undefined;
  const use: ToolUse = {};
  const add = (measure: Measure, amount: number, index?: number): void => {
    const key = index === undefined ? `${id} ${measure}` : `${id} ${measure} ${index}`;
    if (amount > 0) use[key] = (use[key] ?? 0) + amount;
  };
  // A history that the provider holds cannot be followed from one request to the next.
  const isFollowed = !plan.conversation.historyUpstream;
  const rate = scaleOf(plan, first.usage) * sum(rounds, (round) => rateOfTools(payer, round));
  add("requests", 1);
  add("conversations", Number(isFollowed && plan.isNew));
  add("cold", Number(first.usage.cacheRead === 0));
  add("rate", rate);

  const nameOf = ({ namespace, name }: CallPart): string => fullName(namespace, name);
  const calledNow = Map.groupBy(calls, nameOf);
  const calledBefore = new Set(plan.draft.calls.map(({ part }) => nameOf(part)));
  // What a client's own search has loaded is known only from its calls.
  const loaded = plan.deferred ? new Set(toolsFoundIn(plan.draft)) : calledBefore;
  for (const [index, { name, deferred }] of tools.entries()) {
    const count = calledNow.get(name)?.length ?? 0;
    add("calls", count, index);
    add("first", Number(count > 0 && isFollowed && !calledBefore.has(name)), index);
    if (deferred && (count > 0 || loaded.has(name))) add("rate", rate, index);
  }
  return use;
}
