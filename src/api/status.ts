import * as z from "zod";
import { version } from "../../package.json";
import { DAY_MS } from "../days.ts";
import type { Env } from "../env.ts";
import { limitsSchema, NO_LIMITS } from "../limits/schema.ts";
import { spentInLedger } from "../limits/spent.ts";
import { storedBytes } from "../originals/store.ts";
import { Refusal } from "../refusal.ts";
import { secretsOf } from "../tenancy/configured.ts";
import { layered, principalFor } from "../tenancy/principal.ts";
import { countUnderOldSecret, rewrapStatements } from "../tenancy/secret.ts";
import { commit, EVERYONE, endpoint, FIGURES, OPERATOR } from "./app.ts";
import { timeField, timeOf } from "./fields.ts";
import { findKey } from "./keys.ts";

const spending = z.object({
  dayUsd: z.number().describe("Spent today, UTC."),
  monthUsd: z.number().describe("Spent this month, UTC."),
  limits: limitsSchema,
});

const dependence = z.object({
  dependentConversations: z
    .int()
    .describe("Those whose history would change if they went on without the gateway."),
  activeDependentConversations: z.int().describe("Of those, the ones used in about the last 24 hours."),
});

async function dependenceOf(env: Env, tenantId?: string): Promise<z.infer<typeof dependence>> {
  const now = Date.now();
  const counts = await env.DB.prepare(
    `SELECT count(*) AS dependentConversations, total(seen_at > ?) AS activeDependentConversations
       FROM journals WHERE rewritten AND expires_at > ? ${tenantId ? "AND tenant_id = ?" : ""}`,
  )
    .bind(now - DAY_MS, now, ...(tenantId ? [tenantId] : []))
    .first();
  return dependence.parse(counts);
}

export const tenantStatus = z.object({
  ...dependence.shape,
  ...spending.shape,
  paused: z.boolean().describe("Whether the tenant or the deployment is paused."),
  storedBytes: z.int(),
  storageQuotaBytes: z.int(),
});

const tenantsUnderOldSecret = z.int().describe("Tenants whose data key the newest secret does not open.");

export const deploymentStatus = z.object({
  version: z.string(),
  ...dependence.shape,
  tenants: z.int(),
  databaseBytes: z.int().describe("D1 stops at 10 GB."),
  lastSweptAt: timeField.nullable().describe("When cron last finished every sweep."),
  pendingErasures: z.int().describe("Deletions that cron has yet to confirm."),
  tenantsUnderOldSecret,
});

export const status = [
  endpoint(
    {
      method: "get",
      path: "/api/tenants/{tenantId}/status",
      summary: "Show a tenant's spending, storage and dependent conversations",
      roles: FIGURES,
      response: tenantStatus,
    },
    async (c, { params: { tenantId } }) => {
      const now = Date.now();
      const { meters, paused, settings } = await principalFor(c.env, tenantId);
      return {
        ...(await spentInLedger(c.env, tenantId, { id: tenantId, of: "tenant" }, now)),
        limits: meters.find((meter) => meter.of === "tenant")?.limits ?? NO_LIMITS,
        paused,
        ...(await dependenceOf(c.env, tenantId)),
        storedBytes: await storedBytes(c.env, tenantId),
        storageQuotaBytes: settings.storageQuotaBytes,
      };
    },
  ),
  endpoint(
    {
      method: "get",
      path: "/api/tenants/{tenantId}/keys/{keyId}/status",
      summary: "Show what a key has spent of its budgets",
      roles: EVERYONE,
      response: spending,
    },
    async (c, { params }) => {
      const { tenantId, meterId, limits } = await findKey(c, params);
      const spent = await spentInLedger(c.env, tenantId, { id: meterId, of: "key" }, Date.now());
      return { ...spent, limits: layered(NO_LIMITS, limits) };
    },
  ),
  endpoint(
    {
      method: "get",
      path: "/api/deployment",
      summary: "Show the state of the deployment",
      roles: OPERATOR,
      response: deploymentStatus,
    },
    async (c) => {
      const { results, meta } = await c.env.DB.prepare(
        `SELECT swept_at AS sweptAt, (SELECT count(*) FROM tenants) AS tenants,
                (SELECT count(*) FROM erasures) AS pendingErasures FROM deployment`,
      ).all<{ sweptAt: number | null; tenants: number; pendingErasures: number }>();
      const { sweptAt = null, tenants = 0, pendingErasures = 0 } = results[0] ?? {};
      return {
        version,
        tenants,
        ...(await dependenceOf(c.env)),
        databaseBytes: meta.size_after,
        lastSweptAt: timeOf(sweptAt),
        pendingErasures,
        tenantsUnderOldSecret: await countUnderOldSecret(c.env),
      };
    },
  ),
  endpoint(
    {
      method: "post",
      path: "/api/deployment/rewrap",
      summary: "Move up to 500 tenants' data keys to TRIMTAB_NEXT_SECRET",
      roles: OPERATOR,
      response: z.object({ rewrapped: z.int(), tenantsUnderOldSecret }),
    },
    async (c) => {
      const { current, newest } = secretsOf(c.env);
      if (current === newest) {
        throw new Refusal(
          409,
          "no_next_secret",
          "First set TRIMTAB_NEXT_SECRET to a new secret of at least 16 characters.",
        );
      }
      const statements = await rewrapStatements(c.env);
      const rewrapped = statements.length;
      await commit(
        c,
        { tenantId: null, action: "secret.rewrap", target: "deployment", detail: { rewrapped } },
        ...statements,
      );
      return { rewrapped, tenantsUnderOldSecret: await countUnderOldSecret(c.env) };
    },
  ),
];
