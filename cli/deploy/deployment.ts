import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { ROOT } from "../package.ts";
import { readPrivateFile, writePrivateFile } from "../private-file.ts";
import type { WranglerConfig } from "../wrangler-config.ts";

const recordSchema = z.object({
  domain: z.string().optional(),
  region: z.string().optional(),
  analytics: z.boolean().optional(),
  vars: z.record(z.string(), z.string()).default({}),
  secrets: z.record(z.string(), z.string()).default({}),
});

/** What is remembered between deploys, so that an upgrade needs no flags. */
export type DeploymentRecord = z.infer<typeof recordSchema>;

export function recordFileIn(folder: string): string {
  return join(folder, "deployment.json");
}

export function readRecord(folder: string): DeploymentRecord {
  return readPrivateFile(recordFileIn(folder), recordSchema) ?? { vars: {}, secrets: {} };
}

/** wrangler.toml, turned into the configuration of one named deployment with stores of its own. */
export function configFor(base: WranglerConfig, name: string, record: DeploymentRecord): WranglerConfig {
  // The script is already built, and is uploaded as it was tested.
  const { build: _build, minify: _minify, ...config } = base;
  const datasets = record.analytics === false ? [] : base.analytics_engine_datasets;
  return {
    ...config,
    name,
    main: "worker.js",
    no_bundle: true,
    rules: [],
    find_additional_modules: false,
    // Variables set in Cloudflare's dashboard, or from another machine, survive an upgrade.
    keep_vars: true,
    vars: { ...base.vars, ...record.vars },
    d1_databases: [{ ...base.d1_databases[0], database_name: name }],
    analytics_engine_datasets: datasets.map((it) => ({
      ...it,
      dataset: name.replaceAll("-", "_"),
    })),
    // A preview address would serve an old version, and no Access rule for the domain covers it.
    preview_urls: false,
    ...(record.domain && { routes: [{ pattern: record.domain, custom_domain: true }] }),
    ...(record.region && { placement: { region: record.region } }),
  };
}

export function writeConfig(folder: string, config: WranglerConfig): void {
  writePrivateFile(join(folder, "wrangler.json"), config);
}

/** Makes the folder a complete wrangler project, so that rollback and restore can be run from it. */
export function writeProject(folder: string, config: WranglerConfig, script: string): void {
  writeConfig(folder, config);
  writeFileSync(join(folder, "worker.js"), script);
  rmSync(join(folder, "migrations"), { recursive: true, force: true });
  cpSync(join(ROOT, "migrations"), join(folder, "migrations"), { recursive: true });
}
