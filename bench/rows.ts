// What a request costs in each store: rows written, calls made and bytes kept, with tags, a budget and renewals on.
// Usage: node bench/rows.ts [--detail] [--no-renewals] [--edits]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ManualClock } from "../cli/local/clock.ts";
import { startLocalGateway } from "../cli/local/gateway.ts";
import { bundleWorker } from "../cli/worker-script.ts";
import { readWranglerConfig } from "../cli/wrangler-config.ts";
import { Agent, partsOf, startSimulator } from "../simulator/index.ts";
import { DAY_MS } from "../src/days.ts";
import { exchange } from "./gateway/traffic.ts";

const { values: flags } = parseArgs({
  options: {
    /** Lists the rows of each statement. */
    detail: { type: "boolean" },
    "no-renewals": { type: "boolean" },
    /** The client shortens an old result on every turn, as Gemini CLI does in a long history. */
    edits: { type: "boolean" },
  },
});

const ENGINEERS = 4;
const TURNS = 50;
const TURN_MS = 20_000;
/** In recorded sessions, one request in 25 follows a pause that outlasts the cache. */
const PAUSE = { everyTurns: 25, ms: 12 * 60_000 };
const EDITED_TURNS_BACK = 15;
/** By then requests, conversations, originals and journals have all been deleted. */
const EXPIRY_MS = 200 * DAY_MS;

type Figures = Record<string, number>;
type Count = Record<"rows" | "calls" | "bytes", Figures>;

const config = readWranglerConfig();
config.kv_namespaces.push({ binding: "MANUAL_CLOCK" });
const sim = await startSimulator({ now: () => clock.now, keep: 1 });
const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-rows-"));
const gateway = await startLocalGateway({
  config,
  script: await bundleWorker(config, "bench/rows-worker.ts"),
  port: 0,
  stateFolder,
  vars: { TRIMTAB_DEFAULT_UPSTREAM: sim.url },
  onLog: (line) => console.error(line),
});
// A morning that is still to come, so that every run falls in one day and no real alarm rings.
const clock: ManualClock = new ManualClock(gateway.url, (Math.floor(Date.now() / DAY_MS) + 1.25) * DAY_MS);

async function api<Answer>(path: string, fields?: object): Promise<Answer> {
  const headers = { authorization: `Bearer ${gateway.adminToken}`, "content-type": "application/json" };
  const method = fields ? "POST" : "GET";
  const response = await fetch(gateway.url + path, { method, headers, body: JSON.stringify(fields) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Answer;
}

async function checkCounter(): Promise<void> {
  const { rows } = await api<Count>("/__probe");
  if (rows["D1: INTO probe"] !== 16 || !rows["D1: DELETE FROM probe"])
    throw new Error(`Indexes, triggers or deletions are not counted: ${JSON.stringify(rows)}`);
}

/** Rows and calls are those since the last time. */
async function measure(): Promise<Count> {
  await clock.advance(0);
  const count = await api<Count>("/__count");
  count.bytes.D1 = (await gateway.db.prepare("SELECT 1").run()).meta.size_after;
  return count;
}

async function newEngineer(tenantId: string, name: string): Promise<Agent> {
  const { key } = await api<{ key: string }>(`/api/tenants/${tenantId}/keys`, { name, role: "member" });
  return new Agent({
    protocol: "anthropic",
    model: "claude-sonnet-4-6",
    baseUrl: gateway.url,
    stream: true,
    headers: { "x-trimtab-key": key, "x-trimtab-tags": "team=shop" },
    // Coding agents send about 50 KB before the first message.
    system: "You are a coding agent, and you work with care. ".repeat(1000),
    tools: ["Bash", "Read"].map((tool) => ({ name: tool, description: tool, schema: { type: "object" } })),
  }).user(`Fix the checkout for ${name}.`);
}

async function takeTurn(agent: Agent, { call, result }: ReturnType<typeof exchange>): Promise<void> {
  sim.queue({ calls: [{ name: call.name, input: call.input }] });
  await agent.step();
  agent.answer(result);
  const old = partsOf(agent.messages.at(-1 - 2 * EDITED_TURNS_BACK)?.parts ?? [], "result");
  if (flags.edits) for (const part of old) part.text = `${part.text.slice(0, 200)} (shortened)`;
}

async function work(engineers: Agent[]): Promise<void> {
  for (let turn = 1; turn <= TURNS; turn++) {
    // No two results are alike, so that no original is stored already.
    for (const [i, agent] of engineers.entries()) await takeTurn(agent, exchange(i * TURNS + turn));
    await clock.advance(turn % PAUSE.everyTurns === 0 ? PAUSE.ms : TURN_MS);
  }
  // Nobody comes back, so the renewals run out.
  await clock.advance(DAY_MS / 2);
  await gateway.sweep();
}

function print(before: Count, after: Count, expired: Count): void {
  const requests = ENGINEERS * TURNS;
  const sum = (figures: Figures, start: string): number =>
    Object.entries(figures).reduce((total, [name, n]) => total + (name.startsWith(start) ? n : 0), 0) /
    requests;
  const line = (label: string, start: string): string => {
    const counts = [after.rows, expired.rows, after.calls].map((each) => sum(each, start).toFixed(2));
    const bytes = Math.round(sum(after.bytes, start) - sum(before.bytes, start));
    return `| ${[label, ...counts, bytes].join(" | ")} |`;
  };
  const names = [...new Set([...Object.keys(after.rows), ...Object.keys(expired.rows)])].sort();
  const listed = flags.detail ? names : new Set(names.map((name) => name.replace(/:.*/, "")));
  console.log(`\nFor each of ${requests} requests, with its share of alarms, sweeps and renewals:\n`);
  console.log(
    "| Store | Rows written | Rows deleted on expiry | Calls | Bytes kept |\n|---|---:|---:|---:|---:|",
  );
  for (const name of listed) console.log(line(name, name));
  console.log(line("All", ""));
}

try {
  await clock.advance(0);
  await checkCounter();
  const policy = { mode: "balanced", ...(flags["no-renewals"] && { keepWarm: false }) };
  const tenant = await api<{ id: string }>("/api/tenants", {
    name: "rows",
    policy,
    limits: { budgetUsd: 1000 },
  });
  const engineers: Agent[] = [];
  for (let i = 0; i < ENGINEERS; i++) engineers.push(await newEngineer(tenant.id, `engineer ${i}`));
  const before = await measure();
  await work(engineers);
  const { totals } = await api<{ totals: Figures }>(`/api/usage?tenantId=${tenant.id}`);
  if (totals.requests !== ENGINEERS * TURNS) throw new Error(`The ledger has ${totals.requests} requests.`);
  const after = await measure();
  await clock.advance(EXPIRY_MS);
  await gateway.sweep();
  print(before, after, await measure());
  console.log(`\nThe gateway sent ${sim.totals.requests - totals.requests} renewals.`);
} finally {
  await gateway.stop();
  await sim.stop();
  rmSync(stateFolder, { recursive: true });
}
