// Clients log messages much as they send them, so the gateway's own protocol modules read them.
import { Json } from "../../src/json/node.ts";
import type { Protocol } from "../../src/protocols/protocol.ts";
import { originalOf, type Part, type Message as WireMessage } from "../../src/protocols/shape.ts";
import { bodySplicerFor } from "../../src/protocols/tolerant.ts";
import { promptTokensOf, type ReportedUsage, totalUsage } from "../../src/tokens/usage.ts";
import { isFields, parseJson, stringOf } from "./fields.ts";
import type { Block, CallBlock, Message } from "./types.ts";

export function callBlock(id: unknown, name: unknown, args: unknown): CallBlock {
  const parsed = typeof args === "string" ? parseJson(args) : (args ?? {});
  const input = isFields(parsed) ? parsed : { input: args };
  return { type: "tool_use", id: stringOf(id) ?? "", name: stringOf(name) || "unknown", input };
}

function blocksOf(part: Part): Block[] {
  if (part.kind === "call") return [callBlock(part.id, part.name, part.input?.value())];
  if (part.kind === "result") {
    const content = part.texts.map(originalOf).join("\n");
    return [
      { type: "tool_result", tool_use_id: part.callId, content, ...(part.failed && { is_error: true }) },
    ];
  }
  const text = part.kind === "text" && part.text.string();
  return text ? [{ type: "text", text }] : [];
}

export function readWire(protocol: Protocol, history: unknown[]): WireMessage[] {
  return protocol.readMessages(Json.parse(JSON.stringify(history)).items());
}

/** System messages are left out, since they have no place between a user's and an assistant's. */
export function messagesOf(messages: WireMessage[]): Message[] {
  return messages.flatMap(({ role, parts }) =>
    role === "system" ? [] : { role, content: parts.flatMap(blocksOf) },
  );
}

/** Whether the messages hold thinking that is signed over the history before it, as Claude's is. */
export function holdsThinking(messages: WireMessage[]): boolean {
  return messages.some(({ parts }) => parts.some((part) => part.kind === "thinking" && part.bound));
}

/** What a reply was billed for. Nothing where its counts are missing, damaged or all zero. */
export function usageIn(protocol: Protocol, reply: object): ReportedUsage | undefined {
  const { usage } = bodySplicerFor(protocol).push(JSON.stringify(reply));
  return usage && promptTokensOf(totalUsage([usage])) > 0 ? usage : undefined;
}
