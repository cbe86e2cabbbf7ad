// The gateways that are compared, each on loopback in front of the same upstream.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { type LocalGateway, startLocalGateway } from "../../cli/local/gateway.ts";
import { bundleWorker } from "../../cli/worker-script.ts";
import { readWranglerConfig } from "../../cli/wrangler-config.ts";

export interface Target {
  url: string;
  headers?: Record<string, string>;
  stop?(): Promise<unknown>;
}

const config = readWranglerConfig();
export const TRIMTAB: string = await bundleWorker(config);

export const bareScript = (upstream: string): string =>
  `export default { fetch: (request) => fetch("${upstream}" + new URL(request.url).pathname, request) };`;

/** A Worker with no bindings. */
export async function startWorker(script: string): Promise<Target> {
  const local = { host: "127.0.0.1", port: 0, cf: false, telemetry: { enabled: false } };
  const worker = { modules: true, script, compatibilityDate: config.compatibility_date };
  const miniflare = new Miniflare(convertV4MiniflareOptions({ ...local, ...worker }));
  return { url: (await miniflare.ready).origin, stop: () => miniflare.dispose() };
}

export async function startTrimtab(upstream: string, inspectorPort?: number): Promise<Target & LocalGateway> {
  const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-bench-"));
  const vars = { TRIMTAB_DEFAULT_UPSTREAM: upstream };
  const options = { config, script: TRIMTAB, port: 0, stateFolder, vars, inspectorPort, onLog(): void {} };
  const gateway = await startLocalGateway(options);
  const stop = (): Promise<void> => gateway.stop().then(() => rmSync(stateFolder, { recursive: true }));
  return { ...gateway, headers: { "x-trimtab-key": gateway.key }, stop };
}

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

export async function startPortkey(upstream: string): Promise<Target> {
  const cwd = join(import.meta.dirname, "../../node_modules/.cache/trimtab-portkey");
  const main = join(cwd, "node_modules/@portkey-ai/gateway/build/start-server.js");
  if (!existsSync(main)) {
    mkdirSync(cwd, { recursive: true });
    writeFileSync(join(cwd, "package.json"), JSON.stringify(PORTKEY));
    execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd,
      stdio: [0, 2, 2],
    });
  }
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
