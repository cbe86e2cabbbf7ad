import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Failure } from "../failure.ts";
import { note } from "../output.ts";
import { VERSION } from "../package.ts";
import { newSecret, writePrivateFile } from "../private-file.ts";
import type { WranglerConfig } from "../wrangler-config.ts";
import { type DeploymentRecord, recordFileIn, writeConfig } from "./deployment.ts";
import { Wrangler } from "./wrangler.ts";

export interface Target {
  name: string;
  folder: string;
  config: WranglerConfig;
  record: DeploymentRecord;
  jurisdiction?: string;
}

export interface Published {
  url: string | undefined;
  /** The operator token, where this machine knows it. */
  adminToken: string | undefined;
  /** The names of the secrets that this run set. */
  newSecrets: string[];
  /** Restores the database to the moment before this upgrade's migrations. */
  bookmark: string | undefined;
}

const SECRET_NAMES = ["TRIMTAB_ADMIN_TOKEN", "TRIMTAB_SECRET"];
const ANALYTICS_NOT_ENABLED = 10089;
const namespacesSchema = z.array(z.object({ id: z.string(), title: z.string() }));
const namesSchema = z.array(z.object({ name: z.string() }).transform(({ name }) => name));

/** Brings the account up to date. Each step looks before it acts, so an interrupted run can be repeated. */
export function publish(target: Target): Published {
  const { name, folder, record, jurisdiction } = target;
  const wrangler = new Wrangler(folder);
  signIn(wrangler);

  note(`Looking for "${name}" in the account…`);
  // Any other failure must stop the run: mistaking it for "no secrets yet" would replace them.
  const present = wrangler.ask(["secret", "list"], namesSchema, /Worker "[^"]+" not found/) ?? [];
  const hasDatabase = wrangler.ask(["d1", "list", "--json"], namesSchema)?.includes(name) ?? false;

  pinNamespaces(wrangler, target);

  const secrets = missingSecrets(target, present, hasDatabase);
  // Saved before they are used: Cloudflare never shows a secret again.
  writePrivateFile(recordFileIn(folder), { ...record, secrets: { ...record.secrets, ...secrets } });

  let bookmark: string | undefined;
  if (hasDatabase) {
    const schema = z.object({ bookmark: z.string() });
    bookmark = wrangler.ask(["d1", "time-travel", "info", name, "--json"], schema)?.bookmark;
    note(`Restore point of the database: ${bookmark}`);
  } else {
    const where = jurisdiction ? ["--jurisdiction", jurisdiction] : [];
    wrangler.run(["d1", "create", name, "--no-update-config", ...where]);
  }
  // Before the upload, so that new code never meets an old schema.
  wrangler.run(["d1", "migrations", "apply", name, "--remote", "--force"]);

  const url = upload(wrangler, folder, secrets);
  const adminToken = knownSecret(record, "TRIMTAB_ADMIN_TOKEN") ?? secrets.TRIMTAB_ADMIN_TOKEN;
  return { url, adminToken, newSecrets: Object.keys(secrets), bookmark };
}

function signIn(wrangler: Wrangler): void {
  if (process.env.CLOUDFLARE_API_TOKEN) return;
  if (wrangler.ask(["whoami", "--json"], z.unknown(), /"loggedIn":\s*false/)) return;
  if (!process.stdin.isTTY) {
    throw new Failure(
      "Not signed in to Cloudflare. Set CLOUDFLARE_API_TOKEN, or deploy from a terminal.",
      "denied",
    );
  }
  wrangler.run(["login"]);
}

/**
 * Wrangler creates a KV namespace before it uploads, and only finds it again through the Worker. After a
 * failed first upload or a deleted Worker it would try to create it again, and fail for good.
 */
function pinNamespaces(wrangler: Wrangler, { name, folder, config }: Target): void {
  const existing = wrangler.ask(["kv", "namespace", "list"], namespacesSchema) ?? [];
  const kv_namespaces = config.kv_namespaces.map((namespace) => {
    const title = `${name}-${namespace.binding.toLowerCase().replaceAll("_", "-")}`;
    return { id: existing.find((each) => each.title === title)?.id, ...namespace };
  });
  writeConfig(folder, { ...config, kv_namespaces });
}

function knownSecret(record: DeploymentRecord, name: string): string | undefined {
  return process.env[name]?.trim() || record.secrets[name];
}

/** Values for the secrets that the Worker lacks. One that it has is never replaced. */
function missingSecrets(
  { name, record }: Target,
  present: string[],
  hasDatabase: boolean,
): Record<string, string> {
  const missing = SECRET_NAMES.filter((secret) => !present.includes(secret));
  if (hasDatabase && missing.includes("TRIMTAB_SECRET") && !knownSecret(record, "TRIMTAB_SECRET")) {
    throw new Failure(
      `The database "${name}" exists, but its encryption secret is neither in the Worker nor on this machine, and a new one could not read it. Set TRIMTAB_SECRET, or choose another --name.`,
    );
  }
  return Object.fromEntries(missing.map((secret) => [secret, knownSecret(record, secret) ?? newSecret()]));
}

/** Uploads the script together with its secrets, and returns the address that wrangler reports. */
function upload(wrangler: Wrangler, folder: string, secrets: Record<string, string>): string | undefined {
  const secretsFile = join(folder, "upload.json");
  const reportFile = join(folder, "report.jsonl");
  try {
    const args = ["deploy", "--message", `Trimtab ${VERSION}`];
    if (Object.keys(secrets).length > 0) {
      writePrivateFile(secretsFile, secrets);
      args.push("--secrets-file", secretsFile);
    }
    wrangler.run(args, { WRANGLER_OUTPUT_FILE_PATH: reportFile });
    const targets = readReport(reportFile).flatMap(({ targets = [] }) => targets);
    const domain = targets.find((target) => target.includes(" (custom domain"))?.split(" ")[0];
    return domain ? `https://${domain}` : targets.find((target) => target.startsWith("https://"));
  } catch (error) {
    if (!readReport(reportFile).some(({ code }) => code === ANALYTICS_NOT_ENABLED)) throw error;
    throw new Failure(
      "This account has not enabled Analytics Engine. Enable it in Cloudflare's dashboard and deploy again, or deploy again with --no-analytics. Usage and savings come from the ledger, and work without it.",
    );
  } finally {
    for (const file of [secretsFile, reportFile]) rmSync(file, { force: true });
  }
}

/** What wrangler wrote of its run: a line of JSON for each thing that it did, or that failed. */
function readReport(file: string): { targets?: string[]; code?: unknown }[] {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
