// The Worker's side of keeping caches warm. Each function here is one exchange with an owner's Warmer.
import { DAY_MS } from "../days.ts";
import { retrying } from "../durable-retry.ts";
import type { Env } from "../env.ts";
import { heldBlocks } from "../isolate.ts";
import { objectIn } from "../jurisdiction.ts";
import type { Scope } from "../tenancy/deleting.ts";
import type { Principal } from "../tenancy/principal.ts";
import type { Block } from "./blocks.ts";
import type { Held } from "./held.ts";
import type { Warmer } from "./object.ts";
import { forgetPauses } from "./store.ts";

type Stub = DurableObjectStub<Warmer>;

/** A Warmer holds content, so it stays where the tenant's journals do. */
export function callWarmer<Result>(
  env: Env,
  {
    tenantId,
    ownerId,
    settings,
  }: Pick<Principal, "tenantId" | "ownerId"> & { settings: { journalJurisdiction: "eu" | null } },
  call: (warmer: Stub) => Promise<Result>,
): Promise<Result> {
  const namespace = env.WARMER as unknown as DurableObjectNamespace<Warmer>;
  return retrying(() =>
    call(objectIn(env, namespace, `${tenantId} ${ownerId}`, settings.journalJurisdiction)),
  );
}

/** Sends the blocks that this isolate knows to be new, and then any others that the Warmer turns out to lack. */
export async function holdRequest(
  env: Env,
  principal: Principal,
  held: Held,
  addedAllowance: number,
  blocks: Block[],
): Promise<void> {
  const { conversationId, turn } = held.entry;
  const send = async (wanted: (name: string) => boolean): Promise<string[]> => {
    const sealed = await Promise.all(
      blocks
        .filter(({ name }) => wanted(name))
        .map(async ({ name, bytes }) => ({ name, sealed: await principal.cipher.seal(bytes) })),
    );
    return callWarmer(env, principal, (warmer) => warmer.hold(held, addedAllowance, sealed));
  };
  const known = heldBlocks.get(conversationId);
  heldBlocks.set(conversationId, new Set(held.blocks));
  const missing = new Set(await send((name) => (known ? !known.has(name) : turn === 0)));
  if (missing.size > 0) await send((name) => missing.has(name));
}

/** A tenant's owners are found through its journals, so this must run before those are erased. */
export async function eraseWarming(env: Env, { tenantId, ownerId, conversationId }: Scope): Promise<void> {
  const { results } = await env.DB.prepare(
    `SELECT DISTINCT owner_id AS id, jurisdiction FROM journals
      WHERE tenant_id = ?1 AND (?2 IS NULL OR owner_id = ?2) AND seen_at > ?3`,
  )
    .bind(tenantId, ownerId ?? null, Date.now() - DAY_MS)
    .all<{ id: string; jurisdiction: "eu" | null }>();
  for (const { id, jurisdiction: journalJurisdiction } of results)
    await callWarmer(env, { tenantId, ownerId: id, settings: { journalJurisdiction } }, (warmer) =>
      warmer.erase(conversationId),
    );
  if (ownerId && !conversationId) await forgetPauses(env, { tenantId, ownerId });
}
