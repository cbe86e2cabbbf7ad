import type { Command } from "commander";
import { address, assignments, wholeNumber } from "../arguments.ts";
import { DEFAULT_PORT } from "../connect.ts";
import { stateFolderOf } from "../local/state.ts";
import { wantsJson } from "../output.ts";

interface Options {
  port: number;
  upstream?: string;
  allowPrivateUpstreams?: boolean;
  manualClock?: boolean;
  var?: Record<string, string>;
}

export function addServe(program: Command): void {
  program
    .command("serve")
    .description("run the gateway on this machine, on loopback")
    .option("--port <n>", "the port, or 0 for a free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option("--upstream <url>", "send every protocol's default traffic to this origin", address)
    .option("--allow-private-upstreams", "let tenants add upstreams on private addresses, such as Ollama")
    .option("--manual-clock", "let POST /__clock set the time, for replaying days in minutes")
    .option("--var <NAME=VALUE>", "set one of the Worker's variables (repeatable)", assignments)
    .action(serve);
}

async function serve(options: Options, command: Command): Promise<void> {
  const { runLocalGateway } = await import("../local/run.ts");
  const stateFolder = stateFolderOf(command.optsWithGlobals().state);
  const vars = {
    ...options.var,
    ...(options.upstream && { TRIMTAB_DEFAULT_UPSTREAM: options.upstream }),
    ...(options.allowPrivateUpstreams && { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" }),
  };
  await runLocalGateway(
    { port: options.port, stateFolder, vars, manualClock: options.manualClock },
    ({ key, adminToken: admin, url }) =>
      console.log(
        wantsJson(command)
          ? JSON.stringify({ key, admin, url })
          : `key: ${key}\nadmin: ${admin}\nready: ${url}`,
      ),
  );
}
