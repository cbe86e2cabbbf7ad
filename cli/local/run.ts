import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../failure.ts";
import { note } from "../output.ts";
import { workerScript } from "../worker-script.ts";
import { readWranglerConfig } from "../wrangler-config.ts";
import { type LocalGateway, startLocalGateway } from "./gateway.ts";
import type { RuntimeOptions } from "./runtime.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const SWEEP_EVERY_MS = 3_600_000;
/** Time for the ledger writes that follow a response. */
const GRACE_MS = 300;

/** Keeps a local gateway up until the process is told to stop. */
export async function runLocalGateway(
  options: Pick<RuntimeOptions, "port" | "stateFolder" | "vars"> & { manualClock?: boolean },
  onReady: (gateway: LocalGateway) => unknown,
): Promise<void> {
  const config = readWranglerConfig();
  if (options.manualClock) config.kv_namespaces.push({ binding: "MANUAL_CLOCK" });
  const gateway = await startLocalGateway({
    ...options,
    config,
    script: await workerScript(config, options.manualClock ? "manualClock" : "real"),
    onLog: note,
  });
  const stopRequested = takeOverSignals();

  // Cloudflare runs the cron trigger of a deployed Worker. Here nobody else will.
  const sweep = (): unknown => gateway.sweep().catch((error) => note(`Sweep failed: ${messageOf(error)}`));
  const timers = [setTimeout(sweep, 60_000), setInterval(sweep, SWEEP_EVERY_MS)];
  try {
    await onReady(gateway);
    await stopRequested;
  } finally {
    timers.forEach(clearTimeout);
    await sleep(GRACE_MS);
    await gateway.stop();
  }
}

function takeOverSignals(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) {
      // Miniflare's own listener kills the runtime and exits on the spot.
      process.removeAllListeners(signal).on(signal, resolve);
    }
    // npm passes a signal only to the shell that it put in between, which dies and leaves us behind.
    if (["npx", "start", "trimtab", "demo"].includes(process.env.npm_lifecycle_event ?? "")) {
      const parent = process.ppid;
      setInterval(() => process.ppid === parent || resolve(undefined), 250).unref();
    }
  });
}
