import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { startSimulator } from "../../simulator/index.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { dumpDatabase, newTeam } from "../support/team.ts";
import { longOutput, work } from "../support/work.ts";

const HOUR = 3_600_000;

const sim = await startSimulator();
let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ upstream: sim.url });
});
beforeEach(() => sim.reset());
afterAll(() => Promise.all([gateway.stop(), sim.stop()]));

const team = (settings = {}) =>
  newTeam(gateway, { policy: { mode: "balanced" }, settings: { memory: true, learn: true, ...settings } });
const statusOf = async (path, token) => (await gateway.api("GET", path, { token })).status;
const dependent = async (tenant) => (await tenant.must("GET", "/status")).dependentConversations;

async function tablesNaming(id) {
  const tables = Object.entries(await dumpDatabase(gateway));
  return tables
    .filter(([, rows]) => rows.some((row) => row.includes(id)))
    .map(([name]) => name)
    .sort();
}

/** Has the agent run one more command, and says whether its output reached the model shortened. */
async function isShortened(agent, command) {
  sim.queue({ calls: [{ name: "bash", input: { command } }] }, { text: "Done." });
  await agent.say("Go on.");
  return sim.seen.latest[0].text !== longOutput(command);
}

describe("a pause", () => {
  it.each([
    ["the deployment", () => "/api/deployment", { paused: true }],
    ["a tenant", ({ path }) => path, { paused: true }],
    ["a key", ({ path, keyId }) => `${path}/keys/${keyId}`, { paused: true }],
    ["a compressor", ({ path }) => path, { compressors: ["json", "log", "repeats", "prose", "table"] }],
  ])("of %s stops new rewriting, and keeps replaying the old", async (_, pathOf, body) => {
    const tenant = await team();
    const { agent } = await work(gateway, sim, tenant.key);
    await gateway.api("PUT", `${pathOf(tenant)}/pause`, { body });
    const whilePaused = await isShortened(agent, "paused");
    await gateway.api("PUT", `${pathOf(tenant)}/pause`, { body: {} });
    expect([whilePaused, await isShortened(agent, "resumed")]).toEqual([false, true]);
    expect(sim.totals).toMatchObject({ edited: 0, rejected: 0 });
    expect(await dependent(tenant)).toBe(1);
  });
});

describe("deleting", () => {
  it("a conversation removes its original, journal and memory, and no other's", async () => {
    const tenant = await team();
    const { ids: kept } = await work(gateway, sim, tenant.key, { word: "kept" });
    const { ids: gone } = await work(gateway, sim, tenant.key, { word: "gone" });
    await gateway.api("DELETE", `/api/conversations/${gone.conversationId}`, { token: tenant.key });

    for (const [{ ref, factId }, status] of [
      [kept, 200],
      [gone, 404],
    ]) {
      expect(await statusOf(`/api/originals/${ref}`, tenant.key)).toBe(status);
      expect(await statusOf(`/api/memory/facts/${factId}`, tenant.key)).toBe(status);
    }
    expect(await dependent(tenant)).toBe(1);
    expect((await tablesNaming(gone.conversationId)).filter((table) => table !== "daily_events")).toEqual([
      "audit",
    ]);
  });

  it("a person leaves only the record of what they spent", async () => {
    const tenant = await team();
    const { key, ownerId } = await tenant.newKey();
    await work(gateway, sim, key);
    expect(await tenant.must("DELETE", `/people/${ownerId}`)).toEqual({ erased: true });
    const left = (await tablesNaming(ownerId)).filter((table) => !table.startsWith("daily_"));
    expect(left).toEqual(["audit", "conversations", "erasures", "ledger"]);
  });

  it("a tenant leaves only its audit log, even if a store was down at the time", async () => {
    const tenant = await team();
    await work(gateway, sim, tenant.key);
    await gateway.fault("JOURNAL", "error");
    const { body } = await gateway.api("DELETE", tenant.path);
    await gateway.fault("JOURNAL", undefined);
    expect([body, await statusOf("/api/me", tenant.key)]).toEqual([{ erased: false }, 401]);
    await gateway.advanceClock(HOUR);
    await gateway.cron();
    expect(await tablesNaming(tenant.id)).toEqual(["audit"]);
  });
});

describe("moving journals to the EU", () => {
  it("keeps running conversations whole, and erases from both places", async () => {
    const tenant = await team();
    const { agent } = await work(gateway, sim, tenant.key);
    await tenant.must("PATCH", "/settings", { journalJurisdiction: "eu" });
    await work(gateway, sim, tenant.key);
    expect(await isShortened(agent, "moved")).toBe(true);
    expect(sim.totals).toMatchObject({ edited: 0, rejected: 0 });
    const places = gateway.db.prepare("SELECT jurisdiction FROM journals WHERE tenant_id = ? ORDER BY 1");
    expect(await places.bind(tenant.id).raw()).toEqual([[null], ["eu"]]);
    expect((await gateway.api("DELETE", tenant.path)).body).toEqual({ erased: true });
  });
});

describe("retention", () => {
  it("follows each tenant's own periods, also when one is shortened afterwards", async () => {
    const [brief, usual] = [await team({ journalRetentionDays: 1 }), await team()];
    for (const { key } of [brief, usual]) await work(gateway, sim, key);
    await brief.must("PATCH", "/settings", { originalsRetentionDays: 1 });
    await gateway.advanceClock(49 * HOUR);
    await gateway.cron();
    expect(await brief.must("GET", "/status")).toMatchObject({ storedBytes: 0, dependentConversations: 0 });
    expect((await usual.must("GET", "/status")).storedBytes).toBeGreaterThan(0);
    expect((await gateway.api("GET", "/api/deployment")).body.lastSweptAt).not.toBeNull();
  });

  it.each([{ storeOriginals: false }, { storageQuotaBytes: 10 }])(
    "with %j stores no original, and the model still retrieves",
    async (settings) => {
      const tenant = await team(settings);
      const { agent, ids } = await work(gateway, sim, tenant.key);
      sim.queue(
        { calls: [{ name: "trimtab_retrieve", input: { ref: ids.ref, find: "item-217" } }] },
        { text: "Found." },
      );
      await agent.say("Which is 217?");
      expect(sim.seen.latest[0].text).toContain('"size": 1519');
      expect((await tenant.must("GET", "/status")).storedBytes).toBe(0);
    },
  );
});
