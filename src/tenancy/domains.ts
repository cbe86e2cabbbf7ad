import type { Env } from "../env.ts";
import type { Role } from "./principal.ts";
import { insertRow, selectWhere } from "./rows.ts";

/** Everyone with an address at the domain can sign on to its tenant. */
type Domain = { domain: string; role: Role };

export function domainsOf(env: Env, tenantId: string): Promise<Domain[]> {
  return selectWhere(
    env,
    "SELECT domain, role FROM sign_on_domains",
    { "tenant_id = ?": tenantId },
    { orderBy: "domain" },
  );
}

export function deleteDomain(env: Env, tenantId: string, domain: string): D1PreparedStatement {
  return env.DB.prepare("DELETE FROM sign_on_domains WHERE domain = ? AND tenant_id = ?").bind(
    domain,
    tenantId,
  );
}

/** Breaks a UNIQUE constraint if another tenant has the domain. */
export function setDomain(env: Env, tenantId: string, row: Domain): D1PreparedStatement[] {
  return [
    deleteDomain(env, tenantId, row.domain),
    insertRow(env, "sign_on_domains", { ...row, tenant_id: tenantId }),
  ];
}
