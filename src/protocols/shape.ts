// The neutral shape of a request. Every feature is written against it, and each piece keeps the place
// in the client's bytes that it came from.
import type { Json } from "../json/node.ts";

/** `node` is what goes when the part is removed, and what a new sibling is put beside. */
export type Part = TextPart | CallPart | ResultPart | ThinkingPart | OpaquePart;

export interface TextPart {
  kind: "text";
  node: Json;
  text: Json;
}

export interface CallPart {
  kind: "call";
  node: Json;
  id: string;
  name: string;
  namespace?: string | undefined;
  /** An object, or a string that holds JSON or free-form text. */
  input: Json | undefined;
  /** A placeholder where the provider demands a signature on a reply's first call. */
  standIn?: Json | undefined;
}

export interface ResultPart {
  kind: "result";
  node: Json;
  callId: string;
  /** The values that views may stand in for: strings, or objects where `viewField` is set. */
  texts: Json[];
  /** A view of an object is written as an object, with the view in this field. */
  viewField?: string;
  /** Images, documents and anything else that is not text. */
  others: Json[];
  failed: boolean;
  /** It loads deferred tools, so no fold may remove it. */
  loadsTools: boolean;
}

export interface ThinkingPart {
  kind: "thinking";
  node: Json;
  /** Tells one thought from another when a client sends it back. */
  signature: Json | undefined;
  /** Its signature covers everything before it. */
  bound: boolean;
  /** Only the provider holds its content, and takes it back only beside the ids of the items that followed. */
  byReference?: boolean;
}

export interface OpaquePart {
  kind: "opaque";
  node: Json;
  /** The id of a call that the provider runs itself, where this part starts one or is its result. */
  opens?: string | undefined;
  closes?: string | undefined;
  /** As a result's. */
  loadsTools?: boolean;
}

/** One element of the history array. Results count as the user's, whatever the wire calls them. */
export interface Message {
  role: "user" | "assistant" | "system";
  node: Json;
  parts: Part[];
}

/** A run of messages from one side. Sides alternate. */
export interface Turn {
  side: "client" | "model";
  messages: Message[];
  parts: Part[];
  /**
   * It comes while a call that the provider runs itself is still open. That may be a program, which
   * reads the results in the model's place, so the turn is never shortened, added to or removed.
   */
  midCall: boolean;
}

export interface Tool {
  node: Json;
  name: string;
  /** Not part of the cached prefix until something refers to it. */
  deferred: boolean;
  /** The tools inside it, if it is a namespace. */
  members?: Tool[];
}

export type Lifetime = "5m" | "1h";

export interface CacheMarker {
  node: Json;
  lifetime: Lifetime;
  /** On the tools or system prompt, on a message, or on whatever comes last. */
  place: "preamble" | "history" | "end";
}

export interface Conversation {
  root: Json;
  /** The array of messages, or a lone string that stands for one. */
  history: Json;
  model: string;
  stream: boolean;
  maxOutputTokens: number | undefined;
  /** The strings of the system prompt, in order. */
  system: Json[];
  /** The one of them that the model reads after the history, and that is never cached. */
  readLast?: Json | undefined;
  tools: Tool[];
  /** The array that a new tool would join. */
  toolList: Json | undefined;
  turns: Turn[];
  /** The client's own cache markers. */
  markers: CacheMarker[];
  /** Parameters that void the cache when they change. */
  cacheSettings: Json[];
  /** The model chooses freely among tools, and a hidden round can be replayed from the request alone. */
  allowsRetrieval: boolean;
  /** The provider only acknowledges the request, and the client fetches the reply later from another path. */
  fetchedLater?: boolean;
  /** The provider keeps the response, so the next request may name it instead of resending the history. */
  isStored?: boolean;
  /** A tool can be declared in the middle of the history. */
  takesLateTools?: boolean;
  /** Earlier turns are held by the provider. */
  historyUpstream: boolean;
  /** This request is a compaction ("now"), or asks the provider to compact when needed. */
  compaction: "now" | "by-provider" | undefined;
}

/** The original behind one of a result's `texts`. An object's is its JSON, as the client spelled it. */
export function originalOf(node: Json): string {
  return node.string() ?? node.raw();
}

/** `startsMidCall`: a call of the provider's may be open in the history that it holds. */
export function turnsOf(messages: Message[], startsMidCall = false): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const side = message.role === "assistant" ? "model" : "client";
    if (turns.at(-1)?.side !== side) turns.push({ side, messages: [], parts: [], midCall: false });
    const turn = turns.at(-1) as Turn;
    turn.messages.push(message);
    for (const part of message.parts) turn.parts.push(part);
  }
  const open = new Set(startsMidCall ? [""] : []);
  for (const turn of turns) {
    // A person who speaks instead has abandoned the call.
    if (open.size > 0 && turn.side === "client" && partsOf(turn, "result").length === 0) open.clear();
    turn.midCall = open.size > 0;
    for (const part of turn.parts) {
      if (part.kind !== "opaque") continue;
      if (part.opens) open.add(part.opens);
      if (part.closes) open.delete(part.closes);
    }
  }
  return turns;
}

export function partsOf<Kind extends Part["kind"]>(
  holder: { parts: Part[] } | undefined,
  kind: Kind,
): Extract<Part, { kind: Kind }>[] {
  return (holder?.parts ?? []).filter((part): part is Extract<Part, { kind: Kind }> => part.kind === kind);
}

export function textOf(holder: { parts: Part[] } | undefined, separator = "\n"): string {
  return partsOf(holder, "text")
    .map((part) => part.text.string())
    .join(separator);
}
