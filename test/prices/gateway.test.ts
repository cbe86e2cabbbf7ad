// Prices as they reach the ledger and the budgets, from an upstream whose replies each test writes.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { afterAll, expect, it } from "vitest";
import { trimtab } from "../support/command.ts";
import { startGateway } from "../support/gateway.ts";
import { newTeam } from "../support/team.ts";

let reply = {};
const upstream = createServer((request, response) =>
  request.resume().on("end", () => {
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  }),
).listen(0, "127.0.0.1");
await once(upstream, "listening");
const origin = `http://127.0.0.1:${upstream.address().port}`;
const gateway = await startGateway({ upstream: origin });
afterAll(() => gateway.stop().then(() => upstream.close()));

const input = (name) => JSON.parse(readFileSync(new URL(`inputs/${name}`, import.meta.url), "utf8"));
const hello = (model, rest = {}) => ({
  model,
  max_tokens: 1000,
  messages: [{ role: "user", content: "Hello" }],
  ...rest,
});
const answer = (usage) => ({ content: [{ type: "text", text: "ok" }], stop_reason: "end_turn", usage });

async function post({ key }, body, { path = "/v1/messages", token = "sk-made-up" } = {}) {
  const headers = { "x-trimtab-key": key, authorization: `Bearer ${token}` };
  const response = await fetch(gateway.url + path, { method: "POST", headers, body: JSON.stringify(body) });
  await response.text();
  await gateway.settled();
  return response;
}

const report = async ({ key }, path = "") =>
  (await gateway.api("GET", `/api/usage${path}`, { token: key })).body;

it("an advisor's round is spend, but is not the gateway's overhead", async () => {
  const team = await newTeam(gateway);
  reply = input("advisor-reply.json");
  await post(team, hello("claude-haiku-4-5"));
  expect((await report(team)).totals).toMatchObject({
    costUsd: expect.closeTo(0.603, 6),
    savedUsd: expect.closeTo(0, 6),
  });
});

it("a provider's fixed overhead does not enlarge the saving on a small prompt", async () => {
  const request = input("small-prompt-request.json");
  const balanced = () => newTeam(gateway, { policy: { mode: "balanced" } });
  reply = answer({ input_tokens: 1, output_tokens: 1 });
  const { headers } = await post(await balanced(), request);
  const [before, after] = ["before", "after"].map((name) => Number(headers.get(`x-trimtab-tokens-${name}`)));

  const team = await balanced();
  reply = answer({ input_tokens: after + 350, output_tokens: 1 });
  await post(team, request);
  // Each token that was removed would have cost $3 a million.
  expect(before - after).toBeGreaterThan(10_000);
  expect((await report(team)).totals.savedUsd).toBeCloseTo(((before - after) * 3) / 1e6, 4);
});

it("a budget reserves and settles fast mode at its price", async () => {
  const team = await newTeam(gateway);
  const key = await team.newKey({ budgetUsd: 0.1 });
  // A reply of 1,000 tokens costs $0.025 at the standard speed, and $0.15 in fast mode.
  reply = answer({ input_tokens: 0, output_tokens: 500, speed: "fast" });
  expect((await post(key, hello("claude-opus-4-6", { speed: "fast" }))).status).toBe(429);
  const half = hello("claude-opus-4-6", { speed: "fast", max_tokens: 500 });
  expect((await post(key, half)).status).toBe(200);
  expect((await report(team)).totals.costUsd).toBeCloseTo(0.075, 6);
  expect((await post(key, half)).status).toBe(429);
});

it("a key with a budget can make embeddings", async () => {
  const team = await newTeam(gateway);
  reply = { data: [], usage: { prompt_tokens: 50_000, total_tokens: 50_000 } };
  const body = { model: "text-embedding-3-small", input: "Hello" };
  expect((await post(await team.newKey({ budgetUsd: 1 }), body, { path: "/v1/embeddings" })).status).toBe(
    200,
  );
  // 50,000 × $0.02 a million.
  expect((await report(team)).totals.costUsd).toBeCloseTo(0.001, 8);
});

it("a regional Vertex upstream costs a tenth more", async () => {
  const team = await newTeam(gateway);
  await team.must("PUT", "/upstreams/europe", { kind: "vertex", region: "europe-west1", baseUrl: origin });
  reply = answer({ input_tokens: 100_000, output_tokens: 1000 });
  const path =
    "/u/europe/v1/projects/p/locations/europe-west1/publishers/anthropic/models/claude-opus-5-5:rawPredict";
  await post(team, hello(undefined), { path });
  // (100,000 × 4 + 1,000 × 20) × 1.1.
  expect((await report(team)).totals.costUsd).toBeCloseTo(0.462, 6);
});

it("a subscription's value at API prices is kept apart from spend", async () => {
  const team = await newTeam(gateway);
  reply = answer({ input_tokens: 100_000, output_tokens: 1000 });
  await post(team, hello("claude-opus-5-5"), { token: "sk-ant-oat01-made-up" });
  await post(team, hello("claude-sonnet-5-5"));
  expect((await report(team)).totals).toMatchObject({
    costUsd: expect.closeTo(0.21, 6),
    subscriptionValueUsd: expect.closeTo(0.42, 6),
  });
  const { stdout } = await trimtab(["usage"], { env: { TRIMTAB_URL: gateway.url, TRIMTAB_KEY: team.key } });
  expect(stdout).toMatch(/value at API prices +\$0\.42, which is not spend/);
  expect((await report(team, "/requests")).items).toMatchObject([
    { costUsd: null, subscriptionValueUsd: expect.closeTo(0.42, 6) },
    { costUsd: expect.closeTo(0.21, 6), subscriptionValueUsd: null },
  ]);
});
