import * as z from "zod";
import type { Env } from "../env.ts";
import { isBeingErased } from "../erasure.ts";
import { limitsSchema } from "../limits/schema.ts";
import { policySchema } from "../planner/policy.ts";
import { Refusal } from "../refusal.ts";
import { newDataKey } from "../tenancy/cipher.ts";
import { newId } from "../tenancy/ids.ts";
import { noSuchTenant } from "../tenancy/principal.ts";
import { settingsSchema } from "../tenancy/settings.ts";
import { ADMINS, commit, EVERYONE, endpoint, OPERATOR } from "./app.ts";
import { nameField, onConflict, timeField, timeOf } from "./fields.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";

export const tenantSchema = z
  .object({ id: z.string(), name: z.string(), createdAt: timeField })
  .meta({ id: "Tenant" });
type Tenant = z.infer<typeof tenantSchema>;

const newTenantSchema = z.strictObject({
  name: nameField,
  id: z
    .string()
    .regex(/^[a-z][a-z0-9-]{0,39}$/, "must be up to 40 lower-case letters, digits and hyphens, from a letter")
    .optional()
    .describe("An id of your choosing. Without it, one is made."),
  policy: policySchema.partial().optional(),
  settings: settingsSchema.partial().optional(),
  limits: limitsSchema.partial().optional(),
});

async function selectTenants(env: Env, clause: string, ...values: unknown[]): Promise<Tenant[]> {
  const { results } = await env.DB.prepare(`SELECT id, name, created_at FROM tenants WHERE ${clause}`)
    .bind(...values)
    .all<{ id: string; name: string; created_at: number }>();
  return results.map(({ id, name, created_at }) => ({ id, name, createdAt: timeOf(created_at) }));
}

export async function findTenant(env: Env, id: string): Promise<Tenant> {
  const [tenant] = await selectTenants(env, "id = ?", id);
  if (!tenant) throw noSuchTenant();
  return tenant;
}

const all = "/api/tenants";
const one = "/api/tenants/{tenantId}";

export const tenants = [
  endpoint(
    {
      method: "post",
      path: all,
      summary: "Create a tenant",
      roles: OPERATOR,
      body: newTenantSchema,
      response: tenantSchema,
      status: 201,
    },
    async (c, { body }) => {
      const { id = newId("ten"), name, policy = {}, settings = {}, limits = {} } = body;
      if (await isBeingErased(c.env, id)) {
        throw new Refusal(
          409,
          "tenant_exists",
          `The id ${id} is in use, or its deletion is not yet confirmed. Choose another.`,
        );
      }
      const { dataKey, wrappedBy } = await newDataKey(c.env, id);
      const layers = [policy, settings, limits].map((layer) => JSON.stringify(layer));
      await commit(
        c,
        { tenantId: id, action: "tenant.create", target: id, detail: body },
        c.env.DB.prepare(
          `INSERT INTO tenants (id, name, data_key, wrapped_by, created_at, policy, settings, limits)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
        ).bind(id, name, dataKey, wrappedBy, Date.now(), ...layers),
      ).catch(onConflict(new Refusal(409, "tenant_exists", `There is already a tenant with the id ${id}.`)));
      return findTenant(c.env, id);
    },
  ),
  endpoint(
    {
      method: "get",
      path: all,
      summary: "List tenants: all for the operator, otherwise your own",
      roles: EVERYONE,
      query: pageQuery,
      response: pageSchema(tenantSchema),
    },
    async (c, { query: { cursor = "", limit } }) => {
      const own = c.var.caller.principal?.tenantId ?? null;
      const clause = "(?1 IS NULL OR id = ?1) AND id > ?2 ORDER BY id LIMIT ?3";
      return pageOf(await selectTenants(c.env, clause, own, cursor, limit + 1), limit, ({ id }) => id);
    },
  ),
  endpoint(
    { method: "get", path: one, summary: "Show a tenant", roles: EVERYONE, response: tenantSchema },
    (c, { params }) => findTenant(c.env, params.tenantId),
  ),
  endpoint(
    {
      method: "patch",
      path: one,
      summary: "Rename a tenant",
      roles: ADMINS,
      body: z.strictObject({ name: nameField }),
      response: tenantSchema,
    },
    async (c, { params: { tenantId }, body }) => {
      await commit(
        c,
        { tenantId, action: "tenant.update", target: tenantId, detail: body },
        c.env.DB.prepare("UPDATE tenants SET name = ? WHERE id = ?").bind(body.name, tenantId),
      );
      return findTenant(c.env, tenantId);
    },
  ),
];
