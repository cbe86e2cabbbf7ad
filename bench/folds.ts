// What folds do for a read-heavy agent, through the real gateway to the simulator.
import { Agent, promptTokens, startSimulator } from "../simulator/index.ts";
import { startTrimtab } from "./gateway/targets.ts";
import { exchange } from "./gateway/traffic.ts";

const WINDOW = 64_000;
const COMPACT_AT = 0.75;
const READS_PER_EDIT = 6;
const BILLED_CALLS = 40;
const MOST_CALLS = 2000;

const POLICIES: Record<string, object> = {
  "no folds": { folds: false },
  priced: { collapse: "priced" },
  always: { collapse: "always" },
};

const sim = await startSimulator({ keep: 1 });
const gateway = await startTrimtab(sim.url);
const tools = ["Read", "Edit"].map((name) => ({ name, description: name, schema: { type: "object" } }));

async function begin(policy: object): Promise<Agent> {
  const response = await fetch(`${gateway.url}/api/tenants/local/policy`, {
    method: "PATCH",
    headers: { authorization: `Bearer ${gateway.key}` },
    body: JSON.stringify({ folds: true, collapse: "priced", contextWindow: WINDOW, ...policy }),
  });
  if (!response.ok) throw new Error(await response.text());
  sim.reset();
  const agent = new Agent({ protocol: "anthropic", baseUrl: gateway.url, headers: gateway.headers, tools });
  return agent.user(`Find why checkout rounds twice. ${crypto.randomUUID()}`);
}

/** The model makes its nth call: a read of a new file of about 1,000 tokens, or now and then an edit. */
async function call(
  agent: Agent,
  n: number,
  edits = n % (READS_PER_EDIT + 1) === READS_PER_EDIT,
): Promise<void> {
  const read = exchange(2 * (edits ? n - 1 : n));
  const edit = { name: "Edit", input: { ...read.call.input, old_string: "load(", new_string: "fetch(" } };
  sim.queue({ calls: [edits ? edit : read.call] });
  await agent.step();
  agent.answer(edits ? "The file has been updated." : read.result);
}

async function measure(policy: object): Promise<{ calls: number; usd: number; rewrites: number }> {
  const agent = await begin(policy);
  let [calls, usd, rewrites] = [0, 0, 0];
  for (; calls < MOST_CALLS; calls++) {
    await call(agent, calls);
    if (calls === BILLED_CALLS) [usd, rewrites] = [sim.bill().usd, sim.totals.edited];
    const isFull = promptTokens(sim.last.usage) > WINDOW * COMPACT_AT;
    if (isFull || sim.last.text.includes("were compacted into this summary")) break;
  }
  return { calls, usd, rewrites };
}

const table: Record<string, object> = {};
let plain: Awaited<ReturnType<typeof measure>> | undefined;
for (const [name, policy] of Object.entries(POLICIES)) {
  const run = await measure(policy);
  plain ??= run;
  table[name] = {
    "calls before compaction": run.calls,
    "× no folds": Number((run.calls / plain.calls).toFixed(1)),
    [`bill for ${BILLED_CALLS} calls, × no folds`]: Number((run.usd / plain.usd).toFixed(2)),
    "cache rewrites in those": run.rewrites,
  };
}
console.table(table);

const agent = await begin({ collapse: "always" });
for (let n = 0; n < 18; n++) await call(agent, n, false);
const { headers } = await agent.step();
const [before = 0, after = 0] = ["before", "after"].map((name) =>
  Number(headers.get(`x-trimtab-tokens-${name}`)),
);
console.log(
  `18 reads collapse from ${before} tokens to ${after}: ${Math.round(100 - (100 * after) / before)}% go.`,
);
await Promise.all([gateway.stop(), sim.stop()]);
