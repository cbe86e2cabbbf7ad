import type { Command } from "commander";
import { confirm } from "../confirm.ts";
import { Failure } from "../failure.ts";
import { plain, print, table } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

export function addPeople(program: Command): void {
  const people = program
    .command("people")
    .description("list and remove the people and apps that own keys")
    .addOption(tenantOption());

  people
    .command("list")
    .description("list people and apps")
    .action(async (_, command: Command) => {
      const { client } = await connectToTenant(command);
      const all = await client.all("GET /api/tenants/{tenantId}/people");
      const rows = all.map(({ id, name, email, role }) => [id, name, email, role]);
      print(command, all, table([["ID", "NAME", "EMAIL", "ROLE"], ...rows]));
    });

  people
    .command("remove <id-or-email>")
    .description("remove a person with all their keys and content")
    .option("--yes", "do not ask first")
    .action(async (who: string, { yes }: { yes?: boolean }, command: Command) => {
      const { client } = await connectToTenant(command);
      const all = await client.all("GET /api/tenants/{tenantId}/people");
      const person = all.find(({ id, email }) => id === who || email === who.toLowerCase());
      if (!person)
        throw new Failure(`This tenant has nobody with the id or address ${who}.`, "failed", "not_found");
      await confirm(`This removes ${plain(person.name)} with all their keys and content.`, yes);
      await client.send("DELETE /api/tenants/{tenantId}/people/{ownerId}", { ownerId: person.id });
      print(command, { id: person.id, removed: true }, `Removed ${plain(person.name)}.`);
    });
}
