import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { address, assignments, wholeNumber } from "../arguments.ts";
import { DEFAULT_PORT } from "../connect.ts";
import { messageOf } from "../failure.ts";
import { stateFolderOf } from "../local/state.ts";
import { note, wantsJson } from "../output.ts";

interface Options {
  port: number;
  upstream?: string;
  allowPrivateUpstreams?: boolean;
  var?: Record<string, string>;
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const SWEEP_EVERY_MS = 3_600_000;
/** Time for the ledger writes that follow a response. */
const GRACE_MS = 300;

export function addServe(program: Command): void {
  program
    .command("serve")
    .description("run the gateway on this machine, on loopback")
    .option("--port <n>", "the port, or 0 for a free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option("--upstream <url>", "send every protocol's default traffic to this origin", address)
    .option("--allow-private-upstreams", "let tenants add upstreams on private addresses, such as Ollama")
    .option("--var <NAME=VALUE>", "set one of the Worker's variables (repeatable)", assignments)
    .action(serve);
}

async function serve(options: Options, command: Command): Promise<void> {
  const [{ startLocalGateway }, { workerScript }, { readWranglerConfig }] = await Promise.all([
    import("../local/gateway.ts"),
    import("../worker-script.ts"),
    import("../wrangler-config.ts"),
  ]);
  const config = readWranglerConfig();
  const gateway = await startLocalGateway({
    config,
    script: await workerScript(config),
    port: options.port,
    stateFolder: stateFolderOf(command.optsWithGlobals().state),
    vars: {
      ...options.var,
      ...(options.upstream && { TRIMTAB_DEFAULT_UPSTREAM: options.upstream }),
      ...(options.allowPrivateUpstreams && { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" }),
    },
    onLog: note,
  });
  const stopRequested = takeOverSignals();

  const { key, adminToken: admin, url } = gateway;
  console.log(
    wantsJson(command) ? JSON.stringify({ key, admin, url }) : `key: ${key}\nadmin: ${admin}\nready: ${url}`,
  );

  // Cloudflare runs the cron trigger of a deployed Worker. Here nobody else will.
  const sweep = (): unknown => gateway.sweep().catch((error) => note(`Sweep failed: ${messageOf(error)}`));
  const timers = [setTimeout(sweep, 60_000), setInterval(sweep, SWEEP_EVERY_MS)];

  await stopRequested;
  timers.forEach(clearTimeout);
  await sleep(GRACE_MS);
  await gateway.stop();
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
