import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "../client.ts";
import { Failure } from "../failure.ts";
import { note } from "../output.ts";
import { workerScript } from "../worker-script.ts";
import { readWranglerConfig, type WranglerConfig } from "../wrangler-config.ts";
import { configFor, type DeploymentRecord, readRecord, recordFileIn, writeProject } from "./deployment.ts";
import { publish } from "./publish.ts";
import { awaitHealth, ensureFirstTenant, smokeTest } from "./verify.ts";
import { Wrangler } from "./wrangler.ts";

export interface DeployOptions {
  name?: string;
  /** False clears the remembered value. */
  domain?: string | false;
  region?: string | false;
  analytics?: boolean;
  var?: Record<string, string>;
  jurisdiction?: string;
  firstTenant: string;
  wait: number;
  dryRun?: boolean;
  /** Where to test the gateway, if not at the address that wrangler reports. */
  url?: string;
}

/** Takes an account to a working gateway, and returns what the operator needs to know. */
export async function deploy(options: DeployOptions, deployments: string): Promise<Record<string, unknown>> {
  const base = readWranglerConfig();
  const name = options.name ?? base.name;
  const folder = join(deployments, name);
  const record = withChanges(readRecord(folder), options);
  const config = configFor(base, name, record);
  const script = await workerScript(base);

  // Always first, so that a configuration which wrangler would refuse migrates nothing.
  dryRun(config, script);
  if (options.dryRun) return { name, dryRun: true };

  writeProject(folder, config, script);
  const published = publish({ name, folder, config, record, jurisdiction: options.jurisdiction });
  if (published.newSecrets.length > 0) {
    note(
      `Back up ${recordFileIn(folder)}. It holds the operator token and the encryption secret, which Cloudflare cannot show you.`,
    );
  }

  if (published.url) note(`Deployed to ${published.url}.`);
  const url = options.url ?? published.url;
  if (!url)
    throw new Failure(
      "The Worker was uploaded, but wrangler reports no address. Deploy again with --url or --domain.",
    );
  await awaitHealth(url, options.wait);
  if (!published.adminToken) {
    throw new Failure(
      `${url} is upgraded and healthy, but the smoke test needs the operator token. Set TRIMTAB_ADMIN_TOKEN.`,
      "denied",
    );
  }
  const operator = new Client(url, published.adminToken);
  await smokeTest(operator);
  const first = await ensureFirstTenant(operator, options.firstTenant);

  // The token is shown with the first key, and not in the log of every later upgrade.
  return { name, folder, bookmark: published.bookmark, ...first, admin: first && published.adminToken, url };
}

function withChanges(record: DeploymentRecord, options: DeployOptions): DeploymentRecord {
  return {
    ...record,
    domain: (options.domain ?? record.domain) || undefined,
    region: (options.region ?? record.region) || undefined,
    analytics: options.analytics ?? record.analytics,
    vars: { ...record.vars, ...options.var },
  };
}

function dryRun(config: WranglerConfig, script: string): void {
  const folder = mkdtempSync(join(tmpdir(), "trimtab-"));
  try {
    writeProject(folder, config, script);
    new Wrangler(folder).run(["deploy", "--dry-run"]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
