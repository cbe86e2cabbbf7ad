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
  content: string | TextBlock[];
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
  description?: string;
  input_schema: Record<string, unknown>;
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
}

/** Something that was skipped. The reason never quotes the log. */
export interface Problem {
  file: string;
  line?: number;
  reason: string;
}

export type Fields = Record<string, unknown>;

/** What a format knows about one conversation, before its messages are put in order. */
export interface PartialConversation extends Partial<Omit<Conversation, "id" | "file">> {
  messages: Message[];
}

/** A kind of log. A file is read by the first format that recognises one of its records. */
export interface Format {
  recognises(record: Fields): boolean;
  read(records: AsyncIterable<Fields>): AsyncIterable<PartialConversation>;
}
