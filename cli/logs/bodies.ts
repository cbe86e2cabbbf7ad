import { isDeepStrictEqual } from "node:util";
import { fieldsOf, partsOf, stringOf, textOf } from "./fields.ts";
import type { Fields, Format, PartialConversation, Tool } from "./types.ts";
import { fromContent, fromItem, fromMessage, holdsThinking, instructionsIn } from "./wire.ts";

/** How many conversations may be interleaved in one file of requests before the oldest is given up. */
const MAX_OPEN = 32;
/** A body that was made from a log may say whose. */
const AGENTS = ["claude-code", "codex", "gemini-cli"] as const;

/**
 * Saved request bodies: Anthropic Messages, Chat Completions, Responses or Gemini. Each request of
 * a conversation repeats the one before, so only the longest is kept.
 */
export const bodies: Format = {
  recognises: (record) => Array.isArray(record.messages ?? record.input ?? record.contents),

  async *read(records) {
    const open: PartialConversation[] = [];
    for await (const record of records) {
      const draft = draftOf(record);
      if (draft.messages.length === 0) continue;
      const earlier = open.findIndex(({ messages }) =>
        isDeepStrictEqual(messages, draft.messages.slice(0, messages.length)),
      );
      if (earlier !== -1) open.splice(earlier, 1);
      open.push(draft);
      yield* open.splice(0, open.length - MAX_OPEN);
    }
    yield* open;
  },
};

function draftOf(body: Fields): PartialConversation {
  const [messages, items] = [partsOf(body.messages), partsOf(body.input)];
  const system = [
    textOf(body.system ?? body.instructions ?? fieldsOf(body.systemInstruction).parts),
    ...instructionsIn([...messages, ...items]),
  ];
  return {
    client: AGENTS.find((name) => name === body.agent),
    model: stringOf(body.model),
    thinks: messages.some(({ content }) => holdsThinking(content)),
    repository: /^[\w.-]+\/[\w.-]+/.exec(stringOf(body.source) ?? "")?.[0],
    system: system.filter(Boolean).join("\n\n"),
    // Codex puts its tools in an input item.
    tools: [body, ...items].flatMap((holder) => partsOf(holder.tools)).flatMap(toolsOf),
    messages: [
      ...messages.flatMap(fromMessage),
      ...items.flatMap(fromItem),
      ...partsOf(body.contents).flatMap(fromContent),
    ],
  };
}

function toolsOf(tool: Fields): Tool[] {
  return partsOf(tool.functionDeclarations ?? tool.function ?? tool).flatMap((details) => {
    const [name, description] = [stringOf(details.name), stringOf(details.description)];
    const schema = fieldsOf(details.input_schema ?? details.parameters ?? details.parametersJsonSchema);
    return name
      ? [{ name, ...(description && { description }), input_schema: { type: "object", ...schema } }]
      : [];
  });
}
