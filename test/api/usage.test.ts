import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { usageReportSchema } from "../../src/metering/reports/usage.ts";
import { rollUp } from "../../src/metering/roll-up.ts";
import { NO_USAGE } from "../../src/tokens/usage.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { entryOf, NO_SAVINGS, newCaller, store } from "../support/ledger.ts";

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

/** The admin of a new tenant, whose ledger holds one request for each of `requests`. */
async function adminWith(...requests) {
  const admin = await newCaller(gateway, (await gateway.newTenant()).id);
  await store(
    gateway,
    requests.map((fields) => entryOf(admin, fields)),
  );
  return admin;
}

/** Multiplies a tenant's rows in SQL, which is much quicker than recording them one by one. */
async function copyRows(table, tenantId, copies) {
  await rollUp(gateway.db);
  const columns = `SELECT group_concat(name) AS names FROM pragma_table_info('${table}') WHERE name NOT IN ('id', 'seq')`;
  const names = await gateway.db.prepare(columns).first("names");
  const sql = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${copies})
    INSERT INTO ${table} (id, ${names}) SELECT id || '-' || i, ${names} FROM ${table}, n WHERE tenant_id = ?`;
  await gateway.db.prepare(sql).bind(tenantId).run();
}

async function everyPage(caller, path) {
  const items = [];
  for (let cursor = ""; ; ) {
    const page = await caller.get(path + cursor);
    items.push(...page.items);
    if (!page.nextCursor) return items;
    cursor = `&cursor=${encodeURIComponent(page.nextCursor)}`;
  }
}

const view = { ref: "r1", tool: "Bash", compressor: "log", lossy: true, tokensBefore: 900, tokensAfter: 100 };
const miss = (cause, lostUsd, place = "system") => ({ miss: { cause, place, tokens: 1000, lostUsd } });
const UNPRICED = { costUsd: undefined, savings: undefined };

describe("usage", () => {
  it("adds up by day, key, model, conversation and compressor, and matches its schema", async () => {
    const savings = { ...NO_SAVINGS, compression: 1, folds: 0.5, overhead: -0.25 };
    const admin = await adminWith(
      { conversationId: "a", at: Date.now() - DAY_MS, savings, views: [view, view], retrievals: 1 },
      { conversationId: "a", costUsd: 2 },
      { conversationId: "b", costUsd: 0.75, model: "gpt-5.5" },
    );
    const report = usageReportSchema.strict().parse(await admin.get("/api/usage"));
    expect(report).toMatchObject({
      totals: {
        requests: 3,
        costUsd: 3.75,
        savedUsd: 1.25,
        savedShare: 0.25,
        savings,
        cacheReadRatio: 0.9,
        retrievalRate: 0.5,
      },
      byDay: [{ costUsd: 1 }, { id: dayOf(Date.now()), costUsd: 2.75 }],
      byKey: [{ id: admin.keyId, name: "admin", requests: 3 }],
      byModel: [{ id: "claude-sonnet-4-6", costUsd: 3 }, { id: "gpt-5.5" }],
      byConversation: [{ id: "a", requests: 2, costUsd: 3 }, { id: "b" }],
      byCompressor: [{ compressor: "log", views: 2, tokensBefore: 1800, tokensAfter: 200 }],
    });
    expect((await admin.get("/api/usage?model=gpt-5.5")).totals.costUsd).toBe(0.75);
    expect((await admin.get(`/api/usage?to=${dayOf(Date.now() - DAY_MS)}`)).totals.costUsd).toBe(1);
  });

  it("shows a loss as a loss", async () => {
    const admin = await adminWith({ savings: { ...NO_SAVINGS, compression: 0.25, overhead: -0.75 } });
    expect((await admin.get("/api/usage")).totals).toMatchObject({ savedUsd: -0.5, savedShare: -1 });
  });

  it("keeps what shadow mode would have saved out of the saving", async () => {
    const admin = await adminWith({
      mode: "shadow",
      savings: { ...NO_SAVINGS, compression: 0.5 },
      views: [view],
    });
    expect(await admin.get("/api/usage")).toMatchObject({
      totals: {
        savedUsd: 0,
        tokensAfter: 1200,
        omissions: 0,
        shadow: { requests: 1, costUsd: 1, wouldSaveUsd: 0.5 },
      },
      byCompressor: [{ shadow: true }],
    });
    expect((await admin.get("/api/usage/requests")).items).toMatchObject([
      { savedUsd: 0, wouldSaveUsd: 0.5 },
    ]);
  });

  it("shows an unknown price and a subscription as such, never as zero dollars", async () => {
    const admin = await adminWith(
      { model: "a-priced", costUsd: 2 },
      { model: "b-unknown", ...UNPRICED },
      { model: "c-flat", ...UNPRICED, subscription: true },
      { model: "c-flat", outcome: "failed", usage: NO_USAGE, costUsd: 0 },
    );
    expect(await admin.get("/api/usage")).toMatchObject({
      totals: { costUsd: 2, unpricedRequests: 1, subscription: { requests: 1, tokens: 1050 } },
      byModel: [{ costUsd: 2 }, { costUsd: null, savedUsd: null }, { costUsd: null, savings: null }],
    });
  });

  it("ranks misses by dollars with their cure, counts our own apart, and names a lost setting", async () => {
    const admin = await adminWith(
      { ...miss("system_changed", 0.5), hints: ["deferred_tools_off"] },
      { ...miss("idle_expiry", 1, "turn 9"), conversationId: "late" },
      { ...miss("idle_expiry", 2, "turn 3"), at: Date.now() - 1000 },
      miss("gateway", 0.25),
      miss("provider", undefined),
    );
    expect(await admin.get("/api/usage")).toMatchObject({
      totals: { gatewayMisses: 1 },
      misses: [
        { cause: "idle_expiry", requests: 2, lostUsd: 3, place: "turn 9", conversationId: "late" },
        { cause: "system_changed", cure: expect.stringContaining("system prompt") },
        { cause: "gateway" },
        { cause: "provider", lostUsd: null },
      ],
      hints: [{ hint: "deferred_tools_off", setting: "ENABLE_TOOL_SEARCH=true" }],
    });
    const ranked = await everyPage(admin, "/api/usage/misses?limit=2");
    expect(ranked.map((request) => request.miss.lostUsd)).toEqual([2, 1, 0.5, 0.25, null]);
  });

  it("counts a request once, however often it is recorded, and pages over each once", async () => {
    const request = fc.record({
      costUsd: fc.integer({ min: 0, max: 3 }),
      at: fc.constantFrom(Date.now(), Date.now() - DAY_MS),
      conversationId: fc.constantFrom("a", "b", "c"),
      model: fc.constantFrom("x", "y", "z"),
    });
    const property = fc.asyncProperty(fc.array(request, { minLength: 3, maxLength: 9 }), async (requests) => {
      const admin = await adminWith();
      const entries = requests.map((fields) => entryOf(admin, fields));
      await store(gateway, [...entries, ...entries]);
      const spent = entries.reduce((sum, entry) => sum + entry.costUsd, 0);
      for (const list of [
        "usage/requests?",
        "usage/groups?by=model",
        "conversations?",
        "conversations?sort=cost",
      ]) {
        const items = await everyPage(admin, `/api/${list}&limit=2`);
        expect(items.reduce((sum, item) => sum + item.costUsd, 0)).toBe(spent);
        expect(items.reduce((sum, item) => sum + (item.requests ?? 1), 0)).toBe(entries.length);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 4 });
  });

  it.each([
    ["usage?from=yesterday", /from: must be a day/],
    ["usage?from=2026-02-30", /from: must be a day/],
    ["usage?from=2026-03-02&to=2026-03-01", /after it ends/],
    ["usage/requests?cursor=x", /cursor is not from this list/],
  ])("%s is refused with the reason", async (path, reason) => {
    const { status, body } = await gateway.api("GET", `/api/${path}`, { token: gateway.key });
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(reason)]);
  });
});

describe("who sees what", () => {
  it("a member sees only their own, a viewer the tenant's, and another tenant nothing", async () => {
    const labelled = {
      conversationId: "theirs",
      arm: "x",
      group: "treated",
      views: [view],
      ...miss("fold", 1),
    };
    const admin = await adminWith(labelled);
    const member = await newCaller(gateway, admin.tenantId, "member");
    const viewer = await newCaller(gateway, admin.tenantId, "viewer");
    const stranger = await adminWith();
    await store(gateway, [entryOf(member, { conversationId: "mine", costUsd: 4 })]);

    expect((await viewer.get("/api/usage")).totals.costUsd).toBe(5);
    expect(await member.get("/api/usage")).toMatchObject({
      totals: { costUsd: 4 },
      misses: [],
      byCompressor: [],
    });
    const lists = [
      "usage",
      "usage/groups?by=key",
      "usage/requests",
      "usage/misses",
      "usage/export",
      "conversations",
    ];
    for (const outsider of [member, stranger]) {
      for (const list of lists) {
        expect(JSON.stringify(await admin.get(`/api/${list}`))).toContain(admin.keyId);
        expect(JSON.stringify(await outsider.get(`/api/${list}`))).not.toContain(admin.keyId);
      }
      expect((await outsider.get("/api/holdout")).metrics.turns.treated.conversations).toBe(0);
      expect((await outsider.call("GET", "/api/conversations/theirs/requests")).status).toBe(404);
    }
    expect((await member.call("PUT", "/api/conversations/theirs/outcome", { solved: false })).status).toBe(
      404,
    );

    const { items } = (await gateway.api("GET", "/api/usage/tenants")).body;
    expect(items).toContainEqual(expect.objectContaining({ id: admin.tenantId, costUsd: 5 }));
  });
});

describe("export", () => {
  it("keeps a caller's text as text in CSV, and exact in JSON Lines", async () => {
    const models = ["=1+1", " @SUM(A1)", 'a,"b"\nc', "模型"];
    const loss = { ...NO_SAVINGS, overhead: -0.5 };
    const admin = await adminWith(...models.map((model) => ({ model, savings: loss })));
    const csv = await admin.get("/api/usage/export");
    for (const field of [",'=1+1,", ",' @SUM(A1),", ',"a,""b""\nc",', ",模型,", ",-0.5,"])
      expect(csv).toContain(field);
    expect(csv.split("\r\n")[0]).toMatch(/^id,at,.*,usage\.cacheRead,.*,miss\.cause,/);

    const { body, headers } = await admin.call("GET", "/api/usage/export?format=jsonl&by=model");
    expect(headers.get("content-disposition")).toMatch(/^attachment; filename="trimtab-by-model-.*\.jsonl"$/);
    expect(
      body
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).id),
    ).toEqual(models.toSorted());
  });

  it("holds every row of a list longer than one query, and only the header of an empty one", async () => {
    const admin = await adminWith({});
    await copyRows("ledger", admin.tenantId, 3999);
    expect(new Set((await admin.get("/api/usage/export")).trim().split("\r\n")).size).toBe(4001);
    expect((await admin.get("/api/usage/export?by=conversation")).trim().split("\r\n")).toHaveLength(1);
    expect(await admin.get("/api/usage/export?by=conversation&format=jsonl")).toBe("");
  });
});

describe("the holdout", () => {
  const side = (group, costUsd, fields = {}) =>
    Array.from({ length: 30 }, (_, i) => ({
      group,
      conversationId: group + i,
      costUsd: costUsd + i / 100,
      ...fields,
    }));

  it("compares whole conversations, and leaves out those from outside it", async () => {
    const admin = await adminWith(...side("treated", 1), ...side("holdout", 2), {
      conversationId: "x",
      costUsd: 99,
    });
    expect(await admin.get("/api/holdout")).toMatchObject({
      verdict: "not_enough_data",
      metrics: {
        costPerConversation: {
          finding: "lower",
          treated: { conversations: 30, value: expect.closeTo(1.145) },
        },
        turns: { finding: "no_clear_difference" },
      },
    });
  });

  it("counts every conversation of a group large enough to be pooled", async () => {
    const admin = await adminWith(...side("treated", 1), ...side("holdout", 2));
    await copyRows("conversations", admin.tenantId, 49);
    const { treated, control, interval, change } = (await admin.get("/api/holdout")).metrics
      .costPerConversation;
    expect([treated, control]).toEqual([
      { conversations: 1500, value: expect.closeTo(1.145, 6) },
      { conversations: 1500, value: expect.closeTo(2.145, 6) },
    ]);
    // The normal approximation, which is good for these even costs, gives 0.0023 on each side.
    expect(change - interval.low).toBeCloseTo(0.0023, 3);
    expect(interval.high - change).toBeCloseTo(0.0023, 3);
  });

  it("reported outcomes and arms give cost per solved task against the control arm", async () => {
    const admin = await adminWith(
      { conversationId: "a", arm: "hooks" },
      { conversationId: "b", arm: "hooks" },
      { conversationId: "c", costUsd: 5 },
    );
    const report = (id, body) => admin.call("PUT", `/api/conversations/${id}/outcome`, body);
    await report("a", { solved: true });
    await report("b", { solved: false });
    await report("c", { solved: true, arm: "control" });
    await store(gateway, [entryOf(admin, { conversationId: "c" })]);
    const costPerSolved = { treated: { value: 2 }, control: { value: 6 } };
    expect(await admin.get("/api/holdout/arms")).toMatchObject({
      baseline: "control",
      arms: [{ arm: "hooks", verdict: "not_enough_data", metrics: { costPerSolved } }],
    });
  });

  it("an outcome that arrives just before its conversation's row is kept", async () => {
    const admin = await adminWith();
    // The row is stored once the first look for it has failed.
    await gateway.fault("DB", { holds: "SELECT count(*) AS n", skip: 1 });
    const reported = admin.call("PUT", "/api/conversations/quick/outcome", { solved: true });
    await gateway.held("DB");
    await store(gateway, [entryOf(admin, { conversationId: "quick" })]);
    await gateway.fault("DB", undefined);
    expect((await reported).body.solved).toBe(true);
  });
});
