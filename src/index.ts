import { Hono } from "hono";
import { api } from "./api/index.ts";
import { scheduled } from "./cron.ts";
import type { Env } from "./env.ts";
import { mcp } from "./mcp/index.ts";

export { Limiter } from "./tenancy/limits/index.ts";

const app = new Hono<{ Bindings: Env }>();
app.route("/", api);
app.route("/", mcp);

export default { fetch: app.fetch, scheduled: (_, env) => scheduled(env) } satisfies ExportedHandler<Env>;
