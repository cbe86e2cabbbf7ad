import { readState } from "../../cli/local/state.ts";
import { principalFor } from "../../src/tenancy/principal.ts";
import type { Gateway } from "./gateway.ts";

/** The gateway's real stores and a key's principal, for filling them faster than its routes can. */
export async function inside(gateway: Gateway, token = gateway.key) {
  const env = {
    DB: gateway.db,
    ORIGINALS: gateway.kv,
    TRIMTAB_ADMIN_TOKEN: gateway.admin,
    TRIMTAB_SECRET: readState(gateway.stateFolder)?.secret,
  };
  const { tenantId, ownerId } = (await gateway.api("GET", "/api/me", { token })).body;
  return { env, principal: await principalFor(env, tenantId, ownerId) };
}
