import * as z from "zod";
import type { FoldRecord } from "../entry.ts";
import { dollars } from "./figures.ts";
import {
  allOf,
  inConversation,
  LEDGER_BY_OWNER,
  type Listed,
  positionOf,
  type Slice,
  select,
} from "./filter.ts";
import { describeFold, requestSchema } from "./requests.ts";

export const foldAccountSchema = requestSchema.shape.fold
  .unwrap()
  .extend({
    requestId: z.string(),
    turn: z.int(),
    earnedUsd: dollars.describe(
      "The rent saved since, before costUsd. Folds share it by the tokens each removed. Null in shadow mode.",
    ),
  })
  .meta({ id: "Fold" });

export type FoldAccount = z.infer<typeof foldAccountSchema>;

/** A conversation's folds in order. Each request's saving is divided among the folds made by then. */
export async function listFolds(
  db: D1Database,
  tenantId: string,
  conversationId: string,
  { limit, cursor }: Slice,
): Promise<Listed<FoldAccount>[]> {
  const { sql, values } = allOf(inConversation(tenantId, conversationId));
  const rows = await select<{ id: string; turn: number; saved: number | null; fold: string | null }>(
    db,
    // In shadow mode the fold was never made, so its price is known and its earnings are not.
    `SELECT id, turn, iif(mode = 'shadow', NULL, folds_usd) AS saved, detail -> '$.fold' AS fold
       FROM ${LEDGER_BY_OWNER} WHERE ${sql} ORDER BY at, seq`,
    values,
  );
  const folds: FoldAccount[] = [];
  let removed = 0;
  for (const { id, turn, saved, fold: stored } of rows) {
    const fold: FoldRecord | undefined = stored ? JSON.parse(stored) : undefined;
    if (fold) folds.push({ ...describeFold(fold), requestId: id, turn, earnedUsd: null });
    removed += fold?.tokensRemoved ?? 0;
    if (saved === null) continue;
    // The ledger's figure is net of the rewrite, which is shown apart here.
    const perToken = (saved + (fold?.costUsd ?? 0)) / (removed || 1);
    for (const each of folds) each.earnedUsd = (each.earnedUsd ?? 0) + perToken * each.tokensRemoved;
  }
  const [start = 0] = positionOf(cursor, 1) ?? [];
  return folds.slice(start, start + limit).map((item, i) => ({ item, cursor: String(start + i + 1) }));
}

/** A fold's record, or nothing if that request made none or is no longer kept. */
export async function findFold(
  db: D1Database,
  tenantId: string,
  conversationId: string,
  requestId: string,
): Promise<FoldRecord | undefined> {
  const [row] = await select<{ fold: string | null }>(
    db,
    "SELECT detail -> '$.fold' AS fold FROM ledger WHERE id = ? AND +tenant_id = ? AND +conversation_id = ?",
    [requestId, tenantId, conversationId],
  );
  return row?.fold ? JSON.parse(row.fold) : undefined;
}
