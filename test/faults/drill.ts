// Conversations of several tenants that run before, through and after a fault, and the damage done.
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";
import { longOutput } from "../support/work.ts";

const PROTOCOLS = ["anthropic", "chat", "responses", "gemini"];
const TENANTS = 4;
const TRIES = 3;

export const NO_DAMAGE = { failed: 0, changedPrefixes: 0, deadRefs: 0, missingRows: 0, leaks: 0 };

const refsIn = (text: string) => [...text.matchAll(/ref=(r\d+)\]/g)].map((match) => match[1]);
const wordsIn = (text: string) => new Set(text.match(/secret[a-f0-9]{8}/g));
/** Too large for D1 even when compressed, so it goes to KV. */
const bulkOutput = (word: string) =>
  Array.from({ length: 2200 }, (_, i) => `INFO ${word} job ${i} took lease ${crypto.randomUUID()}`).join(
    "\n",
  );

/** For each thing said: a call, then a retrieval from its result, then an answer. */
function model({ latest, calls, turn }, damage) {
  const [result] = latest;
  if (!result) return { calls: [{ name: "bash", input: { command: `report ${turn}` } }] };
  if (calls.at(-1).name === "trimtab_retrieve") {
    if (!/secret\w+(?:-123"| job 123 )/.test(result.text)) damage.deadRefs++;
    return { text: "Found it." };
  }
  const [ref] = refsIn(result.text);
  return ref ? { calls: [{ name: "trimtab_retrieve", input: { ref, find: "123" } }] } : { text: "No ref." };
}

export async function startDrill() {
  const sim = await startSimulator();
  const gateway = await startGateway({ upstream: sim.url });

  async function newTenant(index: number) {
    const tenant = await gateway.newTenant({ policy: { mode: "balanced", folds: false } });
    // Half of the tenants have a budget, so that their requests pass through the limiter.
    const body = { budgetUsd: index % 2 ? 1000 : null };
    await gateway.api("PATCH", `/api/tenants/${tenant.id}/limits`, { body });
    return { ...tenant, requests: 0 };
  }

  function newConversation(index: number, tenant, damage) {
    const word = `secret${crypto.randomUUID().slice(0, 8)}`;
    const outputs = [];
    const agent = new Agent({
      protocol: PROTOCOLS[Math.floor(index / 2) % PROTOCOLS.length],
      stream: index % 2 === 0,
      thinking: true,
      baseUrl: gateway.url,
      key: `sk-${word}`,
      headers: { "x-trimtab-key": tenant.key },
    });

    /** Like a real client, it sends a failed request again. */
    async function step() {
      for (let tries = 1; ; tries++) {
        try {
          tenant.requests++;
          const turn = await agent.step();
          if (turn.raw.includes("trimtab_retrieve")) damage.leaks++;
          return turn;
        } catch (error) {
          damage.failed++;
          if (process.env.TRIMTAB_TEST_LOGS) console.error(error.message, error.cause?.code);
          await drill.recovered;
          if (tries === TRIES) throw error;
        }
      }
    }

    async function round(isBulk: boolean) {
      // Every conversation opens with the same words, so that a tenant's all share one journal.
      agent.user("Check the services.");
      await step();
      const name = `${word}x${outputs.length}`;
      outputs.push(isBulk && index < TENANTS ? bulkOutput(name) : longOutput(name));
      agent.answer(outputs.at(-1));
      await step();
    }
    return { word, tenant, outputs, round };
  }

  async function audit(tenants, conversations, damage) {
    const get = (path, { key }) => gateway.api("GET", path, { token: key });
    for (const tenant of tenants) {
      const { requests } = (await get("/api/usage", tenant)).body.totals;
      damage.missingRows += Math.max(0, tenant.requests - requests);
      damage.leaks += Math.max(0, requests - tenant.requests);
    }
    for (const { word, tenant, outputs } of conversations) {
      const sent = sim.requests.filter(({ credential }) => credential === `sk-${word}`);
      const exposes = ({ text, headers }) =>
        wordsIn(text).size > 1 || /tt_|x-trimtab/.test(JSON.stringify(headers));
      damage.leaks += sent.filter(exposes).length;
      const refs = new Set(sent.flatMap(({ text }) => refsIn(text)));
      if (refs.size < outputs.length) throw new Error("An output was not shortened, so nothing was proved.");
      const stranger = tenants.find((other) => other !== tenant);
      for (const ref of refs) {
        if (!outputs.includes((await get(`/api/originals/${ref}`, tenant)).body)) damage.deadRefs++;
        if ((await get(`/api/originals/${ref}`, stranger)).status !== 404) damage.leaks++;
      }
    }
    damage.leaks += gateway.logs.filter((line) => wordsIn(line).size > 0 || line.includes("tt_")).length;
    damage.changedPrefixes = sim.totals.edited + sim.totals.rejected;
  }

  const drill = {
    sim,
    gateway,
    /** Clients wait for this before they try again. */
    recovered: undefined,
    stop: () => Promise.all([gateway.stop(), sim.stop()]),

    /** Plays three rounds of every conversation at once. `during` is given the second to run. */
    async run(count: number, during) {
      sim.reset();
      const damage = { ...NO_DAMAGE };
      sim.options.reply = (seen) => model(seen, damage);
      const tenants = await Promise.all(Array.from({ length: TENANTS }, (_, index) => newTenant(index)));
      const conversations = Array.from({ length: count }, (_, index) =>
        newConversation(index, tenants[index % TENANTS], damage),
      );
      const round = (isBulk = false) => Promise.all(conversations.map((each) => each.round(isBulk)));
      await round();
      await gateway.settled();
      await during(() => round(true));
      await round();
      // Time for the rows that had to wait.
      await gateway.advanceClock(60_000);
      await audit(tenants, conversations, damage);
      // The provider forgets these conversations, and in the next drill it would take their renewals for edits.
      for (const { id } of tenants)
        await gateway.api("PATCH", `/api/tenants/${id}/policy`, { body: { keepWarm: false } });
      return { requests: tenants.reduce((sum, { requests }) => sum + requests, 0), ...damage };
    },
  };
  return drill;
}
