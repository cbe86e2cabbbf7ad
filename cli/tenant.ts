import { type Command, Option } from "commander";
import { type Client, path } from "./client.ts";
import { connect } from "./connect.ts";
import { Failure } from "./failure.ts";

export interface Me {
  role: string;
  tenantId: string | null;
  tenantName: string | null;
  paused: boolean | null;
  policy: { mode: string } | null;
}

export interface Tenant {
  id: string;
  name: string;
  createdAt: string;
}

export interface TenantAccess {
  client: Client;
  tenantId: string;
  /** The API path of the tenant. */
  base: string;
}

export function tenantOption(): Option {
  return new Option("--tenant <id>", "the tenant (default: your key's, or the only one)").env(
    "TRIMTAB_TENANT",
  );
}

/** Connects for administration: as the operator if possible, about the tenant that the user means. */
export async function connectToTenant(command: Command): Promise<TenantAccess> {
  const client = connect(command, "operator");
  const tenantId: string = command.optsWithGlobals().tenant || (await ownTenant(connect(command)));
  return { client, tenantId, base: path`/api/tenants/${tenantId}` };
}

async function ownTenant(client: Client): Promise<string> {
  // A key sees only its own tenant here, and the operator sees all.
  const [first, ...others] = await client.list<Tenant>("/api/tenants");
  if (!first) throw new Failure('There is no tenant yet. Create one with "trimtab tenants create NAME".');
  if (others.length === 0) return first.id;
  throw new Failure('Say which tenant with --tenant ID. "trimtab tenants list" shows them.', "usage");
}
