// How each provider that can do so leaves a tool out of the prompt, and loads it later without a cache miss.
import { Json } from "../json/node.ts";
import { Patch } from "../json/patch.ts";
import { isTrue, programMayCall, typeOf } from "./content.ts";
import { loadsToolsLater } from "./model-rules.ts";
import type { Answer } from "./protocol.ts";
import type { Conversation, Lifetime, Tool } from "./shape.ts";

/** What a request allows. */
export interface DeferralTerms {
  /** The tools that could be deferred: plain functions, which the client runs and this request does not force. */
  eligible: ReadonlySet<string>;
  /** Whether a conversation could start deferring with this request. */
  mayBegin: boolean;
}

export interface DeferralForm {
  /** The kinds of upstream that document it. A compatible server may drop the tools without a word. */
  readonly upstreamKinds: readonly string[];
  /** Nothing for a model that cannot load tools later. */
  termsOf(conversation: Conversation): DeferralTerms | undefined;
  /** Takes a tool out of the prompt. It may have been replaced by `source`, to restore an earlier order. */
  defer(patch: Patch, tool: Json, source: string | undefined): void;
  /** The JSON source of the search tool or of one of its results, with a cache marker. */
  withMarker?(source: string, lifetime: Lifetime): string;
  /** Where a result loads tools: the result that does. */
  result?(answer: Answer): string;
  /** Where a message loads tools: the one that follows the results. */
  declaration?(definitions: string[]): string;
}

/** Claude Code names its search `ToolSearch`, and sends no deferred tool until it has found one. */
function searchesItself(tools: Tool[]): boolean {
  const searches = ({ name, node, deferred }: Tool): boolean =>
    deferred || /tool_?search/i.test(`${typeOf(node)} ${name}`);
  return tools.some((tool) => searches(tool) || tool.members?.some(searches));
}

function termsOf(
  conversation: Conversation,
  isPlain: (tool: Json) => boolean,
  answersLater = true,
): DeferralTerms {
  const { root, tools, toolList, allowsRetrieval } = conversation;
  const choice = root.get("tool_choice");
  const forced = choice?.get("name")?.string();
  const allowed = choice
    ?.get("tools")
    ?.items()
    .map((tool) => tool.get("name")?.string());
  const listed = new Set(toolList?.items().map(({ id }) => id));
  const eligible = tools.filter(
    ({ name, node, deferred }) =>
      listed.has(node.id) && isPlain(node) && !deferred && name !== forced && !allowed?.includes(name),
  );
  const maySearch = answersLater && (allowsRetrieval || forced !== undefined);
  return {
    eligible: new Set(eligible.map(({ name }) => name)),
    get mayBegin() {
      return maySearch && !searchesItself(tools) && !programMayCall(tools);
    },
  };
}

export const claudeDeferral: DeferralForm = {
  upstreamKinds: ["anthropic", "azure", "bedrock", "vertex"],
  termsOf: (conversation) =>
    conversation.model.includes("claude") && loadsToolsLater(conversation.model)
      ? termsOf(conversation, (tool) => (typeOf(tool) ?? "custom") === "custom")
      : undefined,
  defer(patch, tool, source) {
    const node = source === undefined ? tool : Json.parse(source);
    const edits = node === tool ? patch : new Patch(node);
    const marker = node.member("cache_control");
    if (marker) edits.remove(marker);
    edits.set(node, "defer_loading", true);
    if (node !== tool) patch.replace(tool, edits.render());
  },
  withMarker: (source, lifetime) =>
    JSON.stringify({
      ...JSON.parse(source),
      cache_control: { type: "ephemeral", ...(lifetime === "1h" && { ttl: "1h" }) },
    }),
  // The provider refuses text beside references.
  result: ({ callId, tools = [] }) =>
    JSON.stringify({
      type: "tool_result",
      tool_use_id: callId,
      content: tools.map((tool_name) => ({ type: "tool_reference", tool_name })),
    }),
};

/**
 * OpenAI's `defer_loading` is not used. It leaves each description in the prompt, refuses a function named
 * `terminal`, and adds a namespace to calls, without which a client's next request is refused. A function
 * that an `additional_tools` item declares is called like any other.
 */
export const responsesDeferral: DeferralForm = {
  upstreamKinds: ["openai"],
  termsOf(conversation) {
    const { root, model } = conversation;
    // A stored response may be continued by its id, where the gateway could not keep the tools out.
    const isResent = root.get("store")?.raw() === "false" && !isTrue(root.get("background"));
    return model.includes("gpt") && loadsToolsLater(model)
      ? termsOf(conversation, (tool) => typeOf(tool) === "function", isResent)
      : undefined;
  },
  defer: (patch, tool) => patch.remove(tool),
  declaration: (definitions) =>
    `{"type":"additional_tools","role":"developer","tools":[${definitions.join(",")}]}`,
};
