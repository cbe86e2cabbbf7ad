import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { parse } from "hono/utils/cookie";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { isOperatorEmail, principalOfEmail, usesAccess, verifiedEmail } from "./access.ts";
import { identify, keyHashOf } from "./authenticate.ts";
import { requireConfigured } from "./configured.ts";
import { hashOf } from "./ids.ts";
import type { Principal, Role } from "./principal.ts";
import { SESSION_COOKIE, tokenHashOfSession } from "./sessions.ts";

/** Whoever calls the API or opens the dashboard, however they proved it. */
export type Caller = {
  /** Names the caller in the audit log: "operator", a key's id or an e-mail address. */
  actor: string;
  via: "token" | "session" | "access";
} & ({ role: "operator"; principal?: undefined } | { role: Role; principal: Principal });

function isOperator(env: Env, hash: string): boolean {
  requireConfigured(env);
  return timingSafeEqual(Buffer.from(hash), Buffer.from(hashOf(env.TRIMTAB_ADMIN_TOKEN.trim())));
}

async function callerOfHash(env: Env, hash: string, via: Caller["via"]): Promise<Caller> {
  if (isOperator(env, hash)) return { role: "operator", actor: "operator", via };
  const principal = await identify(env, hash);
  return { role: principal.role, principal, actor: principal.keyId, via };
}

export async function callerOfToken(env: Env, token: string): Promise<Caller> {
  const hash = hashOf(token);
  if (isOperator(env, hash)) return callerOfHash(env, hash, "token");
  if (token.startsWith("tt_")) return callerOfHash(env, keyHashOf(env, token), "token");
  throw new Refusal(
    401,
    "invalid_key",
    "That is neither a Trimtab key (tt_…) nor this gateway's operator token.",
  );
}

export function tokenOf({ headers }: Request): string | undefined {
  return headers.get("x-trimtab-key") ?? headers.get("authorization")?.match(/^Bearer +(.+)$/i)?.[1];
}

export function cookieOf(request: Request, name: string): string | undefined {
  return parse(request.headers.get("cookie") ?? "", name)[name];
}

/** A browser adds cookies by itself, so a change must show that one of our own pages asked for it. */
export function requireSameOrigin(request: Request): void {
  if (request.method === "GET" || request.method === "HEAD") return;
  const site = request.headers.get("sec-fetch-site");
  if (site ? site === "same-origin" : request.headers.get("origin") === new URL(request.url).origin) return;
  throw new Refusal(
    403,
    "cross_site",
    "A change made with a cookie must come from this gateway's own pages. Use a bearer token elsewhere.",
  );
}

async function callerOfAccess(env: Env, request: Request, token: string, tenantId?: string): Promise<Caller> {
  // Access turns its own cookie into the token. A browser always says where a change comes from, and a script does not.
  if (request.headers.has("origin") || request.headers.has("sec-fetch-site")) requireSameOrigin(request);
  const email = await verifiedEmail(env, token);
  if (isOperatorEmail(env, email)) return { role: "operator", actor: email, via: "access" };
  const principal = await principalOfEmail(env, email, tenantId);
  return { role: principal.role, principal, actor: email, via: "access" };
}

/** Tries a bearer token, then the session cookie, then Cloudflare Access, where `tenantId` chooses among a person's tenants. */
export async function callerOf(env: Env, request: Request, tenantId?: string): Promise<Caller> {
  requireConfigured(env);
  const token = tokenOf(request);
  if (token) return callerOfToken(env, token);

  const session = cookieOf(request, SESSION_COOKIE);
  const hash = session && (await tokenHashOfSession(env, session));
  if (hash) {
    requireSameOrigin(request);
    return callerOfHash(env, hash, "session");
  }
  // The cookie serves the paths that the Access application does not cover.
  const assertion = request.headers.get("cf-access-jwt-assertion") ?? cookieOf(request, "CF_Authorization");
  if (assertion && usesAccess(env)) return callerOfAccess(env, request, assertion, tenantId);
  if (session) throw new Refusal(401, "session_ended", "This session has ended. Sign in again.");
  throw new Refusal(
    401,
    "missing_key",
    "Send a Trimtab key or the operator token as `Authorization: Bearer …`.",
  );
}
