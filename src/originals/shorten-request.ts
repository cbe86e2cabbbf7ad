import type { Level } from "../compress/types.ts";
import type { Env } from "../env.ts";
import type { Json } from "../json/node.ts";
import { meterTool } from "../metering/tools.ts";
import { compressRequest } from "../planner/offline/stateless.ts";
import type { Principal } from "../tenancy/principal.ts";
import type { ShortenedRequest } from "./schema.ts";
import { keep, levelFor } from "./shorten.ts";
import { justSaved } from "./store.ts";

/** Applies views and folds to a provider's request body, and stores the originals that they stand for. */
export async function shortenRequest(
  env: Env,
  principal: Principal,
  root: Json,
  asked: { mode?: Level; model?: string },
): Promise<Omit<ShortenedRequest, "request"> & { request: Uint8Array }> {
  const { policy, settings, pausedCompressors } = principal;
  let { level, notice } = levelFor(principal, asked.mode);
  const options = {
    policy: { ...policy, mode: level ?? ("off" as const) },
    model: asked.model,
    prices: settings.prices,
    pausedCompressors,
  };
  let result = compressRequest(root, { ...options, retrieves: settings.storeOriginals });
  let originals = result.originals();

  // Each call brings the whole history again, and most of it was stored by the call before.
  const stored = await justSaved(env, principal, originals).catch(() => new Set<string>());
  const obstacle = await keep(
    env,
    principal,
    originals.filter(({ ref }) => !stored.has(ref)),
  );
  if (obstacle) {
    if (settings.storeOriginals) result = compressRequest(root, { ...options, retrieves: false });
    if (level && level !== "lossless") notice = `${obstacle} So views leave nothing out.`;
    originals = [];
  }

  const { body: request, protocol, tokensBefore, tokensAfter } = result;
  await meterTool(env, principal, "compress", { in: tokensBefore, out: tokensAfter });
  return { protocol, tokensBefore, tokensAfter, refs: originals.map(({ ref }) => ref), notice, request };
}
