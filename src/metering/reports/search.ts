// Titles are sealed, so they are opened and searched here and not in SQL.
import { type Cipher, openJson } from "../../tenancy/cipher.ts";
import {
  type Conversation,
  type ConversationFilter,
  listConversations,
  listingOf,
  namesFor,
} from "./conversations.ts";
import { allOf, type Slice, select } from "./filter.ts";

/** One call looks through this many conversations, and its cursor continues from there. */
export const MOST_SEARCHED = 5000;

/** The titles that are still kept, by conversation. */
export async function titlesOf(
  db: D1Database,
  tenantId: string,
  cipher: Cipher,
  ids: string[],
): Promise<Map<string, string>> {
  const rows = await select<{ id: string; title: string }>(
    db,
    `SELECT conversation_id AS id, title FROM journals WHERE tenant_id = ?
        AND conversation_id IN (SELECT value FROM json_each(?)) AND title IS NOT NULL AND expires_at > ?`,
    [tenantId, JSON.stringify(ids), Date.now()],
  );
  // Under a wrong secret no title opens, and the figures beside them must still be shown.
  const opened = await Promise.allSettled(
    rows.map(async ({ id, title }) => [id, await openJson<string>(cipher, title)] as const),
  );
  return new Map(opened.flatMap((each) => (each.status === "fulfilled" ? [each.value] : [])));
}

const folded = (text: string): string => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * The conversations in which every word occurs: in the id, session id, person, key, a model, a tag's value
 * or the title. `cipher` is left out for a caller who may not read titles.
 */
export async function searchConversations(
  db: D1Database,
  filter: ConversationFilter,
  { text, cipher }: { text: string; cipher: Cipher | undefined },
  { limit, cursor }: Slice,
): Promise<{ items: Conversation[]; nextCursor: string | null }> {
  const { where, column } = listingOf(filter, cursor);
  const { sql, values } = allOf(where);
  const candidates = await select<{ id: string; place: number; seq: number; labels: string }>(
    db,
    `SELECT id, place, seq, concat_ws(' ', id, session_id, known_owner_name, key_name, model,
         (SELECT group_concat(key, ' ') FROM json_each(models)),
         (SELECT group_concat(value, ' ') FROM json_each(tags))) AS labels
       FROM (SELECT *, ${column} AS place, rowid AS seq, ${namesFor("conversations")} FROM conversations
              WHERE ${sql} ORDER BY ${column} DESC, rowid DESC LIMIT ${MOST_SEARCHED})
      ORDER BY place DESC, seq DESC`,
    values,
  );
  const titles =
    cipher &&
    (await titlesOf(
      db,
      filter.tenantId,
      cipher,
      candidates.map(({ id }) => id),
    ));
  const words = folded(text).split(/\s+/);
  const matches = candidates.filter(({ id, labels }) => {
    const searched = folded(`${labels} ${titles?.get(id) ?? ""}`);
    return words.every((word) => searched.includes(word));
  });
  const ids = matches.slice(0, limit).map(({ id }) => id);
  const listed = await listConversations(db, filter, { limit }, ids);
  const last = matches.length > limit ? matches[limit - 1] : candidates[MOST_SEARCHED - 1];
  return { items: listed.map(({ item }) => item), nextCursor: last ? `${last.place}_${last.seq}` : null };
}
