// The savings pages, as a lead or an engineer uses them.
import { hash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { calendarPeriods } from "../../src/dashboard/calendar.ts";
import { dollars, fineDollars } from "../../src/dashboard/format.ts";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { NO_USAGE } from "../../src/tokens/usage.ts";
import { entryOf, newCaller, store } from "../support/ledger.ts";
import { signIn } from "../support/pages.ts";
import { bash, MINUTE, SYSTEM, source, startStage } from "../support/stage.ts";

const { sim, gateway, team, agent, begun, wait, usage } = await startStage();

const unescaped = (html) =>
  html
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&quot;", '"')
    .replaceAll("&#39;", "'")
    .replaceAll("&amp;", "&");
const linksIn = ({ html }, pattern) =>
  [...html.matchAll(/href="([^"]+)"/g)]
    .map(([, href]) => unescaped(href))
    .filter((href) => pattern.test(href));
const linkCalled = ({ html }, name) => unescaped(new RegExp(`href="([^"]+)"[^>]*>${name}<`).exec(html)[1]);
const textsIn = ({ html }) =>
  [...html.matchAll(/<pre[^>]*><code>(.*?)<\/code>/gs)].map(([, text]) => unescaped(text));
const idOf = ({ headers }) => headers.get("x-trimtab-conversation-id");

async function pagesOf({ id, key }) {
  await gateway.settled();
  return signIn(gateway, id, key);
}

/** A tenant whose ledger holds these requests, with its admin signed in. */
async function seeded(requests) {
  const tenant = await team();
  const admin = await newCaller(gateway, tenant.id);
  await store(
    gateway,
    requests.map((fields) => entryOf(admin, fields)),
  );
  return pagesOf({ id: tenant.id, key: admin.key });
}

describe("what the model was sent", () => {
  it("is each turn's own text, although the same output was shortened in four ways", async () => {
    const tenant = await team({ allowModeHeader: true });
    const orders = Array.from({ length: 300 }, (_, n) => ({
      id: `ord_${hash("sha1", `${n}`).slice(0, 8)}`,
      note: hash("sha1", `note ${n}`),
    }));
    const output = JSON.stringify(orders, null, 2);
    const sent = new Map();
    const step = async (client) => {
      const id = idOf(await client.step());
      sent.set(id, [...(sent.get(id) ?? []), sim.seen.latest[0].text]);
    };
    const repeating = await begun({ protocol: "anthropic", tenant }, output);
    sim.queue({ calls: [bash()] });
    await step(repeating);
    await step(repeating.answer(output));
    await step(
      await begun({ protocol: "anthropic", tenant, headers: { "x-trimtab-mode": "lossless" } }, output),
    );
    await step(await begun({ protocol: "anthropic", tenant }, output, `What became of ${orders[170].id}?`));
    expect(new Set([...sent.values()].flat()).size).toBe(4);

    const open = await pagesOf(tenant);
    for (const [id, texts] of sent) {
      const pages = await Promise.all(linksIn(await open(`/conversations/${id}`), /\/results\//).map(open));
      expect(pages.map(textsIn)).toEqual(texts.map((text) => [output, text]));
    }

    const [[id]] = sent;
    const forget =
      "UPDATE ledger SET detail = json_remove(detail, '$.views[0].viewId') WHERE conversation_id = ?";
    await gateway.db.prepare(forget).bind(id).run();
    const older = await open(linksIn(await open(`/conversations/${id}`), /\/results\//)[0]);
    expect(textsIn(older)).toEqual([output]);
    expect(older.text).toContain("What this turn sent is no longer kept");
  });

  it("is the whole original in shadow mode", async () => {
    const tenant = await team({ mode: "shadow" });
    const id = idOf(await (await begun({ protocol: "anthropic", tenant })).step());
    const open = await pagesOf(tenant);
    const { text } = await open(linksIn(await open(`/conversations/${id}`), /\/results\//)[0]);
    expect(text).toMatch(/The model was sent the whole original.*What the model would have been sent/);
  });

  it("is, after a fold, the digests that its page shows beside what they replaced", async () => {
    const tenant = await team({ folds: true, keepWarm: false });
    const client = agent({ protocol: "anthropic", thinking: false, tenant }).user("Survey the rates.");
    for (let n = 0; n < 16; n++) {
      sim.queue({ calls: [bash(`cat rates${n}.ts`)] });
      await client.step();
      client.answer(source(n));
    }
    await client.step();
    await wait(90);
    const id = idOf(await client.say("Go on."));
    const shown = JSON.stringify(sim.seen.messages);

    const open = await pagesOf(tenant);
    const timeline = await open(`/conversations/${id}`);
    expect(timeline.text).not.toMatch(/r\d{20}/);
    const page = await open(linksIn(timeline, /\/folds\//).at(-1));
    const [original, digest] = textsIn(page);
    expect(page.text).toMatch(/[Tt]urns? \d+.*What was replaced.*What the model was sent instead/);
    expect(original).toMatch(/export const rate\d+x119 /);
    expect(digest).toContain("ref=");
    expect(shown).toContain(JSON.stringify(digest).slice(1, -1));
  });
});

describe("the overview", () => {
  it("adds up each person's keys, and its filters follow the visitor to the other pages", async () => {
    const tenant = await team();
    const keyOf = async (name, ownerName) => {
      const { id, ownerId } = await tenant.newKey({ name, email: ownerName });
      return (costUsd, fields = {}) =>
        entryOf(
          { tenantId: tenant.id, ownerId, keyId: id },
          { ownerName, costUsd, conversationId: id, ...fields },
        );
    };
    await store(gateway, [
      (await keyOf("laptop", "alice@example.com"))(0.77, { tags: { repo: "shop", team: "a,b" } }),
      (await keyOf("desktop", "alice@example.com"))(1.39),
      (await keyOf("laptop", "bob@example.com"))(0.97, { tags: { repo: "shop" } }),
    ]);
    const open = await pagesOf(tenant);
    const everyone = await open("?days=7");
    expect(everyone.text).toMatch(
      /By person.* alice@example.com 2 \$2.16 .* bob@example.com 1 \$0.97 .*By tag.* shop 2 \$1.74 /,
    );
    expect((await open("/keys")).text).toMatch(/People and apps.* alice@example.com member \$2.16 /);
    expect(everyone.text).toMatch(/By key.* laptop bob@example.com 1 \$0.97/);

    const alice = await open(linkCalled(everyone, "alice@example.com"));
    const inShop = await open(
      linkCalled(await open(linkCalled(await open(linkCalled(alice, "shop")), "team")), "a,b"),
    );
    expect(inShop.text).toMatch(/Person: alice@example.com ×.*team: a,b ×.*repo: shop ×.*Spend \$0.77/);
    expect((await open(linkCalled(inShop, "Tools"))).text).toContain("repo: shop ×");
    const list = await open(linkCalled(inShop, "Conversations"));
    expect(linksIn(list, /\/conversations\/key_/)).toHaveLength(1);
    const timeline = await open(linksIn(list, /\/conversations\/key_/)[0]);
    expect((await open(linkCalled(timeline, "Overview"))).path).toMatch(/days=7&ownerId=.*&repo=shop&tags=/);
    expect((await open(linkCalled(everyone, "desktop"))).text).toContain(
      "Key: desktop, of alice@example.com ×",
    );
  });

  it("does not count first requests as lost, and names a cause in plain words", async () => {
    const miss = (cause, lostUsd) => ({ miss: { cause, place: "start", tokens: 9000, lostUsd } });
    const open = await seeded([miss("first_request", 1.9), miss("idle_expiry", 0.25)]);
    for (const page of [await open(""), await open("/misses")]) {
      expect(page.text).toContain("$0.25");
      expect(page.text).not.toContain("$1.90");
    }
    expect((await open("/misses?cause=first_request")).text).toMatch(/Cost of caching.*\$1\.90/);
    const { text } = await open("/misses?cause=idle_expiry");
    expect(text).toContain("Cause: Cache expired during a pause ×");
    expect(text).not.toContain("idle_expiry");
  });

  it("keeps a subscription's value apart from spend and from unknown prices, for the operator too", async () => {
    const open = await seeded([
      {},
      { subscription: true, costUsd: undefined, savings: undefined, subscriptionValueUsd: 7 },
    ]);
    expect((await open("")).text).toMatch(/Spend \$1\.00 .*At API prices they would have cost \$7\.00/);
    const { text } = await (await signIn(gateway, "local", gateway.admin))("/dashboard/tenants");
    expect(text).toContain("Subscription value $7.00 1 request at API prices");
    expect(text).not.toContain("unpriced");
  });

  it("labels each line of a chart differently, however small the shares", async () => {
    const view = { ref: "r1", tool: "bash", compressor: "log", lossy: true, tokensBefore: 9, tokensAfter: 1 };
    const open = await seeded([{ views: Array(500).fill(view), retrievals: 1 }]);
    const chart = (await open("")).html.split("How often the model asked")[1].split("</figure>")[0];
    const labels = [...chart.matchAll(/class="y"[^>]*>([^<]+)/g)].map(([, label]) => label);
    expect(labels).toEqual(["0%", "0.05%", "0.1%", "0.15%", "0.2%"]);
  });
});

describe("a pause", () => {
  async function working(tenant) {
    const system = "Keep changes small, and run the tests. ".repeat(1500);
    const client = await begun({ protocol: "anthropic", model: "claude-opus-5-5", tenant, system });
    for (let n = 0; n < 4; n++) {
      sim.queue({ calls: [bash(`./print ${n}`)] });
      await client.step();
      client.answer(source(n));
    }
    return client;
  }

  it("shows its renewals as one step, and a tenant that has them off is told what they would have saved", async () => {
    const [warm, cold] = [await team({ keepWarm: true }), await team()];
    const clients = [await working(warm), await working(cold)];
    for (const minutes of [4.5, 4.5, 4]) await gateway.advanceClock(minutes * MINUTE, { only: "WARMER" });
    const [id] = (await Promise.all(clients.map((client) => client.step()))).map(idOf);
    const { renewals } = (await usage(warm)).totals;
    const [cost, earned] = [dollars(renewals.costUsd), dollars(renewals.earnedUsd)];
    const net = dollars(renewals.earnedUsd - renewals.costUsd);

    const open = await pagesOf(warm);
    const [overview, timeline] = [await open(""), await open(`/conversations/${id}`)];
    for (const { text } of [overview, timeline])
      expect(text).toContain(`Renewals sent 2 Their cost ${cost} Rewrites avoided ${earned} Net ${net}`);
    expect(timeline.text).toMatch(
      /Turn 5 \d.* Pause \S+ renewal 2 renewals kept the cache warm, the latest 9 min .* Turn 6 \d/,
    );
    expect(timeline.text).toContain(`Resumed after 13 min. Renewals avoided a rewrite of ${earned}`);
    expect(overview.text).not.toContain("would have saved");

    const forecastFor = async ({ key }) =>
      (await gateway.api("GET", "/api/usage/renewal-forecast", { token: key })).body;
    const forecast = await forecastFor(cold);
    expect(forecast).toEqual({
      requests: 6,
      pauses: 1,
      bridged: 1,
      costUsd: expect.closeTo(renewals.costUsd, 3),
      earnedUsd: expect.closeTo(renewals.earnedUsd, 3),
    });
    expect((await (await pagesOf(cold))("")).text).toMatch(
      new RegExp(`would have saved about \\${net} .*Turn on “Keep caches warm” in Policy`),
    );
    expect(await forecastFor(warm)).toBeNull();

    // A pause that was renewed before the setting was turned off has no more to gain or to pay.
    await warm.must("PATCH", "/policy", { keepWarm: false });
    expect(await forecastFor(warm)).toMatchObject({ pauses: 0, costUsd: 0 });
  });

  it("says when a renewal failed or missed, and does not count it as keeping the cache warm", async () => {
    const renewal = { conversationId: "a", purpose: "renewal" };
    const open = await seeded([
      { conversationId: "a" },
      { ...renewal, outcome: "failed", status: 529, usage: NO_USAGE },
      { ...renewal, usage: { ...NO_USAGE, cacheWrite: 9000 } },
    ]);
    const { text } = await open("/conversations/a");
    expect(text).toMatch(/A renewal failed with status 529 .* A renewal found the cache gone/);
    expect(text).not.toContain("kept the cache warm");
  });

  it("is not forecast to be renewed after a subagent's last reply, or for people who never return", async () => {
    const usage = { ...NO_USAGE, cacheRead: 100_000 };
    const costOf = async (count, part) => {
      const admin = await newCaller(gateway, (await team()).id);
      const entries = Array.from({ length: count }, (_, n) => {
        const at = gateway.now() - DAY_MS + n * MINUTE;
        return entryOf(admin, { conversationId: `c${n}`, session: { id: "s", part }, usage, turn: 5, at });
      });
      await store(gateway, entries);
      return (await admin.get("/api/usage/renewal-forecast")).costUsd;
    };
    const first = await costOf(1, "main");
    expect(first).toBeGreaterThan(0);
    expect(await costOf(1, "subagent")).toBe(0);
    expect(await costOf(40, "main")).toBeLessThan(20 * first);
  });

  it("that no renewal could have bridged is forecast as a loss", async () => {
    const usage = { ...NO_USAGE, cacheRead: 100_000 };
    const miss = { cause: "idle_expiry", place: "600 min idle", tokens: 100_000, lostUsd: 0.3 };
    const open = await seeded([
      { conversationId: "a", usage, turn: 5, at: gateway.now() - 600 * MINUTE },
      { conversationId: "a", usage, turn: 6, at: gateway.now(), miss },
    ]);
    const { text } = await open("");
    expect(text).toMatch(
      /would not have paid Over 2 requests, .* avoided \$0\.00 of rewrites after 0 pauses/,
    );
    expect(text).not.toContain("Turn on");
  });
});

it("the tools page sets each server's cost beside its calls", async () => {
  const tenant = await team({ deferTools: false });
  const tools = ["mcp__billing__refund", "mcp__billing__charge", "mcp__wiki__search"].map((name) => ({
    name,
    description: `What ${name} does. `.repeat(200),
  }));
  sim.queue({ calls: [{ name: tools[0].name }] });
  await agent({ protocol: "anthropic", tenant, tools, run: () => "Refunded." }).say("Refund it.");
  const open = await pagesOf(tenant);
  const page = await open("/tools");
  expect(page.text).toMatch(
    /billing 2 tools, 1 never called \S+ \$0\.\d*[1-9]\d* 1 .* wiki 1 tool, 1 never called/,
  );
  const { text } = await open(linkCalled(page, "wiki"));
  expect(text).toContain("mcp__wiki__search");
  expect(text).not.toContain("mcp__billing");
});

describe("a period", () => {
  it("can be a calendar week or month", () => {
    expect(calendarPeriods("2027-01-03")).toEqual({
      "This week": { from: "2026-12-28", to: "2027-01-03" },
      "Last week": { from: "2026-12-21", to: "2026-12-27" },
      "This month": { from: "2027-01-01", to: "2027-01-31" },
      "Last month": { from: "2026-12-01", to: "2026-12-31" },
    });
  });

  it("is in the visitor's time zone for conversations, and in UTC for totals", async () => {
    const day = dayOf(gateway.now() - 5 * DAY_MS);
    const next = dayOf(gateway.now() - 4 * DAY_MS);
    const open = await seeded([{ conversationId: "late", at: Date.parse(`${day}T20:00Z`) }]);
    open.cookies.set("zone", "trimtab_time_zone=Asia%2FTokyo");
    expect((await open(`/conversations?from=${next}&to=${next}`)).text).toContain("05:00 GMT+9");
    expect((await open(`/conversations?from=${day}&to=${day}`)).text).toContain("No conversations");
    expect((await open(`?from=${day}&to=${day}`)).text).toContain("Spend $1.00");
    open.cookies.set("zone", "trimtab_time_zone=Nowhere");
    expect((await open(`/conversations?from=${next}&to=${day}`)).text).toContain("20:00 UTC");
  });
});

describe("conversations", () => {
  it("are found by title, id and failure, and retries of a refused first request are not among them", async () => {
    const tenant = await team({ holdoutShare: 0.5 });
    const client = agent({ protocol: "anthropic", tenant }).user("Rename the <b>zebra</b> importer.");
    const refuse = (from) => {
      sim.queue({ fault: { type: "status", status: 400 } });
      return from.step().catch((error) => error);
    };
    for (let retry = 0; retry < 4; retry++) await refuse(client);
    const refused = idOf(await refuse(client));
    const id = idOf(await client.step());
    const other = agent({ protocol: "anthropic", tenant });
    await other.say("Tidy the cart.");
    await refuse(other.user("Again."));

    const open = await pagesOf(tenant);
    const found = async (query) =>
      (await open(`/conversations?${query}`)).text.match(/zebra<\/b> importer|Tidy the cart/g);
    expect(await found("")).toEqual(["Tidy the cart", "zebra</b> importer"]);
    expect(await found("search=ZEBRA")).toEqual(["zebra</b> importer"]);
    expect(await found(`search=${id.slice(5, 15)}`)).toEqual(["zebra</b> importer"]);
    expect(await found("failed=true")).toEqual(["Tidy the cart"]);
    expect((await open(`/conversations?search=${refused}`)).text).toMatch(/importer.* failed /);
    expect((await open(`/conversations/${id}`)).html).toContain(
      "<h1>Rename the &lt;b&gt;zebra&lt;/b&gt; importer.</h1>",
    );
    const [, optimised, untouched] = /it has (\d+) optimised and (\d+) untouched/.exec(
      (await open("/holdout")).text,
    );
    expect(Number(optimised) + Number(untouched)).toBe(2);
  });

  it("belong to every model that they used, and say which they changed to", async () => {
    const miss = { cause: "model_changed", place: "model", tokens: 9000, lostUsd: 0.05 };
    const open = await seeded([
      { conversationId: "a", model: "claude-sonnet-5-6" },
      { conversationId: "a", model: "claude-opus-5-6", turn: 1, miss },
    ]);
    expect((await open("/conversations?model=claude-opus-5-6")).text).toContain(
      "claude-sonnet-5-6, claude-opus-5-6",
    );
    expect((await open("/conversations/a")).text).toContain("Model changed (claude-opus-5-6)");
  });

  it("show each attempt with its cost, and the miss that a move caused", async () => {
    const tenant = await team({ retries: 1 });
    const upstream = (name, rest = {}) =>
      tenant.must("PUT", `/upstreams/${name}`, {
        kind: "anthropic",
        credential: { type: "key", key: `made-up-${name}` },
        ...rest,
      });
    await upstream("spare");
    await upstream("anthropic", { fallbacks: ["spare"] });
    const client = agent({ protocol: "anthropic", tenant, key: tenant.key, system: SYSTEM, thinking: false });
    const id = idOf(await client.say("Begin."));
    sim.fail({ type: "status", status: 529, headers: { "retry-after-ms": "1" } }, { type: "reset" });
    await client.say("Go on.");
    const { text } = await (await pagesOf(tenant))(`/conversations/${id}`);
    expect(text).toContain("Moved to another upstream (anthropic to spare): $0.");
    expect(text).toContain(
      `anthropic (status 529) → anthropic (no response) → spare (${fineDollars(sim.last.usd)})`,
    );
  });

  it("can be narrowed to the visitor's own, and have one total for a session", async () => {
    const tenant = await team();
    const headers = { "x-claude-code-session-id": crypto.randomUUID() };
    const id = idOf(await agent({ protocol: "anthropic", tenant, headers }).say("Move the rates."));
    await agent({
      protocol: "anthropic",
      tenant,
      headers: { ...headers, "x-claude-code-agent-id": "a" },
    }).say("List them.");
    const cost = dollars(sim.requests[0].usd + sim.requests[1].usd);
    await agent({ protocol: "anthropic", tenant: await tenant.newKey() }).say("Tidy the cart.");
    const open = await pagesOf(tenant);
    const all = await open("/conversations");
    expect(all.text).toContain("Tidy the cart");
    expect((await open(linkCalled(all, "Mine"))).text).toMatch(/^(?!.*Tidy the cart).*Move the rates/);
    await open(linkCalled(all, "Tidy the cart."));
    expect((await open("/audit?action=titles.read")).text).toMatch(/admin conv_\w+ of laptop titles\.read/);
    const session = await open(linkCalled(await open(`/conversations/${id}`), "The whole session"));
    expect(session.text).toContain(`Spend ${cost} 2 requests`);
  });

  it("open at the request that a cache miss links to", async () => {
    const miss = { cause: "provider", place: "unknown", tokens: 9000, lostUsd: 1 };
    const open = await seeded(
      Array.from({ length: 302 }, (_, turn) => ({
        id: `req_${turn}`,
        conversationId: "a",
        turn,
        ...(turn % 300 === 0 && { miss }),
      })),
    );
    const links = linksIn(await open("/misses"), /#req_/);
    expect(links).toHaveLength(2);
    for (const link of links) expect((await open(link)).html).toContain(`id="${link.split("#")[1]}"`);
  });

  it("can be marked not solved at once, and unmarked, and say plainly when they are gone", async () => {
    const open = await seeded([{ conversationId: "a" }]);
    const marked = await (await open("/conversations/a")).press("not-solved");
    expect(marked.html).toContain(">not solved</span>");
    const cleared = await marked.press("clear-outcome");
    expect(cleared.html).not.toMatch(/solved<\/span>/);
    await cleared.press("delete-conversation");
    expect((await open("/conversations/a")).text).toContain(
      "There is no such conversation. It may have been deleted",
    );
  });
});

it("the holdout gives one answer when there was less to read, with amounts that bear it out", async () => {
  const side = (group, costUsd, input, cacheRead) =>
    Array.from({ length: 30 }, (_, n) => ({
      conversationId: `${group}${n}`,
      group,
      costUsd,
      usage: { ...NO_USAGE, input: input + n, cacheRead },
    }));
  const open = await seeded([
    ...side("treated", 0.0079, 3000, 7000),
    ...side("holdout", 0.0264, 8000, 29_000),
  ]);
  const { text } = await open("/holdout");
  expect(text).toMatch(/It saves Keep this policy: a conversation costs 70\.1% less.*\$0\.00790.*\$0\.0264/);
  expect(text).toContain("Met Caching no worse");
  expect(text).not.toMatch(/Fail|Verdict|Not met/);
});

it("signing in with a blank key is refused in plain words", async () => {
  const response = await fetch(`${gateway.url}/dashboard/sign-in`, {
    method: "POST",
    headers: { origin: gateway.url },
    body: new URLSearchParams({ token: " " }),
  });
  const html = await response.text();
  expect([response.status, html]).toEqual([400, expect.stringContaining('role="alert"')]);
  expect(html).not.toMatch(/Too small|expected string|token:/);
});
