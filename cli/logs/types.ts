import type { ReportedUsage } from "../../src/tokens/usage.ts";

export interface TextBlock {
  type: "text";
  text: string;
}

export interface CallBlock {
  type: "tool_use";
  id: string;
  name: string;
  /** A free-form call's text is wrapped as `{ input }`. */
  input: Record<string, unknown>;
}

export interface ResultBlock {
  type: "tool_result";
  tool_use_id: string;
  content: string;
  is_error?: boolean;
}

/** Thinking and images are left out: no log keeps them in a form that can be sent again. */
export type Block = TextBlock | CallBlock | ResultBlock;

export interface Message {
  role: "user" | "assistant";
  content: Block[];
  /** Milliseconds since the epoch, where the log has them. */
  at?: number;
  model?: string;
  /** The size of the request that a reply answered, as the provider counted it, where the log says. */
  promptTokens?: number;
}

export interface Tool {
  name: string;
  input_schema: Record<string, unknown>;
}

/** A request that the provider billed, as the log recorded it. */
export interface LoggedRequest {
  /** The same in every log that holds a copy of the request. */
  id: string;
  /** When it was sent. */
  at: number | undefined;
  model: string | undefined;
  usage: ReportedUsage;
  /** The index of the message that answered it. Nothing if the history lost that, as in a rewind. */
  reply: number | undefined;
}

/** While a log is read, a request knows its reply by the blocks, because messages are yet to be joined. */
export interface PartialRequest extends Omit<LoggedRequest, "reply"> {
  blocks: Block[];
}

/** One unbroken history, in the shape of an Anthropic request. A client's compaction starts another. */
export interface Conversation {
  /** The same for the same conversation, wherever its file is moved. */
  id: string;
  file: string;
  client: "claude-code" | "codex" | "gemini-cli" | "other";
  /** The last model that the log names. */
  model: string | undefined;
  /** The folder that the agent worked in. */
  cwd: string | undefined;
  /** The repository that a saved body says it came from. */
  repository: string | undefined;
  /** The client bought Anthropic's one-hour cache. */
  longCache: boolean;
  /** Claude's replies held thinking, which the messages leave out. */
  thinks: boolean;
  /** Empty where the log does not record them. */
  system: string;
  tools: Tool[];
  /** Roles alternate, starting with the user, and every call is answered in the next message. */
  messages: Message[];
  /** In order. Empty where the log records no usage. */
  requests: LoggedRequest[];
  /** What a subagent's result says of its last request, which may have no record of its own. */
  closingUsage: ReportedUsage | undefined;
  /** It cannot resume: it is a subagent's, or the client compacted it. */
  isOver: boolean;
  /** When it was forked from another conversation, whose requests it repeats without their times. */
  forkedAt: number | undefined;
  /** The log names a flat-fee plan. */
  subscription: boolean;
}

/** Something that was skipped. The reason never quotes the log. */
export interface Problem {
  file: string;
  line?: number;
  reason: string;
}

export type Fields = Record<string, unknown>;

/** What a format knows about one conversation, before its messages are put in order. */
export interface PartialConversation extends Partial<Omit<Conversation, "id" | "file" | "requests">> {
  messages: Message[];
  requests?: PartialRequest[];
  /** It is the outline of a subagent that a parent's log holds, and the whole may be in a file of its own. */
  isOutline?: boolean;
}

/** A kind of log. A file is read by the first format that recognises one of its records. */
export interface Format {
  recognises(record: Fields): boolean;
  read(records: AsyncIterable<Fields>): AsyncIterable<PartialConversation>;
}
