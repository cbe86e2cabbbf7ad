// A month of work by 20 people, in some 500 conversations, played through the real gateway to the simulated provider.
import { normal } from "../../bench/holdout-traffic.ts";
import { catalogueOf } from "../../cli/eval/catalogue.ts";
import { Agent } from "../../simulator/index.ts";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { seeded } from "../../src/metering/holdout/intervals.ts";
import { newCaller } from "../support/ledger.ts";

const DAYS = 30;
const MINUTE = 60_000;
const CLIENTS = [
  { name: "review-bot", protocol: "anthropic", model: "claude-opus-5-6" },
  { name: "laptop", protocol: "anthropic", model: "claude-sonnet-5-6" },
  { name: "ci-triage", protocol: "responses", model: "gpt-6.2-sol" },
];

const PEOPLE = 20;
const SHORT_TASKS_A_DAY = 14;
const REPOS = ["checkout", "storefront", "payments-reconciliation-service", "infra"];
const TEAMS = ["payments", "search", "platform"];

const random = seeded(5);
const upTo = (limit) => Math.floor(random() * limit);
const pick = (items) => items[upTo(items.length)];
const word = () => pick("order invoice cart session refund coupon parcel ledger basket quote".split(" "));
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

const COMMANDS = {
  "npm test": () =>
    `${lines(60, (n) => ` ✓ test/${word()}/${word()}-${n}.test.ts (${1 + upTo(30)} tests) ${upTo(900)}ms`)}\n\n Test Files  60 passed (60)`,
  "grep -rn total src": () =>
    lines(
      40,
      (n) =>
        `src/checkout/pricing/step-${Math.floor(n / 8)}.ts:${n * 9 + upTo(9)}:  const ${word()}Total = ${word()}.total;`,
    ),
  "curl localhost/orders": () =>
    JSON.stringify(
      Array.from({ length: 25 }, (_, id) => ({ id, kind: word(), cents: upTo(9000), paid: true })),
      null,
      2,
    ),
  "cat src/cart.ts": () =>
    lines(220, (n) => `export const ${word()}${n} = (${word()}) => ${upTo(500)} + ${word()}.${word()};`),
  "cat src/tax.ts": () =>
    lines(160, (n) => `export function ${word()}Rate${n}() { return ${random().toFixed(4)}; }`),
};

const bash = (command) => ({ calls: [{ name: "bash", input: { command } }] });

/** The model: it mistypes one command, works for as long as its task says, and now and then retrieves. */
export function script({ turn, latest, userText, tools }) {
  const ref = latest[0]?.text.match(/ref=([^\]]+)\]/)?.[1];
  if (ref && tools.length > 1 && random() < 0.06)
    return { calls: [{ name: "trimtab_retrieve", input: { ref, lines: "1-20" } }] };
  if (turn >= Number(userText.match(/\d+/)[0])) return { text: "Done." };
  if (turn < 2 && userText.includes("script"))
    return bash(`${turn === 0 ? "python" : "python3"} tools/seed.py`);
  return bash(pick(Object.keys(COMMANDS)));
}

function run({ input: { command } }) {
  if (command.startsWith("python "))
    return { text: "Exit code 127\nbash: python: command not found", failed: true };
  return COMMANDS[command]?.() ?? "Seeded 12 tables.";
}

export async function playMonth(gateway, sim) {
  const tenant = await gateway.newTenant({
    name: "Simulated traffic",
    policy: { mode: "balanced", holdoutShare: 0.3 },
    settings: { memory: true, learn: true, originalsRetentionDays: 60 },
  });
  const callers = await Promise.all(CLIENTS.map(({ name }) => newCaller(gateway, tenant.id, "member", name)));
  const system = `You maintain a shop's checkout.\n${lines(90, (n) => `Rule ${n}: keep module ${n} covered by tests.`)}`;
  const agentOf = ({ protocol, model, tools }, key, headers = {}) =>
    new Agent({ protocol, model, tools, system, run, baseUrl: gateway.url, key, headers });
  const people = [];
  for (let n = callers.length; n < PEOPLE; n++) {
    const body = {
      name: "laptop",
      email: `engineer-${n}@example.com`,
      tags: { team: TEAMS[n % TEAMS.length] },
    };
    people.push((await gateway.api("POST", `/api/tenants/${tenant.id}/keys`, { body })).body);
  }
  const checkout = () => ({
    "x-trimtab-repo": `git.example.com/shop/${pick(REPOS)}`,
    "x-trimtab-branch": `fix/${word()}`,
  });
  /** A main conversation and a subagent. */
  async function shortSession() {
    const [{ key }, client] = [pick(people), pick(CLIENTS)];
    const headers = { ...checkout(), "x-claude-code-session-id": crypto.randomUUID() };
    const detail =
      random() < 0.2
        ? ` The ${word()} total is a cent out whenever a ${word()} is refunded in part, and support has three tickets about it.`
        : "";
    await agentOf(client, key, headers).say(
      `In 1 step, find why the ${word()} ${word()} test fails.${detail}`,
    );
    await agentOf(client, key, { ...headers, "x-claude-code-agent-id": "a" }).say(
      `In 0 steps, list the uses of ${word()}.`,
    );
  }
  const wait = (ms) => {
    sim.advanceClock(ms);
    return gateway.advanceClock(ms, { only: "WARMER" });
  };
  /** Time passes in steps, so that each renewal is sent when it is due. */
  async function pause(minutes) {
    for (let left = minutes; left > 0; left -= 4.5) await wait(Math.min(4.5, left) * MINUTE);
  }

  // The month lies ahead, because workerd would at once ring every alarm that was set in the past.
  // Work begins at 09:00 UTC, so that a day's traffic has the same date in each zone that the tests use.
  const morning = Date.parse(`${dayOf(Date.now())}T09:00Z`);
  for (let day = 1; day <= DAYS; day++) {
    await wait(morning + day * DAY_MS - gateway.now());
    const weekend = [0, 6].includes(new Date(gateway.now()).getUTCDay());
    await Promise.all(Array.from({ length: SHORT_TASKS_A_DAY / 2 }, shortSession));
    for (let task = weekend ? 4 : upTo(2); task < 6; task++) {
      const caller = callers[task % CLIENTS.length];
      const agent = agentOf(CLIENTS[task % CLIENTS.length], caller.key, checkout());
      const steps = Math.min(30, Math.round(6 * Math.exp(0.4 * normal(random))));
      const { headers } = await agent.say(
        `In ${steps} steps, fix the ${word()} ${pick(["script", "page"])} (task ${day}.${task}).`,
      );
      if (day < DAYS && random() < 0.15) {
        await pause(12);
        await agent.say(`By step ${steps + 5}, also update the docs.`);
      }
      await caller.call("PUT", `/api/conversations/${headers.get("x-trimtab-conversation-id")}/outcome`, {
        solved: random() < 0.85,
      });
    }
  }
  const upstream = (name, body) =>
    gateway.api("PUT", `/api/tenants/${tenant.id}/upstreams/${name}`, {
      body: { kind: "anthropic", credential: { type: "key", key: `made-up-${name}` }, ...body },
    });
  await upstream("spare", {});
  await upstream("anthropic", { fallbacks: ["spare"] });
  // One request is on a subscription.
  await gateway.api("POST", "/v1/messages", {
    token: "sk-ant-oat01-made-up",
    headers: { "x-trimtab-key": people[0].key, "anthropic-version": "2023-06-01" },
    body: {
      model: CLIENTS[0].model,
      max_tokens: 100,
      system,
      messages: [{ role: "user", content: "In 0 steps, say what the cart does." }],
    },
  });

  // One long conversation, kept out of the holdout. It stays warm while one call waits for
  // permission, and folds after a long pause. Its first calls are fixed, and it waits before any is old
  // enough to fold, so that renewing clearly pays.
  const { body: long } = await gateway.api("POST", `/api/tenants/${tenant.id}/keys`, {
    body: { name: "migration", policy: { holdoutShare: 0 } },
  });
  const agent = agentOf(CLIENTS[1], long.key);
  let calls = 0;
  agent.options.run = async (call) => {
    if (++calls === 6) await pause(12);
    return run(call);
  };
  sim.queue(...[...Object.keys(COMMANDS), "npm test"].map(bash));
  const { headers } = await agent.say("In 28 steps, move the checkout to the new tax tables.");
  await wait(90 * MINUTE);
  await agent.say("By step 24, also move the refunds.");
  const moving = agentOf(CLIENTS[1], long.key);
  const moved = await moving.say("In 4 steps, update the docs.");
  sim.fail(...Array(3).fill({ type: "status", status: 529, headers: { "retry-after-ms": "1" } }));
  await moving.say("By step 2, update the changelog.");
  await agentOf({ ...CLIENTS[0], tools: [{ name: "bash" }, ...catalogueOf(40)] }, long.key).say(
    "In 6 steps, check the refunds.",
  );

  await shortSession();

  for (const text of ["The staging database is reset every night.", "Run the tests with pnpm, never npm."])
    await callers[1].call("POST", "/api/memory/facts", { text, client: "claude-code" });
  await gateway.settled();
  const [foldedId, movedId] = [headers, moved.headers].map((each) => each.get("x-trimtab-conversation-id"));
  return { ...tenant, callers, foldedId, movedId };
}
