import type { Env } from "../env.ts";
import { fingerprintOf, rewrap, type WrappedKey } from "./cipher.ts";
import { secretsOf } from "./configured.ts";

const TENANTS_PER_CALL = 500;

/** How many tenants' data keys are wrapped by anything but the newest secret. */
export async function countUnderOldSecret(env: Env): Promise<number> {
  const count = env.DB.prepare("SELECT count(*) AS n FROM tenants WHERE wrapped_by != ?");
  return (await count.bind(fingerprintOf(secretsOf(env).newest)).first<number>("n")) ?? 0;
}

/** The statements that move data keys from TRIMTAB_SECRET to TRIMTAB_NEXT_SECRET. */
export async function rewrapStatements(env: Env): Promise<D1PreparedStatement[]> {
  const { current, newest } = secretsOf(env);
  const { results } = await env.DB.prepare(
    `SELECT id, data_key AS dataKey, wrapped_by AS wrappedBy FROM tenants
      WHERE wrapped_by = ? AND wrapped_by != ? LIMIT ${TENANTS_PER_CALL}`,
  )
    .bind(fingerprintOf(current), fingerprintOf(newest))
    .all<WrappedKey & { id: string }>();
  const update = env.DB.prepare(
    "UPDATE tenants SET data_key = ?, wrapped_by = ? WHERE id = ? AND data_key = ?",
  );
  const statements: D1PreparedStatement[] = [];
  for (const old of results) {
    const next = await rewrap(env, old.id, old);
    if (next) statements.push(update.bind(next.dataKey, next.wrappedBy, old.id, old.dataKey));
  }
  return statements;
}
