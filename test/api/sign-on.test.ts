import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { newTeam } from "../support/team.ts";

const AUDIENCE = "made-up-audience";
const pair = await generateKeyPair("RS256");
const access = await startReceiver();
access.answer.body = JSON.stringify({
  keys: [{ ...(await exportJWK(pair.publicKey)), kid: "one", alg: "RS256" }],
});

let gateway: Gateway;
beforeAll(async () => {
  const vars = {
    TRIMTAB_ACCESS_TEAM: access.url,
    TRIMTAB_ACCESS_AUDIENCE: AUDIENCE,
    TRIMTAB_ACCESS_OPERATORS: "Root@ops.example",
  };
  gateway = await startGateway({ vars });
});
afterAll(() => Promise.all([gateway.stop(), access.stop()]));

const claimsOf = (claims) => ({
  iss: access.url,
  aud: [AUDIENCE],
  exp: Math.floor(gateway.now() / 1000) + 600,
  ...claims,
});
const sign = (claims, key = pair.privateKey) =>
  new SignJWT(claimsOf(claims)).setProtectedHeader({ alg: "RS256", kid: "one" }).sign(key);
const withHeaders =
  (headers) =>
  (method, path, body?, more = {}) =>
    gateway.api(method, path, { token: "", body, headers: { ...headers, ...more } });
const signOn = async (email) => withHeaders({ "cf-access-jwt-assertion": await sign({ email }) });

describe("Cloudflare Access", () => {
  it("maps an address to its tenant and role", async () => {
    const team = await newTeam(gateway);
    const person = await team.must("POST", "/people", {
      name: "Finance",
      email: "finance@a.example",
      role: "viewer",
    });
    const { body } = await (await signOn("Finance@a.example"))("GET", "/api/me");
    expect(body).toMatchObject({ tenantId: team.id, ownerId: person.id, role: "viewer", via: "access" });
    expect(access.requests[0].path).toBe("/cdn-cgi/access/certs");
    expect((await (await signOn("root@ops.example"))("GET", "/api/me")).body.role).toBe("operator");
    expect((await (await signOn("nobody@a.example"))("GET", "/api/me")).body.error.code).toBe("no_tenant");

    const cookie = `CF_Authorization=${await sign({ email: "finance@a.example" })}`;
    expect((await withHeaders({ cookie })("GET", "/api/me")).body.ownerId).toBe(person.id);
  });

  it("refuses a token that is forged, expired, for something else or for nobody", async () => {
    const email = "root@ops.example";
    const tokens = [
      await sign({ email }, (await generateKeyPair("RS256")).privateKey),
      new UnsecuredJWT(claimsOf({ email })).encode(),
      await sign({ email, exp: 1 }),
      await sign({ email, exp: undefined }),
      await sign({ email, aud: ["another-application"] }),
      await sign({ email, iss: "https://another-team.example" }),
      await sign({ common_name: "a-service-token" }),
      "not a token",
    ];
    for (const token of tokens) {
      const { body } = await withHeaders({ "cf-access-jwt-assertion": token })("GET", "/api/me");
      expect(body.error.code).toBe("invalid_access_token");
    }
  });

  it("adds someone from a tenant's domain once, even if another tenant has listed them", async () => {
    const [other, home] = [await newTeam(gateway), await newTeam(gateway)];
    await other.must("POST", "/people", { name: "Guest", email: "new@b.example" });
    await home.must("PUT", "/domains/B.example", {}, gateway.admin);
    expect((await other.call("PUT", "/domains/b.example", {}, gateway.admin)).status).toBe(409);

    const call = await signOn("new@b.example");
    const answers = await Promise.all([1, 2, 3, 4].map(() => call("GET", "/api/me")));
    const { items } = await home.must("GET", "/people");
    expect(items).toHaveLength(2);
    for (const { body } of answers)
      expect(body).toMatchObject({ tenantId: home.id, ownerId: items[1].id, role: "member" });
    expect((await call("GET", other.path)).status).toBe(200);
    expect((await call("GET", `/api/tenants/${gateway.tenantId}`)).status).toBe(404);
  });

  it("lets people make their own keys, on the tenant's terms and one budget", async () => {
    const team = await newTeam(gateway, {
      settings: { selfServiceKeys: { budgetUsd: 20, models: ["claude-*"] } },
    });
    const person = await team.must("POST", "/people", { name: "Developer", email: "dev@c.example" });
    const call = await signOn("dev@c.example");
    const create = (body, headers?) => call("POST", `${team.path}/keys`, body, headers);

    const [first, second] = [
      (await create({ name: "laptop" })).body,
      (await create({ name: "desktop" })).body,
    ];
    expect(first).toMatchObject({ ownerId: person.id, role: "member", budgetUsd: 20, models: ["claude-*"] });
    const meters = gateway.db
      .prepare("SELECT DISTINCT meter_id FROM keys WHERE owner_id = ?")
      .bind(person.id);
    expect((await meters.all()).results).toHaveLength(1);
    expect((await call("DELETE", `${team.path}/keys/${second.id}`)).status).toBe(204);

    for (const more of [{ role: "admin" }, { budgetUsd: null }, { email: "boss@c.example" }]) {
      expect((await create({ name: "more", ...more })).status).toBe(403);
    }
    expect((await create({ name: "forged" }, { origin: "https://elsewhere.example" })).body.error.code).toBe(
      "cross_site",
    );
    await team.must("PATCH", "/settings", { selfServiceKeys: null });
    expect((await create({ name: "third" })).status).toBe(403);
  });
});

describe("a session", () => {
  const own = { "sec-fetch-site": "same-origin" };

  async function signIn(token) {
    const setCookie = (await withHeaders(own)("POST", "/api/session", { token })).headers.get("set-cookie");
    expect(setCookie).toMatch(/; HttpOnly; SameSite=Strict/);
    expect(setCookie).not.toContain(token);
    return withHeaders({ cookie: setCookie.split(";")[0] });
  }

  it("makes changes only for the gateway's own pages", async () => {
    const team = await newTeam(gateway);
    const call = await signIn(team.key);
    const change = async (headers) =>
      (await call("PATCH", `${team.path}/policy`, { folds: false }, headers)).status;
    expect([await change(own), await change({ origin: gateway.url })]).toEqual([200, 200]);
    for (const headers of [
      {},
      { origin: "null" },
      { origin: "https://elsewhere.example" },
      { "sec-fetch-site": "same-site" },
    ]) {
      expect(await change(headers)).toBe(403);
    }
  });

  it("is not opened for a wrong token or another site", async () => {
    expect((await withHeaders(own)("POST", "/api/session", { token: "wrong" })).status).toBe(401);
    expect((await withHeaders({})("POST", "/api/session", { token: gateway.key })).status).toBe(403);
  });

  it("ends on signing out, with its key, and after twelve hours", async () => {
    const team = await newTeam(gateway);
    const { id, key } = await team.newKey();
    const [left, revoked, idle] = [await signIn(team.key), await signIn(key), await signIn(gateway.admin)];
    await left("DELETE", "/api/session", undefined, own);
    await team.must("DELETE", `/keys/${id}`);
    expect([(await left("GET", "/api/me")).status, (await revoked("GET", "/api/me")).status]).toEqual([
      401, 401,
    ]);
    expect((await idle("GET", "/api/me")).body).toMatchObject({ role: "operator", via: "session" });
    await gateway.advanceClock(12 * 3_600_000);
    expect((await idle("GET", "/api/me")).body.error.code).toBe("session_ended");
  });
});

it("a person's own key lapses when they stop signing on, and one that an admin made does not", async () => {
  const team = await newTeam(gateway, { settings: { selfServiceKeyLapseDays: 7 } });
  const email = "dev@lapse.example";
  const given = await team.newKey({ email });
  const { body: own } = await (await signOn(email))("POST", `${team.path}/keys`, { name: "own" });
  const use = async ({ key }) =>
    (await gateway.api("GET", "/api/me", { token: key })).body.error?.code ?? "ok";
  const wait = (days) => gateway.advanceClock(days * 86_400_000, { alarms: false });

  await wait(6);
  await (await signOn(email))("GET", "/api/me");
  await wait(6);
  expect(await use(own)).toBe("ok");
  await wait(2);
  expect([await use(own), await use(given)]).toEqual(["lapsed_key", "ok"]);
  expect((await team.must("GET", `/keys/${own.id}`)).status).toBe("lapsed");

  await (await signOn(email))("GET", "/api/me");
  await wait(0.001);
  expect(await use(own)).toBe("ok");
});
