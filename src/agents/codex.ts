import type { Agent } from "./agent.ts";

export const codex: Agent = {
  name: "codex",
  sent: (headers, product) => headers.has("x-codex-turn-metadata") || /codex/i.test(product),
  asksForSummary: /CONTEXT CHECKPOINT COMPACTION/,
  // Codex mostly reads through its shell.
  readOnlyTools: ["grep_files", "list_dir"],
};
