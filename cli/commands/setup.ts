import { Argument, type Command } from "commander";
import { CLIENT_NAMES, type ClientName, RECIPES } from "../../src/recipes/index.ts";
import type { Routes } from "../../src/recipes/route.ts";
import { assumeRoutes, discoverRoutes, noteWhoPays, withRouteOptions } from "../clients/route.ts";
import { locate } from "../connect.ts";
import { Failure, unless } from "../failure.ts";
import { note, print } from "../output.ts";

export function addSetup(program: Command): void {
  withRouteOptions(program.command("setup"))
    .description("print the lasting settings that point a client at the gateway")
    .addArgument(new Argument("<client>").choices(CLIENT_NAMES))
    .option("--managed", "settings for every machine of an organisation (claude, codex)")
    .action(async (name: ClientName, { managed }: { managed?: boolean }, command: Command) => {
      const write = RECIPES[name][managed ? "managed" : "setup"];
      if (!write) throw new Failure("Only claude and codex have --managed settings.", "usage");
      const routes = await routesFor(command);
      const snippets = write(routes);
      noteWhoPays(RECIPES[name], routes);
      for (const { warning } of snippets) if (warning) note(warning);
      print(command, snippets, snippets.map(({ where, text }) => `# Add to ${where}\n${text}`).join("\n\n"));
    });
}

/** Settings can be written before there is a key, or while the gateway is down. */
async function routesFor(command: Command): Promise<Routes> {
  const { url, token } = locate(command);
  const key = token?.startsWith("tt_") ? token : undefined;
  const discovered = key && (await discoverRoutes(command).catch(unless("unreachable")));
  if (discovered) return discovered;
  if (!command.opts().ownLogin) {
    note(`These settings assume that ${url} stores the provider's credential. If not, add --own-login.\n`);
  }
  return assumeRoutes(command, url, key ?? "YOUR_TRIMTAB_KEY");
}
