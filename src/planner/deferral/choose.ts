// Which tools a new conversation leaves out of its prompt. The choice is pinned, and never made again.
import { isCoreTool, serverOf } from "../../agents/tool-names.ts";
import { matchesGlob, patternsIn } from "../../compress/globs.ts";
import { type Conversation, partsOf, textOf } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import { minimumCachedTokens } from "../caching/minimum.ts";
import type { Deferral } from "../entries.ts";
import { FRAME_TOKENS } from "../history/count.ts";
import { sum } from "../history/draft.ts";
import type { PlanInputs } from "../inputs.ts";
import { FIND_TOOLS, findTool } from "../tools/find.ts";
import { deferringPays, NO_HABITS, type ToolHabits } from "./price.ts";

/** With fewer tools to defer, one search can load a large part of them. */
export const MIN_DEFERRED = 12;
/** The journal keeps every deferred name, and the prompt lists it. */
export const MAX_TOOLS = 2000;
/** A tool stays loaded if this share of the conversations that offered it called it, and at least so many. */
const HABIT = { share: 0.1, conversations: 3 };
const NAME = /[\w-]+/g;

function habitualTools({ tools }: ToolHabits): Set<string> {
  const often = tools.filter(
    ([, called, offered]) => called >= Math.max(HABIT.conversations, offered * HABIT.share),
  );
  return new Set(often.map(([name]) => name));
}

/** People leave out the server's prefix. A single word, such as "search", is too common to mean the tool. */
function namedIn({ turns }: Conversation): (name: string) => boolean {
  const words = new Set(textOf(turns[0]).toLowerCase().match(NAME));
  const called = new Set(turns.flatMap((turn) => partsOf(turn, "call").map(({ name }) => name)));
  return (name) => {
    const pieces = name.split(/(?<=[_-])(?![_-])/);
    const endings = pieces.map((_, from) => pieces.slice(from).join(""));
    const spellings = endings.filter((ending, from) => from === 0 || /[_-]|[a-z][A-Z]/.test(ending));
    return called.has(name) || spellings.some((spelling) => words.has(spelling.toLowerCase()));
  };
}

export function chooseDeferral(conversation: Conversation, inputs: PlanInputs): Deferral | undefined {
  const { policy, deferral: terms, toolHabits = NO_HABITS, selfManaging } = inputs;
  const { tools, system, model } = conversation;
  if (!policy.deferTools || !terms || terms.eligible.size < MIN_DEFERRED || !terms.mayBegin) return undefined;
  if (tools.length > MAX_TOOLS || tools.some(({ name }) => name === FIND_TOOLS)) return undefined;

  const habitual = habitualTools(toolHabits);
  const globs = patternsIn(policy.protectedTools);
  const isNeeded = (name: string): boolean =>
    isCoreTool(name) ||
    (selfManaging && serverOf(name) === undefined) ||
    habitual.has(name) ||
    globs.some((glob) => matchesGlob(glob, name));
  const unlikely = [...terms.eligible].filter((name) => !isNeeded(name));
  const isNamed = namedIn(conversation);
  // Sorted, so that the same catalogue in any order gives the same prompt.
  const names = unlikely.filter((name) => !isNamed(name)).sort();
  if (names.length < MIN_DEFERRED) return undefined;

  const sizes = new Map(tools.map(({ name, node }) => [name, FRAME_TOKENS + countTokens(node.raw())]));
  const deferred = new Map(names.map((name) => [name, sizes.get(name) ?? 0]));
  const tool = findTool(names);
  const isOwnPreamble = names.length < unlikely.length;
  const proposal = {
    deferred,
    searchToolTokens: tool.tokens,
    keptTokens:
      sum([...sizes], ([name, tokens]) => (deferred.has(name) ? 0 : tokens)) +
      sum(system, (text) => countTokens(text.string() ?? "")),
    minimumCached: minimumCachedTokens(model),
    isOwnPreamble,
  };
  if (!deferringPays(proposal, toolHabits, inputs.cache)) return undefined;
  return { tool, tools: [...deferred], isOwnPreamble };
}
