// The rows that a request writes and the bytes that it leaves, in each store, with tags, a budget and renewals on.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startLocalGateway } from "../cli/local/gateway.ts";
import { bundleWorker } from "../cli/worker-script.ts";
import { readWranglerConfig } from "../cli/wrangler-config.ts";
import { bodyOf, exchange, history, messagesOf } from "./gateway/traffic.ts";
import { Upstream } from "./gateway/upstream.ts";

const CONVERSATIONS = 5;
const TURNS = 30;

type ByStore = Record<string, number>;

const config = readWranglerConfig();
const upstream = await new Upstream().listen();
const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-rows-"));
const gateway = await startLocalGateway({
  config,
  script: await bundleWorker(config, "bench/rows-worker.ts"),
  port: 0,
  stateFolder,
  vars: { TRIMTAB_DEFAULT_UPSTREAM: upstream.url },
  onLog: (line) => console.error(line),
});

async function send(path: string, init: RequestInit = {}): Promise<string> {
  const response = await fetch(gateway.url + path, init);
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
  return text;
}

async function create(path: string, fields: object): Promise<{ id: string; key: string }> {
  const headers = { authorization: `Bearer ${gateway.adminToken}`, "content-type": "application/json" };
  return JSON.parse(await send(path, { method: "POST", headers, body: JSON.stringify(fields) }));
}

/** Waits for the work that follows a response. The rows are those written since the last call. */
async function measure(): Promise<{ rows: ByStore; bytes: ByStore }> {
  const { rows, objectBytes } = JSON.parse(await send("/__rows"));
  const { meta } = await gateway.db.prepare("SELECT 1").run();
  return { rows, bytes: { D1: meta.size_after, ...objectBytes } };
}

async function converse(key: string): Promise<void> {
  const messages = history(0);
  const headers = {
    "content-type": "application/json",
    "x-api-key": "made-up",
    "x-trimtab-key": key,
    "x-trimtab-tags": "team=shop",
  };
  for (let turn = 0; turn < TURNS; turn++) {
    const next = exchange(exchanges++);
    upstream.call = next.call;
    await send("/v1/messages", { method: "POST", headers, body: new Uint8Array(bodyOf(messages)) });
    messages.push(...messagesOf(next));
  }
}

/** No two results are alike, so that no original is stored already. */
let exchanges = 0;

try {
  const tenant = await create("/api/tenants", {
    name: "rows",
    policy: { mode: "balanced" },
    limits: { budgetUsd: 1000 },
  });
  const { key } = await create(`/api/tenants/${tenant.id}/keys`, { name: "rows", role: "member" });
  await converse(key);
  const before = await measure();
  for (let done = 0; done < CONVERSATIONS; done++) await converse(key);
  const after = await measure();

  const requests = CONVERSATIONS * TURNS;
  console.log(`\nEach of ${requests} requests, before anything expires and is deleted:\n`);
  console.log("| Store | Rows written | Bytes kept |\n|---|---:|---:|");
  for (const [store, rows] of Object.entries(after.rows).sort()) {
    const bytes = (after.bytes[store] ?? 0) - (before.bytes[store] ?? 0);
    console.log(`| ${store} | ${(rows / requests).toFixed(1)} | ${Math.round(bytes / requests)} |`);
  }
} finally {
  await gateway.stop();
  upstream.stop();
  rmSync(stateFolder, { recursive: true });
}
