// Backs up and restores a local gateway as docs/operations.md says to, through the real command.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { cpSync, globSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, afterEach, expect, test } from "vitest";
import { Client } from "../../cli/client.ts";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { spawnTrimtab, whenReady } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";
import { longOutput } from "../support/work.ts";

const CREDENTIAL = "sk-made-up";
const sim = await startSimulator({ keys: [CREDENTIAL] });
const [original, archive] = [scratchFolder(), join(scratchFolder(), "backup.tgz")];
let running: Awaited<ReturnType<typeof serve>>;

async function serve(state: string) {
  const child = spawnTrimtab(["serve", "--port", "0", "--state", state, "--upstream", sim.url]);
  const exited = once(child, "exit");
  const { url, key } = await whenReady(child);
  const stop = () => child.kill() && exited;
  return { url, key, stop, client: new Client(url, key).about({ tenantId: "local" }) };
}

function unpacked(): string {
  const folder = scratchFolder();
  execFileSync("tar", ["-xzf", archive, "-C", folder]);
  return folder;
}

const newAgent = (key: string) =>
  new Agent({
    protocol: "anthropic",
    thinking: true,
    baseUrl: "http://gateway.invalid",
    key,
    run: ({ input }) => longOutput(input.command),
    // Every start has another port.
    fetch: (url, init) => fetch(running.url + new URL(url).pathname, init),
  });

/** A turn with a shortened result and a hidden retrieval, which only the journal can put back. */
async function turn(agent: Agent, word: string) {
  sim.queue({ calls: [{ name: "bash", input: { command: word } }] }, ({ latest }) => ({
    calls: [
      { name: "trimtab_retrieve", input: { ref: /ref=(\w+)\]/.exec(latest[0].text)[1], find: "-123" } },
    ],
  }));
  await agent.say(`List every ${word}.`);
}

/** Continues a copy of the conversation, and says whether the provider saw its history change. */
async function keepsItsPrefix(agent: Agent) {
  const before = sim.totals.edited + sim.totals.rejected;
  await agent.fork().say("Go on.");
  return sim.totals.edited + sim.totals.rejected === before;
}

/** Too large for D1 even when compressed, so it goes to KV. */
const large = (word: string) =>
  Array.from({ length: 1500 }, (_, i) => `INFO job ${i} took lease ${hash("sha256", word + i)}`).join("\n");

const store = async (text: string) =>
  (await running.client.call("POST /api/compress", { body: { text } })).ref;
const read = async (ref: string) => (await running.client.send("GET /api/originals/{ref}", { ref })).text();
const requests = async () => (await running.client.call("GET /api/usage")).totals.requests;
const recall = async () =>
  (await running.client.call("POST /api/memory/recall", { body: { query: "rounding" } })).text;

/** Does some work, takes the backup, and does some more. */
async function workAroundBackup() {
  running = await serve(original);
  await running.client.call("PUT /api/tenants/{tenantId}/upstreams/{name}", {
    name: "anthropic",
    body: { credential: { type: "key", key: CREDENTIAL } },
  });
  const body = { name: "member", budgetUsd: 100 };
  const member = await running.client.call("POST /api/tenants/{tenantId}/keys", { body });
  await running.client.call("POST /api/memory/facts", { body: { text: "Fees are rounded in billing.ts." } });
  const agent = newAgent(running.key);
  await turn(agent, "queue");
  const refs = { inD1: await store(longOutput("small")), inKv: await store(large("first")) };
  const saved = { key: running.key, member, agent: agent.fork(), ...refs };
  await running.stop();
  execFileSync("tar", ["-czf", archive, "-C", original, "."]);

  running = await serve(original);
  await turn(agent, "service");
  await newAgent(member.key).say("Spend something.");
  const later = { agent, spentUsd: sim.last.usd, ref: await store(large("second")) };
  await running.client.send("DELETE /api/tenants/{tenantId}/keys/{keyId}", { keyId: member.id });
  await running.stop();
  return { saved, later };
}

const { saved, later } = await workAroundBackup();
afterEach(() => running.stop());
afterAll(() => sim.stop());

test("a restored folder has its keys, ledger, originals and facts, and its conversations go on unchanged", async () => {
  const state = unpacked();
  // A new large original has a copy in D1 for a while, which would hide the loss of KV.
  const d1 = new DatabaseSync(globSync(join(state, "stores/d1/*/[0-9a-f]*.sqlite"))[0]);
  expect(d1.prepare("DELETE FROM original_bridges").run().changes).toBe(1);
  d1.close();

  running = await serve(state);
  expect(running.key).toBe(saved.key);
  expect(await requests()).toBe(2);
  expect(await read(saved.inD1)).toBe(longOutput("small"));
  expect(await read(saved.inKv)).toBe(large("first"));
  expect(await recall()).toContain("billing.ts");
  expect(await keepsItsPrefix(saved.agent)).toBe(true);

  // This one went further than the backup knows, so its later retrieval is gone.
  expect(await keepsItsPrefix(later.agent)).toBe(false);
  expect(sim.last.text).not.toContain("signature");
});

test("restoring D1 alone, as Time Travel does, undoes a revocation and leaves conversations whole", async () => {
  const state = scratchFolder();
  cpSync(original, state, { recursive: true });
  rmSync(join(state, "stores/d1"), { recursive: true });
  cpSync(join(unpacked(), "stores/d1"), join(state, "stores/d1"), { recursive: true });
  running = await serve(state);
  expect(await requests()).toBe(2);
  await expect(read(later.ref)).rejects.toMatchObject({ code: "not_found" });
  expect(await keepsItsPrefix(later.agent)).toBe(true);
  expect(await new Client(running.url, saved.member.key).call("GET /api/me")).toMatchObject({
    role: "member",
  });

  // The ledger has forgotten what this key spent, and its budget has not.
  const key = { keyId: saved.member.id };
  const status = await running.client.call("GET /api/tenants/{tenantId}/keys/{keyId}/status", key);
  expect(status.monthUsd).toBe(0);
  const body = { budgetUsd: later.spentUsd };
  await running.client.call("PATCH /api/tenants/{tenantId}/keys/{keyId}", { ...key, body });
  await expect(newAgent(saved.member.key).say("Spend more.")).rejects.toThrow(/has \$0(\.0+)? left/);
});

test("without its secret, a backup gives figures and no content", async () => {
  const state = unpacked();
  rmSync(join(state, "gateway.json"));
  running = await serve(state);
  expect(await requests()).toBe(2);
  await expect(recall()).rejects.toMatchObject({ code: "wrong_secret" });
  await expect(newAgent(saved.key).say("Hello.")).rejects.toThrow("TRIMTAB_SECRET");
});
