import type { Json } from "../json/node.ts";
import { anthropic } from "./anthropic/index.ts";
import { chat } from "./chat/index.ts";
import { typeOf } from "./content.ts";
import { converse } from "./converse/index.ts";
import { gemini } from "./gemini/index.ts";
import type { Protocol } from "./protocol.ts";
import { responses } from "./responses/index.ts";

const ANTHROPIC_BLOCKS = new Set<string | undefined>([
  "tool_use",
  "tool_result",
  "thinking",
  "redacted_thinking",
]);

/**
 * The protocol of a body that came with no path. Three of them keep their history in `messages`,
 * and where no message tells those apart, they are rewritten alike.
 */
export function guessProtocol(root: Json): Protocol {
  if (root.get("contents")) return gemini;
  if (!root.get("messages")) return responses;
  const messages = root.get("messages")?.items() ?? [];
  if (messages.some((message) => message.get("tool_calls") ?? message.get("tool_call_id"))) return chat;
  const blocks = messages.flatMap((message) => message.get("content")?.items() ?? []);
  if (blocks.some((block) => ANTHROPIC_BLOCKS.has(typeOf(block)))) return anthropic;
  if (blocks.length > 0 && blocks.every((block) => !block.get("type"))) return converse;
  return root.get("system") || root.get("tools")?.items()[0]?.get("input_schema") ? anthropic : chat;
}
