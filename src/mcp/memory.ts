import type { McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { factLine } from "../memory/fact.ts";
import { projectSchema } from "../memory/project.ts";
import { recall, similarTo } from "../memory/recall.ts";
import { newFactSchema, querySchema } from "../memory/schema.ts";
import { forget, remember } from "../memory/store.ts";
import { Refusal } from "../refusal.ts";
import { answering, type McpCaller } from "./tool.ts";

export function addMemoryTools(server: McpServer, caller: McpCaller): void {
  const { env, principal, client } = caller;
  // A pattern in the schema would cost tokens, and some providers reject one that uses \P.
  const project = z.string().optional().describe(`Leave out for "${caller.project}".`);
  const projectOf = (name = ""): string => {
    const parsed = projectSchema.safeParse(name);
    if (!parsed.success)
      throw new Refusal(400, "invalid_request", "project takes up to 100 printable characters.");
    return parsed.data || caller.project;
  };

  server.registerTool(
    "trimtab_remember",
    {
      description: "Saves a lasting, verified fact for every agent on the team. Never save a secret.",
      inputSchema: newFactSchema.extend({ project }),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    answering(async (input) => {
      const saving = { ...input, project: projectOf(input.project), client };
      const { fact, merged } = await remember(env, principal, principal.keyId, saving);
      if (merged) return `Already known as ${fact.id}.`;
      const similar = await similarTo(env, principal, fact);
      const advice = "These are similar. If one is now wrong, forget it:";
      return [`Saved as ${fact.id}.`, ...(similar.length > 0 ? [advice, ...similar.map(factLine)] : [])].join(
        "\n",
      );
    }),
  );

  server.registerTool(
    "trimtab_recall",
    {
      description: "Searches the facts that the team's agents have saved.",
      inputSchema: querySchema.extend({ project }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    answering(async (input) => (await recall(env, principal, projectOf(input.project), input)).text),
  );

  server.registerTool(
    "trimtab_forget",
    {
      description: "Deletes a wrong or outdated fact, for everyone.",
      inputSchema: z.object({ id: z.string().max(100).describe("From trimtab_recall.") }),
      annotations: { destructiveHint: true, openWorldHint: false },
    },
    answering(async ({ id }) => `Forgot ${(await forget(env, principal, principal.keyId, id)).id}.`),
  );
}
