import * as z from "zod";
import {
  type Conversation,
  conversationSchema,
  findConversation,
  listConversations,
  outcomeStatement,
} from "../../metering/reports/conversations.ts";
import { foldAccountSchema, listFolds } from "../../metering/reports/folds.ts";
import { listTurns, requestSchema } from "../../metering/reports/requests.ts";
import {
  type ApiContext,
  audit,
  EVERYONE,
  endpoint,
  notFound,
  READERS,
  scopeOf,
  scopeQuery,
} from "../endpoint.ts";
import { nameField } from "../http/fields.ts";
import { pageQuery, pageSchema } from "../http/paging.ts";
import { filterOf, filterQuery, paged } from "./filters.ts";

/** The ledger is written after the reply, so a quick client can report an outcome before it is there. */
const LEDGER_WAITS_MS = [100, 300, 600];

async function find(
  c: ApiContext,
  id: string,
  query: z.infer<typeof scopeQuery>,
  waits: number[] = [],
): Promise<Conversation> {
  const found = await findConversation(c.env.DB, scopeOf(c, query), id);
  if (found) return found;
  const [wait, ...later] = waits;
  if (wait === undefined)
    throw notFound("conversation. Its id is in the x-trimtab-conversation-id response header");
  await new Promise((resolve) => setTimeout(resolve, wait));
  return find(c, id, query, later);
}

export const conversations = [
  endpoint("GET /api/conversations", {
    summary: "List the conversations last active in a period",
    roles: EVERYONE,
    query: filterQuery.extend({ ...pageQuery.shape, sort: z.enum(["recent", "cost"]).default("recent") }),
    response: pageSchema(conversationSchema),
    handle: (c, { query }) =>
      paged(query, (slice) =>
        listConversations(c.env.DB, { ...filterOf(c, query), sort: query.sort }, slice),
      ),
  }),
  endpoint("GET /api/conversations/{conversationId}", {
    summary: "Show a conversation's totals",
    roles: EVERYONE,
    query: scopeQuery,
    response: conversationSchema,
    handle: (c, { params, query }) => find(c, params.conversationId, query),
  }),
  endpoint("GET /api/conversations/{conversationId}/requests", {
    summary: "List a conversation's requests, with their views, folds and misses",
    roles: EVERYONE,
    query: scopeQuery.extend(pageQuery.shape),
    response: pageSchema(requestSchema),
    async handle(c, { params, query }) {
      const { id } = await find(c, params.conversationId, query);
      return paged(query, (slice) => listTurns(c.env.DB, scopeOf(c, query).tenantId, id, slice));
    },
  }),
  endpoint("GET /api/conversations/{conversationId}/folds", {
    summary: "List a conversation's folds, with what each cost and has earned since",
    roles: EVERYONE,
    query: scopeQuery.extend(pageQuery.shape),
    response: pageSchema(foldAccountSchema),
    async handle(c, { params, query }) {
      const { id } = await find(c, params.conversationId, query);
      return paged(query, (slice) => listFolds(c.env.DB, scopeOf(c, query).tenantId, id, slice));
    },
  }),
  endpoint("PUT /api/conversations/{conversationId}/outcome", {
    summary: "Report whether a conversation solved its task",
    roles: READERS,
    query: scopeQuery,
    body: z.strictObject({
      solved: z.boolean(),
      arm: nameField.optional().describe("A label for comparing set-ups, in place of x-trimtab-arm."),
    }),
    response: conversationSchema,
    async handle(c, { params, query, body }) {
      const { id, ownerId } = await find(c, params.conversationId, query, LEDGER_WAITS_MS);
      const { tenantId } = scopeOf(c, query);
      if (ownerId !== c.var.caller.principal?.ownerId)
        await audit(c, { tenantId, action: "conversation.outcome", target: id, detail: body });
      await outcomeStatement(c.env.DB, tenantId, id, body).run();
      return find(c, id, query);
    },
  }),
];
