import type { Env } from "../../env.ts";
import { openJson, sealJson } from "../../tenancy/cipher.ts";
import type { Principal } from "../../tenancy/principal.ts";
import type { Tally } from "./effect.ts";
import { type Case, type Decision, type History, MAX_EVIDENCE, type Sighting } from "./rules.ts";

/** Lessons are read in order of waste, and only this many: the rest are too small to be worth a rule. */
const MAX_CASES = 200;
const SIGHTINGS =
  "sightings s JOIN learn_conversations c ON c.tenant_id = s.tenant_id AND c.id = s.conversation_id";

/** What the gateway has seen of a tenant's failures, and what the team decided. */
export async function loadHistory(env: Env, principal: Principal): Promise<History> {
  const [decisions, traffic] = await Promise.all([
    loadDecisions(env, principal),
    env.DB.prepare(
      `SELECT project, count(*) AS conversations, sum(requests) AS requests
         FROM learn_conversations WHERE tenant_id = ? GROUP BY project`,
    )
      .bind(principal.tenantId)
      .all<{ project: string; conversations: number; requests: number }>(),
  ]);
  const [cases, since] = await Promise.all([
    loadCases(env, principal, decisions),
    talliesSince(env, principal.tenantId, decisions),
  ]);
  return { cases, decisions, since, traffic: new Map(traffic.results.map((row) => [row.project, row])) };
}

async function loadDecisions(env: Env, { tenantId, cipher }: Principal): Promise<Decision[]> {
  const { results } = await env.DB.prepare("SELECT sealed FROM rule_decisions WHERE tenant_id = ?")
    .bind(tenantId)
    .all<{ sealed: string }>();
  return Promise.all(results.map((row) => openJson<Decision>(cipher, row.sealed)));
}

async function loadCases(env: Env, { tenantId, cipher }: Principal, decisions: Decision[]): Promise<Case[]> {
  const { results: totals } = await env.DB.prepare(
    `SELECT s.rule_id AS id, c.project, count(*) AS failures, sum(s.wasted_tokens) AS wastedTokens,
            count(DISTINCT c.id) AS conversations
       FROM ${SIGHTINGS} WHERE s.tenant_id = ? GROUP BY s.rule_id
      ORDER BY s.rule_id IN (SELECT value FROM json_each(?)) DESC, conversations > 1 DESC, wastedTokens DESC
      LIMIT ?`,
  )
    .bind(tenantId, JSON.stringify(decisions.map((decision) => decision.id)), MAX_CASES + decisions.length)
    .all<Omit<Case, "samples">>();

  // The latest sighting of each conversation, for each rule's latest conversations.
  const { results: rows } = await env.DB.prepare(
    `SELECT * FROM (
       SELECT s.rule_id AS id, c.id AS conversation, c.client, max(s.at) AS at, s.sealed,
              row_number() OVER (PARTITION BY s.rule_id ORDER BY max(s.at) DESC) AS place
         FROM ${SIGHTINGS} WHERE s.tenant_id = ? AND s.rule_id IN (SELECT value FROM json_each(?))
        GROUP BY s.rule_id, c.id)
     WHERE place <= ${MAX_EVIDENCE} ORDER BY place`,
  )
    .bind(tenantId, JSON.stringify(totals.map((total) => total.id)))
    .all<Omit<Sighting, "lesson" | "quotes"> & { id: string; sealed: string }>();
  const opened = await Promise.all(
    rows.map(async (row) => ({
      ...row,
      ...(await openJson<Pick<Sighting, "lesson" | "quotes">>(cipher, row.sealed)),
    })),
  );
  const samples = Map.groupBy(opened, (sample) => sample.id);
  return totals.map((total) => ({ ...total, samples: samples.get(total.id) ?? [] }));
}

async function talliesSince(env: Env, tenantId: string, decisions: Decision[]): Promise<Map<string, Tally>> {
  const applied = decisions.flatMap(({ id, project, appliedAt }) =>
    appliedAt ? [{ id, project, appliedAt }] : [],
  );
  const { results } = await env.DB.prepare(
    `SELECT d.value ->> 'id' AS id, count(*) AS conversations,
            sum(c.id IN (SELECT conversation_id FROM sightings WHERE tenant_id = ?1 AND rule_id = d.value ->> 'id')) AS affected
       FROM json_each(?2) d JOIN learn_conversations c
         ON c.tenant_id = ?1 AND c.project = d.value ->> 'project' AND c.started_at > d.value ->> 'appliedAt'
      GROUP BY d.key`,
  )
    .bind(tenantId, JSON.stringify(applied))
    .all<Tally & { id: string }>();
  return new Map(results.map(({ id, ...tally }) => [id, tally]));
}

/** A statement rather than a write, so that it can share a transaction with its audit record. */
export async function decisionStatement(
  env: Env,
  { tenantId, cipher }: Principal,
  decision: Decision,
): Promise<D1PreparedStatement> {
  return env.DB.prepare(
    "INSERT OR REPLACE INTO rule_decisions (tenant_id, rule_id, sealed) VALUES (?, ?, ?)",
  ).bind(tenantId, decision.id, await sealJson(cipher, decision));
}
