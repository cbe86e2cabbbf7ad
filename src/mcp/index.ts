import { Hono } from "hono";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { authenticate } from "../tenancy/authenticate.ts";
import { tokenOf } from "../tenancy/caller.ts";
import { serveMcp } from "./server.ts";

export const mcp = new Hono<{ Bindings: Env }>();

// Only a key in a header is accepted, never a cookie, so a web page cannot call this for its visitor.
mcp.all("/mcp", async (c) => {
  try {
    const key = tokenOf(c.req.raw);
    if (!key) throw new Refusal(401, "missing_key", "Send a Trimtab key as `Authorization: Bearer tt_…`.");
    const principal = await authenticate(c.env, key);
    return await serveMcp(c.env, principal, c.req.raw);
  } catch (error) {
    if (!(error instanceof Refusal)) log("error", "mcp_failed", { cause: causeOf(error) });
    const { status, code, message } =
      error instanceof Refusal ? error : new Refusal(500, "internal_error", "The gateway failed. Try again.");
    if (status === 401) c.header("www-authenticate", "Bearer");
    return c.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message, data: { code } } }, status);
  }
});
