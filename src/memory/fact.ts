import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { openJson } from "../tenancy/cipher.ts";
import type { Principal } from "../tenancy/principal.ts";
import type { Fact } from "./schema.ts";

interface Row extends Omit<Fact, "text" | "savedAt" | "expiresAt"> {
  seq: number;
  sealedText: string;
  savedAt: number;
  expiresAt: number | null;
}

export function requireMemory({ settings }: Principal): void {
  if (!settings.memory)
    throw new Refusal(
      403,
      "memory_off",
      "Memory is off for this tenant. An admin can turn on the setting `memory`.",
    );
}

/**
 * The tenant's unexpired facts that meet an SQL condition on `f`, by their place in the index.
 * Every read of a fact goes through here, so none can leave out the tenant.
 */
export async function selectFacts(
  env: Env,
  { tenantId, cipher }: Principal,
  condition: string,
  ...values: unknown[]
): Promise<Map<number, Fact>> {
  const { results } = await env.DB.prepare(
    `SELECT f.seq, f.id, f.project, f.sealed_text AS sealedText, f.owner_id AS ownerId,
            coalesce(p.name, f.owner_id) AS savedBy, f.client, f.saved_at AS savedAt,
            f.times_saved AS timesSaved, f.expires_at AS expiresAt, f.superseded_by AS supersededBy
       FROM facts f LEFT JOIN people p ON p.id = f.owner_id
      WHERE f.tenant_id = ? AND (f.expires_at IS NULL OR f.expires_at > ?) AND ${condition}`,
  )
    .bind(tenantId, Date.now(), ...values)
    .all<Row>();
  const entries = results.map(
    async ({ seq, sealedText, savedAt, expiresAt, ...row }): Promise<[number, Fact]> => [
      seq,
      {
        ...row,
        text: await openJson<string>(cipher, sealedText),
        savedAt: new Date(savedAt).toISOString(),
        expiresAt: expiresAt === null ? null : new Date(expiresAt).toISOString(),
      },
    ],
  );
  return new Map(await Promise.all(entries));
}

/** A fact as a model reads it: on one line, so that its text cannot pose as another fact's attribution. */
export function factLine({ id, text, savedBy, client, savedAt }: Fact): string {
  return `- ${id} (${savedBy}, ${client}, ${savedAt.slice(0, 10)}): ${text.replace(/[\n\r\u0085\u2028\u2029]+/g, " ⏎ ")}`;
}
