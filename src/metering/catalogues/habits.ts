// Which tools a tenant's conversations really call, learned from the ledger. Every change gives new
// conversations another preamble to cache, so what was learned stands longer the more is known.
import { isCoreTool } from "../../agents/tool-names.ts";
import { DAY_MS, dayOf } from "../../days.ts";
import type { Env } from "../../env.ts";
import { knownHabits } from "../../isolate.ts";
import { MAX_TOOLS, MIN_DEFERRED } from "../../planner/deferral/choose.ts";
import { NO_HABITS, type ToolHabits } from "../../planner/deferral/price.ts";
import { sum } from "../../planner/history/draft.ts";
import { rollUp } from "../roll-up.ts";
import { usedCatalogues } from "./store.ts";

const LEARNED_DAYS = 28;

/** Habits stand for an hour while they rest on a few conversations, then for a day, and then for a week. */
const lifetimeOf = ({ conversations }: ToolHabits): number =>
  conversations < 20 ? DAY_MS / 24 : conversations < 100 ? DAY_MS : 7 * DAY_MS;

export interface KnownHabits {
  habits: ToolHabits;
  staleAt: number;
}

/** Stale habits are returned too: learning new ones reads too much of the ledger for a request to wait. */
export async function habitsOf(env: Env, tenantId: string, now: number): Promise<KnownHabits> {
  const known = knownHabits.get(tenantId);
  if (known && now < known.staleAt) return known;
  const row = await env.DB.prepare("SELECT habits, stale_at FROM tool_habits WHERE tenant_id = ?")
    .bind(tenantId)
    .first<{ habits: string; stale_at: number }>();
  const stored = { habits: row ? JSON.parse(row.habits) : NO_HABITS, staleAt: row?.stale_at ?? 0 };
  knownHabits.set(tenantId, stored);
  return stored;
}

export async function learnHabits(env: Env, tenantId: string, now: number): Promise<void> {
  const period = { tenantId, from: dayOf(now - LEARNED_DAYS * DAY_MS), to: dayOf(now) };
  await rollUp(env.DB);
  const large = (await usedCatalogues(env.DB, period)).filter(
    ({ tools }) => tools.filter(([name]) => !isCoreTool(name)).length >= MIN_DEFERRED,
  );
  const offers = large.flatMap(({ tools, total }) =>
    tools.map(([name], index) => ({ name, called: total("first", index), offered: total("conversations") })),
  );
  const tools = [...Map.groupBy(offers, ({ name }) => name)].map(
    ([name, each]): ToolHabits["tools"][number] => [
      name,
      sum(each, ({ called }) => called),
      sum(each, ({ offered }) => offered),
    ],
  );
  const habits: ToolHabits = {
    conversations: sum(large, ({ total }) => total("conversations")),
    requests: sum(large, ({ total }) => total("requests")),
    coldRequests: sum(large, ({ total }) => total("cold")),
    tools: tools
      .filter(([, called]) => called > 0)
      .sort((a, b) => b[1] - a[1])
      .slice(0, MAX_TOOLS),
  };
  const staleAt = now + lifetimeOf(habits);
  // The first writer wins, so that every isolate goes on to read the same habits.
  await env.DB.prepare(
    `INSERT INTO tool_habits (tenant_id, habits, stale_at) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET habits = excluded.habits, stale_at = excluded.stale_at WHERE stale_at <= ?`,
  )
    .bind(tenantId, JSON.stringify(habits), staleAt, now)
    .run();
}
