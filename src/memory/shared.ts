// Deleting one person's or one conversation's facts must leave what others saved.
import type { Env } from "../env.ts";
import { openJson } from "../tenancy/cipher.ts";
import type { Scope } from "../tenancy/deleting.ts";
import { principalFor } from "../tenancy/principal.ts";
import { gistHashOf } from "./store.ts";
import { indexEntryOf } from "./terms.ts";

type Values = (string | null)[];

const inScope = (table: string): string =>
  `(${table}.tenant_id = ?1 AND (?2 IS NULL OR ${table}.owner_id = ?2) AND (?3 IS NULL OR ${table}.conversation_id IS ?3))`;

/** Runs before a scope's facts are deleted, and can be repeated. */
export async function spareOthersFacts(
  env: Env,
  { tenantId, ownerId, conversationId }: Scope,
): Promise<void> {
  if (ownerId === undefined && conversationId === undefined) return;
  const values = [tenantId, ownerId ?? null, conversationId ?? null];
  await handOver(env, values);
  await restoreSuperseded(env, tenantId, values);
}

/** A fact that someone else also saved becomes theirs. */
async function handOver(env: Env, values: Values): Promise<void> {
  await env.DB.batch(
    [
      `DELETE FROM fact_repeats WHERE ${inScope("fact_repeats")}`,
      `UPDATE facts SET times_saved = max(1, times_saved - 1), (owner_id, client, conversation_id, saved_at) =
       (SELECT owner_id, client, conversation_id, saved_at FROM fact_repeats WHERE fact_seq = seq ORDER BY saved_at LIMIT 1)
      WHERE ${inScope("facts")} AND seq IN (SELECT fact_seq FROM fact_repeats WHERE tenant_id = ?1)`,
    ].map((sql) => env.DB.prepare(sql).bind(...values)),
  );
}

/** A fact whose successor is about to go points past it, or is current again if there is nothing past it. */
async function restoreSuperseded(env: Env, tenantId: string, values: Values): Promise<void> {
  const losesSuccessor = `successor.id = facts.superseded_by AND facts.tenant_id = ?1 AND ${inScope("successor")} AND NOT ${inScope("facts")}`;
  const skipOne = env.DB.prepare(
    `UPDATE facts SET superseded_by = successor.superseded_by FROM facts successor
      WHERE ${losesSuccessor} AND successor.superseded_by IS NOT NULL`,
  ).bind(...values);
  let skipped: number;
  do skipped = (await skipOne.run()).meta.changes;
  while (skipped > 0);

  const { results } = await env.DB.prepare(
    `SELECT facts.seq, facts.project, facts.sealed_text AS sealed FROM facts, facts successor WHERE ${losesSuccessor}`,
  )
    .bind(...values)
    .all<{ seq: number; project: string; sealed: string }>();
  if (results.length === 0) return;
  const { cipher } = await principalFor(env, tenantId);
  const statements = results.map(async ({ seq, project, sealed }) => {
    const text = await openJson<string>(cipher, sealed);
    return [
      // It is left superseded if someone has saved the same fact again since.
      env.DB.prepare(
        "UPDATE OR IGNORE facts SET gist = ?, superseded_by = NULL, expires_at = former_expires_at WHERE seq = ?",
      ).bind(gistHashOf(cipher, project, text), seq),
      env.DB.prepare(
        "REPLACE INTO fact_terms (rowid, terms) SELECT seq, ? FROM facts WHERE seq = ? AND gist IS NOT NULL",
      ).bind(indexEntryOf(cipher, project, text), seq),
    ];
  });
  await env.DB.batch((await Promise.all(statements)).flat());
}
