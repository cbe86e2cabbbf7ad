/** The one shape that scripts, records and the agent share, whatever the wire format. */

export type ProtocolName = "anthropic" | "chat" | "responses" | "gemini" | "converse";

export type Lifetime = "5m" | "1h";

interface Markable {
  /** A cache breakpoint that ends with this piece. */
  marker?: Lifetime | undefined;
}

interface Signable {
  /** Gemini's thought signature, which rides on an ordinary part. */
  signature?: string;
}

export interface Text extends Markable, Signable {
  type: "text";
  text: string;
}

export interface Thinking extends Markable {
  type: "thinking";
  text: string;
  signature: string;
  id?: string | undefined;
}

export interface Call extends Markable, Signable {
  type: "call";
  id: string;
  name: string;
  /** An object, or free text for a custom tool. */
  input: unknown;
  namespace?: string | undefined;
}

export interface Result extends Markable {
  type: "result";
  /** The id of the call that it answers. */
  id: string;
  text: string;
  failed?: boolean | undefined;
  /** Images and other blocks beside the text, as they were on the wire. */
  attachments?: unknown[] | undefined;
  /** The deferred tools that it refers to, whose definitions the model reads here. */
  loads?: Tool[];
}

/** A block that the simulator does not know. It still takes up room and a place in the prefix. */
export interface Opaque extends Markable {
  type: "opaque";
  block: unknown;
}

export type Part = Text | Thinking | Call | Result | Opaque;

export interface Message {
  role: "system" | "user" | "assistant";
  parts: Part[];
}

export interface Tool extends Markable {
  name: string;
  description?: string | undefined;
  schema?: unknown;
  /** Takes free text instead of JSON. */
  custom?: boolean | undefined;
  /** Outside the prefix until something refers to it. */
  deferred?: boolean | undefined;
  /** Declared by a message, whose place in the prompt it takes. */
  inHistory?: boolean;
  /** What OpenAI adds to each call of a deferred function, and wants back with it. */
  namespace?: string | undefined;
}

export interface Prompt {
  protocol: ProtocolName;
  model: string;
  stream: boolean;
  tools: Tool[];
  system: Part[];
  messages: Message[];
  thinking: boolean;
  toolChoice?: unknown;
  /** How long an automatic cache was asked to keep this prompt. */
  retentionMs?: number | undefined;
  cacheKey?: string | undefined;
  /** Instructions that the model reads after the messages, and that are never cached. */
  trailing?: Part[];
  /** It only reads or fills the cache, and asks for no output. */
  isRenewal?: boolean;
}

/** What the model saw, with the things that scripts and assertions usually want picked out. */
export interface Seen extends Prompt {
  /** How many assistant turns the history holds. */
  turn: number;
  calls: Call[];
  results: Result[];
  /** The results that follow the last assistant turn. */
  latest: Result[];
  /** The last thing that the user wrote. */
  userText: string;
}

/** Tokens by price tier. The tiers do not overlap. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
}

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0, output: 0 };

/** A finished reply, before it is put on the wire or after it is taken off. */
export interface Answer {
  id: string;
  model: string;
  parts: Part[];
  stop: "end" | "calls" | "length";
  /** The reasoning that the provider withheld from the model. */
  dropped?: Thinking[];
  usage: Usage;
}

export interface WireEvent {
  name?: string | undefined;
  /** JSON, or a bare string such as `[DONE]`. */
  data: unknown;
}

export function promptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.cacheWrite1h;
}

export function partsOf<T extends Part["type"]>(parts: Part[], type: T): Extract<Part, { type: T }>[] {
  return parts.filter((part): part is Extract<Part, { type: T }> => part.type === type);
}

export function textOf(parts: Part[], type: "text" | "thinking" = "text"): string {
  return partsOf(parts, type)
    .map((part) => part.text)
    .join("");
}

export function seenOf(prompt: Prompt): Seen {
  const { messages } = prompt;
  const parts = messages.flatMap((message) => message.parts);
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const written = messages.findLast((m) => m.role === "user" && m.parts.some(({ type }) => type === "text"));
  return {
    ...prompt,
    turn: messages.filter(({ role }) => role === "assistant").length,
    calls: partsOf(parts, "call"),
    results: partsOf(parts, "result"),
    latest: fresh.flatMap((message) => partsOf(message.parts, "result")),
    userText: textOf(written?.parts ?? []),
  };
}

/** Adds to the last message when the role is the same, as providers do with neighbouring turns. */
export function append(messages: Message[], role: Message["role"], parts: Part[]): void {
  const last = messages.at(-1);
  if (last?.role === role) messages[messages.length - 1] = { role, parts: [...last.parts, ...parts] };
  else messages.push({ role, parts });
}
