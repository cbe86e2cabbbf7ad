import { type Context, Hono } from "hono";
import { scheduled } from "./cron.ts";
import type { Env } from "./env.ts";
import { proxy } from "./proxy/index.ts";
import { discardUnreadBody } from "./proxy/unread-body.ts";

export { Journal } from "./journal/object.ts";
export { Limiter } from "./limits/index.ts";
export { Backlog } from "./metering/backlog.ts";
export { Warmer } from "./warming/object.ts";

type Bound = { Bindings: Env };

/** Loaded on first use, so that an isolate which only proxies never pays for the rest. */
const onDemand =
  (load: () => Promise<Pick<Hono<Bound>, "fetch">>) =>
  async (c: Context<Bound>): Promise<Response> =>
    (await load()).fetch(c.req.raw, c.env, c.executionCtx);

const api = onDemand(async () => (await import("./api/index.ts")).api);
const mcp = onDemand(async () => (await import("./mcp/index.ts")).mcp);
const dashboard = onDemand(async () => (await import("./dashboard/app.tsx")).app);

const app = new Hono<Bound>()
  .all("/api/*", api)
  .all("/healthz", api)
  .all("/mcp", mcp)
  .all("/dashboard/*", dashboard)
  .get("/", (c) => c.redirect("/dashboard"))
  .all("*", (c) => proxy(c.req.raw, c.env, c.executionCtx));

export default {
  async fetch(request, env, ctx) {
    const response = await app.fetch(request, env, ctx);
    if (response.status >= 400) await discardUnreadBody(request);
    return response;
  },
  scheduled: (_, env) => scheduled(env),
} satisfies ExportedHandler<Env>;
