// What every store's sweeps and erasures share.
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";

/** Whose data an erasure covers. */
export interface Scope {
  tenantId: string;
  ownerId?: string;
  conversationId?: string;
}

export const ROWS_PER_ROUND = 2000;
const MAX_ROUNDS = 125;

export function erasureIncomplete(): Refusal {
  return new Refusal(503, "erasure_incomplete", "Part was erased, and more remains. Repeat the request.", 1);
}

/** Deletes in rounds, since D1 serves nobody else during a statement. Returns whether it finished. */
export async function deleteInRounds(
  env: Env,
  table: string,
  condition: string,
  values: unknown[],
): Promise<boolean> {
  const round = env.DB.prepare(
    `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${condition} LIMIT ${ROWS_PER_ROUND})
     RETURNING 1`,
  ).bind(...values);
  for (let done = 0; done < MAX_ROUNDS; done++)
    if ((await round.all()).results.length < ROWS_PER_ROUND) return true;
  return false;
}
