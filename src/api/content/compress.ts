import * as z from "zod";
import { Json } from "../../json/node.ts";
import { TOOL_USAGE_DAYS, toolUsage, toolUsageSchema } from "../../metering/tools.ts";
import { levelSchema, shortenedRequestSchema, shortenedSchema } from "../../originals/schema.ts";
import { MAX_SHORTEN_BYTES, shorten } from "../../originals/shorten.ts";
import { shortenRequest } from "../../originals/shorten-request.ts";

import { EVERYONE, endpoint, principalOf, SENDERS, scopeOf, scopeQuery } from "../endpoint.ts";
import { readText, validate } from "../http/input.ts";

const textSchema = z.strictObject({
  text: z.string(),
  mode: levelSchema.optional(),
  command: z.string().max(20_000).optional().describe("The shell command that printed the text."),
  focus: z.string().max(20_000).optional().describe("What is being looked for. Rows that it names are kept."),
});

/** A Responses body has a `text` field too, so the history is what tells the two forms apart. */
const HISTORY_FIELDS = ["messages", "input", "contents"];

export const compress = [
  endpoint("POST /api/compress", {
    summary: "Compress a text, or apply views and folds to a provider's request body",
    roles: SENDERS,
    query: z.object({
      mode: levelSchema.optional(),
      model: z
        .string()
        .max(200)
        .optional()
        .describe("For prices and the window, where a request body names no model."),
    }),
    body: z.union([textSchema, z.looseObject({}).describe("A request body in any supported protocol.")]),
    readsOwnBody: true,
    response: z.union([shortenedSchema, shortenedRequestSchema]),
    async handle(c, { query }) {
      const body = await readText(c.req.raw, MAX_SHORTEN_BYTES);
      const root = Json.parse(body);
      if (!HISTORY_FIELDS.some((name) => root.get(name))) {
        const asked = validate(textSchema, JSON.parse(body), "body") as z.infer<typeof textSchema>;
        return shorten(c.env, principalOf(c), { mode: query.mode, ...asked });
      }
      // The request is joined in as bytes: serialising it again would change its numbers and key order.
      const { request, ...figures } = await shortenRequest(c.env, principalOf(c), root, query);
      const answer = new Blob([
        `${JSON.stringify(figures).slice(0, -1)},"request":`,
        request as Uint8Array<ArrayBuffer>,
        "}",
      ]);
      return new Response(answer, { headers: { "content-type": "application/json" } });
    },
  }),

  endpoint("GET /api/usage/tools", {
    summary: "Tokens through compress, retrieve and recall, outside the proxy",
    roles: EVERYONE,
    query: scopeQuery.extend({ days: z.coerce.number().int().min(1).max(TOOL_USAGE_DAYS).default(30) }),
    response: toolUsageSchema,
    handle: (c, { query }) => toolUsage(c.env, scopeOf(c, query), query.days),
  }),
];
