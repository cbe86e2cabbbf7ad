// What the server guarantees on its own. test/browser covers the rest in Chromium.
import { afterAll, describe, expect, it } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { entryOf, NO_SAVINGS, newCaller, store } from "../support/ledger.ts";

const gateway = await startGateway();
afterAll(() => gateway.stop());

async function request(path, { cookie = "", form = undefined, origin = gateway.url } = {}) {
  const posting = form && { method: "POST", body: new URLSearchParams(form) };
  const response = await fetch(gateway.url + path, {
    headers: { cookie, origin },
    redirect: "manual",
    ...posting,
  });
  return { status: response.status, headers: response.headers, html: await response.text() };
}

/** A new key of the tenant, signed in. Its paths are below the tenant's overview. */
async function visitor(tenantId, role, name = role) {
  const caller = await newCaller(gateway, tenantId, role, name);
  const { headers } = await request("/dashboard/sign-in", { form: { token: caller.key } });
  const cookie = headers.get("set-cookie").split(";")[0];
  const open = (path, options = {}) =>
    request(`/dashboard/tenants/${tenantId}${path}`, { cookie, ...options });
  return { ...caller, cookie, open };
}

async function adminWith(...requests) {
  const admin = await visitor((await gateway.newTenant()).id, "admin");
  await store(
    gateway,
    requests.map((fields) => entryOf(admin, fields)),
  );
  return admin;
}

const linksIn = (html, pattern) =>
  [...html.matchAll(/href="([^"]+)"/g)].map(([, href]) => href).filter((href) => pattern.test(href));

describe("access", () => {
  it("the gateway's own address leads a browser to the dashboard", async () => {
    expect((await request("/")).headers.get("location")).toBe("/dashboard");
  });

  it("a stranger is sent to sign in, and from there only to our own pages", async () => {
    expect((await request("/dashboard")).headers.get("location")).toBe("/dashboard/sign-in");
    for (const next of ["https://example.com/dashboard/", "//example.com", "/dashboard/\r\nx: y"]) {
      const { headers } = await request(`/dashboard/sign-in?next=${encodeURIComponent(next)}`, {
        form: { token: gateway.key },
      });
      expect(headers.get("location")).toBe("/dashboard");
    }
  });

  it("pages allow nothing inline or from elsewhere, and are not cached", async () => {
    const { headers } = await (await adminWith({})).open("");
    expect(headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self'; style-src 'self';/,
    );
    expect(headers.get("cache-control")).toBe("no-store");
  });

  it("a form from another site, or from a member, changes nothing", async () => {
    const admin = await adminWith();
    const member = await visitor(admin.tenantId, "member");
    const form = { action: "policy", mode: "off" };
    expect((await admin.open("/policy", { form, origin: "https://example.com" })).status).toBe(403);
    expect((await member.open("/policy", { form })).status).toBe(403);
    expect((await admin.get(`/api/tenants/${admin.tenantId}/policy`)).overrides).toEqual({});
    expect((await admin.open("/policy", { form })).status).toBe(303);
  });

  it("an admin cannot type into the operator's settings, which include prices under a budget", async () => {
    const disabledIn = async (admin) =>
      [...(await admin.open("/settings")).html.matchAll(/id="settings--(\w+)"[^>]* disabled/g)].map(
        ([, name]) => name,
      );
    const capped = await gateway.newTenant({ limits: { budgetUsd: 10 } });
    expect(await disabledIn(await adminWith())).toEqual(["auditRetentionDays", "storageQuotaBytes"]);
    expect(await disabledIn(await visitor(capped.id, "admin"))).toContain("prices");
  });

  it("a member's key is offered its own revocation, and not the rotation that it would be refused", async () => {
    const member = await visitor((await gateway.newTenant()).id, "member");
    const { html } = await member.open(`/keys/${member.keyId}`);
    expect(html).toContain('value="revoke-key"');
    expect(html).not.toContain('value="rotate-key"');
  });

  it.each(["admin", "member", "viewer"])(
    "every section offered to the role %s opens, and not for another tenant",
    async (role) => {
      const [owner, stranger] = [await adminWith({}), await adminWith()];
      const { open, cookie } = await visitor(owner.tenantId, role);
      const sections = linksIn((await open("")).html.split("<main")[0], /^\/dashboard\/tenants\//);
      expect(sections.length).toBeGreaterThan(8);
      for (const path of sections) {
        expect([path, (await request(path, { cookie })).status]).toEqual([path, 200]);
        expect([path, (await request(path, { cookie: stranger.cookie })).status]).toEqual([path, 404]);
      }
    },
  );
});

describe("what a page says", () => {
  it("a caller's text is never markup", async () => {
    const text = `"'><x-tag>`;
    const view = { ref: text, tool: text, compressor: "log", lossy: true, tokensBefore: 9, tokensAfter: 1 };
    const miss = { cause: "provider", place: text, tokens: 1, lostUsd: 1 };
    const admin = await visitor((await gateway.newTenant({ name: text })).id, "admin", text);
    await store(gateway, [
      entryOf(admin, { conversationId: "a", model: text, arm: text, views: [view], miss }),
      entryOf(admin, { conversationId: "b", arm: "control" }),
    ]);
    const pages = [
      "",
      `?model=${encodeURIComponent(text)}`,
      "/conversations",
      "/conversations/a",
      "/misses",
      "/holdout",
    ];
    for (const path of [...pages, "/keys", `/keys/${admin.keyId}`, "/audit"]) {
      const { html } = await admin.open(path);
      expect(html.split("<main")[1]).toContain("&lt;x-tag&gt;");
      expect(html).not.toContain("<x-tag");
    }
  });

  it.each([
    [{ savings: { ...NO_SAVINGS, overhead: -0.25 } }, /Net loss.*−\$0\.25.*33\.3% more than going direct/],
    [{ costUsd: undefined, savings: undefined }, /Unknown price.*No price is known for 1 request/],
    [{ costUsd: undefined, savings: undefined, subscription: true }, /Subscription.*Tokens saved/],
    [
      { costUsd: undefined, savings: undefined, subscription: true, subscriptionValueUsd: 0.42 },
      /Subscription.*worth \$0\.42 at API prices.*no part of the spend/,
    ],
    [
      { mode: "shadow", savings: { ...NO_SAVINGS, folds: 0.5 } },
      /Net saving.*?\$0\.00.*would have saved \$0\.50/,
    ],
    [
      { miss: { cause: "gateway", place: "history", tokens: 9, lostUsd: 1 } },
      /role="alert".*itself caused 1 cache miss/,
    ],
    [{ hints: ["deferred_tools_off"] }, /ENABLE_TOOL_SEARCH=true/],
  ])("the overview is plain about %j", async (fields, wording) => {
    expect((await (await adminWith(fields)).open("")).html).toMatch(wording);
  });

  it("the one-hour cache is suggested only where pauses lead the cache misses", async () => {
    const suggests = async (cause) => {
      const miss = { cause, place: "start", tokens: 9000, lostUsd: 1 };
      const { html } = await (await adminWith({ hints: ["long_cache_off"], miss })).open("");
      return html.includes("ENABLE_PROMPT_CACHING_1H");
    };
    expect([await suggests("idle_expiry"), await suggests("first_request")]).toEqual([true, false]);
  });

  const fold = {
    depth: "collapse",
    reason: "cold",
    calls: 4,
    tokensRemoved: 9000,
    costUsd: 0.1,
    refs: ["r1"],
  };

  it.each([
    ["balanced", /<h2>Folds<.*already cold.*"Cost">\$0\.10<.*"Earned since">\$0\.07<.*"Net">[^$]*−\$0\.03</s],
    ["shadow", /Folds that would have been made.*"Cost">\$0\.10<.*"Earned since">–</s],
  ])("a timeline in mode %s says what each fold cost and has earned", async (mode, wording) => {
    const turn = (folds, fields) => ({
      conversationId: "a",
      mode,
      savings: { ...NO_SAVINGS, folds },
      ...fields,
    });
    const admin = await adminWith(turn(-0.08, { fold }), turn(0.05, { turn: 1 }));
    expect((await admin.open("/conversations/a")).html).toMatch(wording);
  });

  it("a timeline shows folds and retrievals, and says when an original is gone", async () => {
    const admin = await adminWith({ conversationId: "a", fold, retrievals: 2 });
    expect((await admin.open("/conversations/a")).html).toMatch(
      /folds\/.*4 calls and 9K tokens set aside.*asked for 2 originals/s,
    );
    expect((await admin.open("/conversations/a/results/r1")).html).toContain("This original is not stored");
  });

  it.each([
    ["/settings", { action: "settings", prices: "{oops" }, 400, /Prices is not valid JSON.*\{oops/s],
    [
      "/keys",
      { action: "create-key", name: "x", budgetUsd: "ten" },
      400,
      /Monthly budget \(\$\) must be a number/,
    ],
    ["/keys", { action: "remove-person", target: ".." }, 400, /is not a name or an id/],
    ["/keys", { action: "constructor" }, 400, /no such action/],
    ["/keys", { action: "create-key", name: "x".repeat(300_000) }, 413, /at most 256 KB/],
  ])("a bad form is refused with the reason (%#)", async (path, form, status, reason) => {
    expect(await (await adminWith()).open(path, { form })).toMatchObject({
      status,
      html: expect.stringMatching(reason),
    });
  });

  it("an outage gives an error page with a way back", async () => {
    const admin = await adminWith();
    await gateway.fault("DB", "error");
    const { status, html } = await admin.open("");
    await gateway.fault("DB", undefined);
    expect(status).toBeGreaterThanOrEqual(500);
    expect(html).toContain("Back to the dashboard");
  });
});
