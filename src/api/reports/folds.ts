import * as z from "zod";
import { findConversation } from "../../metering/reports/conversations.ts";
import { positionOf } from "../../metering/reports/filter.ts";
import { findFold } from "../../metering/reports/folds.ts";
import { loadOriginal, loadView } from "../../originals/load.ts";
import { endpoint, notFound, READERS, readAs, scopeOf, scopeQuery } from "../endpoint.ts";
import { pageQuery, pageSchema } from "../http/paging.ts";

const PARTS_PER_PAGE = 20;
/** A folded span can run to megabytes. The whole of it is at its ref. */
const MOST_CHARACTERS = 20_000;

const partSchema = z.object({
  ref: z.string(),
  label: z.string().nullable().describe("What was replaced, such as `Read result of turn 4`."),
  digest: z.string().nullable().describe("What this fold put in its place. Null if that is no longer kept."),
  original: z
    .string()
    .nullable()
    .describe(`The first ${MOST_CHARACTERS} characters, if they are still kept.`),
  originalLength: z.int().nullable(),
});

export const foldContents = endpoint("GET /api/conversations/{conversationId}/folds/{requestId}", {
  summary: `List a fold's digests beside what they replaced, ${PARTS_PER_PAGE} at a time`,
  roles: READERS,
  query: scopeQuery.extend({ cursor: pageQuery.shape.cursor }),
  response: pageSchema(partSchema),
  async handle(c, { params: { conversationId, requestId }, query }) {
    const scope = scopeOf(c, query);
    const conversation = await findConversation(c.env.DB, scope, conversationId);
    const fold = conversation && (await findFold(c.env.DB, scope.tenantId, conversationId, requestId));
    if (!conversation || !fold) throw notFound("fold. It may have been deleted, or have expired");
    const read = { action: "fold.read", target: conversationId };
    const reader = await readAs(c, { ...scope, ownerId: conversation.ownerId }, read);

    const parts = fold.parts ?? fold.refs.map((ref) => ({ ref, label: null, viewId: undefined }));
    const [start = 0] = positionOf(query.cursor, 1) ?? [];
    const end = start + PARTS_PER_PAGE;
    const items: z.infer<typeof partSchema>[] = [];
    // One at a time, so that only one large original is in memory.
    for (const { ref, label, viewId } of parts.slice(start, end)) {
      const text = (await loadOriginal(c.env, reader, ref))?.text;
      items.push({
        ref,
        label,
        digest: (viewId && (await loadView(c.env, reader, ref, viewId))) ?? null,
        original: text?.slice(0, MOST_CHARACTERS) ?? null,
        originalLength: text?.length ?? null,
      });
    }
    return { items, nextCursor: end < parts.length ? String(end) : null };
  },
});
