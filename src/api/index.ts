import { Hono } from "hono";
import * as z from "zod";
import { rollUp } from "../metering/roll-up.ts";
import { Refusal } from "../refusal.ts";
import { callerOf } from "../tenancy/caller.ts";
import { findTenant } from "../tenancy/tenants.ts";
import { auditLog } from "./admin/audit.ts";
import { collector } from "./admin/collector.ts";
import { deletion } from "./admin/deletion.ts";
import { domains } from "./admin/domains.ts";
import { keys } from "./admin/keys.ts";
import { layers } from "./admin/layers.ts";
import { people } from "./admin/people.ts";
import { tenants } from "./admin/tenants.ts";
import { upstreams } from "./admin/upstreams.ts";
import { webhooks } from "./admin/webhooks.ts";
import { compress } from "./content/compress.ts";
import { memory } from "./content/memory.ts";
import { originals } from "./content/originals.ts";
import { rules } from "./content/rules.ts";
import { type ApiContext, type ApiEnv, type Endpoint, endpoint, forbidden, scopeOf } from "./endpoint.ts";
import { errorResponse } from "./http/errors.ts";
import { readJson, refuseUnknown, validate } from "./http/input.ts";
import { openApiDocument } from "./http/openapi.ts";
import { conversations } from "./reports/conversations.ts";
import { holdout } from "./reports/holdout.ts";
import { renewals } from "./reports/renewals.ts";
import { tools } from "./reports/tools.ts";
import { usage } from "./reports/usage.ts";
import { health } from "./service/health.ts";
import { session } from "./service/session.ts";
import { status } from "./service/status.ts";

const document = endpoint("GET /api/openapi.json", {
  summary: "This document",
  roles: "public",
  response: z.looseObject({}),
  handle: async (): Promise<Response> => Response.json(openApiDocument(groups)),
});

/** Every route, under its OpenAPI tag. */
const groups = {
  tenants,
  people: [...people, ...domains],
  keys,
  upstreams,
  configuration: layers,
  webhooks,
  collector,
  audit: [auditLog],
  usage: [...usage, ...renewals, ...tools, ...holdout],
  conversations,
  deletion,
  originals: [...originals, ...compress],
  memory,
  rules,
  session,
  service: [...status, health, document],
};

export type Endpoints = (typeof groups)[keyof typeof groups][number];

/** The routes that read the ledger's totals, which are brought up to date first. */
const readersOfTotals = new Set<Endpoint>([...groups.usage, ...groups.conversations, ...groups.deletion]);

async function admit(c: ApiContext, { roles }: Endpoint): Promise<void> {
  if (roles === "public") return;
  const tenantId = c.req.param("tenantId") ?? c.req.query("tenantId");
  const caller = await callerOf(c.env, c.req.raw, tenantId);
  c.set("caller", caller);
  if (tenantId) scopeOf(c, { tenantId });
  if (!roles.includes(caller.role)) {
    throw forbidden(`This route is for: ${roles.join(", ")}. You are calling as ${caller.role}.`);
  }
  if (tenantId && caller.role === "operator") await findTenant(c.env, tenantId);
}

async function serve(c: ApiContext, route: Endpoint): Promise<Response> {
  await admit(c, route);
  if (route.roles !== "public") refuseUnknown(c.req.query(), route.query);
  const query = route.query && validate(route.query, c.req.query(), "query");
  const schema = route.readsOwnBody ? undefined : route.body;
  const body = schema && validate(schema, await readJson(c.req.raw, route.maxBodyBytes), "body");
  if (readersOfTotals.has(route)) await rollUp(c.env.DB);
  const result = await route.handle(c, { params: c.req.param(), query, body });
  if (result instanceof Response) return result;
  return result === undefined ? c.body(null, 204) : c.json(result, route.status ?? 200);
}

export const api = new Hono<ApiEnv>();

api.onError(errorResponse);
api.use("/api/*", async (c, next) => {
  await next();
  c.header("cache-control", "no-store");
  // An original is someone's tool output, and must never run as a page of this origin.
  c.header("x-content-type-options", "nosniff");
  c.header("content-security-policy", "default-src 'none'; sandbox");
});

const routes: Endpoint[] = Object.values(groups).flat();
const honoPath = (route: Endpoint): string => route.path.replace(/\{(\w+)\}/g, ":$1");
for (const route of routes) api.on(route.method, honoPath(route), (c) => serve(c, route));
for (const [path, siblings] of Map.groupBy(routes, honoPath)) {
  const allow = siblings.map((route) => route.method.toUpperCase()).join(", ");
  api.all(path, () => {
    const response = errorResponse(new Refusal(405, "method_not_allowed", `This route takes ${allow}.`));
    response.headers.set("allow", allow);
    return response;
  });
}
api.all("/api/*", () => {
  throw new Refusal(404, "not_found", "There is no such route. /api/openapi.json lists them.");
});
