import { reasoningAfterEdit } from "../../protocols/model-rules.ts";
import { type Conversation, partsOf } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import type { AddedTool, Pins } from "../entries.ts";

export const RETRIEVE = "trimtab_retrieve";

/** Every request pays for these words, so they are few. Running conversations keep their own copy. */
export function retrieveTool(): AddedTool {
  const definition = {
    name: RETRIEVE,
    description: 'Fetches text omitted at a trimtab marker. find: literal text. lines: "120-180".',
    parameters: {
      type: "object",
      properties: { ref: { type: "string" }, find: { type: "string" }, lines: { type: "string" } },
      required: ["ref"],
    },
  };
  return { definition, tokens: countTokens(JSON.stringify(definition)) };
}

/**
 * A client whose responses are stored may go on from one by its id,
 * where no view could be undone. So the tool waits until the client has shown that it resends its history.
 */
export function withToolPlaced(pins: Pins, { isStored, takesLateTools, turns, model }: Conversation): Pins {
  if (!pins.tool || !isStored) return pins;
  const answered = turns.findIndex((turn) => partsOf(turn, "result").length > 0);
  const inHistory = takesLateTools && reasoningAfterEdit(model) === "dropped";
  const from = answered < 0 ? turns.length + 1 : answered;
  return { ...pins, tool: { ...pins.tool, from, ...(inHistory && { inHistory }) } };
}

/** Whether the client has the tool itself, from the MCP server. Clients add prefixes to its name. */
export function clientRetrieves({ tools }: Conversation): boolean {
  return tools.some(({ name }) => name.endsWith(RETRIEVE));
}

/** OpenAI refuses more tools than this. A longer list is on its way to a provider with no such limit. */
const MAX_TOOLS = 128;

/** Whether there is a list to add the tool to, without clashing. */
export function hasRoomForTool({ tools }: Conversation): boolean {
  return tools.length > 0 && tools.length !== MAX_TOOLS && !tools.some(({ name }) => name === RETRIEVE);
}

export function mayIntroduceTool(conversation: Conversation): boolean {
  const { allowsRetrieval, historyUpstream } = conversation;
  return (
    allowsRetrieval && !historyUpstream && hasRoomForTool(conversation) && !clientRetrieves(conversation)
  );
}
