import * as z from "zod";
import {
  type Conversation,
  conversationSchema,
  findConversation,
  listConversations,
  outcomeStatement,
} from "../../metering/reports/conversations.ts";
import { foldAccountSchema, listFolds } from "../../metering/reports/folds.ts";
import { cursorOfPageWith, listTurns, requestSchema } from "../../metering/reports/requests.ts";
import { MOST_SEARCHED, searchConversations } from "../../metering/reports/search.ts";
import { findSession, sessionSchema } from "../../metering/reports/sessions.ts";
import { rollUp } from "../../metering/roll-up.ts";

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
import { filterOf, flagField, flagOf, paged, timedQuery } from "./filters.ts";
import { foldContents } from "./folds.ts";
import { titleCipherFor, titledSchema, withTitles } from "./titles.ts";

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
  if (wait === undefined) throw notFound("conversation. It may have been deleted, or have expired");
  await new Promise((resolve) => setTimeout(resolve, wait));
  await rollUp(c.env.DB);
  return find(c, id, query, later);
}

export const conversations = [
  endpoint("GET /api/conversations", {
    summary: "List the conversations last active in a period",
    roles: EVERYONE,
    query: timedQuery.extend({
      ...pageQuery.shape,
      sort: z.enum(["recent", "cost"]).default("recent"),
      failed: flagField.describe("Whether a request failed, or the task was reported as not solved."),
      search: z
        .string()
        .trim()
        .max(200)
        .optional()
        .describe(
          "Words to find in the title, id, session id, person, key, models and tags. " +
            `Each page looks through at most ${MOST_SEARCHED} conversations, so an empty one can have a next.`,
        ),
    }),
    response: pageSchema(titledSchema),
    async handle(c, { query }) {
      const { sort, search: text } = query;
      const filter = { ...filterOf(c, query), sort, failed: flagOf(query.failed) };
      // A whole id finds its conversation whatever the period.
      const named = text ? await findConversation(c.env.DB, scopeOf(c, query), text) : undefined;
      if (named) return { items: await withTitles(c, filter, [named]), nextCursor: null };
      const { items, nextCursor } = text
        ? await searchConversations(
            c.env.DB,
            filter,
            { text, cipher: await titleCipherFor(c, filter) },
            query,
          )
        : await paged(query, (slice) => listConversations(c.env.DB, filter, slice));
      return { items: await withTitles(c, filter, items), nextCursor };
    },
  }),
  endpoint("GET /api/conversations/{conversationId}", {
    summary: "Show a conversation's totals",
    roles: EVERYONE,
    query: scopeQuery,
    response: titledSchema,
    async handle(c, { params, query }) {
      const conversation = await find(c, params.conversationId, query);
      const [titled] = await withTitles(c, { ...scopeOf(c, query), target: conversation.id }, [conversation]);
      return titled ?? { ...conversation, title: null };
    },
  }),
  endpoint("GET /api/sessions/{sessionId}", {
    summary: "Show one total for an agent's main conversation, subagents and side requests",
    roles: EVERYONE,
    query: scopeQuery,
    response: sessionSchema.extend({ conversations: z.array(titledSchema) }),
    async handle(c, { params, query }) {
      const scope = scopeOf(c, query);
      const session = await findSession(c.env.DB, scope, params.sessionId);
      if (!session) throw notFound("session");
      return {
        ...session,
        conversations: await withTitles(c, { ...scope, target: session.id }, session.conversations),
      };
    },
  }),
  endpoint("GET /api/conversations/{conversationId}/requests", {
    summary: "List a conversation's requests, with their views, folds and misses",
    roles: EVERYONE,
    query: scopeQuery.extend({
      ...pageQuery.shape,
      containing: z
        .string()
        .max(100)
        .optional()
        .describe("A request's id. Without a cursor, its page is given."),
    }),
    response: pageSchema(requestSchema),
    async handle(c, { params, query: { limit, containing, ...query } }) {
      const { id } = await find(c, params.conversationId, query);
      const { tenantId } = scopeOf(c, query);
      const cursor =
        query.cursor ?? (containing && (await cursorOfPageWith(c.env.DB, tenantId, id, containing, limit)));
      return paged({ limit, cursor: cursor || undefined }, (slice) =>
        listTurns(c.env.DB, tenantId, id, slice),
      );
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
  foldContents,
  endpoint("PUT /api/conversations/{conversationId}/outcome", {
    summary: "Report whether a conversation solved its task",
    roles: READERS,
    query: scopeQuery,
    body: z.strictObject({
      solved: z.boolean().nullable().describe("Null clears the outcome."),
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
