import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Argument, type Command } from "commander";
import { RECIPES } from "../../src/recipes/index.ts";
import type { Variables } from "../../src/recipes/recipe.ts";
import type { Routes } from "../../src/recipes/route.ts";
import { checkoutHeaders } from "../clients/git.ts";
import { LAUNCHERS } from "../clients/launch.ts";
import { discoverRoutes, noteWhoPays, withRouteOptions } from "../clients/route.ts";
import { connect } from "../connect.ts";
import { codeOf, Failure, messageOf } from "../failure.ts";
import { stateFolderOf } from "../local/state.ts";

const REPORT_MS = 2000;

export function addWrap(program: Command): void {
  withRouteOptions(program.command("wrap"))
    .description("start a coding agent pointed at the gateway, changing none of its files")
    .addArgument(new Argument("<client>").choices(Object.keys(LAUNCHERS)))
    .argument("[args...]", "the client's own arguments, after --")
    .showHelpAfterError("Put the client's own arguments after --, as in: trimtab wrap claude -- --continue")
    .action(wrap);
}

async function wrap(
  name: keyof typeof LAUNCHERS,
  args: string[],
  _: unknown,
  command: Command,
): Promise<void> {
  const discovered = await discoverRoutes(command);
  const checkout = checkoutHeaders();
  const runId = crypto.randomUUID();
  const routes: Routes = (provider) => {
    const route = discovered(provider);
    return { ...route, headers: { ...route.headers, ...checkout, "x-trimtab-run": runId } };
  };
  noteWhoPays(RECIPES[name], routes);
  const folder = mkdtempSync(join(tmpdir(), "trimtab-"));
  const temporaryFile = (fileName: string, contents: string): string => {
    const file = join(folder, fileName);
    writeFileSync(file, contents, { mode: 0o600 });
    return file;
  };
  try {
    const stateFolder = stateFolderOf(command.optsWithGlobals().state);
    const launch = LAUNCHERS[name]({ routes, temporaryFile, stateFolder });
    // An agent runs commands and reads their output. It has no use for the operator's secrets.
    const withheld = { TRIMTAB_ADMIN_TOKEN: undefined, TRIMTAB_SECRET: undefined };
    process.exitCode = await run(name, [...(launch.args ?? []), ...args], { ...launch.env, ...withheld });
  } finally {
    rmSync(folder, { recursive: true, force: true });
    await reportExit(command, runId);
  }
}

/** Stops the renewal of the client's caches. If the gateway cannot be told, they stop by themselves later. */
async function reportExit(command: Command, runId: string): Promise<void> {
  const told = connect(command).send("POST /api/runs/{run}/end", { run: runId });
  await Promise.race([told.catch(() => {}), sleep(REPORT_MS, undefined, { ref: false })]);
}

/** Runs the client in this terminal, and resolves to its exit code. */
async function run(name: string, args: string[], env: Variables): Promise<number> {
  const child = spawn(name, args, { stdio: "inherit", env: { ...process.env, ...env } });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl-C to the client too, and agents take a second one as "quit".
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
  const [code, signal] = await once(child, "exit").catch((error) => {
    const cause = codeOf(error) === "ENOENT" ? "it is not on your PATH. Install it first" : messageOf(error);
    throw new Failure(`Cannot start ${name}: ${cause}.`);
  });
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
