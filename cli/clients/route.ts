import { type Command, Option } from "commander";
import { MODES } from "../../src/planner/policy.ts";
import type { Recipe } from "../../src/recipes/recipe.ts";
import { type RouteOptions, type Routes, routesOver, whoPays } from "../../src/recipes/route.ts";
import { connect } from "../connect.ts";
import { Failure } from "../failure.ts";
import { note } from "../output.ts";

export function withRouteOptions(command: Command): Command {
  return command
    .option("--upstream <name>", "one of the tenant's named upstreams")
    .option("--own-login", "use the client's own login or key, even if the gateway stores one")
    .addOption(new Option("--mode <mode>", "the mode of new conversations").choices(MODES));
}

function optionsOf(command: Command): RouteOptions {
  return { ...command.opts(), hasOwnKey: Boolean(process.env.OPENAI_API_KEY) };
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
  return routesOver(client.url, client.token, upstreams, optionsOf(command));
}

/** Routes for a gateway that cannot be asked, taken to hold a credential for the upstream. */
export function assumeRoutes(command: Command, url: string, key: string): Routes {
  const options = optionsOf(command);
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

export function noteWhoPays({ providers }: Recipe, routes: Routes): void {
  const lines = providers
    .map(routes)
    .map((route) => whoPays(route) + (route.ownLogin ? "" : " To use your own, add --own-login."));
  for (const line of new Set(lines)) note(`Trimtab: ${line}`);
}
