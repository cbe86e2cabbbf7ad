import * as z from "zod";
import { Refusal } from "../../refusal.ts";
import { deleteDomain, domainsOf, setDomain } from "../../tenancy/domains.ts";
import { ADMINS, commit, endpoint, notFound, OPERATOR } from "../endpoint.ts";
import { onConflict, roleField } from "../http/fields.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";

const domainSchema = z.object({ domain: z.string(), role: roleField }).meta({ id: "SignOnDomain" });

export const domains = [
  endpoint("GET /api/tenants/{tenantId}/domains", {
    summary: "List the e-mail domains that sign on to this tenant",
    roles: ADMINS,
    query: pageQuery,
    response: pageSchema(domainSchema),
    async handle(c, { params, query: { cursor = "", limit } }) {
      const rest = (await domainsOf(c.env, params.tenantId)).filter(({ domain }) => domain > cursor);
      return pageOf(rest, limit, ({ domain }) => domain);
    },
  }),
  endpoint("PUT /api/tenants/{tenantId}/domains/{domain}", {
    summary: "Let everyone at an e-mail domain sign on to this tenant",
    roles: OPERATOR,
    body: z.strictObject({ role: roleField.default("member") }),
    response: domainSchema,
    async handle(c, { params, body: { role } }) {
      const { tenantId } = params;
      const domain = params.domain.toLowerCase();
      if (domain.length > 253 || !z.regexes.domain.test(domain)) {
        throw new Refusal(400, "invalid_request", "A domain is what follows the @, such as example.com.");
      }
      const event = { tenantId, action: "domain.set", target: domain, detail: { role } };
      await commit(c, event, ...setDomain(c.env, tenantId, { domain, role })).catch(
        onConflict(
          new Refusal(409, "domain_taken", "That domain signs on to another tenant. Remove it there first."),
        ),
      );
      return { domain, role };
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/domains/{domain}", {
    summary: "Stop admitting new people from a domain",
    roles: OPERATOR,
    async handle(c, { params: { tenantId, domain: given } }) {
      const domain = given.toLowerCase();
      if (!(await domainsOf(c.env, tenantId)).some((row) => row.domain === domain))
        throw notFound("domain in this tenant");
      await commit(
        c,
        { tenantId, action: "domain.delete", target: domain },
        deleteDomain(c.env, tenantId, domain),
      );
    },
  }),
];
