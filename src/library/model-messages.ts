// The Vercel AI SDK's messages, described here so that the main entry point needs none of its types.
import { type Block, type Dialect, NOTHING } from "./dialect.ts";

export interface ModelMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string | Part[];
}

interface Part {
  type: string;
  kind?: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: { type: string; value?: unknown };
  providerExecuted?: boolean;
  providerOptions?: Record<string, Record<string, unknown>>;
}

type Result = Extract<Block, { type: "tool_result" }>;

function partsOf({ content }: ModelMessage): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/** Provider options hold cache markers, which move from call to call. */
function readPlain({ providerOptions: _, ...part }: Part): Result["content"][number] {
  return part.type === "text" ? { type: "text", text: part.text ?? "" } : { type: "opaque", value: part };
}

function readOutput(output: NonNullable<Part["output"]>): Result["content"] {
  const { type, value } = output;
  if (type === "content") return (value as Part[]).map(readPlain);
  if (type.endsWith("json")) return [{ type: "text", text: JSON.stringify(value ?? null) }];
  return [readPlain(type.endsWith("text") ? { type: "text", text: String(value) } : output)];
}

function readPart(part: Part, role: ModelMessage["role"]): Block {
  const { type, toolCallId: id = "", toolName: name = "", input, output, providerOptions } = part;
  // A provider's own tools have their calls and results inside the reply.
  if (type === "tool-call" && !part.providerExecuted) return { type: "tool_use", id, name, input };
  if (type === "tool-result" && role === "tool" && output) {
    const failed = /^error|denied$/.test(output.type);
    return { type: "tool_result", tool_use_id: id, content: readOutput(output), is_error: failed };
  }
  if (part.kind === "anthropic.message_start") return NOTHING;
  if (type !== "reasoning") return readPlain(part);
  const claude = providerOptions?.anthropic ?? providerOptions?.amazonBedrock ?? providerOptions?.bedrock;
  const signature = claude?.signature ?? claude?.redactedData;
  return typeof signature === "string" ? { type: "thinking", signature } : NOTHING;
}

function withTexts(part: Part, texts: Map<number, string> | undefined): Part {
  const { output } = part;
  if (!texts || !output) return part;
  if (output.type !== "content")
    return { ...part, output: { ...output, type: output.type.replace("json", "text"), value: texts.get(0) } };
  const value = (output.value as Part[]).map((piece, at) =>
    texts.has(at) ? { ...piece, text: texts.get(at) } : piece,
  );
  return { ...part, output: { ...output, value } };
}

export const modelMessages: Dialect<ModelMessage> = {
  read: (message) => ({
    role: message.role === "tool" ? "user" : message.role,
    content: partsOf(message).map((part) => readPart(part, message.role)),
  }),

  change(message, { removed, texts, notes }) {
    const content = partsOf(message).flatMap((part, at) =>
      removed.has(at) ? [] : withTexts(part, texts.get(at)),
    );
    if (message.role === "user") return [{ ...message, content: [...content, ...notes] }];
    return [
      { ...message, content },
      ...(notes.length > 0 ? [{ role: "user" as const, content: notes }] : []),
    ];
  },
};
