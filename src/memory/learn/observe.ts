import type { Env } from "../../env.ts";
import { sealJson } from "../../tenancy/cipher.ts";
import type { Principal } from "../../tenancy/principal.ts";
import { folderIn, projectOfFolder } from "../project.ts";
import { blind } from "../terms.ts";
import { findLessons } from "./find.ts";
import { wasteOf } from "./rules.ts";
import type { ObservedCall } from "./types.ts";

export interface Observation {
  conversationId: string;
  client: string;
  /** The conversation's last calls, oldest first. Those whose results are new in this request are fresh. */
  steps: readonly (ObservedCall & { fresh: boolean })[];
  /** The system prompt and the first turn, in which a client names its working folder. */
  opening?: string;
  promptTokens?: number;
}

/** Bounds what one runaway conversation can store. */
const MAX_SIGHTINGS = 200;

/** Counts one request towards its project's rent, and records the lessons that its new results complete. */
export async function observe(env: Env, principal: Principal, seen: Observation): Promise<void> {
  if (!principal.settings.learn) return;
  const { tenantId, ownerId, cipher } = principal;
  const { conversationId, steps } = seen;
  const now = Date.now();
  const project = await env.DB.prepare(
    `INSERT INTO learn_conversations (tenant_id, id, owner_id, project, client, started_at, last_at, requests)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, 1) ON CONFLICT DO UPDATE SET last_at = ?6, requests = requests + 1
     RETURNING project`,
  )
    .bind(tenantId, conversationId, ownerId, projectOfFolder(folderIn(seen.opening ?? "")), seen.client, now)
    .first<string>("project");
  if (project === null || !steps.some((step) => step.fresh)) return;

  const findings = findLessons(steps).filter((finding) => steps[finding.index]?.fresh);
  const inserts = findings.map(async (finding) => {
    const { lesson, quotes } = finding;
    // A loop's repeats look alike, and only the growing prompt tells them from a retried request.
    const id = blind(cipher, project, JSON.stringify([lesson, quotes, seen.promptTokens]));
    return env.DB.prepare(
      `INSERT OR IGNORE INTO sightings (tenant_id, conversation_id, id, rule_id, at, wasted_tokens, sealed)
       SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
        WHERE (SELECT count(*) FROM sightings WHERE tenant_id = ?1 AND conversation_id = ?2) < ${MAX_SIGHTINGS}`,
    ).bind(
      ...[tenantId, conversationId, id, blind(cipher, project, `rule\0${lesson.wording}`, 10), now],
      ...[wasteOf(finding, seen.promptTokens ?? 0), await sealJson(cipher, { lesson, quotes })],
    );
  });
  if (inserts.length > 0) await env.DB.batch(await Promise.all(inserts));
}
