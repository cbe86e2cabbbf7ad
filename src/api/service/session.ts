import * as z from "zod";
import { policySchema } from "../../planner/policy.ts";
import { callerOfToken, cookieOf, requireSameOrigin } from "../../tenancy/caller.ts";
import { ROLES } from "../../tenancy/principal.ts";
import { closeSession, openSession, SESSION_COOKIE } from "../../tenancy/sessions.ts";
import { EVERYONE, endpoint } from "../endpoint.ts";

const meSchema = z.object({
  role: z.enum(["operator", ...ROLES]),
  via: z.enum(["token", "session", "access"]),
  actor: z.string().describe("The caller's name in the audit log."),
  tenantId: z.string().nullable(),
  tenantName: z.string().nullable(),
  ownerId: z.string().nullable(),
  keyId: z.string().nullable(),
  paused: z.boolean().nullable().describe("Whether the deployment, the tenant or the key is paused."),
  policy: policySchema.nullable().describe("The policy that a new conversation would get."),
});

export const session = [
  endpoint("GET /api/me", {
    summary: "Show who is calling",
    roles: EVERYONE,
    response: meSchema,
    async handle(c) {
      const { role, via, actor, principal } = c.var.caller;
      return {
        role,
        via,
        actor,
        tenantId: principal?.tenantId ?? null,
        tenantName: principal?.tenantName ?? null,
        ownerId: principal?.ownerId ?? null,
        keyId: principal?.keyId || null,
        paused: principal?.paused ?? null,
        policy: principal?.policy ?? null,
      };
    },
  }),
  endpoint("POST /api/session", {
    summary: "Trade a key or the operator token for a session cookie",
    roles: "public",
    body: z.strictObject({ token: z.string().trim().min(1).max(1000) }),
    async handle(c, { body }) {
      // Otherwise another site could sign a visitor in to an account of its choosing.
      requireSameOrigin(c.req.raw);
      await callerOfToken(c.env, body.token);
      c.header("set-cookie", await openSession(c.env, c.req.raw, body.token));
    },
  }),
  endpoint("DELETE /api/session", {
    summary: "End the session",
    roles: "public",
    async handle(c) {
      requireSameOrigin(c.req.raw);
      c.header("set-cookie", await closeSession(c.env, c.req.raw, cookieOf(c.req.raw, SESSION_COOKIE)));
    },
  }),
];
