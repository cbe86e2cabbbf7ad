import { DEFAULT_MODELS } from "../models.ts";
import { type Message, partsOf, textOf } from "../shape.ts";
import { type ChatMessage, FINISH_REASONS, readMessage, writeAssistant } from "../wire/chat.ts";
import { ANY_OBJECT, bearer, type CacheDetails, type Client, ensure, splitUsage, stopOf } from "./client.ts";

interface Envelope<Choice> {
  id: string;
  model: string;
  choices: (Choice & { finish_reason: string | null })[];
  usage?:
    | { prompt_tokens: number; completion_tokens: number; prompt_tokens_details?: CacheDetails }
    | null
    | undefined;
}

type Chunk = Envelope<{
  delta: {
    content?: string | null;
    reasoning_content?: string;
    tool_calls?: { index: number; id?: string; function: { name?: string; arguments?: string } }[];
  };
}>;

export const chat: Client<Envelope<{ message: ChatMessage }>> = {
  model: DEFAULT_MODELS.gpt,
  path: () => "/v1/chat/completions",
  headers: bearer,

  write: ({ model, stream, tools, system, messages }, { streamUsage = true }) => ({
    model,
    ...(stream && { stream }),
    ...(stream && streamUsage && { stream_options: { include_usage: true } }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, schema }) => ({
        type: "function",
        function: { name, description, parameters: schema ?? ANY_OBJECT },
      })),
    }),
    messages: [{ role: "system" as const, parts: system }, ...messages].flatMap(writeMessage),
  }),

  assemble(events) {
    ensure(events.at(-1)?.data === "[DONE]", "it does not end with [DONE]");
    const chunks = events.slice(0, -1).map(({ data }) => data as Chunk);
    const calls: NonNullable<ChatMessage["tool_calls"]> = [];
    let content = "";
    let reasoning_content = "";
    let finish_reason: string | null = null;
    for (const chunk of chunks) {
      ensure(chunk.choices, "a chunk without choices");
      const [choice] = chunk.choices;
      if (!choice) continue;
      ensure(!finish_reason, "a choice goes on after its finish_reason");
      finish_reason = choice.finish_reason;
      content += choice.delta.content ?? "";
      reasoning_content += choice.delta.reasoning_content ?? "";
      for (const { index, id, function: piece } of choice.delta.tool_calls ?? []) {
        if (id && index === calls.length)
          calls.push({ id, function: { name: piece.name ?? "", arguments: "" } });
        const call = calls[index];
        ensure(call && (!id || id === call.id), `call ${index} is out of order`);
        call.function.arguments += piece.arguments ?? "";
      }
    }
    const last = chunks.at(-1);
    ensure(last && finish_reason, "no finish_reason");
    const message = { role: "assistant", content, reasoning_content, tool_calls: calls };
    return { ...last, choices: [{ message, finish_reason }] };
  },

  read: ({ id, model, choices: [choice], usage }) => ({
    id,
    model,
    parts: choice ? readMessage(choice.message) : [],
    stop: stopOf(FINISH_REASONS, choice?.finish_reason),
    usage: splitUsage(usage?.prompt_tokens, usage?.completion_tokens, usage?.prompt_tokens_details),
  }),
};

function writeMessage({ role, parts }: Message): object[] {
  if (role === "assistant") return [writeAssistant(parts)];
  const blocks = partsOf(parts, "opaque").map(({ block }) => block);
  const text = textOf(parts);
  const content = blocks.length > 0 ? [{ type: "text", text }, ...blocks] : text;
  return [
    ...partsOf(parts, "result").map((result) => ({
      role: "tool",
      tool_call_id: result.id,
      content: result.text,
    })),
    ...(content ? [{ role, content }] : []),
  ];
}
