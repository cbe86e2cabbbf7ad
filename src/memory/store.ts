import { randomInt } from "node:crypto";
import type { z } from "zod";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { auditStatement } from "../tenancy/audit.ts";
import { type Cipher, sealJson } from "../tenancy/cipher.ts";
import type { Principal } from "../tenancy/principal.ts";
import { requireMemory, selectFacts } from "./fact.ts";
import { gistOf } from "./gist.ts";
import type { Fact, newFactSchema } from "./schema.ts";
import { holdsCredential } from "./secrets.ts";
import { blind, indexEntryOf } from "./terms.ts";

const MAX_FACTS = 200_000;
/** How long a superseded fact can still be looked up. */
const HISTORY_MS = 30 * DAY_MS;

export interface NewFact extends z.infer<typeof newFactSchema> {
  project: string;
  client: string;
  conversationId?: string;
}

/** What a fact's duplicates share. */
export function gistHashOf(cipher: Cipher, project: string, text: string): string {
  return blind(cipher, project, `gist\0${gistOf(text)}`, 32);
}

/** Saves a fact, or counts it on the duplicate that is already there. `actor` is for the audit log. */
export async function remember(
  env: Env,
  principal: Principal,
  actor: string,
  fact: NewFact,
): Promise<{ fact: Fact; merged: boolean }> {
  const { tenantId, ownerId, cipher } = principal;
  const { project, text } = fact;
  await admit(env, principal, text);
  const old = fact.supersedes ? await findFact(env, principal, fact.supersedes) : undefined;
  if (old && (old.project !== project || old.supersededBy)) {
    const cause = old.supersededBy ? `is already superseded by ${old.supersededBy}` : "is in another project";
    throw new Refusal(409, "cannot_supersede", `Fact ${old.id} ${cause}.`);
  }

  const now = Date.now();
  // Digits, because they cost a model the fewest tokens.
  const id = `m${randomInt(1e14, 2.8e14)}`;
  const gist = gistHashOf(cipher, project, text);
  const expiresAt = fact.expiresInDays ? now + fact.expiresInDays * DAY_MS : null;
  const statements = [
    env.DB.prepare("DELETE FROM facts WHERE gist = ? AND expires_at <= ?").bind(gist, now),
    // A duplicate can only lengthen a fact's life (max() is null if either is), unless it is a correction.
    env.DB.prepare(
      `INSERT INTO facts (id, tenant_id, project, sealed_text, gist, owner_id, client, conversation_id, saved_at, expires_at)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (gist) DO UPDATE SET times_saved = times_saved + 1,
         expires_at = iif(id = ?, excluded.expires_at, max(expires_at, excluded.expires_at))`,
    ).bind(
      ...[id, tenantId, project, await sealJson(cipher, text), gist, ownerId, fact.client],
      ...[fact.conversationId ?? null, now, expiresAt, old?.id ?? null],
    ),
    env.DB.prepare(
      "INSERT INTO fact_terms (rowid, terms) SELECT seq, ? FROM facts WHERE tenant_id = ? AND id = ?",
    ).bind(indexEntryOf(cipher, project, text), tenantId, id),
    env.DB.prepare(
      `INSERT OR IGNORE INTO fact_repeats (fact_seq, tenant_id, owner_id, client, conversation_id, saved_at)
       SELECT seq, tenant_id, ?, ?, ?, ? FROM facts WHERE gist = ? AND id <> ?`,
    ).bind(ownerId, fact.client, fact.conversationId ?? null, now, gist, id),
  ];
  if (old)
    statements.push(
      env.DB.prepare(
        `UPDATE facts SET gist = NULL, former_expires_at = expires_at, expires_at = ?1,
                superseded_by = (SELECT id FROM facts WHERE gist = ?2)
         WHERE tenant_id = ?3 AND id = ?4 AND gist <> ?2`,
      ).bind(now + HISTORY_MS, gist, tenantId, old.id),
      auditStatement(env, actor, { tenantId, action: "fact.supersede", target: old.id }),
    );
  await env.DB.batch(statements);

  const [saved] = (await selectFacts(env, principal, "f.gist = ?", gist)).values();
  if (!saved) throw new Refusal(409, "conflict", "Someone removed the fact as it was saved. Save it again.");
  return { fact: saved, merged: saved.id !== id };
}

async function admit(env: Env, principal: Principal, text: string): Promise<void> {
  requireMemory(principal);
  if (holdsCredential(text))
    throw new Refusal(400, "holds_secret", "That seems to hold a credential. Say where it is kept instead.");
  const projects = await listProjects(env, principal.tenantId);
  if (projects.reduce((sum, project) => sum + project.facts, 0) >= MAX_FACTS)
    throw new Refusal(409, "memory_full", `A tenant holds at most ${MAX_FACTS} facts. Forget some first.`);
}

export async function findFact(env: Env, principal: Principal, id: string): Promise<Fact> {
  const [fact] = (await selectFacts(env, principal, "f.id = ?", id.trim())).values();
  if (fact) return fact;
  throw new Refusal(
    404,
    "not_found",
    "There is no fact with that id. It may have expired or been forgotten.",
  );
}

/** A project's facts, newest first, from below a place in the index. */
export function listFacts(
  env: Env,
  principal: Principal,
  project: string,
  before: number,
  limit: number,
): Promise<Map<number, Fact>> {
  const older = "f.project = ? AND f.seq < ? ORDER BY f.seq DESC LIMIT ?";
  return selectFacts(env, principal, older, project, before || Number.MAX_SAFE_INTEGER, limit);
}

/** Deletes a fact for good. Anyone on the team may, so that a wrong fact need not wait for its author. */
export async function forget(env: Env, principal: Principal, actor: string, id: string): Promise<Fact> {
  const { tenantId } = principal;
  const fact = await findFact(env, principal, id);
  await env.DB.batch([
    env.DB.prepare("DELETE FROM facts WHERE tenant_id = ? AND id = ?").bind(tenantId, fact.id),
    auditStatement(env, actor, { tenantId, action: "fact.forget", target: fact.id }),
  ]);
  return fact;
}

export async function listProjects(env: Env, tenantId: string): Promise<{ name: string; facts: number }[]> {
  const { results } = await env.DB.prepare(
    "SELECT project AS name, facts FROM fact_counts WHERE tenant_id = ? AND facts > 0 ORDER BY project",
  )
    .bind(tenantId)
    .all<{ name: string; facts: number }>();
  return results;
}
