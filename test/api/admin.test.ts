import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { dumpDatabase, newTeam } from "../support/team.ts";

const MINUTE = 60_000;

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const me = (token) => gateway.api("GET", "/api/me", { token });
/** "ok", or the code of the refusal. */
const verdict = async (token) => (await me(token)).body.error?.code ?? "ok";

describe("keys", () => {
  it("gives a key made with only a name its own owner, the member role and its usage", async () => {
    const { body: tenant } = await gateway.api("POST", "/api/tenants", { body: { name: "Search" } });
    const create = async () =>
      (await gateway.api("POST", `/api/tenants/${tenant.id}/keys`, { body: { name: "Sam" } })).body;
    const [first, second] = [await create(), await create()];
    expect((await me(first.key)).body).toMatchObject({
      role: "member",
      tenantName: "Search",
      policy: { mode: "lossless" },
    });
    expect((await gateway.api("GET", "/api/usage", { token: first.key })).status).toBe(200);
    expect(second.ownerId).not.toBe(first.ownerId);
    expect(JSON.stringify(await dumpDatabase(gateway))).not.toContain(first.key.slice(3));
  });

  it("pages without gaps or repeats", async () => {
    const team = await newTeam(gateway);
    const made = await Promise.all([1, 2, 3, 4].map(() => team.newKey()));
    const seen = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await team.must("GET", `/keys?limit=2&cursor=${cursor}`);
      seen.push(...page.items.map(({ id }) => id));
      cursor = page.nextCursor;
    }
    expect(seen).toEqual([team.keyId, ...made.map(({ id }) => id)].sort());
  });

  it("notes a key's last use, and refuses it once it expires", async () => {
    const team = await newTeam(gateway);
    const { id, key, lastUsedAt } = await team.newKey({
      expiresAt: new Date(gateway.now() + 20_000).toISOString(),
    });
    expect(lastUsedAt).toBeNull();
    expect(await verdict(key)).toBe("ok");
    await expect.poll(async () => (await team.must("GET", `/keys/${id}`)).lastUsedAt).not.toBeNull();
    await gateway.advanceClock(20_000);
    expect(await verdict(key)).toBe("expired_key");
  });

  it("keeps a rotated key working for the overlap, and gives its successor the same terms", async () => {
    const team = await newTeam(gateway);
    const old = await team.newKey({ models: ["claude-*"], budgetUsd: 5, policy: { mode: "aggressive" } });
    const next = await team.must("POST", `/keys/${old.id}/rotate`, { overlapSeconds: 600 });
    expect(next).toMatchObject({ ownerId: old.ownerId, models: ["claude-*"], budgetUsd: 5, expiresAt: null });
    expect((await team.call("POST", `/keys/${old.id}/rotate`)).body.error.code).toBe("key_rotated");
    expect(await verdict(old.key)).toBe("ok");
    await gateway.advanceClock(10 * MINUTE);
    expect(await verdict(old.key)).toBe("expired_key");
    expect((await me(next.key)).body.policy.mode).toBe("aggressive");
  });

  it("lets a member's key revoke itself, but not get another key by any route", async () => {
    const team = await newTeam(gateway);
    const strong = await team.newKey({ email: "lead@example.com", role: "admin" });
    const weak = await team.newKey({ email: "Lead@Example.com", budgetUsd: 1 });
    expect(weak.ownerId).toBe(strong.ownerId);
    expect((await team.call("POST", `/keys/${strong.id}/rotate`, {}, weak.key)).status).toBe(403);
    expect((await team.call("POST", "/keys", { name: "more" }, weak.key)).status).toBe(403);
    expect((await team.call("POST", `/keys/${weak.id}/rotate`, {}, weak.key)).status).toBe(403);
    expect((await team.call("DELETE", `/keys/${weak.id}`, undefined, weak.key)).status).toBe(204);
  });

  it("changes only the fields that it is given", async () => {
    const team = await newTeam(gateway);
    const { id } = await team.newKey({ models: ["gpt-*"], budgetUsd: 5, requestsPerMinute: 9 });
    expect(await team.must("PATCH", `/keys/${id}`, { budgetUsd: null, dailyBudgetUsd: 2 })).toMatchObject({
      name: "laptop",
      models: ["gpt-*"],
      budgetUsd: null,
      dailyBudgetUsd: 2,
      requestsPerMinute: 9,
    });
    expect((await team.must("PATCH", `/keys/${id}`, { models: null })).models).toBeNull();
  });

  it("lowers a demoted person's keys, and removes a person with all of theirs in one call", async () => {
    const team = await newTeam(gateway);
    const first = await team.newKey({ role: "admin" });
    const second = await team.newKey({ ownerId: first.ownerId, role: "viewer" });
    await team.must("PATCH", `/people/${first.ownerId}`, { role: "member" });
    expect([(await me(first.key)).body.role, (await me(second.key)).body.role]).toEqual(["member", "viewer"]);
    await team.must("DELETE", `/people/${first.ownerId}`);
    expect([await verdict(first.key), await verdict(second.key)]).toEqual(["invalid_key", "invalid_key"]);
  });
});

describe("checking a key", () => {
  /** Revokes as another isolate would, so that this one's cache is not told. */
  const revokeElsewhere = (id) =>
    gateway.db.prepare("UPDATE keys SET revoked_at = 1 WHERE id = ?").bind(id).run();

  it("sees a revocation at once where it was made, and within a minute elsewhere", async () => {
    const team = await newTeam(gateway);
    const [here, elsewhere] = [await team.newKey(), await team.newKey()];
    expect(await verdict(here.key)).toBe("ok");
    await team.must("DELETE", `/keys/${here.id}`);
    expect(await verdict(here.key)).toBe("revoked_key");

    expect(await verdict(elsewhere.key)).toBe("ok");
    await revokeElsewhere(elsewhere.id);
    await gateway.advanceClock(MINUTE / 2);
    expect(await verdict(elsewhere.key)).toBe("revoked_key");
  });

  it("lets a verified key work for 15 minutes of an outage, and no other", async () => {
    const team = await newTeam(gateway);
    const [used, unused, revoked] = [await team.newKey(), await team.newKey(), await team.newKey()];
    await Promise.all([me(used.key), me(revoked.key)]);
    await team.must("DELETE", `/keys/${revoked.id}`);
    await gateway.fault("DB", "error");
    await gateway.advanceClock(14 * MINUTE);
    const verdicts = [await verdict(used.key), await verdict(unused.key), await verdict(revoked.key)];
    const health = await gateway.api("GET", "/healthz");
    await gateway.advanceClock(2 * MINUTE);
    const late = await me(used.key);
    await gateway.fault("DB", undefined);

    expect(verdicts).toEqual(["ok", "key_unverifiable", "key_unverifiable"]);
    expect(health.status).toBe(503);
    expect([late.status, late.headers.get("retry-after")]).toEqual([503, "5"]);
    expect(await verdict(used.key)).toBe("ok");
  });

  it("does not wait for a slow database, but still acts on its late answer", async () => {
    const { id, key } = await (await newTeam(gateway)).newKey();
    await me(key);
    await revokeElsewhere(id);
    await gateway.advanceClock(MINUTE);
    await gateway.fault("DB", { holds: "revoked_at" });
    const [during] = await Promise.all([verdict(key), gateway.held("DB")]);
    await gateway.fault("DB", undefined);
    expect(during).toBe("ok");
    await expect.poll(() => verdict(key), { timeout: 4000 }).toBe("revoked_key");
  });
});

describe("policy, pauses and settings", () => {
  it("lays a key's policy over the tenant's, over the deployment's", async () => {
    const team = await newTeam(gateway, { policy: { mode: "balanced", contextWindow: 50_000 } });
    const { id, key } = await team.newKey();
    await gateway.api("PUT", "/api/deployment/policy", { body: { mode: "shadow", brevity: true } });
    await team.must("PATCH", `/keys/${id}/policy`, { contextWindow: null });
    expect((await me(key)).body.policy).toMatchObject({
      mode: "balanced",
      brevity: true,
      contextWindow: null,
    });
    await team.must("PUT", "/policy", {});
    expect((await me(key)).body.policy.mode).toBe("shadow");
    await gateway.api("PUT", "/api/deployment/policy", { body: {} });
  });

  it("keeps every one of several changes made at once", async () => {
    const team = await newTeam(gateway);
    const changes = [
      { mode: "off" },
      { folds: false },
      { protectedPaths: ['it\'s "here"'] },
      { compactAt: 0.5 },
    ];
    await Promise.all(changes.map((change) => team.must("PATCH", "/policy", change)));
    expect((await team.must("GET", "/policy")).overrides).toEqual(Object.assign({}, ...changes));
  });

  it("does not let a lower level undo a pause", async () => {
    const team = await newTeam(gateway);
    await gateway.api("PUT", "/api/deployment/pause", { body: { paused: true, compressors: ["json"] } });
    const { effective } = await team.must("PUT", "/pause", { paused: false, compressors: ["log"] });
    await gateway.api("PUT", "/api/deployment/pause", { body: {} });
    expect(effective).toEqual({ paused: true, compressors: ["json", "log"] });
    expect((await me(team.key)).body.paused).toBe(false);
  });

  it("does not let an admin escape the operator's quota or budget", async () => {
    const team = await newTeam(gateway, { settings: { storageQuotaBytes: 1000 }, limits: { budgetUsd: 10 } });
    expect((await team.call("PATCH", "/limits", { budgetUsd: null })).status).toBe(403);
    expect((await team.call("PATCH", "/settings", { storageQuotaBytes: 2000 })).status).toBe(403);
    expect((await team.call("PATCH", "/settings", { prices: { "*": { discount: 1 } } })).status).toBe(403);
    expect((await team.must("PUT", "/settings", { memory: true })).overrides).toEqual({
      storageQuotaBytes: 1000,
      memory: true,
    });
  });
});

describe("upstreams", () => {
  const credential = { type: "key", key: "sk-made-up-credential" };

  it("never shows a credential, and drops it when the address changes", async () => {
    const team = await newTeam(gateway);
    const put = (body) => team.must("PUT", "/upstreams/llm", body);
    const added = await put({ kind: "compatible", baseUrl: "https://llm.example/v1/", credential });
    expect(added).toMatchObject({ baseUrl: "https://llm.example/v1", credentialType: "key" });
    expect(JSON.stringify([added, await dumpDatabase(gateway)])).not.toContain(credential.key);
    expect((await put({ cache: "none" })).credentialType).toBe("key");
    expect((await put({ baseUrl: "https://other.example" })).credentialType).toBeNull();
    expect((await team.must("GET", "/upstreams")).items.map(({ name }) => name)).toEqual([
      "anthropic",
      "gemini",
      "llm",
      "openai",
    ]);
  });

  it.each([
    [{ kind: "openai", baseUrl: "http://127.0.0.1:2" }, "TRIMTAB_ALLOW_PRIVATE_UPSTREAMS"],
    [{ kind: "openai", baseUrl: "https://llm.example?key=1" }, "no query"],
    [{ kind: "azure" }, "needs baseUrl"],
    [{ kind: "bedrock", region: "llm.example/" }, "region"],
    [{ baseUrl: "https://llm.example" }, "kind is needed"],
    [{ kind: "openai", credential: { type: "key", key: "sk-a\nx-b: c" } }, "credential.key"],
    [
      {
        kind: "vertex",
        region: "global",
        credential: {
          type: "service_account",
          clientEmail: "a@b.example",
          privateKey: "k",
          tokenUri: "http://127.0.0.1:2",
        },
      },
      "tokenUri",
    ],
  ])("refuses %j", async (body, cause) => {
    const answer = await gateway.api("PUT", `/api/tenants/${gateway.tenantId}/upstreams/bad`, { body });
    expect([answer.status, answer.body.error.message]).toEqual([400, expect.stringContaining(cause)]);
  });
});

describe("the audit log", () => {
  it("says who changed what, newest first, and forgets after its retention period", async () => {
    const team = await newTeam(gateway, { settings: { auditRetentionDays: 30 } });
    await team.must("PATCH", "/policy", { mode: "off" });
    const read = async () => (await gateway.api("GET", "/api/audit", { token: team.key })).body.items;
    expect(await read()).toMatchObject([
      { actor: team.keyId, action: "policy.update", target: team.id, detail: { mode: "off" } },
      { actor: "operator", action: "key.create", target: team.keyId },
      { actor: "operator", action: "tenant.create" },
    ]);
    await gateway.advanceClock(31 * 24 * 60 * MINUTE);
    await gateway.cron();
    expect(await read()).toEqual([]);
    expect((await gateway.api("GET", "/api/audit", { token: gateway.key })).body.items).not.toEqual([]);
  });

  it("keeps a deleted tenant's log from a later tenant with the same id", async () => {
    const create = () => gateway.api("POST", "/api/tenants", { body: { name: "Again", id: "again" } });
    await create();
    expect((await create()).status).toBe(409);
    await gateway.api("DELETE", "/api/tenants/again");
    expect((await create()).status).toBe(409);
    await gateway.advanceClock(60 * MINUTE);
    await gateway.cron();
    expect((await create()).status).toBe(201);
    const { key } = (
      await gateway.api("POST", "/api/tenants/again/keys", { body: { name: "a", role: "admin" } })
    ).body;
    expect((await gateway.api("GET", "/api/audit", { token: key })).body.items).toHaveLength(2);
    expect((await gateway.api("GET", "/api/audit?tenantId=again")).body.items).toHaveLength(4);
  });
});

describe("the deployment's secrets", () => {
  it("rotates without the old secret being known, and loses nothing", async () => {
    const team = await newTeam(gateway);
    await team.must("PUT", "/upstreams/openai", { credential: { type: "key", key: "sk-made-up" } });
    const next = "the-next-made-up-secret";
    expect((await gateway.api("POST", "/api/deployment/rewrap")).status).toBe(409);

    await gateway.restart({ vars: { TRIMTAB_NEXT_SECRET: next } });
    expect((await gateway.api("GET", "/api/deployment")).body.tenantsUnderOldSecret).toBeGreaterThan(0);
    expect((await gateway.api("POST", "/api/deployment/rewrap")).body.tenantsUnderOldSecret).toBe(0);
    await gateway.restart({ vars: { TRIMTAB_NEXT_SECRET: "" } });
    expect((await team.call("GET", "/upstreams")).body.error.code).toBe("wrong_secret");
    await gateway.restart({ vars: { TRIMTAB_SECRET: next } });
    expect((await team.must("GET", "/upstreams")).items.at(-1)).toMatchObject({
      name: "openai",
      credentialType: "key",
    });
  });

  it("refuses to serve without one, and says how to set it", async () => {
    await expect(startGateway({ vars: { TRIMTAB_SECRET: "" } })).rejects.toThrow(
      "wrangler secret put TRIMTAB_SECRET",
    );
  });
});
