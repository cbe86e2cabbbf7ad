import * as z from "zod";
import { MISS_CAUSES } from "../../metering/entry.ts";
import { conversationSchema, listConversations } from "../../metering/reports/conversations.ts";
import { EXPORT_TYPES, exportStream } from "../../metering/reports/export.ts";
import { type Filter, onDays } from "../../metering/reports/filter.ts";
import { countRequests, listMisses, listRequests, requestSchema } from "../../metering/reports/requests.ts";
import {
  groupSchema,
  listGroups,
  listTenants,
  usageReport,
  usageReportSchema,
} from "../../metering/reports/usage.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { Refusal } from "../../refusal.ts";
import { TAG_NAME } from "../../tenancy/tags.ts";
import { EVERYONE, endpoint, OPERATOR } from "../endpoint.ts";
import { pageQuery, pageSchema } from "../http/paging.ts";
import {
  filterOf,
  filterQuery,
  flagField,
  flagOf,
  paged,
  periodOf,
  periodQuery,
  timedQuery,
} from "./filters.ts";

const GROUPINGS = ["day", "key", "owner", "model"] as const;
/** What one invocation can write well within the Worker's 30 seconds of CPU. */
const MOST_EXPORTED = 250_000;

const listQuery = timedQuery.extend(pageQuery.shape);

/** One of some words, or `tag:NAME`. */
function byField<const Word extends string>(words: readonly Word[]) {
  const message = `must be ${words.join(", ")}, or tag:NAME with the name in lower case`;
  const byTag = z
    .templateLiteral(["tag:", z.string()])
    .refine((by) => TAG_NAME.test(by.slice("tag:".length)), message);
  return z.union([z.enum(words), byTag], message);
}

const exportQuery = timedQuery.extend({
  format: z.enum(["csv", "jsonl"]).default("csv"),
  by: byField(["request", "conversation", ...GROUPINGS])
    .default("request")
    .describe("What a row is."),
  failed: flagField.describe("For conversations: whether a request failed, or the task was not solved."),
});

async function exported(
  db: D1Database,
  filter: Filter,
  { format, by, failed }: z.infer<typeof exportQuery>,
): Promise<ReadableStream> {
  if (by === "conversation") {
    const recent = { ...filter, sort: "recent", failed: flagOf(failed) } as const;
    return exportStream(format, conversationSchema, (slice) => listConversations(db, recent, slice));
  }
  if (failed) throw new Refusal(400, "invalid_request", "failed only applies to an export by conversation.");
  if (by !== "request") {
    if (filter.timeZone) {
      const message = "Totals are kept by UTC day. Leave out timeZone, or export by request or conversation.";
      throw new Refusal(400, "invalid_request", message);
    }
    return exportStream(format, groupSchema, (slice) => listGroups(db, by, onDays(filter), slice));
  }
  if ((await countRequests(db, filter, MOST_EXPORTED + 1)) > MOST_EXPORTED) {
    const message = `An export holds at most ${MOST_EXPORTED} requests. Shorten the period, or page through /api/usage/requests.`;
    throw new Refusal(413, "export_too_large", message);
  }
  return exportStream(format, requestSchema, (slice) => listRequests(db, filter, slice));
}

export const usage = [
  endpoint("GET /api/usage", {
    summary: "Show spend, savings, cache misses and hints for a period",
    roles: EVERYONE,
    query: filterQuery,
    response: usageReportSchema,
    handle: (c, { query }) => usageReport(c.env.DB, filterOf(c, query)),
  }),
  endpoint("GET /api/usage/groups", {
    summary: "List usage by day, key, owner, model or tag",
    roles: EVERYONE,
    query: filterQuery.extend({ ...pageQuery.shape, by: byField(GROUPINGS).default("day") }),
    response: pageSchema(groupSchema),
    handle: (c, { query }) =>
      paged(query, (slice) => listGroups(c.env.DB, query.by, onDays(filterOf(c, query)), slice)),
  }),
  endpoint("GET /api/usage/tenants", {
    summary: "List the usage of each tenant that had requests",
    roles: OPERATOR,
    query: periodQuery.extend(pageQuery.shape),
    response: pageSchema(groupSchema),
    handle: (c, { query }) => paged(query, (slice) => listTenants(c.env.DB, periodOf(query), slice)),
  }),
  endpoint("GET /api/usage/requests", {
    summary: `List requests, oldest first. They are kept for ${REQUEST_DAYS} days`,
    roles: EVERYONE,
    query: listQuery,
    response: pageSchema(requestSchema),
    handle: (c, { query }) => paged(query, (slice) => listRequests(c.env.DB, filterOf(c, query), slice)),
  }),
  endpoint("GET /api/usage/misses", {
    summary: "List requests that missed the cache, costliest first",
    roles: EVERYONE,
    query: listQuery.extend({
      cause: z.enum(MISS_CAUSES).optional(),
      expected: flagField.describe("False leaves out first requests, which no cache could have served."),
    }),
    response: pageSchema(requestSchema),
    handle: (c, { query }) =>
      paged(query, (slice) =>
        listMisses(
          c.env.DB,
          { ...filterOf(c, query), cause: query.cause, expected: flagOf(query.expected) },
          slice,
        ),
      ),
  }),
  endpoint("GET /api/usage/export", {
    summary: "Export usage as CSV or JSON Lines",
    roles: EVERYONE,
    query: exportQuery,
    produces: Object.values(EXPORT_TYPES),
    async handle(c, { query }) {
      const filter = filterOf(c, query);
      const name = `trimtab-by-${query.by.replace(":", "-")}-${filter.from}-to-${filter.to}.${query.format}`;
      return c.body(await exported(c.env.DB, filter, query), 200, {
        "content-type": `${EXPORT_TYPES[query.format]}; charset=utf-8`,
        "content-disposition": `attachment; filename="${name}"`,
      });
    },
  }),
];
