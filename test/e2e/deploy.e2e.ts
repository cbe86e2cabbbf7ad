// `trimtab deploy` and the real wrangler, against a stand-in account. The tests tell one story, in order.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { Client } from "../../cli/client.ts";
import { trimtab } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";
import { startCloudflare } from "./cloudflare.ts";
import { requireOffline } from "./offline.ts";

const state = scratchFolder();
let cloudflare: Awaited<ReturnType<typeof startCloudflare>>;
let first: { key: string; admin: string; folder: string };
let secrets: Record<string, string>;

beforeAll(async () => {
  requireOffline("test:deploy");
  cloudflare = await startCloudflare();
});
beforeEach(() => {
  Object.assign(cloudflare.account, { calls: [], failing: undefined });
});
afterAll(() => cloudflare?.stop());

const deploy = (args: string[] = [], env = {}) =>
  trimtab(["deploy", "--json", "--wait", "5", "--url", cloudflare.workerUrl, ...args], {
    env: { ...cloudflare.env, TRIMTAB_STATE: state, ...env },
  });
const writes = () => cloudflare.account.calls.filter((call) => !call.startsWith("GET"));

function succeeded({ code, stdout, stderr }) {
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("a dry run calls no account and keeps nothing", async () => {
  succeeded(await deploy(["--dry-run", "--domain", "llm.example.com"]));
  expect(cloudflare.account.calls).toEqual([]);
  expect(readdirSync(state)).toEqual([]);
});

test("without a login, it says how to get one", async () => {
  const { code, stderr } = await deploy([], { CLOUDFLARE_API_TOKEN: undefined });
  expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining("Set CLOUDFLARE_API_TOKEN") });
});

test("a first deploy that is cut short can be run again, and ends in a working gateway", async () => {
  const { account } = cloudflare;
  account.failing = /query$/;
  expect((await deploy(["--region", "aws:us-east-1", "--jurisdiction", "eu"])).code).toBe(1);
  expect(account.worker).toBeUndefined();

  // The upload is refused after wrangler has made the KV namespace.
  Object.assign(account, { failing: undefined, hasAnalytics: false });
  expect(await deploy()).toMatchObject({ code: 1, stderr: expect.stringContaining("--no-analytics") });
  expect(account).toMatchObject({ worker: undefined, namespaces: [{ title: "trimtab-originals" }] });

  const run = await deploy(["--no-analytics", "--var", "TRIMTAB_DEFAULT_UPSTREAM=http://127.0.0.1:1"]);
  first = succeeded(run);
  expect(run.stderr).toContain("Deployed to https://trimtab.example.workers.dev.");
  secrets = account.secrets;
  expect(await new Client(cloudflare.workerUrl, first.key).call("GET /api/me")).toMatchObject({
    tenantId: "team",
    role: "admin",
  });
  expect(await new Client(cloudflare.workerUrl, first.admin).all("GET /api/tenants")).toHaveLength(1);
  expect(account).toMatchObject({
    database: { name: "trimtab", jurisdiction: "eu" },
    worker: { placement: { region: "aws:us-east-1" }, limits: { cpu_ms: 300_000 } },
    schedules: [{ cron: expect.any(String) }],
  });
  expect(JSON.parse(readFileSync(join(first.folder, "deployment.json"), "utf8")).secrets).toEqual(secrets);
  expect(readdirSync(first.folder)).not.toContain("upload.json");
});

test("an upgrade keeps the stores, secrets, keys and settings, and prints no secret", async () => {
  const run = await deploy(["--domain", "llm.example.com"]);
  expect(succeeded(run).bookmark).toBe("bookmark-1");
  expect(run.stderr).toContain("Deployed to https://llm.example.com.");
  for (const secret of Object.values(secrets)) expect(run.stdout + run.stderr).not.toContain(secret);
  expect(cloudflare.account).toMatchObject({
    secrets,
    namespaces: [{ id: "kv0" }],
    domains: [{ hostname: "llm.example.com" }],
    worker: { placement: { region: "aws:us-east-1" } },
  });
  expect(writes()).not.toContain("POST /d1/database");
  expect(await new Client(cloudflare.workerUrl, first.key).call("GET /api/me")).toMatchObject({
    tenantId: "team",
  });
});

test("another machine upgrades with the operator token alone, and replaces no secret", async () => {
  cloudflare.account.hasAnalytics = true;
  succeeded(
    await deploy([], {
      TRIMTAB_STATE: scratchFolder(),
      TRIMTAB_ADMIN_TOKEN: first.admin,
      TRIMTAB_SECRET: "x".repeat(32),
    }),
  );
  expect(cloudflare.account.secrets).toEqual(secrets);
});

test("a failure to list the secrets is not taken for their absence", async () => {
  cloudflare.account.failing = /secrets$/;
  expect((await deploy([], { TRIMTAB_STATE: scratchFolder() })).code).toBe(1);
  expect(writes()).toEqual([]);
});

test("a database whose secret is lost is not given a new one", async () => {
  Object.assign(cloudflare.account, { worker: undefined, secrets: {} });
  const { code, stderr } = await deploy([], { TRIMTAB_STATE: scratchFolder() });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("Set TRIMTAB_SECRET") });
  expect(writes()).toEqual([]);
});

test("a Worker that was deleted comes back with the stores that it had", async () => {
  succeeded(await deploy(["--analytics"]));
  expect(cloudflare.account).toMatchObject({ secrets, namespaces: [{ id: "kv0" }] });
  expect(cloudflare.account.worker.bindings).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ name: "ORIGINALS", namespace_id: "kv0" }),
      expect.objectContaining({ name: "TELEMETRY" }),
    ]),
  );
});
