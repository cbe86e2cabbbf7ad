import * as z from "zod";
import { version } from "../../../package.json";
import { within } from "../../deadline.ts";
import { causeOf, log } from "../../log.ts";
import { Refusal } from "../../refusal.ts";
import { requireConfigured } from "../../tenancy/configured.ts";
import { pingDatabase } from "../../tenancy/deployment.ts";
import { endpoint } from "../endpoint.ts";

export const health = endpoint("GET /healthz", {
  summary: "Check that the gateway has its secrets and a migrated database",
  roles: "public",
  response: z.object({ status: z.literal("ok"), version: z.string() }),
  async handle(c) {
    requireConfigured(c.env);
    try {
      await within(3_000, pingDatabase(c.env));
    } catch (error) {
      const cause = causeOf(error);
      log("error", "health_failed", { cause });
      throw cause.includes("no such table")
        ? new Refusal(503, "not_migrated", "The database has no tables yet. Run `npm run deploy`.")
        : new Refusal(
            503,
            "database_down",
            "D1 is not answering. Keys checked in the last 15 minutes still work.",
            5,
          );
    }
    return { status: "ok" as const, version };
  },
});
