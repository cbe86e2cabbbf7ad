import type { Context } from "hono";
import * as z from "zod";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { type AuditEvent, auditStatement } from "../tenancy/audit.ts";
import { recheckKeys } from "../tenancy/authenticate.ts";
import type { Caller } from "../tenancy/caller.ts";
import { hashOf } from "../tenancy/ids.ts";
import { noSuchTenant, type Principal, principalFor } from "../tenancy/principal.ts";

export type ApiEnv = { Bindings: Env; Variables: { caller: Caller } };
export type ApiContext = Context<ApiEnv>;

type Roles = readonly Caller["role"][];
export const OPERATOR: Roles = ["operator"];
export const ADMINS: Roles = ["operator", "admin"];
/** Those who may see content: members their own, the others anyone's through `readAs`. */
export const READERS: Roles = ["operator", "admin", "member"];
/** Those who own content. */
export const SENDERS: Roles = ["admin", "member"];
/** Those who may see the whole tenant's figures. */
export const FIGURES: Roles = ["operator", "admin", "viewer"];
export const EVERYONE: Roles = ["operator", "admin", "member", "viewer"];

interface Spec<Query, Body, Result> {
  summary: string;
  /** "public" routes have no caller. */
  roles: Roles | "public";
  query?: Query;
  body?: Body;
  /** `body` only describes the route: the handler reads and checks the bytes itself. */
  readsOwnBody?: boolean;
  /** 256 KB unless given. */
  maxBodyBytes?: number;
  /** The JSON answer. With neither this nor `produces`, the answer is 204. */
  response?: Result;
  /** Media types of a handler that returns its own `Response`. */
  produces?: string[];
  status?: 200 | 201 | 202;
}

export type Params<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & Params<Rest>
  : unknown;

export interface Endpoint<Route = string, Query = z.ZodObject, Body = z.ZodType, Result = z.ZodType>
  extends Spec<Query, Body, Result> {
  /** A method and a path in OpenAPI's form. A `{tenantId}` is checked against the caller before the handler runs. */
  route: Route;
  method: string;
  path: string;
  handle(c: ApiContext, input: { params: unknown; query: unknown; body: unknown }): Promise<unknown>;
}

type Nothing = z.ZodObject<Record<never, never>>;

/** One declaration gives a route its guard, its validation, its OpenAPI entry and its types in `client.ts`. */
export function endpoint<
  Route extends string,
  Query extends z.ZodObject = Nothing,
  Body extends z.ZodType = Nothing,
  Result extends z.ZodType = z.ZodVoid,
>(
  route: Route,
  spec: Spec<Query, Body, Result> & {
    handle(
      c: ApiContext,
      input: { params: Params<Route>; query: z.output<Query>; body: z.output<Body> },
    ): Promise<NoInfer<z.input<Result>> | Response>;
  },
): NoInfer<Endpoint<Route, Query, Body, Result>> {
  const [method = "", path = ""] = route.split(" ");
  return { ...spec, route, method: method.toLowerCase(), path };
}

export function notFound(what: string): Refusal {
  return new Refusal(404, "not_found", `There is no such ${what}.`);
}

export function forbidden(message: string): Refusal {
  return new Refusal(403, "forbidden", message);
}

/** The caller as an owner of content, which the operator is not. */
export function principalOf(c: ApiContext): Principal {
  const { principal } = c.var.caller;
  if (principal) return principal;
  throw forbidden("The operator token belongs to no tenant. Use a tenant's key for this route.");
}

export const scopeQuery = z.object({
  tenantId: z.string().max(100).optional().describe("For the operator, who belongs to no tenant."),
  ownerId: z.string().max(100).optional().describe("One person or app. A member can only name themselves."),
});

type Asked = z.infer<typeof scopeQuery>;

/** Whose figures the caller gets: a member's own, otherwise the tenant's. Another tenant does not exist. */
export function scopeOf(c: ApiContext, asked: Asked = {}): { tenantId: string; ownerId?: string } {
  const { principal } = c.var.caller;
  if (!principal) {
    if (asked.tenantId) return { tenantId: asked.tenantId, ownerId: asked.ownerId };
    throw new Refusal(400, "tenant_required", "The operator token belongs to no tenant. Add ?tenantId=ID.");
  }
  if (asked.tenantId && asked.tenantId !== principal.tenantId) throw noSuchTenant();
  if (principal.role !== "member") return { tenantId: principal.tenantId, ownerId: asked.ownerId };
  if (asked.ownerId && asked.ownerId !== principal.ownerId) {
    throw forbidden("A member sees only their own data. Leave out ownerId.");
  }
  return { tenantId: principal.tenantId, ownerId: principal.ownerId };
}

/**
 * The principal whose content may be read: the caller's own, or for an admin or the operator a
 * colleague's. That read is audited first, so it does not happen if it cannot be recorded.
 */
export async function readAs(
  c: ApiContext,
  asked: Asked,
  read: { action: string; target: string },
): Promise<Principal> {
  const { principal, role } = c.var.caller;
  if (role === "viewer") throw forbidden("A viewer sees figures, not content.");
  const { tenantId, ownerId = principal?.ownerId } = scopeOf(c, asked);
  if (principal && principal.ownerId === ownerId) return principal;
  if (!ownerId) throw new Refusal(400, "owner_required", "Say whose content to read with ?ownerId=ID.");
  const colleague = await principalFor(c.env, tenantId, ownerId);
  await audit(c, { tenantId, ...read, detail: { ownerId } });
  return colleague;
}

export async function audit(c: ApiContext, event: AuditEvent): Promise<void> {
  await auditStatement(c.env, c.var.caller.actor, event).run();
}

/** Makes an administrative change and its audit record in one transaction, once for each Idempotency-Key. */
export async function commit(
  c: ApiContext,
  event: AuditEvent,
  ...changes: D1PreparedStatement[]
): Promise<void> {
  const { actor } = c.var.caller;
  const once = c.req.method === "POST" && c.req.header("idempotency-key");
  const requestHash = once ? hashOf(JSON.stringify([actor, c.req.path, once])) : undefined;
  const record = auditStatement(c.env, actor, { ...event, requestHash });
  // The record copies names, which only exist after a creation and before a deletion.
  const statements = event.action.endsWith(".create") ? [...changes, record] : [record, ...changes];
  await c.env.DB.batch(statements).catch((error) => {
    if (!String(error).includes("audit.request_hash")) throw error;
    const message =
      "This was sent twice, and done once. If you missed a secret that it showed, rotate or replace that.";
    throw new Refusal(409, "already_done", message);
  });
  recheckKeys();
}
