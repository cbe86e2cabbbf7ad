import { Json } from "../json/node.ts";
import type { Agent } from "./agent.ts";
import { repoOf } from "./checkout.ts";

function metadataOf(headers: Headers): Json | undefined {
  try {
    return Json.parse(headers.get("x-codex-turn-metadata") ?? "{}");
  } catch {
    // The header is for the provider, so one that we cannot read only costs the request its tags.
    return undefined;
  }
}

export const codex: Agent = {
  name: "codex",
  sent: (headers, product) => headers.has("x-codex-turn-metadata") || /codex/i.test(product),
  isHeadless: (headers) => headers.get("originator") === "codex_exec",
  asksForSummary: /CONTEXT CHECKPOINT COMPACTION/,
  // Codex mostly reads through its shell.
  readOnlyTools: ["grep_files", "list_dir"],
  session(headers) {
    const id = headers.get("session-id");
    if (!id) return undefined;
    if ((headers.get("thread-id") ?? id) !== id) return { id, part: "subagent" };
    const kind = metadataOf(headers)?.get("request_kind")?.string() ?? "turn";
    return { id, part: kind === "turn" ? "main" : "side" };
  },
  // Codex names the commit, but not the branch.
  checkout(headers) {
    const [folder, workspace] = metadataOf(headers)?.get("workspaces")?.entries()[0] ?? [];
    const remotes = workspace?.get("associated_remote_urls");
    const remote = remotes?.get("origin") ?? remotes?.entries()[0]?.[1] ?? folder;
    return { repo: repoOf(remote?.string() ?? "") };
  },
};
