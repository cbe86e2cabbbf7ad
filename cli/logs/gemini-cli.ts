import { gemini } from "../../src/protocols/gemini/index.ts";
import { promptTokensOf, type ReportedUsage } from "../../src/tokens/usage.ts";
import { fieldsOf, isFields, partsOf, stringOf, textOf, timeOf } from "./fields.ts";
import type { Block, Fields, Format, Message, PartialRequest } from "./types.ts";
import { callBlock, messagesOf, readWire, usageIn } from "./wire.ts";

/**
 * Gemini CLI writes a message again, under the same id, each time it grows, and `$rewindTo` drops
 * a message and all after it. Older versions write one document that holds `messages`.
 */
export const geminiCli: Format = {
  recognises: (record) =>
    "projectHash" in record || ("id" in record && "content" in record && record.type === "gemini"),

  async *read(records) {
    const byId = new Map<unknown, Fields>();
    /** Every message that was ever in the history, since a reply that was rewound was still billed. */
    const all = new Map<unknown, Fields>();
    let session: unknown;
    const put = (message: Fields): void => {
      for (const map of [byId, all]) map.set(message.id ?? message, message);
    };
    for await (const record of records) {
      session ??= record.sessionId;
      const whole = record.messages ?? fieldsOf(record.$set).messages;
      if (Array.isArray(whole)) {
        byId.clear();
        for (const message of partsOf(whole)) put(message);
      } else if (record.$rewindTo !== undefined) {
        const ids = [...byId.keys()];
        for (const id of ids.slice(Math.max(0, ids.indexOf(record.$rewindTo)))) byId.delete(id);
      } else if (record.id !== undefined) put(record);
    }

    const turns = new Map([...byId].map(([id, record]) => [id, turnsOf(record)]));
    const requests = [...all].flatMap(([key, record]): PartialRequest[] => {
      const [usage, at] = [usageOf(record), timeOf(record.timestamp)];
      const blocks = turns.get(key)?.[0]?.content ?? [];
      const id = JSON.stringify([session, record.id, at]);
      return usage ? [{ id, at, model: stringOf(record.model), usage, blocks }] : [];
    });
    yield { client: "gemini-cli", messages: [...turns.values()].flat(), requests };
  },
};

function usageOf(record: Fields): ReportedUsage | undefined {
  const { input, cached, output, thoughts, tool } = fieldsOf(record.tokens);
  return usageIn(gemini, {
    usageMetadata: {
      promptTokenCount: input,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output,
      thoughtsTokenCount: thoughts,
      toolUsePromptTokenCount: tool,
    },
  });
}

const blocksIn = (parts: Fields[]): Block[] => messagesOf(readWire(gemini, [{ parts }]))[0]?.content ?? [];

/** A reply's record holds its calls and their results too. */
function turnsOf(record: Fields): Message[] {
  if (record.type !== "user" && record.type !== "gemini") return [];
  const at = timeOf(record.timestamp);
  const said = blocksIn(partsOf(record.content));
  if (record.type === "user") return [{ role: "user", content: said, at }];
  const calls = partsOf(record.toolCalls);
  const words = said.filter((block) => block.type === "text");
  const content = [...words, ...calls.map((call) => callBlock(call.id, call.name, call.args))];
  const usage = usageOf(record);
  return [
    {
      role: "assistant",
      content,
      at,
      model: stringOf(record.model),
      promptTokens: usage && promptTokensOf(usage),
    },
    { role: "user", content: calls.flatMap(resultOf), at: timeOf(calls.at(-1)?.timestamp) ?? at },
  ];
}

function resultOf({ id, result, status }: Fields): Block[] {
  if (result === undefined || result === null) return [];
  const logged = partsOf(result)
    .map((part) => part.functionResponse)
    .find(isFields);
  const response = logged ? logged.response : { output: textOf(result) };
  const blocks = blocksIn([{ functionResponse: { id, response } }]);
  return status === "error" ? blocks.map((block) => ({ ...block, is_error: true })) : blocks;
}
