import type { Conversation } from "../protocols/shape.ts";
import type { Checkout } from "./checkout.ts";

/** Something that a client could set differently, to its gain. */
export type Hint = "deferred_tools_off" | "long_cache_off" | "history_upstream" | "instructions_uncached";

export const SESSION_PARTS = ["main", "subagent", "side"] as const;

/** One run of an agent. A side request is the client's own business, such as asking for a title. */
export interface Session {
  id: string;
  part: (typeof SESSION_PARTS)[number];
}

/** What the gateway knows about one coding agent. Each of them caches and compacts by itself. */
export interface Agent {
  name: "claude-code" | "codex" | "gemini-cli";
  /** `product` is the request's `user-agent` and `originator`. */
  sent(headers: Headers, product: string): boolean;
  /** How it words its request for a summary of the conversation. */
  asksForSummary: RegExp;
  /** Its tools that change nothing. */
  readOnlyTools: string[];
  /** Whether it was started to answer one prompt and exit. */
  isHeadless?(headers: Headers): boolean;
  hints?(conversation: Conversation): Hint[];
  session?(headers: Headers, conversation: Conversation): Session | undefined;
  checkout?(headers: Headers, conversation: Conversation): Checkout;
}
