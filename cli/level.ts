import { type Command, Option } from "commander";
import type { Holder } from "../src/api/admin/layers.ts";
import type { Client } from "./client.ts";
import { connect } from "./connect.ts";
import { connectToTenant, tenantOption } from "./tenant.ts";

/** Policy and the pause switch exist on the deployment, on each tenant and on each key. */
export function withLevels(command: Command): Command {
  return command
    .addOption(tenantOption())
    .option("--key-id <id>", "one key of the tenant")
    .addOption(new Option("--deployment", "the whole deployment").conflicts("keyId"));
}

/** The level that the options name: its API path, and how to call it in a sentence. */
export async function connectToLevel(
  command: Command,
): Promise<{ client: Client; base: Holder; name: string }> {
  const { deployment, keyId } = command.optsWithGlobals<{ deployment?: boolean; keyId?: string }>();
  if (deployment)
    return { client: connect(command, "operator"), base: "/api/deployment", name: "the deployment" };
  const { client, tenantId } = await connectToTenant(command);
  if (keyId === undefined) return { client, base: "/api/tenants/{tenantId}", name: `tenant ${tenantId}` };
  return {
    client: client.about({ tenantId, keyId }),
    base: "/api/tenants/{tenantId}/keys/{keyId}",
    name: `key ${keyId}`,
  };
}
