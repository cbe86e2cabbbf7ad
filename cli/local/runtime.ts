import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare, type V4MiniflareOptions } from "miniflare";
import { codeOf, Failure } from "../failure.ts";
import type { WranglerConfig } from "../wrangler-config.ts";
import { type Database, migrate } from "./migrate.ts";

export interface RuntimeOptions {
  config: WranglerConfig;
  script: string;
  /** Zero picks a free port. */
  port: number;
  stateFolder: string;
  vars: Record<string, string>;
  /** For a profiler. Zero picks a free port. */
  inspectorPort?: number;
  onLog(line: string, level: string): void;
}

export interface Runtime {
  url: string;
  miniflare: Miniflare;
  db: Database;
}

/** Starts the Worker on workerd, on loopback, with its migrations applied. */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const miniflare = new Miniflare(convertV4MiniflareOptions(miniflareOptions(options)));
  try {
    const { origin } = await miniflare.ready;
    const db = await miniflare.getD1Database(options.config.d1_databases[0].binding);
    await migrate(db);
    return { url: origin, miniflare, db };
  } catch (error) {
    // Disposing of a runtime that never started throws the same error again.
    await miniflare.dispose().catch(() => {});
    if (codeOf(error) !== "ERR_ADDRESS_IN_USE") throw error;
    throw new Failure(
      `Port ${options.port} is in use. Stop what is using it, or choose another with --port.`,
    );
  }
}

function miniflareOptions({ config, script, ...options }: RuntimeOptions): V4MiniflareOptions {
  return {
    host: "127.0.0.1",
    port: options.port,
    inspectorPort: options.inspectorPort,
    cf: false,
    telemetry: { enabled: false },
    resourcePersistencePath: join(options.stateFolder, "stores"),
    handleStructuredLogs: ({ message, level }) => options.onLog(message, level),

    name: config.name,
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    modules: true,
    script,
    bindings: { ...config.vars, TRIMTAB_SINGLE_LOCATION: "true", ...options.vars },
    d1Databases: config.d1_databases.map(({ binding }) => binding),
    kvNamespaces: config.kv_namespaces.map(({ binding }) => binding),
    analyticsEngineDatasets: Object.fromEntries(
      config.analytics_engine_datasets.map(({ binding, dataset }) => [binding, { dataset }]),
    ),
    durableObjects: Object.fromEntries(
      config.durable_objects.bindings.map(({ name, class_name }) => [
        name,
        { className: class_name, useSQLite: true },
      ]),
    ),
  };
}
