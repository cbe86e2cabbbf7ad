import { fieldsOf, isFields, partsOf, stringOf, textOf, timeOf, totalOf } from "./fields.ts";
import type { Fields, Format, Message, ResultBlock } from "./types.ts";
import { callBlock, fromContent, fromFunctionResponse, resultBlock } from "./wire.ts";

/**
 * Gemini CLI writes a message again, under the same id, each time it grows, and `$rewindTo` drops
 * a message and all after it. Older versions write one document that holds `messages`.
 */
export const geminiCli: Format = {
  recognises: (record) =>
    "projectHash" in record || ("id" in record && "content" in record && record.type === "gemini"),

  async *read(records) {
    const byId = new Map<unknown, Fields>();
    for await (const record of records) {
      const whole = record.messages ?? fieldsOf(record.$set).messages;
      if (Array.isArray(whole)) {
        byId.clear();
        for (const message of partsOf(whole)) byId.set(message.id ?? message, message);
      } else if (record.$rewindTo !== undefined) {
        const ids = [...byId.keys()];
        for (const id of ids.slice(Math.max(0, ids.indexOf(record.$rewindTo)))) byId.delete(id);
      } else if (record.id !== undefined) byId.set(record.id, record);
    }
    yield { client: "gemini-cli", messages: [...byId.values()].flatMap(messagesOf) };
  },
};

function messagesOf(record: Fields): Message[] {
  if (record.type !== "user" && record.type !== "gemini") return [];
  const at = timeOf(record.timestamp);
  const [said] = fromContent({ parts: record.content });
  if (record.type === "user") return [{ role: "user", content: said?.content ?? [], at }];
  const calls = partsOf(record.toolCalls);
  const words = said?.content.filter((block) => block.type === "text") ?? [];
  const content = [...words, ...calls.map((call) => callBlock(call.id, call.name, call.args))];
  return [
    {
      role: "assistant",
      content,
      at,
      model: stringOf(record.model),
      promptTokens: totalOf(fieldsOf(record.tokens).input),
    },
    { role: "user", content: calls.flatMap(resultOf), at: timeOf(calls.at(-1)?.timestamp) ?? at },
  ];
}

function resultOf(call: Fields): ResultBlock[] {
  if (call.result === undefined || call.result === null) return [];
  const response = partsOf(call.result)
    .map((part) => part.functionResponse)
    .find(isFields);
  const result = response
    ? fromFunctionResponse(call.id, response)
    : resultBlock(call.id, textOf(call.result));
  return [call.status === "error" ? { ...result, is_error: true } : result];
}
