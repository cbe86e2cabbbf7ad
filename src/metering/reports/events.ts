import * as z from "zod";
import type { Hint } from "../../agents/agent.ts";
import { MISS_CAUSES, type Miss, type Notice } from "../entry.ts";
import { HINT_ADVICE, MISS_ADVICE, NOTICE_TITLES } from "./advice.ts";
import { dollars } from "./figures.ts";
import { allOf, type Filter, onDays, select } from "./filter.ts";

const occurrences = {
  title: z.string(),
  requests: z.int(),
  lastAt: z.iso.datetime(),
  conversationId: z.string().nullable().describe("Of the latest."),
};

export const eventsSchema = z.object({
  misses: z
    .array(
      z.object({
        cause: z.enum(MISS_CAUSES),
        ...occurrences,
        place: z.string().describe("Where the prefix broke, in the latest."),
        tokens: z.int(),
        lostUsd: dollars,
        cure: z.string(),
        expected: z
          .boolean()
          .describe("True for first requests, which no cache could have served: that is no loss."),
      }),
    )
    .describe("Cache misses by cause, costliest first."),
  hints: z
    .array(z.object({ hint: z.string(), ...occurrences, cure: z.string(), setting: z.string() }))
    .describe("Client settings that a custom base URL has lost, with the setting that restores each."),
  notices: z.array(z.object({ notice: z.string(), ...occurrences })),
});

export type Events = z.infer<typeof eventsSchema>;

type EventRow = {
  requests: number;
  priced: number;
  tokens: number;
  usd: number;
  last_at: number;
  place: string;
  conversation_id: string | null;
} & ({ kind: "miss"; name: Miss["cause"] } | { kind: "hint"; name: Hint } | { kind: "notice"; name: Notice });

export async function eventsOf(db: D1Database, filter: Filter): Promise<Events> {
  const { sql, values } = allOf(onDays(filter));
  // Beside a lone max(), SQLite takes the bare columns from the row that holds the maximum.
  const rows = await select<EventRow>(
    db,
    `SELECT kind, name, sum(requests) AS requests, sum(priced_requests) AS priced, sum(tokens) AS tokens,
       total(usd) AS usd, max(last_at) AS last_at, place, conversation_id
     FROM daily_events WHERE ${sql} GROUP BY kind, name ORDER BY usd DESC, tokens DESC, requests DESC`,
    values,
  );
  const events: Events = { misses: [], hints: [], notices: [] };
  for (const row of rows) {
    const { requests, place, tokens } = row;
    const seen = {
      requests,
      lastAt: new Date(row.last_at).toISOString(),
      conversationId: row.conversation_id,
    };
    if (row.kind === "miss") {
      const lostUsd = row.priced > 0 ? row.usd : null;
      const expected = row.name === "first_request";
      events.misses.push({
        cause: row.name,
        ...MISS_ADVICE[row.name],
        ...seen,
        place,
        tokens,
        lostUsd,
        expected,
      });
    } else if (row.kind === "hint") events.hints.push({ hint: row.name, ...HINT_ADVICE[row.name], ...seen });
    else events.notices.push({ notice: row.name, title: NOTICE_TITLES[row.name], ...seen });
  }
  return events;
}
