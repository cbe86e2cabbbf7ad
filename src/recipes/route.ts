import { type Item, segment } from "../api/client.ts";
import { Refusal } from "../refusal.ts";

type Upstream = Pick<
  Item<"GET /api/tenants/{tenantId}/upstreams">,
  "name" | "kind" | "baseUrl" | "credentialType"
>;

export type Provider = "anthropic" | "openai" | "gemini";

/** How one client reaches one upstream through the gateway. */
export interface Route {
  upstream: string;
  /** The gateway's address for the upstream. */
  base: string;
  /** `base`, for clients that expect the API's version in it. */
  versionedBase: string;
  kind: string;
  key: string;
  /** The client keeps its own provider login, and the key travels in `headers`. */
  ownLogin: boolean;
  /** That login is an OPENAI_API_KEY, rather than one that Codex has saved. */
  hasOwnKey: boolean;
  headers: Record<string, string>;
}

export type Routes = (provider: Provider) => Route;

export interface RouteOptions {
  hasOwnKey?: boolean;
  upstream?: string;
  ownLogin?: boolean;
  mode?: string;
}

export function routesOver(url: string, key: string, upstreams: Upstream[], options: RouteOptions): Routes {
  return (provider) => {
    const name = options.upstream ?? provider;
    const upstream = upstreams.find((candidate) => candidate.name === name);
    if (!upstream) {
      const names = upstreams.map((it) => it.name).join(", ");
      throw new Refusal(404, "unknown_upstream", `There is no upstream ${name}, only ${names}.`);
    }
    const base = name === provider ? url : `${url}/u/${segment(name)}`;
    const ownLogin = options.ownLogin || upstream.credentialType === null;
    return {
      upstream: name,
      base,
      // ChatGPT's address for Codex has no version, and some others already end in one.
      versionedBase: /\/(codex|v\d+)$/.test(upstream.baseUrl) ? base : `${base}/v1`,
      kind: upstream.kind,
      key,
      ownLogin,
      hasOwnKey: options.hasOwnKey ?? false,
      headers: {
        ...(ownLogin && { "x-trimtab-key": key }),
        ...(options.mode && { "x-trimtab-mode": options.mode }),
      },
    };
  };
}

/** Says whose bill a client's requests go on. */
export function whoPays({ upstream, ownLogin }: Route): string {
  return ownLogin
    ? `You pay for ${upstream}, through the client's own key or subscription.`
    : `Your team pays for ${upstream}, through the gateway's stored credential. A subscription of yours is not used.`;
}
