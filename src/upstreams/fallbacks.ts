import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { upstreamFor } from "./config.ts";
import type { Upstream } from "./schema.ts";
import type { Destination } from "./send.ts";

/**
 * Where traffic on an upstream's stored credential may move. A fallback's own fallbacks are not followed,
 * and one that has been removed or has no credential is passed over.
 */
export async function fallbacksOf(
  env: Env,
  principal: Principal,
  { fallbacks = [] }: Upstream,
): Promise<Destination[]> {
  const resolved = await Promise.all(
    fallbacks.map((name) =>
      upstreamFor(env, principal, name).catch((error): undefined => {
        if (!(error instanceof Refusal)) throw error;
      }),
    ),
  );
  return resolved.flatMap((upstream) =>
    upstream && (upstream.credential || upstream.kind === "compatible")
      ? { upstream, usesStoredCredential: true }
      : [],
  );
}
