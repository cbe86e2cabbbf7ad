import { type Conversation, textOf } from "../protocols/shape.ts";
import type { Agent } from "./agent.ts";

/** With deferred loading on, Claude Code declares about this many tools and a ToolSearch. */
const USUAL_TOOLS = 12;

export const claudeCode: Agent = {
  name: "claude-code",
  sent: (headers, product) => headers.has("x-claude-code-session-id") || /claude-c(?:li|ode)/i.test(product),
  asksForSummary: /detailed summary of (?:the|this) conversation/,
  readOnlyTools: ["Read", "Grep", "Glob", "LS", "WebSearch", "WebFetch"],
  hints({ tools, markers }) {
    // Its side requests have no tools, and say nothing about its settings.
    if (tools.length === 0) return [];
    const defers = tools.some(({ name, deferred }) => deferred || name === "ToolSearch");
    const shortLived = markers.length > 0 && markers.every(({ lifetime }) => lifetime === "5m");
    return [
      ...(!defers && tools.length > USUAL_TOOLS ? (["deferred_tools_off"] as const) : []),
      ...(shortLived ? (["long_cache_off"] as const) : []),
    ];
  },
};

export function announcesCompaction(headers: Headers): boolean {
  return /compact/.test(headers.get("x-claude-code-request-class") ?? "");
}

/** Claude Code keeps its last reply after compacting, whose signature that compaction has already broken. */
export function continuesSummary({ turns }: Conversation): boolean {
  return textOf(turns[0]).includes("This session is being continued from a previous conversation");
}
