import * as z from "zod";
import { selectAudit } from "../../tenancy/audit.ts";
import { ADMINS, endpoint, scopeQuery } from "../endpoint.ts";
import { timeField, timeOf } from "../http/fields.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";

const recordSchema = z
  .object({
    id: z.int(),
    at: timeField,
    tenantId: z.string().nullable().describe("Null for a change to the whole deployment."),
    actor: z.string().describe('"operator", a key\'s id or an e-mail address.'),
    ownerId: z.string().nullable().describe("The person or app who acted, if not the operator."),
    actorName: z.string().describe("Their name at the time."),
    action: z.string(),
    target: z.string(),
    targetName: z.string().describe("Its name at the time, or else its id."),
    detail: z.looseObject({}),
  })
  .meta({ id: "AuditRecord" });

const filter = z.string().max(254).optional();
const query = pageQuery.extend({
  cursor: z.coerce.number().int().optional(),
  tenantId: scopeQuery.shape.tenantId,
  ownerId: filter,
  actor: filter,
  action: filter,
  target: filter,
  kind: z.enum(["change", "read"]).optional().describe("Only changes, or only reads of content."),
});

export const auditLog = endpoint("GET /api/audit", {
  summary: "Read the audit log, newest first",
  roles: ADMINS,
  query,
  response: pageSchema(recordSchema),
  async handle(c, { query }) {
    const own = c.var.caller.principal?.tenantId;
    const filter = { ...query, tenantId: own ?? query.tenantId, sinceCreationOf: own };
    const rows = await selectAudit(c.env, filter, query.limit + 1);
    const records = rows.map((row) => ({ ...row, at: timeOf(row.at), detail: JSON.parse(row.detail) }));
    return pageOf(records, query.limit, ({ id }) => String(id));
  },
});
