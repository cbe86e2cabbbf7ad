import { Hono } from "hono";
import { api } from "./api/index.ts";
import { scheduled } from "./cron.ts";
import type { Env } from "./env.ts";

export { Limiter } from "./tenancy/limits/index.ts";

const app = new Hono<{ Bindings: Env }>();
app.route("/", api);

export default { fetch: app.fetch, scheduled: (_, env) => scheduled(env) } satisfies ExportedHandler<Env>;
