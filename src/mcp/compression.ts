import type { McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { periodOf } from "../api/reports/filters.ts";
import { NO_SUCH_ORIGINAL } from "../compress/excerpt/index.ts";
import { bareRef } from "../compress/marker.ts";
import { usageReport } from "../metering/reports/usage.ts";
import { rollUp } from "../metering/roll-up.ts";
import { toolUsage } from "../metering/tools.ts";
import { retrieveWithMedia, shorten } from "../originals/shorten.ts";
import { Refusal } from "../refusal.ts";
import { answering, type McpCaller } from "./tool.ts";

const STATS_DAYS = 30;

// Descriptions are short because a client sends them to its model with every request.
export function addCompressionTools(server: McpServer, { env, principal }: McpCaller): void {
  server.registerTool(
    "trimtab_compress",
    {
      description:
        "Shortens a long log, JSON document or other tool output. trimtab_retrieve gets back what it omits.",
      inputSchema: z.object({ text: z.string() }),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    answering(async ({ text }) => (await shorten(env, principal, { text })).text),
  );

  server.registerTool(
    "trimtab_retrieve",
    {
      description: "Reads the original behind a [trimtab: … ref=REF] marker. Long answers are paged.",
      inputSchema: z.object({
        ref: z.string(),
        find: z.string().optional().describe("A literal string; returns its matches with context."),
        lines: z.string().optional().describe('A range such as "120-180".'),
      }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    answering(async ({ ref, ...query }) => {
      const answer = await retrieveWithMedia(env, principal, bareRef(ref), query);
      if (answer === undefined) throw new Refusal(404, "not_found", NO_SUCH_ORIGINAL);
      if (typeof answer === "string") return answer;
      const { mimeType, data } = answer;
      if (mimeType.startsWith("image/")) return { type: "image", mimeType, data };
      return { type: "resource", resource: { uri: `trimtab:${bareRef(ref)}`, mimeType, blob: data } };
    }),
  );

  server.registerTool(
    "trimtab_stats",
    {
      description: `Your tokens and dollars saved by Trimtab in the last ${STATS_DAYS} days.`,
      inputSchema: z.object({}),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    answering(async () => {
      const scope = { tenantId: principal.tenantId, ownerId: principal.ownerId };
      await rollUp(env.DB);
      const [tools, { totals }] = await Promise.all([
        toolUsage(env, scope, STATS_DAYS),
        usageReport(env.DB, { ...scope, ...periodOf({}) }),
      ]);
      const { requests, tokensBefore, tokensAfter, costUsd, savedUsd } = totals;
      const proxy = { requests, tokensBefore, tokensAfter, costUsd, savedUsd };
      return JSON.stringify({ days: STATS_DAYS, ...tools, proxy });
    }),
  );
}
