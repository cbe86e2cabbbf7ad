import { toolCosts, toolCostsSchema } from "../../metering/reports/tool-costs.ts";
import { EVERYONE, endpoint } from "../endpoint.ts";
import { filterOf, filterQuery } from "./filters.ts";

export const tools = [
  endpoint("GET /api/usage/tool-costs", {
    summary: "List what each MCP server's and tool's definitions cost, and how often they were called",
    roles: EVERYONE,
    query: filterQuery,
    response: toolCostsSchema,
    handle: (c, { query }) => toolCosts(c.env.DB, filterOf(c, query)),
  }),
];
