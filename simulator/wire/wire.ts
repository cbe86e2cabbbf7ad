import type { Framing } from "../framing.ts";
import type { Rejection } from "../rejection.ts";
import type { Answer, Message, Part, Prompt, Result, WireEvent } from "../shape.ts";

/** What the path says about a request. */
export interface Route {
  wire: Wire;
  action: "infer" | "count" | "models" | "token";
  framing: Framing;
  model?: string | undefined;
  stream?: boolean;
}

export interface Context {
  route: Route;
  /** Conversations that the provider holds, by response id. */
  stored: Map<string, Message[]>;
}

/** The provider's side of one wire format. `Body` is what a valid request looks like; `read` checks it. */
export interface Wire<Body = unknown> {
  cache: "marked" | "automatic";
  /** What comes with a thought: a signature bound to the prefix, one that is not, one on the first call, or none. */
  thinking: "bound" | "signed" | "on_calls" | "plain" | "unsupported";
  /** Results must come before anything else in their turn. */
  resultsFirst: boolean;
  callPrefix: string;
  answerPrefix: string;
  /** Clients match on these, so they follow the provider's own words. */
  wording: {
    unanswered(ids: string[], message: number): string;
    unexpectedResult(id: string, message: number): string;
    overflow(tokens: number, window: number): string;
  };
  read(body: Body, context: Context): Prompt;
  /** Whether the provider keeps this exchange for a later request to build on. */
  stores?(body: Body): boolean;
  whole(answer: Answer, body?: Body): unknown;
  events(answer: Answer, body: Body): WireEvent[];
  count?(tokens: number): unknown;
  error(rejection: Rejection): unknown;
  errorEvent(rejection: Rejection): WireEvent;
}

const MAX_DELTAS = 40;
const DELTA_CHARACTERS = 12;

/** Cuts text into deltas, between whole characters. */
export function deltas(text: string): string[] {
  const size = Math.max(DELTA_CHARACTERS, Math.ceil(text.length / MAX_DELTAS));
  return text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
}

/** An event whose name is repeated in its data, as Anthropic and Responses send them. */
export function typed(type: string, fields: object = {}): WireEvent {
  return { name: type, data: { type, ...fields } };
}

export function resultOf(id: string, content: Part[]): Result {
  const attachments = content.flatMap((part) => (part.type === "opaque" ? [part.block] : []));
  const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
  return { type: "result", id, text, ...(attachments.length > 0 && { attachments }) };
}

/** Models do write arguments that are not JSON, and providers take them back. */
export function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
