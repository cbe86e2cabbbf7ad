// Portkey's open-source gateway, fresh from npm and on loopback. Run as a script, this only installs it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Target } from "./targets.ts";

/** With the newest Hono that its ranges allow, Portkey's streams fail. */
const PORTKEY = {
  dependencies: { "@portkey-ai/gateway": "1.15.2" },
  overrides: { hono: "4.9.7", "@hono/node-server": "1.13.5" },
};
/** Portkey has no option for its address, and would listen on every interface. */
const LOOPBACK_ONLY = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port, _, done) { return listen.call(this, port, "127.0.0.1", done); };`;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const cwd =
  process.env.TRIMTAB_PORTKEY_FOLDER ??
  join(import.meta.dirname, "../../node_modules/.cache/trimtab-portkey");
const main = join(cwd, "node_modules/@portkey-ai/gateway/build/start-server.js");

function install(): void {
  if (existsSync(main)) return;
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), JSON.stringify(PORTKEY));
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd, stdio: [0, 2, 2] });
}

export async function startPortkey(upstream: string): Promise<Target> {
  install();
  const port = await freePort();
  const preload = `--import=data:text/javascript,${encodeURIComponent(LOOPBACK_ONLY)}`;
  const child = spawn(process.execPath, [preload, main, `--port=${port}`, "--headless"], {
    cwd,
    env: { HOME: cwd, NODE_ENV: "production" },
    stdio: "ignore",
  });
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(url).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`Portkey did not start. Delete ${cwd} and try again.`);
    await setTimeout(100);
  }
  const headers = { "x-portkey-provider": "anthropic", "x-portkey-custom-host": `${upstream}/v1` };
  return { url, headers, stop: async () => child.kill() };
}

if (import.meta.main) install();
