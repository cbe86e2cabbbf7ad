import { Client, path } from "../client.ts";
import { Failure } from "../failure.ts";
import { newSecret } from "../private-file.ts";
import { type Runtime, type RuntimeOptions, startRuntime } from "./runtime.ts";
import { claimState, type LocalState, readState, writeState } from "./state.ts";

export interface LocalGateway extends Runtime {
  adminToken: string;
  tenantId: string;
  key: string;
  /** Runs the Worker's scheduled work once. */
  sweep(): Promise<unknown>;
  stop(): Promise<void>;
}

const LOCAL_TENANT = { name: "local", policy: { mode: "balanced" }, settings: { memory: true } };

/** Starts a gateway that is ready to use: secrets, stores and the tenant `local` come from its state. */
export async function startLocalGateway(options: RuntimeOptions): Promise<LocalGateway> {
  const { stateFolder } = options;
  const claim = claimState(stateFolder);
  let runtime: Runtime | undefined;
  const stop = async (): Promise<void> => {
    await runtime?.miniflare.dispose();
    claim.release();
  };

  try {
    const state = readState(stateFolder) ?? { adminToken: newSecret(), secret: newSecret() };
    // Saved before anything is encrypted with it.
    writeState(stateFolder, state);
    const vars = { TRIMTAB_ADMIN_TOKEN: state.adminToken, TRIMTAB_SECRET: state.secret, ...options.vars };
    runtime = await startRuntime({ ...options, vars });

    const { url, miniflare } = runtime;
    const adminToken = vars.TRIMTAB_ADMIN_TOKEN;
    const local = await ensureLocalTenant(new Client(url, adminToken), state);
    writeState(stateFolder, { ...state, ...local, url });
    const sweep = async (): Promise<unknown> => (await miniflare.getWorker()).scheduled();
    return { ...runtime, ...local, adminToken, sweep, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Goes through the API, as any operator would. The saved key is kept for as long as it works. */
async function ensureLocalTenant(
  operator: Client,
  { tenantId, key }: LocalState,
): Promise<{ tenantId: string; key: string }> {
  if (tenantId && key && (await works(new Client(operator.url, key)))) return { tenantId, key };
  const { id } = await operator.json<{ id: string }>("POST", "/api/tenants", { body: LOCAL_TENANT });
  const body = { name: "local", role: "admin" };
  const created = await operator.json<{ key: string }>("POST", path`/api/tenants/${id}/keys`, { body });
  return { tenantId: id, key: created.key };
}

async function works(client: Client): Promise<boolean> {
  try {
    await client.json("GET", "/api/me");
    return true;
  } catch (error) {
    if (error instanceof Failure) return false;
    throw error;
  }
}
