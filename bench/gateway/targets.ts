// The gateways that are compared, each on loopback in front of the same upstream.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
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
