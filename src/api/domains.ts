import * as z from "zod";
import { Refusal } from "../refusal.ts";
import { ADMINS, commit, endpoint, notFound, OPERATOR } from "./app.ts";
import { onConflict, roleField } from "./fields.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";

const domainSchema = z.object({ domain: z.string(), role: roleField }).meta({ id: "SignOnDomain" });

const REMOVE = "DELETE FROM sign_on_domains WHERE domain = ? AND tenant_id = ?";

const all = "/api/tenants/{tenantId}/domains";
const one = "/api/tenants/{tenantId}/domains/{domain}";

export const domains = [
  endpoint(
    {
      method: "get",
      path: all,
      summary: "List the e-mail domains that sign on to this tenant",
      roles: ADMINS,
      query: pageQuery,
      response: pageSchema(domainSchema),
    },
    async (c, { params, query: { cursor = "", limit } }) => {
      const { results } = await c.env.DB.prepare(
        "SELECT domain, role FROM sign_on_domains WHERE tenant_id = ? AND domain > ? ORDER BY domain LIMIT ?",
      )
        .bind(params.tenantId, cursor, limit + 1)
        .all<z.infer<typeof domainSchema>>();
      return pageOf(results, limit, ({ domain }) => domain);
    },
  ),
  endpoint(
    {
      method: "put",
      path: one,
      summary: "Let everyone at an e-mail domain sign on to this tenant",
      roles: OPERATOR,
      body: z.strictObject({ role: roleField.default("member") }),
      response: domainSchema,
    },
    async (c, { params, body: { role } }) => {
      const { tenantId } = params;
      const domain = params.domain.toLowerCase();
      if (domain.length > 253 || !z.regexes.domain.test(domain)) {
        throw new Refusal(400, "invalid_request", "A domain is what follows the @, such as example.com.");
      }
      await commit(
        c,
        { tenantId, action: "domain.set", target: domain, detail: { role } },
        c.env.DB.prepare(REMOVE).bind(domain, tenantId),
        c.env.DB.prepare("INSERT INTO sign_on_domains (domain, tenant_id, role) VALUES (?, ?, ?)").bind(
          domain,
          tenantId,
          role,
        ),
      ).catch(
        onConflict(
          new Refusal(409, "domain_taken", "That domain signs on to another tenant. Remove it there first."),
        ),
      );
      return { domain, role };
    },
  ),
  endpoint(
    { method: "delete", path: one, summary: "Stop admitting new people from a domain", roles: OPERATOR },
    async (c, { params: { tenantId, domain: given } }) => {
      const domain = given.toLowerCase();
      const found = c.env.DB.prepare("SELECT 1 FROM sign_on_domains WHERE domain = ? AND tenant_id = ?");
      if (!(await found.bind(domain, tenantId).first())) throw notFound("domain in this tenant");
      await commit(
        c,
        { tenantId, action: "domain.delete", target: domain },
        c.env.DB.prepare(REMOVE).bind(domain, tenantId),
      );
    },
  ),
];
