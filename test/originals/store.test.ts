import { hash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { Agent } from "../../simulator/index.ts";
import { isRetrieved } from "../../src/compress/excerpt/index.ts";
import { refOf } from "../../src/compress/marker.ts";
import { loadView } from "../../src/originals/load.ts";
import { storedBytes } from "../../src/originals/quota.ts";
import { eraseOriginals } from "../../src/originals/retention.ts";
import { saveOriginals, viewIdOf } from "../../src/originals/store.ts";
import { trimtab } from "../support/command.ts";
import { inside } from "../support/inside.ts";
import { connectMcp } from "../support/mcp.ts";
import { useSimulatedGateway } from "../support/simulated.ts";

const DAY = 86_400_000;
const BALANCED = { policy: { mode: "balanced" } };

const { sim, gateway } = await useSimulatedGateway();

/** Rows of hashes, which zstd cannot shrink much: 3,000 of them go to KV. */
function rows(seed, count = 300) {
  const row = (_, id) => ({ id, state: "ok", digest: hash("sha1", `${seed}${id}`) });
  return JSON.stringify(Array.from({ length: count }, row), null, 1);
}

const compress = async (token, body) => (await gateway.api("POST", "/api/compress", { token, body })).body;
const read = (token, ref) => gateway.api("GET", `/api/originals/${ref}`, { token });
const addKey = async (tenant, role) =>
  (await gateway.api("POST", `/api/tenants/${tenant.id}/keys`, { body: { name: role, role } })).body.key;

describe("an original", () => {
  it("comes back exactly, alone or beside its view", async () => {
    const text = rows("exact").replaceAll("\n", "\r\n");
    const view = await compress(gateway.key, { text });
    expect(view).toMatchObject({ loss: "recoverable", compressor: "json", ref: refOf(text) });
    expect(view.text).toContain(`ref=${view.ref}]`);
    expect((await read(gateway.key, view.ref)).body).toBe(text);
    expect((await read(gateway.key, `${view.ref}/view`)).body).toEqual({
      ref: view.ref,
      text,
      view: view.text,
    });
  });

  it.each(["", "\ufeffmark", "nul\0nul", "cut \ud83d here \udc00"])("survives being %j", async (text) => {
    const { env, principal } = await inside(gateway);
    await saveOriginals(env, principal, [{ ref: refOf(text), text }]);
    expect((await read(gateway.key, `${refOf(text)}/view`)).body).toMatchObject({ text, view: null });
  });

  it("keeps each of its views, and is not written again by the conversation that saved it", async () => {
    const { id, key } = await gateway.newTenant();
    const { env, principal } = await inside(gateway, key);
    const item = { ref: refOf("viewed"), text: "viewed", conversationId: "a" };
    const items = ["first", "second", "third"].map((view) => ({ ...item, view }));
    await Promise.all(items.map((each) => saveOriginals(env, principal, [each])));
    for (const { ref, view } of items) expect(await loadView(env, principal, ref, viewIdOf(view))).toBe(view);
    const stored = gateway.db.prepare("SELECT * FROM originals WHERE tenant_id = ?").bind(id);
    const { results } = await stored.all();
    expect(results).toHaveLength(3);
    await saveOriginals(env, principal, items);
    expect((await stored.all()).results).toEqual(results);
  });

  it("counts against the quota exactly, through many saves and erasures", async () => {
    const { id, key } = await gateway.newTenant();
    const { env, principal } = await inside(gateway, key);
    const sizes = gateway.db.prepare(
      "SELECT total(length(body)) + total(length(view_body)) AS bytes FROM originals WHERE tenant_id = ?",
    );
    const save = (conversationId, count, view) => () =>
      saveOriginals(
        env,
        principal,
        Array.from({ length: count }, (_, i) => `${conversationId}${i}`).map((text) => ({
          ref: refOf(text),
          text,
          view,
          conversationId,
        })),
      );
    const erase = (conversationId) => () => eraseOriginals(env, { tenantId: id, conversationId });
    for (const step of [save("a", 20), save("b", 50, "v"), erase("b"), save("c", 3), save("a", 20, "v")]) {
      await step();
      expect(await storedBytes(env, id)).toBe(await sizes.bind(id).first("bytes"));
    }
  });

  it("is unreadable in the stores without the tenant's key", async () => {
    const { env, principal } = await inside(gateway);
    await saveOriginals(env, principal, [{ ref: refOf("plain words"), text: "plain words" }]);
    const query = gateway.db.prepare("SELECT hex(body) AS body FROM originals WHERE ref = ?");
    const stored = Buffer.from(await query.bind(refOf("plain words")).first("body"), "hex");
    expect(stored.length).toBeGreaterThan(11);
    expect(stored.includes("plain")).toBe(false);
  });

  it("is for its owner, and for an admin whose reading is audited", async () => {
    const tenant = await gateway.newTenant(BALANCED);
    const [owner, colleague, viewer] = await Promise.all(
      ["member", "member", "viewer"].map((r) => addKey(tenant, r)),
    );
    const { ref } = await compress(owner, { text: rows("own") });
    const statuses = [];
    for (const key of [owner, colleague, viewer, gateway.key, tenant.key])
      statuses.push((await read(key, ref)).status);
    expect(statuses).toEqual([200, 404, 403, 404, 200]);
    const { items } = (await gateway.api("GET", "/api/audit", { token: tenant.key })).body;
    expect(items.filter((event) => event.action === "original.read")).toMatchObject([{ target: ref }]);
  });

  it("is erased, with its KV value, by erasing any conversation that held it", async () => {
    const tenant = await gateway.newTenant();
    const { env, principal } = await inside(gateway, tenant.key);
    const [shared, other] = [rows("shared", 3000), "other"].map((text) => ({ ref: refOf(text), text }));
    await saveOriginals(env, principal, [{ ...shared, conversationId: "a" }]);
    await saveOriginals(
      env,
      principal,
      [shared, other].map((item) => ({ ...item, conversationId: "b" })),
    );
    expect((await gateway.kv.list({ prefix: tenant.id })).keys).toHaveLength(1);

    await eraseOriginals(env, { tenantId: tenant.id, conversationId: "a" });
    expect((await read(tenant.key, shared.ref)).status).toBe(404);
    expect((await read(tenant.key, other.ref)).body).toBe("other");
    expect((await gateway.kv.list({ prefix: tenant.id })).keys).toEqual([]);
    await eraseOriginals(env, { tenantId: tenant.id });
    expect(await storedBytes(env, tenant.id)).toBe(0);
  });
});

describe("a full quota", () => {
  it("drops the tenant's oldest originals, but none of the last hour and none in vain", async () => {
    const tenant = await gateway.newTenant({ settings: { storageQuotaBytes: 200_000 } });
    const other = await gateway.newTenant();
    const [a, b, c] = ["a", "b", "c"].map((seed) => rows(seed, 3000));
    const save = async ({ key }, text) => {
      const { env, principal } = await inside(gateway, key);
      await saveOriginals(env, principal, [{ ref: refOf(text), text }]);
    };
    const age = (text, hours) =>
      gateway.db
        .prepare("UPDATE originals SET saved_at = saved_at - ?1, expires_at = expires_at - ?1 WHERE ref = ?2")
        .bind(hours * 3_600_000, refOf(text))
        .run();
    const statuses = () =>
      Promise.all([a, b, c].map(async (text) => (await read(tenant.key, refOf(text))).status));
    await save(other, a);
    await save(tenant, b);
    await save(tenant, a);
    await expect(save(tenant, c)).rejects.toThrow("full");

    await age(a, 3);
    await expect(save(tenant, rows("large", 6500))).rejects.toThrow("full");
    expect(await statuses()).toEqual([200, 200, 404]);

    await age(b, 2);
    await save(tenant, c);
    expect(await statuses()).toEqual([404, 200, 200]);
    expect((await gateway.kv.list({ prefix: tenant.id })).keys).toHaveLength(2);
    expect((await read(other.key, refOf(a))).body).toBe(a);
  });

  it("that was lowered still takes a new original in place of an old one", async () => {
    const { id, key } = await gateway.newTenant();
    const { env, principal } = await inside(gateway, key);
    const [old, recent, next] = [300, 301, 200]
      .map((count) => rows("lowered", count))
      .map((text) => ({ ref: refOf(text), text }));
    await saveOriginals(env, principal, [old, recent]);
    await gateway.db
      .prepare("UPDATE originals SET saved_at = saved_at - 7200000 WHERE ref = ?")
      .bind(old.ref)
      .run();
    const before = await storedBytes(env, id);
    const settings = { ...principal.settings, storageQuotaBytes: before / 2 };
    await saveOriginals(env, { ...principal, settings }, [next]);
    expect(await storedBytes(env, id)).toBeLessThan(before);
    expect((await read(key, next.ref)).body).toBe(next.text);
  });
});

describe("compressing a text leaves nothing out", () => {
  const expectWhole = (view, reason) => {
    expect(view).toMatchObject({ loss: "none", ref: null, notice: expect.stringContaining(reason) });
    expect(view.text).toContain(hash("sha1", "whole150"));
  };

  it.each([
    [{ storeOriginals: false }, "stores no originals"],
    [{ storageQuotaBytes: 100 }, "storageQuotaBytes"],
  ])("under %j", async (settings, reason) => {
    const { key } = await gateway.newTenant({ ...BALANCED, settings });
    expectWhole(await compress(key, { text: rows("whole") }), reason);
  });

  it("while D1 is down", async () => {
    await compress(gateway.key, { text: "warm" });
    await gateway.fault("DB", "error");
    const view = await compress(gateway.key, { text: rows("whole") });
    await gateway.fault("DB", undefined);
    expectWhole(view, "could not be stored");
  });

  it("unless the policy lets the caller ask for more", async () => {
    const [open, strict] = [
      await gateway.newTenant(),
      await gateway.newTenant({ policy: { allowModeHeader: false } }),
    ];
    const text = rows("mode");
    expect((await compress(open.key, { text })).loss).toBe("none");
    expect((await compress(open.key, { text, mode: "balanced" })).loss).toBe("recoverable");
    expect((await compress(strict.key, { text, mode: "balanced" })).error.code).toBe("mode_not_allowed");
  });
});

describe("a provider's request body", () => {
  const text = rows("request");
  const messages = [
    { role: "user", content: "Check." },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "query", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: text }] },
  ];
  const head = '{ "seed": 12345678901234567890, "model": "claude-sonnet-5-5", ';
  const post = async (key) => {
    const request = {
      method: "POST",
      headers: { authorization: `Bearer ${key}` },
      body: `${head}"messages": ${JSON.stringify(messages)}}`,
    };
    return (await fetch(`${gateway.url}/api/compress`, request)).text();
  };

  it("comes back with views whose refs work, its other bytes untouched, and the same each time", async () => {
    const answer = await post(gateway.key);
    expect(answer).toContain(`"request":${head}`);
    const { request, refs, tokensBefore, tokensAfter } = JSON.parse(answer);
    expect(request.messages[2].content[0].content).toContain(`ref=${refs[0]}]`);
    expect(tokensAfter).toBeLessThan(tokensBefore / 4);
    expect((await read(gateway.key, refs[0])).body).toBe(text);
    expect(await post(gateway.key)).toBe(answer);
  });

  it("loses nothing when its originals cannot be stored", async () => {
    const answer = await post(
      (await gateway.newTenant({ ...BALANCED, settings: { storageQuotaBytes: 1 } })).key,
    );
    expect(JSON.parse(answer)).toMatchObject({ refs: [], notice: expect.stringContaining("full") });
    expect(answer).toContain(hash("sha1", "request150"));
  });

  it.each([
    [{}, "text"],
    [{ text: "a", mode: "most" }, "mode"],
    [{ messages: 3 }, "not a model request"],
    [[], "object"],
  ])("is not %j, and the refusal says why", async (body, cause) => {
    expect((await compress(gateway.key, body)).error.message).toContain(cause);
  });
});

describe.each([false, true])("MCP (2026 revision: %s)", (modern) => {
  it("compresses, retrieves and reports, and never compresses twice", async () => {
    const { key } = await gateway.newTenant(BALANCED);
    const { client, call } = await connectMcp(gateway.url, key, { modern });
    expect(client.getProtocolEra()).toBe(modern ? "modern" : "legacy");
    const names = (await client.listTools()).tools.map((tool) => tool.name);
    expect(names).toEqual(["trimtab_compress", "trimtab_retrieve", "trimtab_stats"]);

    const view = await call("compress", { text: rows("mcp") });
    const digest = hash("sha1", "mcp150");
    expect(view).not.toContain(digest);
    const found = await call("retrieve", { ref: view.match(/ref=(\w+)/)[1], find: '"id": 150,' });
    expect(found).toContain(digest);
    expect([view, found].map(isRetrieved)).toEqual([true, true]);
    expect(await call("compress", { text: view })).toBe(view);
    expect(await call("retrieve", { ref: refOf("absent") })).toMatch(/^ERROR .*will not help/);

    const stats = JSON.parse(await call("stats"));
    expect(stats).toMatchObject({ compress: { calls: 2 }, retrieve: { calls: 1 }, proxy: { requests: 0 } });
    expect(stats.compress.tokensOut).toBeLessThan(stats.compress.tokensIn / 2);
    await client.close();
  });
});

it("a client with both MCP and the proxy gets one retrieve tool, and no view of a view", async () => {
  const { client, call } = await connectMcp(gateway.url, gateway.key);
  const tools = ["query", "mcp__trimtab__trimtab_retrieve"].map((name) => ({
    name,
    description: name,
    schema: { type: "object" },
  }));
  const piped = await call("compress", { text: rows("piped") });
  const outputs = [rows("proxied"), piped];
  const headers = { "x-trimtab-key": gateway.key };
  sim.queue({ calls: outputs.map(() => ({ name: "query", input: {} })) }, { text: "Done." });
  await new Agent({
    protocol: "anthropic",
    baseUrl: gateway.url,
    headers,
    tools,
    run: () => outputs.shift(),
  }).say("Go.");

  expect(sim.seen.tools.map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
  expect(sim.seen.latest[1].text).toBe(piped);
  await gateway.settled();
  const ref = sim.seen.latest[0].text.match(/ref=(\w+)/)[1];
  expect(await call("retrieve", { ref, find: '"id": 150,' })).toContain(hash("sha1", "proxied150"));
  await client.close();
});

it("refuses MCP without a tenant's key, and says why", async () => {
  for (const token of ["", gateway.admin]) {
    const { status, body } = await gateway.api("POST", "/mcp", { token, body: {} });
    expect([status, body.error.message]).toEqual([401, expect.stringContaining("tt_")]);
  }
});

describe("in a pipe", () => {
  it("retrieve undoes compress", async () => {
    const input = `${rows("pipe")}\r\n`;
    const { stdout: view } = await trimtab(["compress"], { gateway, input });
    expect(view.length).toBeLessThan(input.length / 4);
    expect((await trimtab(["retrieve", view.match(/ref=\w+/)[0]], { gateway })).stdout).toBe(input);
  });

  it("the input comes out even when the gateway is unreachable", async () => {
    const result = await trimtab(["compress"], {
      gateway: { ...gateway, url: "http://127.0.0.1:1" },
      input: "kept",
    });
    expect(result).toMatchObject({ code: 4, stdout: "kept", stderr: expect.stringContaining("unchanged") });
  });
});

// These move the clock, so they come last.
describe("over time", () => {
  it("a large original is readable before KV has it, and from KV afterwards", async () => {
    const text = rows("large", 3000);
    const { ref } = await compress(gateway.key, { text });
    await gateway.fault("ORIGINALS", "error");
    expect((await read(gateway.key, ref)).body === text).toBe(true);
    await gateway.fault("ORIGINALS", undefined);

    await gateway.advanceClock(DAY);
    await gateway.cron();
    expect(await gateway.db.prepare("SELECT count(*) AS n FROM original_bridges").first("n")).toBe(0);
    expect((await read(gateway.key, ref)).body === text).toBe(true);
  });

  it("a shorter retention period also removes what KV already holds", async () => {
    const { id, key } = await gateway.newTenant(BALANCED);
    await compress(key, { text: rows("shortened", 3000) });
    await gateway.api("PATCH", `/api/tenants/${id}/settings`, { body: { originalsRetentionDays: 1 } });
    await gateway.advanceClock(2 * DAY);
    await gateway.cron();
    expect([(await gateway.kv.list({ prefix: id })).keys, await storedBytes({ DB: gateway.db }, id)]).toEqual(
      [[], 0],
    );
  });

  it("an original lasts seven days from its last save, and then frees its quota", async () => {
    const { id, key } = await gateway.newTenant(BALANCED);
    const [once, twice] = [await compress(key, { text: rows(1) }), await compress(key, { text: rows(2) })];
    await gateway.advanceClock(6 * DAY);
    await compress(key, { text: rows(2) });
    await gateway.advanceClock(2 * DAY);
    expect([(await read(key, once.ref)).status, (await read(key, twice.ref)).status]).toEqual([404, 200]);
    await gateway.advanceClock(6 * DAY);
    await gateway.cron();
    expect(await storedBytes({ DB: gateway.db }, id)).toBe(0);
  });
});
