import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";

export interface McpCaller {
  env: Env;
  principal: Principal;
  client: string;
  /** The project of calls that name none. */
  project: string;
}

/** Makes a tool's handler. The SDK would show a model any error's message, and only a Refusal's is meant for it. */
export function answering<Input>(
  run: (input: Input) => Promise<string | CallToolResult["content"][number]>,
): (input: Input) => Promise<CallToolResult> {
  return async (input) => {
    try {
      const answer = await run(input);
      return { content: [typeof answer === "string" ? { type: "text", text: answer } : answer] };
    } catch (error) {
      if (!(error instanceof Refusal)) log("error", "mcp_tool_failed", { cause: causeOf(error) });
      const text =
        error instanceof Refusal ? error.message : "The gateway's storage failed. Try again later.";
      return { content: [{ type: "text", text }], isError: true };
    }
  };
}
