// A framework's messages reach the planner as Anthropic's, which can say all that it needs to know.
// Only the changes come back, so whatever else a message holds is never translated.
import { type Context, compressHistory, type Rewritten } from "./history.ts";

export type Block =
  | TextBlock
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | { type: "tool_result"; tool_use_id: string; content: (TextBlock | Opaque)[]; is_error: boolean }
  /** Only thinking that is signed over the history before it. */
  | { type: "thinking"; signature: string }
  | Opaque;

interface TextBlock {
  type: "text";
  text: string;
}

interface Opaque {
  type: "opaque";
  value: unknown;
}

/** Reads a piece that is no part of what was said. Unlike an opaque one, it does not keep a fold away. */
export const NOTHING: Block = { type: "text", text: "" };

export interface Reading {
  role: "system" | "user" | "assistant";
  content: Block[];
}

/** What the planner did to one message. Numbers are places in its reading. */
export interface Changes {
  removed: Set<number>;
  /** A changed result's new texts, by their places in its content. */
  texts: Map<number, Map<number, string>>;
  /** Text to add at the end. */
  notes: TextBlock[];
}

export interface Dialect<Message> {
  read(message: Message): Reading;
  /** Returns what stands in for the message, which it leaves as it is. */
  change(message: Message, changes: Changes): Message[];
}

/** The planner keeps fields that it does not know, so each piece can say where it came from. */
interface Placed extends Reading {
  at: number;
  content: (Block & { at?: number })[];
}

function changedTexts(before: Block | undefined, after: Block): Map<number, string> {
  const texts = new Map<number, string>();
  if (before?.type !== "tool_result" || after.type !== "tool_result") return texts;
  for (const [place, piece] of after.content.entries()) {
    const was = before.content[place];
    if (piece.type === "text" && was?.type === "text" && piece.text !== was.text)
      texts.set(place, piece.text);
  }
  return texts;
}

function changesOf(before: Placed, after: Placed): Changes | undefined {
  const changes: Changes = { removed: new Set(before.content.keys()), texts: new Map(), notes: [] };
  for (const block of after.content) {
    if (block.at === undefined) {
      if (block.type === "text") changes.notes.push(block);
      continue;
    }
    changes.removed.delete(block.at);
    const texts = changedTexts(before.content[block.at], block);
    if (texts.size > 0) changes.texts.set(block.at, texts);
  }
  return changes.removed.size + changes.texts.size + changes.notes.length > 0 ? changes : undefined;
}

export function compressInDialect<Message>(
  dialect: Dialect<Message>,
  messages: readonly Message[],
  context: Context,
): Rewritten<Message> {
  const placed = messages.map((message, at): Placed => {
    const { role, content } = dialect.read(message);
    return { role, at, content: content.map((block, place) => ({ ...block, at: place })) };
  });
  const opening = placed.findIndex(({ role }) => role !== "system");
  const start = opening < 0 ? placed.length : opening;
  const system = placed.slice(0, start).flatMap(({ content }) => content);
  const preamble = { ...context.preamble, system };
  const result = compressHistory("messages", placed.slice(start), { ...context, preamble });
  const history = result.messages.flatMap((after) => {
    const message = messages[after.at] as Message;
    const changes = changesOf(placed[after.at] as Placed, after);
    return changes ? dialect.change(message, changes) : [message];
  });
  return { ...result, messages: [...messages.slice(0, start), ...history] };
}
