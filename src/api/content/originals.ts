import * as z from "zod";
import { REF_PATTERN } from "../../compress/marker.ts";
import { loadOriginal, loadView, ownersOf } from "../../originals/load.ts";
import { retrieve } from "../../originals/shorten.ts";
import { Refusal } from "../../refusal.ts";
import type { Principal } from "../../tenancy/principal.ts";
import { type ApiContext, endpoint, READERS, readAs, scopeOf, scopeQuery } from "../endpoint.ts";

function gone(): Refusal {
  return new Refusal(
    404,
    "not_found",
    "You have no original with that ref. It may have expired or been deleted, or the tenant stores none.",
  );
}

/** An admin who names no owner gets their own copy if they have one, and otherwise a colleague's. */
async function readerOf(c: ApiContext, asked: z.infer<typeof scopeQuery>, ref: string): Promise<Principal> {
  if (!REF_PATTERN.test(ref))
    throw new Refusal(
      404,
      "not_found",
      "That is not a ref, which is r and 20 digits: see ref=… in the marker.",
    );
  const scope = scopeOf(c, asked);
  const owners = await ownersOf(c.env, scope.tenantId, ref);
  const preferred = scope.ownerId ?? c.var.caller.principal?.ownerId;
  const ownerId = owners.find((owner) => owner === preferred) ?? (scope.ownerId ? undefined : owners[0]);
  if (!ownerId) throw gone();
  return readAs(c, { ...scope, ownerId }, { action: "original.read", target: ref });
}

export const originals = [
  endpoint("GET /api/originals/{ref}", {
    summary: "An original's exact text, or with find or lines an excerpt of it",
    roles: READERS,
    query: scopeQuery.extend({
      find: z.string().optional().describe("A literal string. The answer holds its matches, with context."),
      lines: z.string().max(100).optional().describe('A range such as "120-180".'),
    }),
    produces: ["text/plain"],
    async handle(c, { params: { ref }, query }) {
      const reader = await readerOf(c, query, ref);
      const text = await retrieve(c.env, reader, ref, query.find || query.lines ? query : undefined);
      if (text === undefined) throw gone();
      return new Response(text, { headers: { "content-type": "text/plain; charset=utf-8" } });
    },
  }),

  endpoint("GET /api/originals/{ref}/view", {
    summary: "An original beside its view, as JSON, which unlike UTF-8 also keeps lone surrogates",
    roles: READERS,
    query: scopeQuery.extend({
      viewId: z
        .string()
        .regex(/^v\d{20}$/, "must be the viewId of one of a request's views")
        .optional()
        .describe("The view that one request sent. Without it, the latest view that any request sent."),
    }),
    response: z.object({ ref: z.string(), text: z.string(), view: z.string().nullable() }),
    async handle(c, { params: { ref }, query }) {
      const reader = await readerOf(c, query, ref);
      const original = await loadOriginal(c.env, reader, ref);
      if (!original) throw gone();
      return { ref, text: original.text, view: (await loadView(c.env, reader, ref, query.viewId)) ?? null };
    },
  }),
];
