import { type Conversation, textOf } from "../protocols/shape.ts";
import type { Agent } from "./agent.ts";
import { repoOf } from "./checkout.ts";
import { openingTexts } from "./opening.ts";

/** With deferred loading on, Claude Code declares about this many tools and a ToolSearch. */
const USUAL_TOOLS = 12;

const BRANCH_IN_STATUS = /^Current branch: (\S+)$/m;

export const claudeCode: Agent = {
  name: "claude-code",
  sent: (headers, product) => headers.has("x-claude-code-session-id") || /claude-c(?:li|ode)/i.test(product),
  isHeadless: (headers) => /\bsdk-cli\b/.test(headers.get("user-agent") ?? ""),
  asksForSummary: /detailed summary of (?:the|this) conversation/,
  readOnlyTools: ["Read", "Grep", "Glob", "LS", "WebSearch", "WebFetch"],
  hints({ tools, markers }) {
    // Its side requests have no tools, and say nothing about its settings.
    if (tools.length === 0) return [];
    const defers = tools.some(({ name, deferred }) => deferred || name === "ToolSearch");
    // A subagent can have a long list of built-in tools, which is no sign of the setting.
    const couldDefer = tools.length > USUAL_TOOLS && tools.some(({ name }) => name.startsWith("mcp__"));
    const shortLived = markers.length > 0 && markers.every(({ lifetime }) => lifetime === "5m");
    return [
      ...(!defers && couldDefer ? (["deferred_tools_off"] as const) : []),
      ...(shortLived ? (["long_cache_off"] as const) : []),
    ];
  },
  session(headers, { tools }) {
    const id = headers.get("x-claude-code-session-id");
    if (!id) return undefined;
    if (headers.has("x-claude-code-agent-id")) return { id, part: "subagent" };
    return { id, part: tools.length === 0 ? "side" : "main" };
  },
  // Only its auto mode, which is the interactive default, names the remote. Every mode names the branch.
  checkout(_, conversation) {
    const [git] = (conversation.root.get("safeguards")?.items() ?? []).flatMap(
      (safeguard) => safeguard.get("classifier_context")?.get("git_state") ?? [],
    );
    const remotes = git?.get("visibility");
    const remote = remotes?.get("origin") ?? remotes?.get("remotes")?.items()[0];
    const [host, path] = [remote?.get("host")?.string(), remote?.get("remote")?.string()];
    const status = (): string | undefined =>
      openingTexts(conversation).find((text) => text.includes("# gitStatus"));
    return {
      repo: repoOf(host && path ? `https://${host}/${path}` : (git?.get("root")?.string() ?? "")),
      branch: git?.get("branch")?.string() ?? BRANCH_IN_STATUS.exec(status() ?? "")?.[1],
    };
  },
};

export function announcesCompaction(headers: Headers): boolean {
  return /compact/.test(headers.get("x-claude-code-request-class") ?? "");
}

/** Claude Code keeps its last reply after compacting, whose signature that compaction has already broken. */
export function continuesSummary({ turns }: Conversation): boolean {
  return textOf(turns[0]).includes("This session is being continued from a previous conversation");
}
