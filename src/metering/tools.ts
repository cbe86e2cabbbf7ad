import * as z from "zod";
import { DAY_MS, dayOf } from "../days.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";

const figures = z.object({
  calls: z.int(),
  tokensIn: z.int().describe("Tokens of the text or query that was sent."),
  tokensOut: z.int().describe("Tokens of the answer, which is what enters a model's context."),
});

export const toolUsageSchema = z
  .object({ compress: figures, retrieve: figures, recall: figures })
  .meta({ id: "ToolUsage" });

export type ToolUsage = z.infer<typeof toolUsageSchema>;

export const TOOL_USAGE_DAYS = 400;

/** Counts a call that reached no provider. A failure costs the figure, never the answer. */
export async function meterTool(
  env: Env,
  { tenantId, ownerId }: { tenantId: string; ownerId: string },
  tool: keyof ToolUsage,
  tokens: { in: number; out: number },
): Promise<void> {
  try {
    await env.DB.prepare(
      `INSERT INTO tool_usage (tenant_id, day, owner_id, tool, calls, tokens_in, tokens_out)
       VALUES (?, ?, ?, ?, 1, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + 1,
         tokens_in = tokens_in + excluded.tokens_in, tokens_out = tokens_out + excluded.tokens_out`,
    )
      .bind(tenantId, dayOf(Date.now()), ownerId, tool, tokens.in, tokens.out)
      .run();
  } catch (error) {
    log("warn", "tool_unmetered", { tenantId, tool, cause: causeOf(error) });
  }
}

/** The totals of the last `days` UTC days, today included. */
export async function toolUsage(
  env: Env,
  scope: { tenantId: string; ownerId?: string },
  days: number,
): Promise<ToolUsage> {
  const { results } = await env.DB.prepare(
    `SELECT tool, sum(calls) AS calls, sum(tokens_in) AS tokensIn, sum(tokens_out) AS tokensOut FROM tool_usage
     WHERE tenant_id = ?1 AND day > ?2 AND (?3 IS NULL OR owner_id = ?3) GROUP BY tool`,
  )
    .bind(scope.tenantId, dayOf(Date.now() - days * DAY_MS), scope.ownerId ?? null)
    .all<ToolUsage["recall"] & { tool: keyof ToolUsage }>();
  const none = { calls: 0, tokensIn: 0, tokensOut: 0 };
  const usage = { compress: none, retrieve: none, recall: none };
  for (const { tool, ...sums } of results) usage[tool] = sums;
  return usage;
}
