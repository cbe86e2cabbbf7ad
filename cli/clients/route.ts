import { type Command, Option } from "commander";
import { segment } from "../../src/api/client.ts";
import { MODES } from "../../src/planner/policy.ts";
import type { Upstream } from "../commands/upstreams.ts";
import { connect } from "../connect.ts";
import { Failure } from "../failure.ts";

export type Provider = "anthropic" | "openai" | "gemini";

/** How one client reaches one upstream through the gateway. */
export interface Route {
  /** The gateway's address for the upstream. */
  base: string;
  /** `base`, for clients that expect the API's version in it. */
  versionedBase: string;
  kind: string;
  key: string;
  /** The client keeps its own provider login, and the key travels in `headers`. */
  ownLogin: boolean;
  headers: Record<string, string>;
}

export type Routes = (provider: Provider) => Route;

interface RouteOptions {
  upstream?: string;
  ownLogin?: boolean;
  mode?: string;
}

export function withRouteOptions(command: Command): Command {
  return command
    .option("--upstream <name>", "one of the tenant's named upstreams")
    .option("--own-login", "use the client's own login or key, even if the gateway stores one")
    .addOption(new Option("--mode <mode>", "the mode of new conversations").choices(MODES));
}

/** Checks the key, and learns for which upstreams the gateway holds a credential. */
export async function discoverRoutes(command: Command): Promise<Routes> {
  const client = connect(command);
  const { tenantId, role } = await client.call("GET /api/me");
  if (!tenantId || role === "viewer") {
    throw new Failure(
      `The ${role} cannot call models. Set TRIMTAB_KEY to a member's or an admin's key.`,
      "denied",
    );
  }
  const upstreams = await client.all("GET /api/tenants/{tenantId}/upstreams", { tenantId });
  return routesOver(client.url, client.token, upstreams, command.opts());
}

/** Routes for a gateway that cannot be asked, taken to hold a credential for the upstream. */
export function assumeRoutes(command: Command, url: string, key: string): Routes {
  const options = command.opts<RouteOptions>();
  return (provider) => {
    const upstream = {
      name: options.upstream ?? provider,
      kind: provider,
      baseUrl: "",
      credentialType: "key",
    };
    return routesOver(url, key, [upstream], options)(provider);
  };
}

function routesOver(
  url: string,
  key: string,
  upstreams: Pick<Upstream, "name" | "kind" | "baseUrl" | "credentialType">[],
  options: RouteOptions,
): Routes {
  return (provider) => {
    const name = options.upstream ?? provider;
    const upstream = upstreams.find((candidate) => candidate.name === name);
    if (!upstream) {
      throw new Failure(
        `There is no upstream ${name}, only ${upstreams.map((it) => it.name).join(", ")}.`,
        "usage",
      );
    }
    const base = name === provider ? url : `${url}/u/${segment(name)}`;
    const ownLogin = options.ownLogin || upstream.credentialType === null;
    return {
      base,
      // ChatGPT's address for Codex has no version, and some others already end in one.
      versionedBase: /\/(codex|v\d+)$/.test(upstream.baseUrl) ? base : `${base}/v1`,
      kind: upstream.kind,
      key,
      ownLogin,
      headers: {
        ...(ownLogin && { "x-trimtab-key": key }),
        ...(options.mode && { "x-trimtab-mode": options.mode }),
      },
    };
  };
}
