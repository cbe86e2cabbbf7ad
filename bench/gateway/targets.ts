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

/** The least that a gateway with a journal can do: read the whole body, and make one durable write. */
const floorScript = (upstream: string): string => `
import { DurableObject } from "cloudflare:workers";
export class Journal extends DurableObject {
  note(size) { this.ctx.storage.kv.put(crypto.randomUUID(), size); }
}
export default {
  async fetch(request, env) {
    const body = await request.bytes();
    await env.JOURNAL.getByName("one").note(body.length);
    return fetch("${upstream}" + new URL(request.url).pathname, { method: "POST", headers: request.headers, body });
  },
};`;

/** Its journal is on disk, as Trimtab's is. */
export async function startFloor(upstream: string): Promise<Target> {
  const folder = mkdtempSync(join(tmpdir(), "trimtab-bench-"));
  const { url, stop } = await startWorker(floorScript(upstream), {
    durableObjects: { JOURNAL: { className: "Journal", useSQLite: true } },
    resourcePersistencePath: folder,
  });
  return { url, stop: async () => stop?.().then(() => rmSync(folder, { recursive: true })) };
}

export async function startWorker(script: string, bindings: object = {}): Promise<Target> {
  const local = { host: "127.0.0.1", port: 0, cf: false, telemetry: { enabled: false } };
  const worker = { modules: true, script, compatibilityDate: config.compatibility_date };
  const miniflare = new Miniflare(convertV4MiniflareOptions({ ...local, ...worker, ...bindings }));
  return { url: (await miniflare.ready).origin, stop: () => miniflare.dispose() };
}

export async function startTrimtab(upstream: string, inspectorPort?: number): Promise<Target & LocalGateway> {
  const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-bench-"));
  const vars = { TRIMTAB_DEFAULT_UPSTREAM: upstream };
  const options = { config, script: TRIMTAB, port: 0, stateFolder, vars, inspectorPort, onLog(): void {} };
  const gateway = await startLocalGateway(options);
  const stop = (): Promise<void> => gateway.stop().then(() => rmSync(stateFolder, { recursive: true }));
  return {
    ...gateway,
    headers: { "x-trimtab-key": gateway.key, "x-trimtab-tags": "team=shop,task=checkout" },
    stop,
  };
}
