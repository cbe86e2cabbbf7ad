import { Hono } from "hono";
import { api } from "./api/index.ts";
import { scheduled } from "./cron.ts";
import { dashboard } from "./dashboard/index.ts";
import type { Env } from "./env.ts";
import { mcp } from "./mcp/index.ts";
import { proxy } from "./proxy/index.ts";

export { Journal } from "./conversation/journal/object.ts";
export { Backlog } from "./metering/backlog.ts";
export { Limiter } from "./tenancy/limits/index.ts";

const app = new Hono<{ Bindings: Env }>();
app.route("/", api);
app.route("/", mcp);
app.route("/", dashboard);
app.all("*", (c) => proxy(c.req.raw, c.env, c.executionCtx));

export default { fetch: app.fetch, scheduled: (_, env) => scheduled(env) } satisfies ExportedHandler<Env>;
