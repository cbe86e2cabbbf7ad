import { Client } from "../client.ts";
import { EXIT, Failure, unless } from "../failure.ts";
import { newSecret } from "../private-file.ts";
import { type Runtime, type RuntimeOptions, startRuntime } from "./runtime.ts";
import { claimState, type LocalState, readState, writeState } from "./state.ts";

export interface LocalGateway extends Runtime {
  adminToken: string;
  key: string;
  /** Runs the Worker's scheduled work once. */
  sweep(): Promise<unknown>;
  stop(): Promise<void>;
}

const LOCAL_TENANT = { id: "local", name: "local", policy: { mode: "balanced" }, settings: { memory: true } };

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
    const local = await ensureLocalKey(new Client(url, adminToken), state);
    writeState(stateFolder, { ...state, ...local, url });
    const sweep = async (): Promise<unknown> => (await miniflare.getWorker()).scheduled();
    return { ...runtime, key: local.key, adminToken, sweep, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Goes through the API, as any operator would. The saved key is kept for as long as it works. */
async function ensureLocalKey(
  operator: Client,
  { key, ownerId }: LocalState,
): Promise<{ key: string; ownerId?: string }> {
  if (key && (await new Client(operator.url, key).call("GET /api/me").catch(ignoreDenied)))
    return { key, ownerId };
  await operator.call("POST /api/tenants", { body: LOCAL_TENANT }).catch(unless("tenant_exists"));
  const create = (owner?: string): Promise<{ key: string; ownerId: string }> =>
    operator.call("POST /api/tenants/{tenantId}/keys", {
      tenantId: "local",
      body: { name: "local", role: "admin", ownerId: owner },
    });
  // Under the same owner, if there still is one, so that earlier conversations carry on.
  const created = (await create(ownerId).catch(unless("not_found"))) ?? (await create());
  return { key: created.key, ownerId: created.ownerId };
}

function ignoreDenied(error: unknown): undefined {
  if (!(error instanceof Failure && error.exitCode === EXIT.denied)) throw error;
}
