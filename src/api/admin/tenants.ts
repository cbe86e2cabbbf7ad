import * as z from "zod";
import { isBeingErased } from "../../erasure.ts";
import { limitsSchema } from "../../limits/schema.ts";
import { policySchema } from "../../planner/policy.ts";
import { Refusal } from "../../refusal.ts";
import { newId } from "../../tenancy/ids.ts";
import { settingsSchema } from "../../tenancy/settings.ts";
import { findTenant, insertTenant, renameTenant, selectTenants } from "../../tenancy/tenants.ts";
import { ADMINS, commit, EVERYONE, endpoint, OPERATOR } from "../endpoint.ts";
import { dated, nameField, onConflict, timeField } from "../http/fields.ts";
import { pageById, pageQuery, pageSchema } from "../http/paging.ts";

const tenantSchema = z
  .object({ id: z.string(), name: z.string(), createdAt: timeField })
  .meta({ id: "Tenant" });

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

export const tenants = [
  endpoint("POST /api/tenants", {
    summary: "Create a tenant",
    roles: OPERATOR,
    body: newTenantSchema,
    response: tenantSchema,
    status: 201,
    async handle(c, { body }) {
      const { id = newId("ten"), name } = body;
      if (await isBeingErased(c.env, id)) {
        throw new Refusal(
          409,
          "tenant_exists",
          `The id ${id} is in use, or its deletion is not yet confirmed. Choose another.`,
        );
      }
      const tenant = { id, name, createdAt: Date.now() };
      const event = { tenantId: id, action: "tenant.create", target: id, detail: body };
      await commit(c, event, await insertTenant(c.env, tenant, body)).catch(
        onConflict(new Refusal(409, "tenant_exists", `There is already a tenant with the id ${id}.`)),
      );
      return dated(tenant);
    },
  }),
  endpoint("GET /api/tenants", {
    summary: "List tenants: all for the operator, otherwise your own",
    roles: EVERYONE,
    query: pageQuery,
    response: pageSchema(tenantSchema),
    handle: (c, { query }) =>
      pageById(query, async (range) =>
        (await selectTenants(c.env, { ...range, id: c.var.caller.principal?.tenantId })).map(dated),
      ),
  }),
  endpoint("GET /api/tenants/{tenantId}", {
    summary: "Show a tenant",
    roles: EVERYONE,
    response: tenantSchema,
    handle: async (c, { params }) => dated(await findTenant(c.env, params.tenantId)),
  }),
  endpoint("PATCH /api/tenants/{tenantId}", {
    summary: "Rename a tenant",
    roles: ADMINS,
    body: z.strictObject({ name: nameField }),
    response: tenantSchema,
    async handle(c, { params: { tenantId }, body }) {
      const event = { tenantId, action: "tenant.update", target: tenantId, detail: body };
      await commit(c, event, renameTenant(c.env, tenantId, body.name));
      return dated(await findTenant(c.env, tenantId));
    },
  }),
];
