import { Hono } from "hono";
import type { Env } from "../env.ts";

export const dashboard = new Hono<{ Bindings: Env }>();

// Loaded on demand, so that an isolate which only proxies never pays for the pages.
dashboard.all("/dashboard/*", async (c) => {
  const { app } = await import("./app.tsx");
  return app.fetch(c.req.raw, c.env, c.executionCtx);
});
