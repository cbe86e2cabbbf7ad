import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { type Block, type Dialect, NOTHING } from "./dialect.ts";

interface Piece {
  type: string;
  [field: string]: unknown;
}

/** Providers repeat in a reply's content the calls that `tool_calls` holds. */
const CALL_TYPES = new Set(["tool_use", "tool_call", "functionCall"]);

function piecesOf({ content }: BaseMessage): Piece[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function readPlain(piece: Piece): Extract<Block, { type: "text" | "opaque" }> {
  const isText = piece.type === "text" && typeof piece.text === "string";
  return isText ? { type: "text", text: String(piece.text) } : { type: "opaque", value: piece };
}

function readReply(piece: Piece): Block {
  if (CALL_TYPES.has(piece.type)) return NOTHING;
  if (!/thinking|reasoning/.test(piece.type)) return readPlain(piece);
  // Bedrock nests the signature.
  const { signature = piece.data } = (piece.reasoningText ?? piece) as Piece;
  return typeof signature === "string" ? { type: "thinking", signature } : NOTHING;
}

/** The same message with other content. `lc_kwargs` is what a serialised message is built from. */
function withContent(message: BaseMessage, content: string | Piece[]): BaseMessage {
  const copy = Object.create(Object.getPrototypeOf(message));
  return Object.assign(copy, message, { content, lc_kwargs: { ...message.lc_kwargs, content } });
}

export const langchainMessages: Dialect<BaseMessage> = {
  read(message) {
    const pieces = piecesOf(message);
    if (ToolMessage.isInstance(message)) {
      const result = { tool_use_id: message.tool_call_id, is_error: message.status === "error" };
      return { role: "user", content: [{ type: "tool_result", ...result, content: pieces.map(readPlain) }] };
    }
    if (!AIMessage.isInstance(message))
      return { role: SystemMessage.isInstance(message) ? "system" : "user", content: pieces.map(readPlain) };
    const calls = (message.tool_calls ?? []).map(
      ({ id = "", name, args }): Block => ({ type: "tool_use", id, name, input: args }),
    );
    return { role: "assistant", content: [...pieces.map(readReply), ...calls] };
  },

  change(message, { removed, texts, notes }) {
    const pieces = piecesOf(message);
    const added = notes.map((note) => ({ ...note }));
    if (!ToolMessage.isInstance(message))
      return [withContent(message, [...pieces.filter((_, at) => !removed.has(at)), ...added])];
    const views = texts.get(0);
    const content =
      typeof message.content === "string"
        ? (views?.get(0) ?? message.content)
        : pieces.map((piece, at) => (views?.has(at) ? { ...piece, text: views.get(at) } : piece));
    return [
      withContent(message, content),
      ...(added.length > 0 ? [new HumanMessage({ content: added })] : []),
    ];
  },
};
