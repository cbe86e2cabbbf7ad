import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { ROOT } from "../../cli/package.ts";
import { scratchFolder } from "./scratch.ts";

interface Options {
  /** Sets TRIMTAB_URL and TRIMTAB_KEY. */
  gateway?: { url: string; key: string };
  input?: string | Uint8Array;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

const home = scratchFolder();

/** Starts the command with a scratch home, and nothing of the developer's environment but PATH. */
export function spawnTrimtab(args: string[], { gateway, env, cwd = home }: Options = {}) {
  return spawn(process.execPath, [join(ROOT, "cli/main.ts"), ...args], {
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: home,
      TRIMTAB_STATE: join(home, ".trimtab"),
      NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_HIDE_BANNER: "true",
      ...(gateway && { TRIMTAB_URL: gateway.url, TRIMTAB_KEY: gateway.key }),
      ...env,
    },
  });
}

/** Runs the command to its end. */
export function trimtab(args: string[], options: Options = {}) {
  return outcomeOf(spawnTrimtab(args, options), options.input);
}

export async function outcomeOf(child: ChildProcess, input?: Options["input"]) {
  // A command that refuses early closes its input unread.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, "close"),
  ]);
  return { code: code as number, stdout: stdout.toString(), stderr: stderr.toString() };
}

/** Reads what `trimtab serve` prints, up to its `ready:` line. */
export async function whenReady(child: ChildProcess) {
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const lines: string[] = [];
  for await (const line of createInterface(child.stdout)) {
    lines.push(line);
    if (!line.startsWith("ready: ")) continue;
    const { key, admin, ready } = Object.fromEntries(lines.map((it) => it.split(": ")));
    return { lines, key, admin, url: ready };
  }
  throw new Error(`The gateway did not start:\n${stderr}`);
}
