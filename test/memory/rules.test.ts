import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Agent } from "../../simulator/index.ts";
import { trimtab } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";
import { useSimulatedGateway } from "../support/simulated.ts";
import { dumpDatabase, newTeam } from "../support/team.ts";

const { sim, gateway } = await useSimulatedGateway();

const STUMBLES = ["python a.py", "python3 a.py"];
const outputs = [];

async function converse(key, commands, protocol = "anthropic") {
  sim.queue(...commands.map((command) => ({ calls: [{ name: "bash", input: { command } }] })), {
    text: "Done.",
  });
  outputs.push(...commands.map((it) => (it.startsWith("python ") ? "sh: python: command not found" : "ok")));
  const agent = new Agent({
    ...{ protocol, baseUrl: gateway.url, headers: { "x-trimtab-key": key }, run: () => outputs.shift() },
    system: `Working directory: /home/me/shop\n${"Take care. ".repeat(500)}`,
  });
  await agent.say(`Task ${crypto.randomUUID()}`);
  await gateway.settled();
}

const rulesOf = async (token, query = "") =>
  (await gateway.api("GET", `/api/rules${query}`, { token })).body.items;

it("learns nothing for a tenant that has not turned it on", async () => {
  const team = await newTeam(gateway);
  await converse(team.key, STUMBLES);
  expect(await rulesOf(team.key, "?status=all")).toEqual([]);
  expect((await dumpDatabase(gateway)).learn_conversations).toEqual([]);
});

it("proposes a lesson seen twice, lets an admin approve it, applies it, and reports the effect", async () => {
  const team = await newTeam(gateway, { settings: { learn: true } });
  const member = (await team.newKey()).key;
  await converse(member, STUMBLES);
  expect(await rulesOf(team.key)).toEqual([]);
  await converse(member, STUMBLES, "chat");
  await converse(member, STUMBLES, "responses");

  const [rule] = await rulesOf(team.key);
  expect(rule).toMatchObject({
    status: "proposed",
    project: "shop",
    text: "Run `python3`, not `python`.",
    failures: 3,
  });
  expect(rule.evidence[0]).toMatchObject({ failedCall: "bash python a.py", fix: ["bash python3 a.py"] });
  expect(rule.wastedTokens).toBeGreaterThan(rule.rentTokens);
  expect([await rulesOf(member), await rulesOf(gateway.key)]).toEqual([[], []]);

  const review = (token) =>
    gateway.api("PATCH", `/api/rules/${rule.id}`, { token, body: { text: "Use python3." } });
  expect([(await review(member)).status, (await review(gateway.key)).status]).toEqual([403, 404]);
  expect((await review(team.key)).body).toMatchObject({
    status: "approved",
    decidedBy: "admin",
    effect: null,
  });
  const stored = JSON.stringify(await dumpDatabase(gateway));
  expect(stored).not.toContain("python");
  expect(stored).toMatch(/evidence\.read.*rule\.review/);

  const file = join(scratchFolder(), "AGENTS.md");
  const args = ["learn", "--gateway", "--apply", "--yes", "--project", "shop", "--file", file];
  await trimtab(args, { gateway: { url: gateway.url, key: member } });
  expect(readFileSync(file, "utf8")).toContain("\n- Use python3.\n");

  for (let n = 0; n < 4; n++) await converse(member, []);
  const effect = {
    before: { conversations: 3, affected: 3 },
    after: { conversations: 4, affected: 0 },
    verdict: "rarer",
  };
  expect(await rulesOf(member)).toMatchObject([{ evidence: [], effect }]);

  await gateway.api("DELETE", `/api/conversations/${rule.evidence[0].conversation}`, { token: team.key });
  expect(await rulesOf(team.key)).toMatchObject([{ failures: 2 }]);
  await gateway.advanceClock(31 * 86_400_000);
  await gateway.cron();
  expect(await rulesOf(team.key)).toMatchObject([{ status: "approved", failures: 0, evidence: [] }]);
});
