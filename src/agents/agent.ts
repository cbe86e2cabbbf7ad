import type { Conversation } from "../protocols/shape.ts";

/** A client setting that a custom base URL loses. */
export type Hint = "deferred_tools_off" | "long_cache_off";

/** What the gateway knows about one coding agent. Each of them caches and compacts by itself. */
export interface Agent {
  name: "claude-code" | "codex" | "gemini-cli";
  /** `product` is the request's `user-agent` and `originator`. */
  sent(headers: Headers, product: string): boolean;
  /** How it words its request for a summary of the conversation. */
  asksForSummary: RegExp;
  /** Its tools that change nothing. */
  readOnlyTools: string[];
  hints?(conversation: Conversation): Hint[];
}
