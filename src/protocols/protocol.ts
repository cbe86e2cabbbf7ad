import type { Json } from "../json/node.ts";
import type { Patch } from "../json/patch.ts";
import type { ReportedUsage } from "../tokens/usage.ts";
import type { DeferralForm } from "./deferral.ts";
import type { RenewalForm } from "./renewal.ts";
import type { CacheMarker, Conversation, Lifetime, Message } from "./shape.ts";

/** Everything that the gateway knows about one wire format. */
export interface Protocol {
  readonly name: string;
  /** Returns nothing when the body is not of this shape. */
  read(root: Json, path: string): Conversation | undefined;
  readMessages(history: Json[]): Message[];
  /** Where the path names the model, which then counts whatever the body says. */
  modelIn?(path: string): string;
  readonly writer: Writer;
  readonly caching: Caching;
  /** Absent where the provider documents no way to renew its cache. */
  readonly renewal?: RenewalForm;
  /** Absent where the provider has no way to load tools later. */
  readonly deferral?: DeferralForm;
  readonly framing: Framing;
  /** Whether an event only acknowledges the request, which may yet be refused. */
  isPrelude?(frame: Frame): boolean;
  /** Starts one response to the client. Calls to `hiddenTools` are kept out of it. */
  streamSplicer(options: SpliceOptions): StreamSplicer;
  bodySplicer(options: SpliceOptions): BodySplicer;
  errorBody(problem: Problem): unknown;
  /** The event that ends a stream which has failed. */
  errorEvent(problem: Problem): Uint8Array;
}

export interface Problem {
  status: number;
  code: string;
  message: string;
}

export interface ToolDefinition {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** The gateway's answer to a hidden call. */
export interface Answer {
  callId: string;
  name: string;
  text: string;
  /** The JSON source of an image or a file that follows the text. */
  media?: string;
  /** The names of the deferred tools that it loads. */
  tools?: string[];
  /** Their JSON source. It is taken from each request, and never stored. */
  definitions?: string[];
}

/** Spells the gateway's additions. Strings that it returns are JSON source. */
export interface Writer {
  tool(tool: ToolDefinition): string;
  /** A message that declares a tool, for a conversation that `takesLateTools`. */
  lateTool?(tool: ToolDefinition): string;
  /** A result, in the form that can stand beside a client's result. */
  result(answer: Answer): string;
  /** The messages that carry such results on their own. */
  resultMessages(results: string[]): string[];
  userMessage(text: string): string;
  /** Whether a block is an image or a file in this format. */
  isMedia(block: Json): boolean;
  /** Where a result cannot hold media: the message that brings them after the results. */
  mediaMessage?(blocks: string[]): string;
  /** Adds text, a cache marker or both at the end of a client's message. Called once per message. */
  extend(patch: Patch, message: Message, texts: string[], marker: Lifetime | undefined): void;
  /** Makes a stream report its usage, where it would not otherwise. Returns whether it had to. */
  requestUsage?(patch: Patch, conversation: Conversation): boolean;
  /** Puts a request back in the envelope that `read` took it out of. */
  enclose?(body: Uint8Array): Uint8Array;
  /** A plain, unstreamed request of the gateway's own, modelled on a client's request to `path`. */
  ask(question: Question, like: Conversation, path: string): { path: string; body: string };
}

export interface Question {
  model: string;
  prompt: string;
  maxOutputTokens: number;
  /** For a model that thinks whether or not it is asked to. */
  effort?: "low";
}

export type Caching =
  | {
      kind: "markers";
      markPreamble(patch: Patch, conversation: Conversation, lifetime: Lifetime): void;
      setLifetime(patch: Patch, marker: CacheMarker, lifetime: Lifetime): void;
    }
  | {
      kind: "automatic";
      /** How long a prefix can be expected to stay cached. */
      lifetimeMs(conversation: Conversation): number;
      /** The field that routes a conversation's requests to one cache. */
      keyField?: string;
    };

/** One event of a stream. */
export interface Frame {
  /** The bytes as they came, to pass on when nothing changes. */
  bytes: Uint8Array;
  name: string | undefined;
  data: string;
}

export interface Framing {
  matches(contentType: string): boolean;
  /** Returns a function that takes chunks and gives whole frames. No chunk means the end. */
  splitter(): (chunk?: Uint8Array) => Frame[];
  encode(name: string | undefined, data: string): Uint8Array;
  /** Sent during long waits, if the format has something that clients ignore. */
  readonly keepAlive?: Uint8Array;
}

export interface SpliceOptions {
  hiddenTools: readonly string[];
  /** Only the gateway asked for the usage, so the client is not shown it. */
  hideUsage: boolean;
}

/** What the provider has said in answer to one request. */
export interface Round {
  /** The reply, hidden calls included, as it would stand in the next request's history. */
  messages: unknown[];
  usage: ReportedUsage | undefined;
  /** The provider says that it withheld some of the request's reasoning from the model. */
  droppedReasoning?: boolean;
  /** "cut": the provider stopped at a limit. "failed": it sent an error. "open": it has not finished. */
  state: "open" | "finished" | "cut" | "failed";
}

/** Joins one or more rounds into what the client sees as a single response. */
export interface StreamSplicer {
  /** Takes an event, and returns what the client gets now. The response's last events are held back. */
  push(frame: Frame): Uint8Array[];
  round(): Round;
  /** Drops the held events, because another round follows. */
  nextRound(): void;
  /** Releases the held events, after a last word of the gateway's own if there is one. */
  close(remark?: string): Uint8Array[];
}

export interface BodySplicer {
  /** Takes one round's whole body. */
  push(body: string): Round;
  /** The body for the client, or nothing when the one pushed can go as it came. */
  close(remark?: string): string | undefined;
}
