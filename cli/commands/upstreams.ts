import { type Command, Option } from "commander";
import type { Item } from "../../src/api/client.ts";
import { assignments } from "../arguments.ts";
import { print, table } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

export type Upstream = Item<"GET /api/tenants/{tenantId}/upstreams">;

interface SetOptions {
  accountHeader?: Record<string, string> | false;
  credentialFile?: string;
  removeCredential?: boolean;
}

export function addUpstreams(program: Command): void {
  const upstreams = program
    .command("upstreams")
    .description("say where a tenant's requests go, and store provider credentials")
    .addOption(tenantOption());

  upstreams
    .command("list")
    .description("list upstreams, with the three defaults")
    .action(async (_, command: Command) => {
      const { client } = await connectToTenant(command);
      const all = await client.all("GET /api/tenants/{tenantId}/upstreams");
      print(command, all, upstreamTable(all));
    });

  upstreams
    .command("set <name>")
    .description("add an upstream, or change the given parts of one")
    .option("--kind <kind>", "anthropic, openai, gemini, azure, bedrock, vertex or compatible")
    .option("--base-url <url>", "the address to which the client's path is appended")
    .option("--region <region>", "for Bedrock and Vertex")
    .addOption(
      new Option("--cache <cache>", "none if the provider has no prompt cache").choices(["auto", "none"]),
    )
    .option("--accepts-cache-key", "the provider takes prompt_cache_key")
    .option("--no-accepts-cache-key", "it does not")
    .option(
      "--account-header <name=value>",
      "send this with the stored credential, such as openai-project=ID (repeatable)",
      assignments,
    )
    .option("--no-account-header", "send none")
    .option(
      "--fallbacks <names>",
      "other upstreams to try when this one fails, separated by commas",
      (names) => names.split(/\s*,\s*/).filter(Boolean),
    )
    .option("--models <ASKED=OWN>", "as a fallback, its own name for a model (repeatable)", assignments)
    .option("--project <id>", "the Google Cloud project, for a fallback on Vertex")
    .option("--credential-file <file>", "store the credential in this file; - reads standard input")
    .addOption(new Option("--remove-credential", "forget the stored credential").conflicts("credentialFile"))
    .action(
      async (
        name: string,
        { credentialFile, removeCredential, accountHeader, ...fields }: SetOptions,
        command: Command,
      ) => {
        const { readCredential } = await import("../credential.ts");
        const given = credentialFile === undefined ? undefined : await readCredential(credentialFile);
        const { client } = await connectToTenant(command);
        const accountHeaders = accountHeader === false ? {} : accountHeader;
        const body = { ...fields, accountHeaders, credential: removeCredential ? null : given };
        const upstream = await client.call("PUT /api/tenants/{tenantId}/upstreams/{name}", { name, body });
        print(command, upstream, upstreamTable([upstream]));
      },
    );

  upstreams
    .command("remove <name>")
    .description("remove an upstream, or reset a default one")
    .action(async (name: string, _, command: Command) => {
      const { client } = await connectToTenant(command);
      await client.send("DELETE /api/tenants/{tenantId}/upstreams/{name}", { name });
      print(command, { name, removed: true }, `Removed the settings and credential of ${name}.`);
    });
}

function upstreamTable(upstreams: Upstream[]): string {
  const rows = upstreams.map((it) => [
    it.name,
    it.kind,
    it.baseUrl,
    it.credentialType ?? "none",
    it.fallbacks?.join(", ") ?? "",
    it.outages.map(({ model }) => model).join(", "),
  ]);
  return table([["NAME", "KIND", "ADDRESS", "STORED CREDENTIAL", "FALLBACKS", "FAILING"], ...rows]);
}
