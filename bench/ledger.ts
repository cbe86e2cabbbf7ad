// How long reports and pages take at a million ledger rows, against ten thousand and against a plain scan.
// Usage: node bench/ledger.ts [rows]
import { globSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { type LocalGateway, startLocalGateway } from "../cli/local/gateway.ts";
import { workerScript } from "../cli/worker-script.ts";
import { readWranglerConfig } from "../cli/wrangler-config.ts";
import { COMPRESSOR_NAMES } from "../src/compress/types.ts";
import { DAY_MS } from "../src/days.ts";
import { type LedgerEntry, MISS_CAUSES } from "../src/metering/entry.ts";
import { seeded } from "../src/metering/holdout/intervals.ts";
import { BATCH_ROWS, ROLL_UP } from "../src/metering/roll-up.ts";
import { insertOf } from "../src/metering/writes.ts";

const LARGE = Number(process.argv[2] ?? 1_000_000);
const SMALL = 10_000;
const KEYS = 50;
const MODELS = ["claude-opus-5-6", "claude-sonnet-5-6", "gpt-6.2-sol"];
const TURNS = 25;
/** So that every row is within the pages' default period. */
const SPAN_MS = 29 * DAY_MS;
const RUNS = 5;

const random = seeded(1);
const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)] as T;

/** One request in three has a view, one in ten misses the cache, and every conversation is in the holdout. */
function entryAt(index: number, rows: number, start: number): LedgerEntry {
  const conversation = Math.floor(index / TURNS);
  const view = { ref: `r${index}`, tool: "Bash", lossy: true, tokensBefore: 4000, tokensAfter: 600 };
  return {
    id: `req_${crypto.randomUUID()}`,
    at: Math.round(start + (index / rows) * SPAN_MS),
    tenantId: "local",
    ownerId: `own_${String(conversation % KEYS).padStart(22, "0")}`,
    keyId: `key_${String(conversation % KEYS).padStart(22, "0")}`,
    conversationId: `conv_${String(conversation).padStart(32, "0")}`,
    turn: index % TURNS,
    upstream: "anthropic",
    protocol: "anthropic",
    client: "claude-code",
    model: MODELS[conversation % MODELS.length] as string,
    mode: "balanced",
    group: conversation % 7 === 0 ? "holdout" : "treated",
    arm: undefined,
    status: 200,
    outcome: "complete",
    estimated: false,
    subscription: false,
    usage: {
      input: 5,
      cacheRead: Math.round(random() * 90_000),
      cacheWrite: 2000,
      cacheWrite1h: 0,
      output: 400,
    },
    costUsd: random() / 10,
    tokensBefore: 60_000,
    tokensAfter: 47_000,
    savings: {
      compression: random() / 100,
      folds: random() / 100,
      stabilisation: 0,
      lifetime: 0,
      overhead: -1e-5,
    },
    views: random() < 1 / 3 ? [{ ...view, compressor: pick(COMPRESSOR_NAMES) }] : [],
    retrievals: 0,
    repeatedCalls: 0,
    fold: undefined,
    miss:
      random() < 0.1
        ? { cause: pick(MISS_CAUSES), place: "system", tokens: 9000, lostUsd: random() }
        : undefined,
    pauseMs: 4000,
    hints: [],
    notices: [],
    latencyMs: 900,
  };
}

/** Runs the ledger's own statements on the stopped gateway's file, which is far quicker than through D1. */
function fill(stateFolder: string, rows: number): { bytes: number } {
  const files = globSync(join(stateFolder, "**/d1/**/*.sqlite"));
  const file = files.find((name) => !name.endsWith("metadata.sqlite")) as string;
  const db = new DatabaseSync(file);
  const start = Date.now() - SPAN_MS;
  const insert = db.prepare(insertOf(entryAt(0, rows, start)).sql);
  db.exec("PRAGMA cache_size = -500000; BEGIN");
  for (let index = 0; index < rows; index++) insert.run(...insertOf(entryAt(index, rows, start)).params);
  for (let done = 0; done < rows; done += BATCH_ROWS) db.exec(ROLL_UP.join(";"));
  db.exec("COMMIT");
  db.close();
  return { bytes: statSync(file).size };
}

async function medianMs(task: () => Promise<unknown>): Promise<number> {
  await task();
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    await task();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[Math.floor(RUNS / 2)] as number;
}

function tasksOf({ url, key, db }: LocalGateway, cookie: string): Record<string, () => Promise<unknown>> {
  const get = (path: string, headers: Record<string, string>) => async (): Promise<string> => {
    const response = await fetch(url + path, { headers, redirect: "error" });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.text();
  };
  const page = (path: string): (() => Promise<string>) => get(`/dashboard/tenants/local${path}`, { cookie });
  const scan = "SELECT at / 86400000, total(cost_usd), total(compression_usd) FROM ledger GROUP BY 1";
  return {
    "GET /api/usage": get("/api/usage", { authorization: `Bearer ${key}` }),
    Overview: page(""),
    Conversations: page("/conversations"),
    "Conversations by cost": page("/conversations?sort=cost"),
    "One conversation": page(`/conversations/conv_${"0".repeat(32)}`),
    "Cache misses": page("/misses"),
    Holdout: page("/holdout"),
    "For scale: two daily sums from the ledger": () => db.prepare(scan).all(),
  };
}

const config = readWranglerConfig();
const script = await workerScript(config);

async function measure(rows: number): Promise<Map<string, number>> {
  const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-bench-"));
  const vars = { TRIMTAB_DEFAULT_UPSTREAM: "http://127.0.0.1:1" };
  const start = (): Promise<LocalGateway> =>
    startLocalGateway({ config, script, port: 0, stateFolder, vars, onLog() {} });
  let gateway: LocalGateway | undefined;
  try {
    await (await start()).stop();
    const { bytes } = fill(stateFolder, rows);
    console.log(`${rows} requests take ${Math.round(bytes / rows)} bytes each, with indexes and roll-ups.`);
    gateway = await start();
    const body = JSON.stringify({ token: gateway.key });
    const session = await fetch(`${gateway.url}/api/session`, {
      method: "POST",
      headers: { origin: gateway.url },
      body,
    });
    const times = new Map<string, number>();
    for (const [name, task] of Object.entries(tasksOf(gateway, session.headers.get("set-cookie") ?? "")))
      times.set(name, await medianMs(task));
    return times;
  } finally {
    await gateway?.stop();
    rmSync(stateFolder, { recursive: true, force: true });
  }
}

const small = await measure(SMALL);
const large = await measure(LARGE);
console.table(
  [...large].map(([name, ms]) => ({
    name,
    [`ms at ${SMALL}`]: Math.round(small.get(name) ?? 0),
    [`ms at ${LARGE}`]: Math.round(ms),
    ratio: Number((ms / (small.get(name) ?? 1)).toFixed(1)),
  })),
);
