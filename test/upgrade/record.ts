// Records this version's stored state for every later one to open: node test/upgrade/record.ts VERSION
import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";
import { scratchFolder } from "../support/scratch.ts";
import { newTeam } from "../support/team.ts";
import { longOutput } from "../support/work.ts";
import { forwardedFor, pack, RELEASES, save, unpack } from "./snapshot.ts";

const [version] = process.argv.slice(2);
if (!version) throw new Error("Name the version, as in: node test/upgrade/record.ts 0.1.0");

/** The runtime rings alarms by the real clock, so the state is dated where that will not catch up. */
const at = Date.UTC(2090, 0, 5, 12);
const CLIENTS = [
  { protocol: "anthropic", thinking: true, stream: true },
  { protocol: "anthropic", careless: true },
  { protocol: "chat", careless: true, stream: true },
  { protocol: "responses", thinking: true, codex: true },
  { protocol: "gemini", thinking: true },
  { protocol: "converse", host: "bedrock" },
];
const tools = ["bash", "grep"].map((name) => ({ name, description: name, schema: { type: "object" } }));
const bash = (command: string) => ({ name: "bash", input: { command } });
const lines = (count: number, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
const source = (n: number) => lines(60, (i) => `export const fee${n}x${i} = total * ${n * 997 + i}; // café`);
const retrieval = ({ latest }) => ({
  name: "trimtab_retrieve",
  input: { ref: /ref=(\w+)\]/.exec(latest[0].text)[1], find: "-123" },
});

const sim = await startSimulator();
const first = await startGateway({ upstream: sim.url, at });
const team = await newTeam(first, {
  // Renewals would bridge the pause below, which is there to make the cache cold enough for a fold.
  policy: { mode: "balanced", brevity: true, keepWarm: false },
  settings: { memory: true },
});
await first.api("PATCH", `${team.path}/limits`, { body: { budgetUsd: 100 } });

/** Leaves a fold, a lossy view, a reference, a hidden round and an unanswered call beside a retrieval. */
async function converse(options) {
  const sent = [];
  const agent = new Agent({
    ...options,
    tools,
    baseUrl: first.url,
    headers: { "x-trimtab-key": team.key, "x-trimtab-tags": "team=fees" },
    fetch(url, { headers, body, ...rest }) {
      sent.push({ path: url.slice(first.url.length), headers, body });
      return fetch(url, { headers, body, ...rest });
    },
  }).user(`Fix the fees, in ${JSON.stringify(options)}.`);
  const run = async (output: string, ...replies) => {
    sim.queue(...replies);
    await agent.step();
    agent.answer(output);
  };
  for (let n = 0; n < 10; n++) await run(source(n), { calls: [bash(`./print ${n}`)] });
  await agent.step();
  await first.advanceClock(70 * 60_000);
  agent.user("Now the services.");
  await run(source(9), { calls: [bash("./print 9 again")] });
  await run(longOutput("service"), { calls: [bash("services")] });
  await run(longOutput("queue"), (seen) => ({ calls: [retrieval(seen)] }), { calls: [bash("queues")] });
  await run("ok", (seen) => ({ calls: [retrieval(seen), bash("true")] }));
  const last = { request: sent.at(-1), forwarded: sim.last.text };
  const next = { request: { ...sent.at(-1), body: JSON.stringify(agent.body()) } };
  return { name: `${options.careless ? "careless " : ""}${options.protocol}`, last, next };
}

const conversations = [];
for (const options of CLIENTS) conversations.push(await converse(options));
// A later version may time its folds better, which would be no break.
await team.must("PATCH", "/policy", { folds: false });

const call = (method, path, body) => first.api(method, path, { token: team.key, body });
const inKv = lines(1500, (i) => `INFO job ${i} took lease ${hash("md5", `${i}`)}${hash("sha1", `${i}`)}`);
const { ref } = (await call("POST", "/api/compress", { text: inKv })).body;
await call("POST", "/api/memory/facts", { text: "Fees are rounded in billing.ts." });
const credential = { type: "key", key: "sk-made-up" };
await team.must("PUT", "/upstreams/own", {
  kind: "compatible",
  baseUrl: "https://models.example.com",
  credential,
});
// The copy in D1 that bridges KV's delay is swept.
await first.advanceClock(2 * 60 * 60_000);
await first.cron();
const { totals } = (await call("GET", "/api/usage")).body;
if (totals.folds < CLIENTS.length)
  throw new Error("A conversation has no fold, so its format would go untested.");

const now = first.now();
await first.halt();
const files = pack(first.stateFolder);
const second = await startGateway({
  upstream: sim.url,
  at: now,
  stateFolder: unpack(files, scratchFolder()),
});
for (const { next } of conversations) next.forwarded = await forwardedFor(next.request, second, sim);
await Promise.all([second.stop(), sim.stop()]);
rmSync(first.stateFolder, { recursive: true });

const originals = { [ref]: inKv };
const facts = { now, key: team.key, tenantId: team.id, totals, originals };
save(join(RELEASES, `${version}.json.br`), { ...facts, conversations, files });
