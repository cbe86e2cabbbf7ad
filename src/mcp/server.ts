import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { version } from "../../package.json";
import { readJson } from "../api/http/input.ts";
import type { Env } from "../env.ts";
import { DEFAULT_PROJECT, projectSchema } from "../memory/project.ts";
import { MAX_SHORTEN_BYTES } from "../originals/shorten.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { clientNameOf, withSession } from "./client.ts";
import { addCompressionTools } from "./compression.ts";
import { addMemoryTools } from "./memory.ts";

/** Serves one request with a server of its own, so that nothing outlives the caller's key. */
export async function serveMcp(env: Env, principal: Principal, request: Request): Promise<Response> {
  const project = projectSchema.safeParse(new URL(request.url).searchParams.get("project") ?? "");
  if (!project.success)
    throw new Refusal(400, "invalid_request", "?project= takes a name of up to 100 printable characters.");
  const message = request.method === "POST" ? await readJson(request, MAX_SHORTEN_BYTES) : undefined;
  const client = clientNameOf(request, message);

  const handler = createMcpHandler(() => {
    // With no sessions there is nobody to tell of a change, and a client that listened would hold a stream open.
    const server = new McpServer(
      { name: "trimtab", version },
      { capabilities: { tools: { listChanged: false } } },
    );
    const caller = { env, principal, client, project: project.data || DEFAULT_PROJECT };
    addCompressionTools(server, caller);
    if (principal.settings.memory) addMemoryTools(server, caller);
    return server;
  });
  return withSession(await handler.fetch(request, { parsedBody: message }), message, client);
}
