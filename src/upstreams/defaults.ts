import type { Env } from "../env.ts";
import type { Route } from "../protocols/routes.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { resolveUpstream, upstreamFor, upstreamsOf } from "./config.ts";
import type { Upstream } from "./schema.ts";

/**
 * The upstream for a path with no `/u/NAME/`: the one named after the path's provider. A cloud has no
 * address until a tenant gives one, so the tenant's only upstream of that kind serves too.
 */
export async function upstreamAtRoot(
  env: Env,
  principal: Principal,
  provider: Route["provider"],
): Promise<Upstream> {
  if (!provider) {
    const message =
      "The gateway cannot tell which provider this path belongs to. Add /u/NAME to the base URL, to name the upstream.";
    throw new Refusal(404, "unknown_path", message);
  }
  const all = upstreamsOf(principal);
  const ofKind = all.filter(({ config }) => config.kind === provider);
  const chosen = all.find(({ name }) => name === provider) ?? (ofKind.length === 1 ? ofKind[0] : undefined);
  if (chosen) return upstreamFor(env, principal, chosen.name);
  const baseUrl = env.TRIMTAB_DEFAULT_UPSTREAM?.replace(/\/+$/, "");
  if (baseUrl && ofKind.length === 0) {
    return resolveUpstream(env, principal.cipher, {
      name: provider,
      config: { kind: provider, baseUrl },
      credential: null,
    });
  }
  const cure = ofKind.length
    ? `has several: ${ofKind.map(({ name }) => name).join(", ")}. Add /u/NAME to the base URL.`
    : "has none. An admin can add one with `trimtab upstreams set`.";
  throw new Refusal(
    404,
    "unknown_upstream",
    `This path needs an upstream of kind ${provider}, and this tenant ${cure}`,
  );
}
