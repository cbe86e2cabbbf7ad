import type { Part } from "../protocols/shape.ts";
import type { Agent } from "./agent.ts";

export const geminiCli: Agent = {
  name: "gemini-cli",
  sent: (_, product) => /gemini-?cli/i.test(product),
  asksForSummary: /<state_snapshot>/,
  readOnlyTools: [
    ...["read_many_files", "grep_search", "search_file_content", "list_directory"],
    ...["google_web_search", "web_fetch"],
  ],
};

/** Gemini CLI opens with the date and the folder's listing, and writes them anew when it resumes. */
export function isSessionContext(part: Part): boolean {
  const text = (part.kind === "text" && part.text.string()) || "";
  return text.startsWith("<session_context>") && text.endsWith("</session_context>");
}
