import * as z from "zod";
import {
  armsReport,
  armsReportSchema,
  holdoutReport,
  holdoutReportSchema,
} from "../../metering/reports/holdout.ts";
import { EVERYONE, endpoint } from "../endpoint.ts";
import { filterOf, timedQuery } from "./filters.ts";

export const holdout = [
  endpoint("GET /api/holdout", {
    summary: "Compare optimised conversations with the random share left untouched",
    roles: EVERYONE,
    query: timedQuery,
    response: holdoutReportSchema,
    handle: (c, { query }) => holdoutReport(c.env.DB, filterOf(c, query)),
  }),
  endpoint("GET /api/holdout/arms", {
    summary: "Compare the arms that clients have labelled",
    roles: EVERYONE,
    query: timedQuery.extend({
      baseline: z
        .string()
        .max(300)
        .optional()
        .describe("Unless given, the arm `control`, or else the largest."),
    }),
    response: armsReportSchema,
    handle: (c, { query }) => armsReport(c.env.DB, filterOf(c, query), query.baseline),
  }),
];
