import type { Command } from "commander";
import { confirm } from "../confirm.ts";
import { connect } from "../connect.ts";
import { plain, print, table } from "../output.ts";

export function addTenants(program: Command): void {
  const tenants = program.command("tenants").description("list, create, rename and delete tenants");

  tenants
    .command("list")
    .description("list tenants")
    .action(async (_, command: Command) => {
      const all = await connect(command, "operator").all("GET /api/tenants");
      const rows = all.map(({ id, name, createdAt }) => [id, name, createdAt.slice(0, 10)]);
      print(command, all, table([["ID", "NAME", "CREATED"], ...rows]));
    });

  tenants
    .command("create <name>")
    .description("create a tenant, which starts in lossless mode")
    .option("--id <id>", "an id of your choosing")
    .action(async (name: string, { id }: { id?: string }, command: Command) => {
      const client = connect(command, "operator");
      const tenant = await client.call("POST /api/tenants", { body: { name, id } });
      const next = `trimtab keys create NAME --role admin --tenant ${tenant.id}`;
      print(command, tenant, `Created tenant ${tenant.id}. Give it a first key:\n  ${next}`);
    });

  tenants
    .command("rename <id> <name>")
    .description("rename a tenant")
    .action(async (id: string, name: string, _, command: Command) => {
      const client = connect(command, "operator");
      const tenant = await client.call("PATCH /api/tenants/{tenantId}", { tenantId: id, body: { name } });
      print(command, tenant, `Tenant ${tenant.id} is now called ${plain(tenant.name)}.`);
    });

  tenants
    .command("delete <id>")
    .description("delete a tenant and everything that it holds")
    .option("--yes", "do not ask first")
    .action(async (id: string, { yes }: { yes?: boolean }, command: Command) => {
      const client = connect(command, "operator");
      const { name } = await client.call("GET /api/tenants/{tenantId}", { tenantId: id });
      await confirm(
        `This deletes "${plain(name)}" with its keys, originals, journals, memory and usage.`,
        yes,
      );
      await client.send("DELETE /api/tenants/{tenantId}", { tenantId: id });
      print(command, { id, deleted: true }, `Deleted tenant ${id}.`);
    });
}
