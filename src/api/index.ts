import { Hono } from "hono";
import * as z from "zod";
import { Refusal } from "../refusal.ts";
import { callerOf } from "../tenancy/caller.ts";
import { type ApiContext, type ApiEnv, type Endpoint, endpoint, forbidden, scopeOf } from "./app.ts";
import { auditLog } from "./audit.ts";
import { compress } from "./compress.ts";
import { conversations } from "./conversations.ts";
import { deletion } from "./deletion.ts";
import { domains } from "./domains.ts";
import { errorResponse } from "./errors.ts";
import { health } from "./health.ts";
import { holdout } from "./holdout.ts";
import { readJson, refuseUnknown, validate } from "./input.ts";
import { keys } from "./keys.ts";
import { layers } from "./layers.ts";
import { memory } from "./memory.ts";
import { openApiDocument } from "./openapi.ts";
import { originals } from "./originals.ts";
import { people } from "./people.ts";
import { rules } from "./rules.ts";
import { session } from "./session.ts";
import { status } from "./status.ts";
import { findTenant, tenants } from "./tenants.ts";
import { upstreams } from "./upstreams.ts";
import { usage } from "./usage.ts";
import { webhooks } from "./webhooks.ts";

const document = endpoint(
  {
    method: "get",
    path: "/api/openapi.json",
    summary: "This document",
    roles: "public",
    response: z.looseObject({}),
  },
  async (c) => c.json(openApiDocument(groups)),
);

/** Every route, under its OpenAPI tag. */
const groups: Record<string, Endpoint[]> = {
  tenants,
  people: [...people, ...domains],
  keys,
  upstreams,
  configuration: layers,
  webhooks,
  audit: [auditLog],
  usage: [...usage, ...holdout],
  conversations,
  deletion,
  originals: [...originals, ...compress],
  memory,
  rules,
  session,
  service: [...status, health, document],
};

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

const routes = Object.values(groups).flat();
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
