import { isDeepStrictEqual } from "node:util";
import { Json } from "../../src/json/node.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { chat } from "../../src/protocols/chat/index.ts";
import { guessProtocol } from "../../src/protocols/guess.ts";
import { recognise } from "../../src/protocols/recognise.ts";
import type { Tool as WireTool } from "../../src/protocols/shape.ts";
import { fieldsOf, stringOf } from "./fields.ts";
import type { Fields, Format, PartialConversation, Tool } from "./types.ts";
import { holdsThinking, messagesOf } from "./wire.ts";

/** How many conversations may be interleaved in one file of requests before the oldest is given up. */
const MAX_OPEN = 32;
/** A body that was made from a log may say whose. */
const AGENTS = ["claude-code", "codex", "gemini-cli"] as const;

/**
 * Saved request bodies: Anthropic Messages, Chat Completions, Responses, Gemini or Converse. Each request of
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
  const root = Json.parse(JSON.stringify(body));
  const { system, tools, turns } = recognise([guessProtocol(root), anthropic, chat], root, "").conversation;
  const messages = turns.flatMap((turn) => turn.messages);
  return {
    client: AGENTS.find((name) => name === body.agent),
    model: stringOf(body.model),
    thinks: holdsThinking(messages),
    repository: /^[\w.-]+\/[\w.-]+/.exec(stringOf(body.source) ?? "")?.[0],
    system: system.map((text) => text.string()).join("\n\n"),
    tools: tools.filter(({ name }) => name).map(toolOf),
    messages: messagesOf(messages),
  };
}

/** Only a definition's size matters, so all of it stands as the schema, whatever its format. */
function toolOf({ name, node }: WireTool): Tool {
  return { name, input_schema: { ...fieldsOf(node.value()), name: undefined, type: "object" } };
}
