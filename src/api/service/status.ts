import * as z from "zod";
import { version } from "../../../package.json";
import { dependenceOf } from "../../journal/dependence.ts";
import { limitsSchema, NO_LIMITS } from "../../limits/schema.ts";
import { spentInLedger } from "../../limits/spent.ts";
import { storedBytes } from "../../originals/quota.ts";
import { Refusal } from "../../refusal.ts";
import { secretsOf } from "../../tenancy/configured.ts";
import { deploymentState } from "../../tenancy/deployment.ts";
import { layered, principalFor } from "../../tenancy/principal.ts";
import { countUnderOldSecret, rewrapStatements } from "../../tenancy/secret.ts";
import { findKey } from "../admin/keys.ts";
import { commit, EVERYONE, endpoint, FIGURES, OPERATOR } from "../endpoint.ts";
import { timeField, timeOf } from "../http/fields.ts";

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

const tenantStatus = z.object({
  ...dependence.shape,
  ...spending.shape,
  paused: z.boolean().describe("Whether the tenant or the deployment is paused."),
  storedBytes: z.int(),
  storageQuotaBytes: z.int(),
});

const tenantsUnderOldSecret = z.int().describe("Tenants whose data key the newest secret does not open.");

const deploymentStatus = z.object({
  version: z.string(),
  ...dependence.shape,
  tenants: z.int(),
  databaseBytes: z.int().describe("D1 stops at 10 GB."),
  lastSweptAt: timeField.nullable().describe("When cron last finished every sweep."),
  pendingErasures: z.int().describe("Deletions that cron has yet to confirm."),
  tenantsUnderOldSecret,
});

export const status = [
  endpoint("GET /api/tenants/{tenantId}/status", {
    summary: "Show a tenant's spending, storage and dependent conversations",
    roles: FIGURES,
    response: tenantStatus,
    async handle(c, { params: { tenantId } }) {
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
  }),
  endpoint("GET /api/tenants/{tenantId}/keys/{keyId}/status", {
    summary: "Show what a key has spent of its budgets",
    roles: EVERYONE,
    response: spending,
    async handle(c, { params }) {
      const { tenantId, meterId, limits } = await findKey(c, params);
      const spent = await spentInLedger(c.env, tenantId, { id: meterId, of: "key" }, Date.now());
      return { ...spent, limits: layered(NO_LIMITS, limits) };
    },
  }),
  endpoint("GET /api/deployment", {
    summary: "Show the state of the deployment",
    roles: OPERATOR,
    response: deploymentStatus,
    async handle(c) {
      const { sweptAt, ...counts } = await deploymentState(c.env);
      return {
        version,
        ...counts,
        ...(await dependenceOf(c.env)),
        lastSweptAt: timeOf(sweptAt),
        tenantsUnderOldSecret: await countUnderOldSecret(c.env),
      };
    },
  }),
  endpoint("POST /api/deployment/rewrap", {
    summary: "Move up to 500 tenants' data keys to TRIMTAB_NEXT_SECRET",
    roles: OPERATOR,
    response: z.object({ rewrapped: z.int(), tenantsUnderOldSecret }),
    async handle(c) {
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
  }),
];
