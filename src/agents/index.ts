import { type Conversation, partsOf } from "../protocols/shape.ts";
import type { Agent } from "./agent.ts";
import { announcesCompaction, claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { geminiCli } from "./gemini-cli.ts";

const AGENTS = [claudeCode, codex, geminiCli];

export const READ_ONLY_TOOLS: string[] = [claudeCode, geminiCli, codex].flatMap(
  (agent) => agent.readOnlyTools,
);

/** The coding agent that sent a request, or nothing for any other app. */
export function agentOf(headers: Headers): Agent | undefined {
  const product = `${headers.get("user-agent")} ${headers.get("originator")}`;
  return AGENTS.find((agent) => agent.sent(headers, product));
}

/** Whether a request is its client's own compaction. Other apps borrow the agents' wording, so all are tried. */
export function isCompacting(headers: Headers, { compaction, turns }: Conversation): boolean {
  if (compaction === "now" || announcesCompaction(headers)) return true;
  return partsOf(turns.at(-1), "text").some(({ text }) => {
    const said = text.string() ?? "";
    return AGENTS.some(({ asksForSummary }) => asksForSummary.test(said));
  });
}
