import { afterAll, describe, expect, it, vi } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { record, writeRow } from "../../src/metering/ledger.ts";
import { recentPauses } from "../../src/metering/pauses.ts";
import { forecastRenewals } from "../../src/metering/reports/forecast.ts";
import { BATCH_ROWS, rollUp } from "../../src/metering/roll-up.ts";
import { startGateway } from "../support/gateway.ts";
import { entryOf, newCaller, store } from "../support/ledger.ts";

const sim = await startSimulator();
const gateway = await startGateway({ upstream: sim.url });
afterAll(() => Promise.all([gateway.stop(), sim.stop()]));

const newAdmin = async () => newCaller(gateway, (await gateway.newTenant()).id);
const agentOf = ({ key }) =>
  new Agent({ protocol: "anthropic", model: "claude-sonnet-5-5", baseUrl: gateway.url, key });

describe("recording", () => {
  it("a request is billed as the provider billed it, in the ledger and in one telemetry point", async () => {
    const admin = await newAdmin();
    const { headers } = await agentOf(admin).say("Hello.");
    await gateway.settled();
    const { usage, usd } = sim.last;
    const id = headers.get("x-trimtab-request-id");
    expect((await admin.get("/api/usage/requests")).items).toMatchObject([
      { id, usage, costUsd: expect.closeTo(usd, 9) },
    ]);

    const points = (await gateway.points()).filter(({ indexes }) => indexes[0] === admin.tenantId);
    expect(points).toHaveLength(1);
    // Saved queries name these by position: blob3, blob9, double1 and double9.
    const [{ blobs, doubles }] = points;
    expect([blobs[2], blobs[8], doubles[0], doubles[8]]).toEqual([
      "claude-sonnet-5-5",
      "priced",
      200,
      expect.closeTo(usd, 9),
    ]);
  });

  it("a row outlasts an hour without D1 or telemetry, and a restart, and counts once", async () => {
    const admin = await newAdmin();
    const agent = agentOf(admin);
    await agent.say("The key is now known to the gateway.");
    await gateway.settled();
    await gateway.fault("DB", "error");
    await gateway.fault("TELEMETRY", "error");
    await agent.say("D1 is down.");
    await gateway.advanceClock(3_600_000);
    await gateway.restart();
    await gateway.advanceClock(60_000);
    expect((await admin.get("/api/usage")).totals.requests).toBe(2);
  });

  it("a row that no store will take is logged with its spend, as is a miss of our own", async () => {
    const errors = vi.spyOn(console, "error").mockImplementation(() => {});
    const warnings = vi.spyOn(console, "warn").mockImplementation(() => {});
    const miss = { cause: "gateway", place: "history", tokens: 900, lostUsd: 0.5 };
    vi.useFakeTimers();
    const startedAt = Date.now();
    const unbound = { TELEMETRY: { writeDataPoint() {} } };
    await Promise.all([
      record(unbound, entryOf({ tenantId: "t", ownerId: "o", keyId: "k" }, { miss })),
      vi.runAllTimersAsync(),
    ]);
    const waited = Date.now() - startedAt;
    vi.useRealTimers();
    expect(waited).toBeLessThan(30_000);
    expect(errors.mock.calls.map(([line]) => JSON.parse(line))).toMatchObject([
      { event: "gateway_cache_miss", place: "history" },
      { event: "ledger_row_lost", keyId: "k", costUsd: 1 },
    ]);
    errors.mockRestore();
    warnings.mockRestore();
  });

  it("an owner's recent pauses are their own answered requests in one protocol, oldest first", async () => {
    const admin = await newAdmin();
    const requests = [
      { at: 2, pauseMs: 7 },
      { at: 1 },
      { at: 3, outcome: "failed" },
      { at: 4, ownerId: "other" },
      { at: 5, protocol: "chat" },
    ];
    await store(
      gateway,
      requests.map((fields) => entryOf(admin, fields)),
    );
    const pauses = await recentPauses({ DB: gateway.db }, admin, "anthropic");
    expect(pauses).toMatchObject([{ pauseMs: undefined }, { pauseMs: 7, usage: { cacheRead: 900 } }]);
  });
});

describe("the totals", () => {
  const totalsOf = async (admin) => (await admin.get("/api/usage")).totals;

  it("count a row once, however often it is written and however many reports race to add it", async () => {
    const admin = await newAdmin();
    const entries = ["a", "a", "b"].map((conversationId) => entryOf(admin, { conversationId }));
    await store(gateway, [...entries, ...entries]);
    const reports = await Promise.all([1, 2, 3].map(() => totalsOf(admin)));
    await store(gateway, entries);
    for (const totals of [...reports, await totalsOf(admin)])
      expect(totals).toMatchObject({ requests: 3, costUsd: 3 });
    expect(await admin.get("/api/conversations/a")).toMatchObject({ requests: 2, costUsd: 2 });
  });

  it("are left as they were by a roll-up that fails half-way", async () => {
    const admin = await newAdmin();
    await store(gateway, [entryOf(admin, { conversationId: "a" })]);
    await gateway.db.exec(
      "CREATE TRIGGER broken BEFORE UPDATE ON rolled_up BEGIN SELECT RAISE(ABORT, 'no'); END",
    );
    await expect(rollUp(gateway.db)).rejects.toThrow("no");
    await gateway.db.exec("DROP TRIGGER broken");
    expect(await totalsOf(admin)).toMatchObject({ requests: 1, costUsd: 1 });
  });

  it("take in a row that follows the deletion of the ledger's last rows", async () => {
    const admin = await newAdmin();
    await store(gateway, [entryOf(admin, { conversationId: "last" })]);
    await admin.call("DELETE", "/api/conversations/last");
    await store(gateway, [entryOf(admin)]);
    expect(await totalsOf(admin)).toMatchObject({ requests: 2 });
  });

  it("take in the conversations that share a batch with a deleted one", async () => {
    const admin = await newAdmin();
    await store(gateway, [entryOf(admin, { conversationId: "b" })]);
    await admin.call("DELETE", "/api/conversations/b");
    await store(
      gateway,
      ["a", "b", "c"].map((conversationId) => entryOf(admin, { conversationId })),
    );
    expect((await admin.get("/api/conversations")).items.map(({ id }) => id).sort()).toEqual(["a", "c"]);
    expect(await totalsOf(admin)).toMatchObject({ requests: 4, costUsd: 4 });
  });

  it("are not waited for by a budget", async () => {
    const admin = await newAdmin();
    await store(gateway, [entryOf(admin)]);
    await rollUp(gateway.db);
    await store(gateway, [entryOf(admin, { costUsd: 2 }), entryOf(await newAdmin())]);
    for (const path of ["", `/keys/${admin.keyId}`])
      expect(await admin.get(`/api/tenants/${admin.tenantId}${path}/status`)).toMatchObject({
        dayUsd: 3,
        monthUsd: 3,
      });
  });

  it("count the views that a row is too short to list", async () => {
    const admin = await newAdmin();
    const view = { ref: "r", tool: "t", compressor: "log", lossy: true, tokensBefore: 2, tokensAfter: 1 };
    await store(gateway, [entryOf(admin, { views: Array(510).fill(view) })]);
    expect((await admin.get("/api/usage")).byCompressor).toMatchObject([
      { views: 510, lossyViews: 510, tokensBefore: 1020 },
    ]);
  });

  it("lead to all of a conversation's requests, in whatever order they were written", async () => {
    const admin = await newAdmin();
    const now = Date.now();
    for (const turn of [1, 2, 0]) {
      await store(gateway, [entryOf(admin, { conversationId: "c", turn, at: now - (3 - turn) * DAY_MS })]);
      await rollUp(gateway.db);
    }
    expect((await admin.get("/api/conversations/c/requests")).items.map(({ turn }) => turn)).toEqual([
      0, 1, 2,
    ]);
  });

  it("are brought up to date by the request that fills a batch", async () => {
    const admin = await newAdmin();
    await gateway.db.prepare(`UPDATE rolled_up SET seq = ${BATCH_ROWS - 1}`).run();
    await writeRow({ DB: gateway.db }, entryOf(admin));
    const stored = gateway.db.prepare("SELECT requests FROM daily_usage WHERE tenant_id = ?");
    expect(await stored.bind(admin.tenantId).first("requests")).toBe(1);
  });
});

it("the forecast leaves out a renewed pause, and does not read the ledger again for each pause", async () => {
  const admin = await newAdmin();
  const at = Date.now() - DAY_MS;
  const requests = Array.from({ length: 100 }, (_, n) => ({ conversationId: `c${n}`, at: at + n }));
  const renewal = { conversationId: "c99", purpose: "renewal", at: at + 99 + 270_000, pauseMs: 270_000 };
  await store(
    gateway,
    [...requests, renewal].map((fields) => entryOf(admin, fields)),
  );
  let rowsRead = 0;
  const all = async (sql, values) => {
    const result = await gateway.db
      .prepare(sql)
      .bind(...values)
      .all();
    rowsRead += result.meta.rows_read;
    return result;
  };
  const counting = { prepare: (sql) => ({ bind: (...values) => ({ all: () => all(sql, values) }) }) };
  const filter = { tenantId: admin.tenantId, from: dayOf(at), to: dayOf(Date.now()) };
  expect(await forecastRenewals(counting, filter, {})).toMatchObject({ requests: 100, pauses: 99 });
  expect(rowsRead).toBeLessThan(20 * requests.length);
});

describe("retention", () => {
  const EVER = "?from=2000-01-01";
  const countsOf = async (admin) => ({
    requests: (await admin.get(`/api/usage/requests${EVER}`)).items.length,
    conversations: (await admin.get(`/api/conversations${EVER}`)).items.length,
    spentUsd: (await admin.get(`/api/usage${EVER}`)).totals.costUsd,
  });

  it("the sweep drops old requests first, then conversations, and daily totals last", async () => {
    const admin = await newAdmin();
    const times = [44, 46, 181, 762].map((days) => Date.now() - days * DAY_MS);
    await store(
      gateway,
      times.map((at) => entryOf(admin, { at, conversationId: dayOf(at) })),
    );
    await gateway.cron();
    expect(await countsOf(admin)).toEqual({ requests: 1, conversations: 2, spentUsd: 3 });
  });

  it("deleting a conversation keeps the spend, and deleting a tenant leaves nothing", async () => {
    const admin = await newAdmin();
    const member = await newCaller(gateway, admin.tenantId, "member");
    const view = { ref: "r", tool: "t", compressor: "log", lossy: true, tokensBefore: 2, tokensAfter: 1 };
    const entries = Object.entries({ a: admin, b: admin, c: member });
    await store(
      gateway,
      entries.map(([conversationId, who]) =>
        entryOf(who, { conversationId, views: [view], notices: ["shed"] }),
      ),
    );

    await admin.call("DELETE", "/api/conversations/a");
    expect(await countsOf(admin)).toEqual({ requests: 2, conversations: 2, spentUsd: 3 });

    await gateway.api("DELETE", `/api/tenants/${admin.tenantId}`);
    for (const table of ["ledger", "conversations", "daily_usage", "daily_views", "daily_events"])
      expect(
        await gateway.db.prepare(`SELECT 1 FROM ${table} WHERE tenant_id = ?`).bind(admin.tenantId).first(),
      ).toBeNull();
  });

  it("past four million rows the oldest go early", async () => {
    const admin = await newAdmin();
    await store(gateway, [entryOf(admin), entryOf(admin, { id: "newest" })]);
    await gateway.db.prepare("UPDATE ledger SET seq = seq + 3999999 WHERE id = 'newest'").run();
    await gateway.cron();
    expect(await countsOf(admin)).toMatchObject({ requests: 1, spentUsd: 2 });
  });
});
