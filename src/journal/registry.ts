// Durable Objects cannot be listed, so D1 remembers which shard holds each conversation.

import { DAY_MS } from "../days.ts";
import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import { journalsListedAt } from "../isolate.ts";
import { objectIn } from "../jurisdiction.ts";
import type { Scope } from "../tenancy/deleting.ts";
import type { Journal } from "./object.ts";

const REGISTER_EVERY_MS = 60 * 60_000;
const ERASE_BATCH = 50;

export interface ShardAddress {
  shard: string;
  jurisdiction: "eu" | null;
}

type Shard = DurableObjectStub<Journal>;

function shardAt(env: Env, { shard, jurisdiction }: ShardAddress): Shard {
  return objectIn(env, env.JOURNAL as unknown as DurableObjectNamespace<Journal>, shard, jurisdiction);
}

export function callShard<Result>(
  env: Env,
  address: ShardAddress,
  call: (shard: Shard) => Promise<Result>,
): Promise<Result> {
  return retrying(() => call(shardAt(env, address)));
}

interface Listing {
  /** The conversation's requests now differ from the client's, so it needs its journal. */
  rewritten: boolean;
  retentionDays: number;
  /** The sealed title. It is kept here so that it expires, and is erased, with the journal. */
  title(): Promise<string | null>;
}

export async function registerJournal(
  env: Env,
  { tenantId, ownerId, conversationId }: Required<Scope>,
  { shard, jurisdiction }: ShardAddress,
  { rewritten, retentionDays, title }: Listing,
): Promise<void> {
  const [now, memo] = [Date.now(), `${conversationId} ${shard} ${rewritten}`];
  if (now - (journalsListedAt.get(memo) ?? 0) < REGISTER_EVERY_MS) return;
  await env.DB.prepare(
    `INSERT INTO journals (tenant_id, conversation_id, owner_id, shard, jurisdiction, rewritten, seen_at, expires_at, title)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
     ON CONFLICT DO UPDATE SET rewritten = max(rewritten, ?6), seen_at = ?7, expires_at = ?8, title = ?9`,
  )
    .bind(
      tenantId,
      conversationId,
      ownerId,
      shard,
      jurisdiction,
      Number(rewritten),
      now,
      now + retentionDays * DAY_MS,
      await title(),
    )
    .run();
  journalsListedAt.set(memo, now);
}

/** Where else a shard of this name is, if the tenant has changed its jurisdiction since. */
export async function formerAddress(
  env: Env,
  { shard, jurisdiction }: ShardAddress,
): Promise<ShardAddress | undefined> {
  const query = env.DB.prepare(
    "SELECT shard, jurisdiction FROM journals WHERE shard = ? AND jurisdiction IS NOT ?",
  );
  return (await query.bind(shard, jurisdiction).first<ShardAddress>()) ?? undefined;
}

export async function eraseJournals(env: Env, { tenantId, ownerId, conversationId }: Scope): Promise<void> {
  const inScope = "tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2) AND (?3 IS NULL OR conversation_id = ?3)";
  const scope = [tenantId, ownerId ?? null, conversationId ?? null];
  for (;;) {
    const { results } = await env.DB.prepare(
      `SELECT DISTINCT shard, jurisdiction FROM journals WHERE ${inScope} LIMIT ?4`,
    )
      .bind(...scope, ERASE_BATCH)
      .all<ShardAddress>();
    if (results.length === 0) break;
    await Promise.all(
      results.map((address) =>
        callShard(env, address, (shard) => shard.erase(conversationId ? [conversationId] : undefined)),
      ),
    );
    const done = `DELETE FROM journals WHERE ${inScope} AND shard = ?4 AND jurisdiction IS ?5`;
    await env.DB.batch(
      results.map((address) => env.DB.prepare(done).bind(...scope, address.shard, address.jurisdiction)),
    );
  }
  journalsListedAt.clear();
}

/** Shards delete themselves. This drops their rows a day later, when they surely have. */
export async function sweepJournals(env: Env, now: number): Promise<void> {
  await env.DB.prepare("DELETE FROM journals WHERE expires_at < ?")
    .bind(now - DAY_MS)
    .run();
}
