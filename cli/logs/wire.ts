// Each provider's messages, as Anthropic-shaped ones. Clients log them much as they send them.
import { fieldsOf, isFields, parseJson, partsOf, stringOf, textBlocksOf, textOf } from "./fields.ts";
import type { Block, CallBlock, Fields, Message, ResultBlock } from "./types.ts";

export function callBlock(id: unknown, name: unknown, args: unknown): CallBlock {
  const parsed = typeof args === "string" ? parseJson(args) : (args ?? {});
  const input = isFields(parsed) ? parsed : { input: args };
  return { type: "tool_use", id: stringOf(id) ?? "", name: stringOf(name) ?? "unknown", input };
}

export function resultBlock(id: unknown, content: unknown, failed = false): ResultBlock {
  return {
    type: "tool_result",
    tool_use_id: stringOf(id) ?? "",
    content: typeof content === "string" ? content : textBlocksOf(content),
    ...(failed && { is_error: true }),
  };
}

/** An Anthropic or Chat Completions message. */
export function fromMessage(message: Fields): Message[] {
  if (message.role === "tool")
    return [{ role: "user", content: [resultBlock(message.tool_call_id, message.content)] }];
  if (message.role !== "user" && message.role !== "assistant") return [];
  const blocks = partsOf(message.content).flatMap((part): Block[] => {
    if (part.type === "tool_use") return [callBlock(part.id, part.name, part.input)];
    if (part.type === "tool_result")
      return [resultBlock(part.tool_use_id, part.content, part.is_error === true)];
    return textBlocksOf(part);
  });
  const calls = partsOf(message.tool_calls).map((call) => {
    const details = fieldsOf(call.function ?? call.custom);
    return callBlock(call.id, details.name, details.arguments ?? details.input);
  });
  return [{ role: message.role, content: [...blocks, ...calls] }];
}

export function holdsThinking(content: unknown): boolean {
  return partsOf(content).some(({ type }) => type === "thinking" || type === "redacted_thinking");
}

/** A Responses item. */
export function fromItem(item: Fields): Message[] {
  const type = stringOf(item.type) ?? "message";
  if (type === "message") return fromMessage(item);
  if (type.endsWith("_call_output")) {
    // Early Codex logs hold `{ content, success }` where the wire has a string.
    const { content = item.output, success } = fieldsOf(item.output);
    return [{ role: "user", content: [resultBlock(item.call_id, content, success === false)] }];
  }
  if (!type.endsWith("_call") || item.call_id === undefined) return [];
  const args = type === "custom_tool_call" ? { input: item.input } : (item.arguments ?? item.action);
  return [{ role: "assistant", content: [callBlock(item.call_id, item.name ?? type.slice(0, -5), args)] }];
}

/** A Gemini content. Where calls have no ids, they pair with results by name and order. */
export function fromContent(content: Fields): Message[] {
  const blocks = partsOf(content.parts).flatMap((part): Block[] => {
    const [call, result] = [part.functionCall, part.functionResponse];
    if (isFields(call)) return [callBlock(call.id ?? call.name, call.name, call.args)];
    return isFields(result) ? [fromFunctionResponse(result.id ?? result.name, result)] : textBlocksOf(part);
  });
  return [{ role: content.role === "model" ? "assistant" : "user", content: blocks }];
}

export function fromFunctionResponse(id: unknown, { response }: Fields): ResultBlock {
  const { output, error } = fieldsOf(response);
  const text = stringOf(output) ?? stringOf(error) ?? JSON.stringify(response ?? {});
  return resultBlock(id, text, error !== undefined && error !== null);
}

/** The text of system and developer messages, which have no place among Anthropic's. */
export function instructionsIn(messages: Fields[]): string[] {
  return messages
    .filter((message) => message.role === "system" || message.role === "developer")
    .map((message) => textOf(message.content));
}
