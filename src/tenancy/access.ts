import type { JWTVerifyGetKey } from "jose";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { auditStatement } from "./audit.ts";
import { insertPerson, newPerson, noteSignOn } from "./people.ts";
import { type Principal, principalFor, type Role } from "./principal.ts";

/** jose keeps the team's keys, and fetches them again when Access rotates them. */
const keySets = new Map<string, JWTVerifyGetKey>();

export function usesAccess(env: Env): boolean {
  return Boolean(env.TRIMTAB_ACCESS_TEAM && env.TRIMTAB_ACCESS_AUDIENCE);
}

/** The address that Cloudflare Access vouches for. The header alone proves nothing: anyone can send one. */
export async function verifiedEmail(env: Env, token: string): Promise<string> {
  const { createRemoteJWKSet, jwtVerify, errors } = await import("jose");
  const team = env.TRIMTAB_ACCESS_TEAM?.trim() ?? "";
  const issuer = new URL(team.includes("://") ? team : `https://${team}`).origin;
  const keys = keySets.get(issuer) ?? createRemoteJWKSet(new URL("/cdn-cgi/access/certs", issuer));
  keySets.set(issuer, keys);

  const expected = {
    issuer,
    audience: [env.TRIMTAB_ACCESS_AUDIENCE?.trim() ?? ""],
    algorithms: ["RS256"],
    requiredClaims: ["exp"],
  };
  const { payload } = await jwtVerify(token, keys, expected).catch((error) => {
    const unreachable = ["ERR_JOSE_GENERIC", "ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID"];
    if (error instanceof errors.JOSEError && !unreachable.includes(error.code)) {
      throw new Refusal(
        401,
        "invalid_access_token",
        `The Cloudflare Access token was refused (${error.code}). Sign on again.`,
      );
    }
    log("error", "access_keys_unreachable", { cause: causeOf(error) });
    throw new Refusal(
      503,
      "access_unreachable",
      "The keys of the team in TRIMTAB_ACCESS_TEAM could not be fetched. Try again.",
      5,
    );
  });
  if (typeof payload.email === "string" && payload.email.includes("@")) return payload.email.toLowerCase();
  throw new Refusal(
    401,
    "invalid_access_token",
    "An Access service token names no person. Send a Trimtab key with it.",
  );
}

export function isOperatorEmail(env: Env, email: string): boolean {
  return (env.TRIMTAB_ACCESS_OPERATORS ?? "")
    .split(",")
    .some((listed) => listed.trim().toLowerCase() === email);
}

interface Place {
  tenantId: string;
  /** Null where the domain admits the address, and it has not signed on yet. */
  ownerId: string | null;
  role: Role;
  signedOnAt: number | null;
}

/**
 * The tenant that was asked for comes first, then the domain's, then the oldest. The domain is the
 * operator's word, so a tenant cannot draw in someone else's people by listing their addresses.
 */
function placeOf(env: Env, email: string, asked: string | undefined): Promise<Place | null> {
  return env.DB.prepare(
    `WITH home AS (SELECT tenant_id, role FROM sign_on_domains WHERE domain = ?2)
     SELECT * FROM (
       SELECT tenant_id AS tenantId, id AS ownerId, role, signed_on_at AS signedOnAt FROM people WHERE email = ?1
       UNION ALL SELECT tenant_id, NULL, role, NULL FROM home
     ) ORDER BY tenantId IS ?3 DESC, tenantId IN (SELECT tenant_id FROM home) DESC, ownerId NULLS LAST LIMIT 1`,
  )
    .bind(email, email.slice(email.lastIndexOf("@") + 1), asked ?? null)
    .first<Place>();
}

export async function principalOfEmail(
  env: Env,
  email: string,
  askedTenant: string | undefined,
): Promise<Principal> {
  const place = await placeOf(env, email, askedTenant);
  if (!place)
    throw new Refusal(403, "no_tenant", `${email} belongs to no tenant. Ask an admin to add this address.`);
  const { tenantId, role } = place;
  if (place.ownerId) {
    await noteSignOn(env, place.ownerId, place.signedOnAt);
    return principalFor(env, tenantId, place.ownerId, role);
  }

  const person = newPerson(email, role, email);
  const event = { tenantId, action: "person.create", target: person.id, detail: { email, role } };
  try {
    await env.DB.batch([insertPerson(env, tenantId, person), auditStatement(env, email, event)]);
  } catch (error) {
    // A page's first requests arrive together, and only one of them adds the person.
    const added = await placeOf(env, email, tenantId);
    if (!added?.ownerId) throw error;
    person.id = added.ownerId;
  }
  await noteSignOn(env, person.id, null);
  return principalFor(env, tenantId, person.id, role);
}
