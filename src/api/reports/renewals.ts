import { forecastRenewals, forecastSchema } from "../../metering/reports/forecast.ts";
import { principalFor } from "../../tenancy/principal.ts";
import { callWarmer } from "../../warming/index.ts";
import { EVERYONE, endpoint, principalOf, SENDERS } from "../endpoint.ts";
import { filterOf, filterQuery } from "./filters.ts";

export const renewals = [
  endpoint("GET /api/usage/renewal-forecast", {
    summary: "Estimate what keeping caches warm would have saved in a period",
    roles: EVERYONE,
    query: filterQuery,
    response: forecastSchema.nullable().describe("Null if the tenant already keeps its caches warm."),
    async handle(c, { query }) {
      const filter = filterOf(c, query);
      const { policy, settings } = await principalFor(c.env, filter.tenantId);
      return policy.keepWarm ? null : forecastRenewals(c.env.DB, filter, settings.prices);
    },
  }),
  endpoint("POST /api/runs/{run}/end", {
    summary: "Stop renewing the caches of a client that has exited, by the x-trimtab-run that it sent",
    roles: SENDERS,
    async handle(c, { params: { run } }) {
      await callWarmer(c.env, principalOf(c), (warmer) => warmer.endRun(run));
    },
  }),
];
