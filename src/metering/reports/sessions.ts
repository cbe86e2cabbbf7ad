import * as z from "zod";
import type { Sums } from "../sums.ts";
import { ANSWERED, conversationOf, conversationSchema, selectConversations } from "./conversations.ts";
import { addUp, figuresOf, figuresSchema, SELECT_SUMS } from "./figures.ts";
import { allOf, select, whose } from "./filter.ts";

const MOST_LISTED = 500;

export const sessionSchema = z
  .object({
    id: z.string(),
    totals: figuresSchema.describe("Of the main conversation, subagents and side requests together."),
    conversations: z
      .array(conversationSchema)
      .describe(`The first ${MOST_LISTED}, in the order that they began.`),
  })
  .meta({ id: "AgentSession" });

export type SessionReport = z.infer<typeof sessionSchema>;

/** One run of an agent. Nothing is stored for it but the id on each of its conversations. */
export async function findSession(
  db: D1Database,
  scope: { tenantId: string; ownerId?: string },
  id: string,
): Promise<SessionReport | undefined> {
  const where = { ...whose(scope), "session_id = ?": id };
  const { sql, values } = allOf(where);
  const [sums, rows] = await Promise.all([
    select<Sums>(db, `SELECT ${SELECT_SUMS} FROM conversations WHERE ${sql}`, values),
    // The plus keeps SQLite from walking the tenant's whole index of start times.
    selectConversations(db, { ...where, [ANSWERED]: [] }, `+started_at, rowid LIMIT ${MOST_LISTED}`),
  ]);
  const totals = figuresOf(addUp(sums));
  return totals.requests > 0 ? { id, totals, conversations: rows.map(conversationOf) } : undefined;
}
