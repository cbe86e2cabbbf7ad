import { agentOf } from "./index.ts";

/**
 * Whether a client sits on a 429 without showing its message. Codex and OpenCode sleep for the whole of
 * `retry-after`, and Gemini CLI keeps trying for minutes. All three stop at a 400, and print what it says.
 */
export function waitsOutRateLimits(headers: Headers): boolean {
  const name = agentOf(headers)?.name;
  return name === "codex" || name === "gemini-cli" || /^opencode\b/i.test(headers.get("user-agent") ?? "");
}
