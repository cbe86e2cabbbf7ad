import * as z from "zod";
import { DEFAULT_PROJECT, projectSchema } from "../../memory/project.ts";
import { recall, search } from "../../memory/recall.ts";
import { factSchema, newFactSchema, querySchema } from "../../memory/schema.ts";
import { findFact, forget, listFacts, listProjects, remember } from "../../memory/store.ts";
import { type Principal, principalFor } from "../../tenancy/principal.ts";
import {
  type ApiContext,
  endpoint,
  principalOf,
  READERS,
  SENDERS,
  scopeOf,
  scopeQuery,
} from "../endpoint.ts";
import { nameField } from "../http/fields.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";

export const teamQuery = scopeQuery.pick({ tenantId: true });

/** Memory and rules belong to the whole team, so a caller needs the tenant and no particular owner. */
export async function teamOf(c: ApiContext, asked: z.infer<typeof teamQuery>): Promise<Principal> {
  const { tenantId } = scopeOf(c, asked);
  return c.var.caller.principal ?? principalFor(c.env, tenantId);
}

const project = projectSchema.optional().describe(`"${DEFAULT_PROJECT}" unless given.`);

export const memory = [
  endpoint("POST /api/memory/facts", {
    summary: "Remember a fact, or merge it into its duplicate",
    roles: SENDERS,
    body: z.strictObject({
      ...newFactSchema.shape,
      project,
      client: nameField.max(40).default("api"),
      conversationId: z.string().max(100).optional().describe("Deleting this conversation deletes the fact."),
    }),
    response: z.object({ fact: factSchema, merged: z.boolean() }),
    status: 201,
    handle: (c, { body }) =>
      remember(c.env, principalOf(c), c.var.caller.actor, {
        ...body,
        project: body.project || DEFAULT_PROJECT,
      }),
  }),

  endpoint("POST /api/memory/recall", {
    summary: "The facts that best match a query, within a token budget",
    roles: SENDERS,
    body: z.strictObject({ ...querySchema.shape, project }),
    response: z.object({
      facts: z.array(factSchema),
      text: z.string().describe("The facts as a model is given them."),
      tokens: z.int(),
      more: z.boolean().describe("Whether the budget left out facts that matched."),
    }),
    handle: (c, { body }) => recall(c.env, principalOf(c), body.project || DEFAULT_PROJECT, body),
  }),

  endpoint("GET /api/memory/facts", {
    summary: "A project's facts for review: newest first and superseded ones included, or the best matches",
    roles: READERS,
    query: teamQuery.extend({
      ...pageQuery.shape,
      project,
      query: querySchema.shape.query
        .optional()
        .describe("Search, on one page. Unlike recall, it is not metered."),
    }),
    response: pageSchema(factSchema),
    async handle(c, { query: { query, limit, cursor, ...asked } }) {
      const [team, name] = [await teamOf(c, asked), asked.project || DEFAULT_PROJECT];
      if (query) return { items: await search(c.env, team, name, query, limit), nextCursor: null };
      const facts = await listFacts(c.env, team, name, Number(cursor), limit + 1);
      const page = pageOf([...facts], limit, ([seq]) => String(seq));
      return { ...page, items: page.items.map(([, fact]) => fact) };
    },
  }),

  endpoint("GET /api/memory/facts/{id}", {
    summary: "One fact",
    roles: READERS,
    query: teamQuery,
    response: factSchema,
    handle: async (c, { params, query }) => findFact(c.env, await teamOf(c, query), params.id),
  }),

  endpoint("DELETE /api/memory/facts/{id}", {
    summary: "Forget a fact",
    roles: READERS,
    query: teamQuery,
    async handle(c, { params, query }) {
      await forget(c.env, await teamOf(c, query), c.var.caller.actor, params.id);
    },
  }),

  endpoint("GET /api/memory/projects", {
    summary: "The projects that hold facts",
    roles: READERS,
    query: teamQuery.extend(pageQuery.shape),
    response: pageSchema(z.object({ name: z.string(), facts: z.int() })),
    async handle(c, { query }) {
      const projects = await listProjects(c.env, scopeOf(c, query).tenantId);
      const start = projects.findIndex(({ name }) => name === query.cursor) + 1;
      return pageOf(projects.slice(start), query.limit, ({ name }) => name);
    },
  }),
];
