// Folds beside what clients do for themselves.
import { expect, it } from "vitest";
import { promptTokens } from "../../../simulator/index.ts";
import { bash, retrieval, source, startStage } from "../../support/stage.ts";
import { longOutput } from "../../support/work.ts";

const { sim, gateway, team, agent, begun, rows } = await startStage();

it.each([
  ["anthropic", { name: "bash" }],
  ["chat", { name: "bash", custom: true }],
  ["responses", { name: "bash", custom: true }],
])("a fold on %s takes parallel calls of %j together with their results", async (protocol, tool) => {
  const tenant = await team({ folds: true, contextWindow: 20_000, compactKeepTurns: 2 });
  const client = agent({ protocol, tenant, tools: [tool] }).user("Check.");
  const call = (n: number) => ({ name: "bash", input: tool.custom ? `job ${n}` : { command: `job ${n}` } });
  for (let n = 0; n < 21; n += 3) {
    sim.queue({ calls: [call(n), call(n + 1), call(n + 2)] });
    await client.step();
    client.answer(source(n), source(n + 1), source(n + 2));
  }
  await client.step();
  const { calls, results } = sim.seen;
  expect(calls.length).toBeLessThan(21);
  expect(results.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
  expect(sim.totals.rejected).toBe(0);
});

it("an agent that compacts late, because views keep its usage low, still has room to, and is then followed", async () => {
  sim.options.contextWindow = 20_000;
  const tenant = await team({ folds: true, contextWindow: 20_000 });
  const client = await begun({
    protocol: "anthropic",
    tenant,
    headers: { "user-agent": "claude-cli/2.1.0" },
  });
  for (const word of ["host", "queue", "disk"]) {
    sim.queue({ calls: [bash(word)] });
    await client.step();
    client.answer(longOutput(word));
  }
  const summary = await client.fork().say("Write a detailed summary of the conversation.");
  expect(Number(summary.headers.get("x-trimtab-tokens-before"))).toBeGreaterThan(40_000);
  expect(promptTokens(summary.usage)).toBeLessThan(5000);

  const lookUp = retrieval(sim.seen);
  await gateway.settled();
  client.messages = [];
  sim.queue({ calls: [lookUp] });
  await client.say(`So far: ${summary.text}`);
  expect(sim.seen.calls).toMatchObject([lookUp]);
  expect(sim.seen.results[0].text).toContain("service-123");
  expect(sim.totals.rejected).toBe(0);
});

it.each([
  ["", "window"],
  ["context-1m-2025-08-07", undefined],
])("with the betas %j, a long prompt's reason to fold is %s", async (beta, reason) => {
  const tenant = await team({ folds: true, compactAt: 0.05, compactKeepTurns: 1 });
  const options = {
    protocol: "anthropic",
    model: "claude-haiku-4-5",
    tenant,
    headers: { "anthropic-beta": beta },
  };
  const client = agent(options);
  sim.options.reply = ({ turn }) => ({ text: source(turn) });
  const replies = [];
  for (let turn = 0; turn < 9; turn++) replies.push(await client.say(`Part ${turn}.`));
  expect((await rows(replies[0], tenant)).find(({ fold }) => fold)?.fold.reason).toBe(reason);
});
