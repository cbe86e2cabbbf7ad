import { type Command, Option } from "commander";
import type { Client } from "./client.ts";
import { connect } from "./connect.ts";
import { Failure } from "./failure.ts";

export function tenantOption(): Option {
  return new Option("--tenant <id>", "the tenant (default: your key's, or the only one)").env(
    "TRIMTAB_TENANT",
  );
}

/** Connects for administration: as the operator if possible, about the tenant that the user means. */
export async function connectToTenant(command: Command): Promise<{ client: Client; tenantId: string }> {
  const client = connect(command, "operator");
  const tenantId: string = command.optsWithGlobals().tenant || (await ownTenant(connect(command)));
  return { client: client.about({ tenantId }), tenantId };
}

async function ownTenant(client: Client): Promise<string> {
  // A key sees only its own tenant here, and the operator sees all.
  const [first, ...others] = await client.all("GET /api/tenants");
  if (!first) throw new Failure('There is no tenant yet. Create one with "trimtab tenants create NAME".');
  if (others.length === 0) return first.id;
  throw new Failure('Say which tenant with --tenant ID. "trimtab tenants list" shows them.', "usage");
}
