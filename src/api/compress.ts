import { z } from "zod";
import { TOOL_USAGE_DAYS, toolUsage, toolUsageSchema } from "../metering/tools.ts";
import { levelSchema, shortenedSchema } from "../originals/schema.ts";
import { MAX_SHORTEN_BYTES, shorten } from "../originals/shorten.ts";
import { EVERYONE, endpoint, principalOf, SENDERS, scopeOf, scopeQuery } from "./app.ts";

export const compress = [
  endpoint(
    {
      method: "post",
      path: "/api/compress",
      summary: "Compress a text, and store its original",
      roles: SENDERS,
      body: z.strictObject({
        text: z.string(),
        mode: levelSchema.optional(),
        command: z.string().max(20_000).optional().describe("The shell command that printed the text."),
        focus: z
          .string()
          .max(20_000)
          .optional()
          .describe("What is being looked for. Rows that it names are kept."),
      }),
      maxBodyBytes: MAX_SHORTEN_BYTES,
      response: shortenedSchema,
    },
    (c, { body }) => shorten(c.env, principalOf(c), body),
  ),

  endpoint(
    {
      method: "get",
      path: "/api/usage/tools",
      summary: "Tokens through compress, retrieve and recall, outside the proxy",
      roles: EVERYONE,
      query: scopeQuery.extend({ days: z.coerce.number().int().min(1).max(TOOL_USAGE_DAYS).default(30) }),
      response: toolUsageSchema,
    },
    (c, { query }) => toolUsage(c.env, scopeOf(c, query), query.days),
  ),
];
