import * as z from "zod";
import { ADMINS, endpoint, scopeOf, scopeQuery } from "./app.ts";
import { timeField, timeOf } from "./fields.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";

export const recordSchema = z
  .object({
    id: z.int(),
    at: timeField,
    tenantId: z.string().nullable().describe("Null for a change to the whole deployment."),
    actor: z.string().describe('"operator", a key\'s id or an e-mail address.'),
    action: z.string(),
    target: z.string(),
    detail: z.looseObject({}),
  })
  .meta({ id: "AuditRecord" });

type Row = Omit<z.infer<typeof recordSchema>, "at" | "detail"> & { at: number; detail: string };

const filter = z.string().max(254).optional();
const query = pageQuery.extend({
  cursor: z.coerce.number().int().optional(),
  tenantId: scopeQuery.shape.tenantId,
  actor: filter,
  action: filter,
  target: filter,
});

export const auditLog = endpoint(
  {
    method: "get",
    path: "/api/audit",
    summary: "Read the audit log, newest first",
    roles: ADMINS,
    query,
    response: pageSchema(recordSchema),
  },
  async (c, { query: { cursor, limit, actor, action, target, ...asked } }) => {
    const own = c.var.caller.principal && scopeOf(c, asked).tenantId;
    const conditions = Object.entries({
      "tenant_id = ?": own ?? asked.tenantId,
      // An id can be chosen again after a deletion, and its new holder must not read the old one's log.
      "at >= (SELECT created_at FROM tenants WHERE id = ?)": own,
      "actor = ?": actor,
      "action = ?": action,
      "target = ?": target,
      "id < ?": cursor ?? Number.MAX_SAFE_INTEGER,
    }).filter(([, value]) => value !== undefined);
    const { results } = await c.env.DB.prepare(
      `SELECT id, at, tenant_id AS tenantId, actor, action, target, detail FROM audit
        WHERE ${conditions.map(([sql]) => sql).join(" AND ")} ORDER BY id DESC LIMIT ?`,
    )
      .bind(...conditions.map(([, value]) => value), limit + 1)
      .all<Row>();
    const records = results.map((row) => ({ ...row, at: timeOf(row.at), detail: JSON.parse(row.detail) }));
    return pageOf(records, limit, ({ id }) => String(id));
  },
);
