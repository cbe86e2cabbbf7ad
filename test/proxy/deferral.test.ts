import { describe, expect, it } from "vitest";
import { catalogueOf } from "../../cli/eval/catalogue.ts";
import { Agent, loadedTools, promptTokens } from "../../simulator/index.ts";
import { bash, retrieval, SYSTEM, source, startStage, toolsOf } from "../support/stage.ts";

const { sim, gateway, agent, team, usage, rows, wait, expectAppendOnly } = await startStage({
  vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" },
});

const TOOLS = [{ name: "bash" }, ...catalogueOf(80)];
const REFUND = "mcp__billing__create_refund";
const FIND = "trimtab_find_tools";
const find = (query) => ({ name: FIND, input: { query } });
const loaded = () => loadedTools(sim.seen).map(({ name }) => name);
const client = (options = {}, opening = `Help ${crypto.randomUUID()}.`) =>
  agent({ protocol: "anthropic", tools: TOOLS, system: SYSTEM, ...options }).user(opening);

/** The model searches for the refund tool and calls it, and the client answers. */
async function refunded(options = {}) {
  const it = client(options);
  sim.queue({ calls: [find("return money for a charge")] }, { calls: [{ name: REFUND }] });
  const turn = await it.step();
  return { it: it.answer("Refunded."), turn };
}

describe.each(["anthropic", "responses"])("%s", (protocol) => {
  it.each([false, true])(
    "a search loads the tool, and the client sees only its call (stream: %s)",
    async (stream) => {
      const { it, turn } = await refunded({
        protocol,
        stream,
        model: protocol === "responses" ? "gpt-6.2-sol" : undefined,
      });
      expect(loaded()).toContain(REFUND);
      expect(turn.calls).toEqual([{ type: "call", id: expect.any(String), name: REFUND, input: {} }]);
      expect(turn.raw).not.toMatch(/trimtab|namespace/);

      // A search beside a client's call, for one tool that is loaded already and one that is not.
      sim.queue({ calls: [bash(), find(`${REFUND} get_invoice`)] });
      await it.step();
      await it.answer("ok").step();
      expect(loaded()).toEqual(expect.arrayContaining([REFUND, "mcp__billing__get_invoice"]));
      expect(sim.requests.map((each) => each.extends)).toEqual([undefined, 0, 1, 2]);
      expect(sim.requests.flatMap(({ answer }) => answer.dropped ?? [])).toEqual([]);
      expect((await rows(turn)).map(({ miss }) => miss?.cause)).not.toContain("gateway");
      expectAppendOnly();
    },
  );

  it("at most a fifth of the text of 80 tools is in the prompt, and every name is", async () => {
    await client({ protocol, system: "", headers: { "x-trimtab-mode": "lossless" } }).step();
    const whole = promptTokens(sim.last.usage);
    expect(loaded()).toHaveLength(81);
    await client({ protocol, system: "" }).step();
    expect(promptTokens(sim.last.usage)).toBeLessThan(whole / 5);
    const { description } = sim.seen.tools.find(({ name }) => name === FIND);
    for (const { name } of catalogueOf(80))
      expect(description).toMatch(new RegExp(name.replace(/.*__/, "$&\\{[^}]*")));
  });

  it("core, protected, named and forced tools stay loaded, in any case", async () => {
    const core = ["Bash", "READ", "todowrite", "WebFetch", "apply_patch", "terminal"];
    const tenant = await team({ protectedTools: ["*__list_sprint"] });
    const tool_choice = { type: protocol === "anthropic" ? "tool" : "function", name: REFUND };
    const tools = [...core.map((name) => ({ name })), ...catalogueOf(80)];
    await client({ protocol, tenant, tools, extra: { tool_choice } }, "Use Create_Issue, then list.").step();
    expect(loaded()).toEqual([
      ...core,
      "mcp__tracker__create_issue",
      "mcp__tracker__list_sprint",
      REFUND,
      FIND,
    ]);
  });

  it("a tool that the client drops is no longer referred to or offered", async () => {
    const { it } = await refunded({ protocol, thinking: false });
    it.options.tools = TOOLS.filter(({ name }) => name !== REFUND);
    await it.step();
    expect(toolsOf(sim.seen)).not.toContain(REFUND);
    expect(sim.totals.rejected).toBe(0);
  });

  it("a deferred tool that the client forces later is loaded for that request", async () => {
    const { it } = await refunded({ protocol, thinking: false });
    const name = "mcp__billing__get_invoice";
    it.options.extra = { tool_choice: { type: protocol === "anthropic" ? "tool" : "function", name } };
    await it.step();
    expect(loaded()).toEqual(expect.arrayContaining([REFUND, name]));
    expect(loaded().length).toBeLessThan(10);
  });

  it("a search stays hidden after the client has dropped every deferred tool", async () => {
    const { it } = await refunded({ protocol, thinking: false });
    it.options.tools = TOOLS.slice(0, 1);
    sim.queue({ calls: [find("get_invoice")] }, { calls: [bash()] });
    expect((await it.step()).calls).toMatchObject([{ name: "bash" }]);
    expect(sim.seen.latest[0].text).toContain("nothing to load");
  });

  it("a client that shuffles its tools keeps its cache", async () => {
    const { it } = await refunded({ protocol, careless: true });
    sim.queue({ calls: [bash()] });
    await it.step();
    await it.answer("ok").step();
    expect(sim.last.usage.cacheRead).toBeGreaterThan(2000);
    expectAppendOnly();
  });

  it("the ledger's saving is the provider's, net of the search, and each tool has its cost", async () => {
    const bills = [];
    const tenants = [await team({ deferTools: false }), await team()];
    for (const tenant of tenants) {
      const it = client({ protocol, tenant, run: () => "ok" });
      if (tenant === tenants[1]) sim.queue({ calls: [find("return money for a charge")] });
      sim.queue({ calls: [{ name: REFUND }] }, { calls: [{ name: REFUND }] }, { calls: [bash()] });
      await it.say("Refund both.");
      bills.push(sim.bill(it.options.key).usd);
    }
    const { totals } = await usage(tenants[1]);
    expect(totals).toMatchObject({ retrievals: 0, deferredTools: { requests: 4, searches: 1 } });
    expect(totals.deferredTools.savedUsd / (bills[0] - bills[1])).toBeCloseTo(1, 0.8);
    expect(Object.values(totals.savings).reduce((a, b) => a + b)).toBeCloseTo(totals.savedUsd, 9);

    const [whole, deferred] = await Promise.all(
      tenants.map(
        async ({ key }) => (await gateway.api("GET", "/api/usage/tool-costs", { token: key })).body,
      ),
    );
    const billing = (report) => report.servers.find(({ server }) => server === "billing");
    expect(billing(whole)).toMatchObject({ tools: 20, uncalledTools: 19, calls: 2, deferredShare: 0 });
    expect(billing(deferred)).toMatchObject({ calls: 2, deferredShare: 1 });
    const costOf = ({ servers }) => servers.reduce((all, { costUsd }) => all + costUsd, 0);
    expect(costOf(whole) / bills[0]).toBeGreaterThan(0.8);
    expect(costOf(whole) / bills[0]).toBeLessThan(1);
    expect(deferred.tools.filter(({ server, costUsd }) => server && costUsd > 0)).toHaveLength(5);
  });
});

it.each([
  ["too short to cache", { model: "claude-opus-4-6", system: "Be brief." }, "Help"],
  ["too short, and has no marker", { model: "claude-opus-4-6", system: "" }, "Help"],
  ["its own, because a tool is named", {}, "Use create_issue"],
])("the ledger's saving is the provider's where the preamble is %s", async (_, options, opening) => {
  const tenants = [await team({ deferTools: false }), await team()];
  const keys = tenants.map(() => `sk-${crypto.randomUUID()}`);
  // The second conversation is a colleague's, who would have found the whole catalogue in the cache.
  for (const said of ["Hello", opening]) {
    for (const [i, tenant] of tenants.entries()) {
      sim.queue({ calls: [bash()] }, { calls: [bash()] });
      await client({ ...options, tenant, key: keys[i], run: () => "ok" }, said).say("Go on.");
      await gateway.settled();
    }
  }
  const [direct, paid] = keys.map((key) => sim.bill(key).usd);
  const { savedUsd, deferredTools } = (await usage(tenants[1])).totals;
  expect(deferredTools.requests).toBe(6);
  expect(savedUsd / (direct - paid)).toBeGreaterThan(0.75);
  expect(savedUsd / (direct - paid)).toBeLessThan(1.05);
});

it.each([
  ["a client that defers a tool itself", { tools: [...TOOLS, { name: "own", deferred: true }] }],
  ["Claude Code before its first search", { tools: [...TOOLS, { name: "ToolSearch" }] }],
  ["ten tools", { tools: TOOLS.slice(0, 11) }],
  ["tools too small to pay for a search", { tools: TOOLS.map(({ name }) => ({ name })) }],
  ["an older Claude", { model: "claude-opus-4-1" }],
  ["an older GPT", { protocol: "responses", model: "gpt-5.1" }],
  ["a stored response", { protocol: "responses", extra: { store: true } }],
  ["Chat Completions", { protocol: "chat" }],
  ["shadow mode", { headers: { "x-trimtab-mode": "shadow" } }],
])("nothing is deferred for %s", async (_, options) => {
  await client(options).step();
  expect(toolsOf(sim.seen)).not.toContain(FIND);
  expect(loaded()).toContain(TOOLS[5].name);
});

it.each(["5m", "1h"])("a deferred tool's %s cache marker is kept, on the last tool", async (marker) => {
  const tools = [...TOOLS.slice(1, -1), { ...TOOLS.at(-1), marker }, { name: "bash", marker: "5m" }];
  await client({ tools }).step();
  const marked = sim.seen.tools.filter((tool) => tool.marker);
  expect(marked).toMatchObject([
    { name: "bash", marker },
    { name: FIND, marker },
  ]);
});

it("what a search loads is cached at once, unless the client has used all four markers", async () => {
  const { it } = await refunded();
  const round = sim.last.usage;
  await it.step();
  expect(round.input).toBe(0);
  expect(sim.last.usage.cacheRead).toBe(promptTokens(round));

  const marked = ["read", "edit"].map((name) => ({ name, marker: "5m" }));
  await refunded({ tools: [...marked, ...TOOLS] });
  expect(sim.last.text.match(/cache_control/g)).toHaveLength(4);
  expectAppendOnly();
});

it("the choice outlasts a change of policy, and ends on a model that cannot defer", async () => {
  const tenant = await team();
  const { it } = await refunded({ tenant, thinking: false });
  const changed = await gateway.api("PATCH", `/api/tenants/${tenant.id}/policy`, {
    body: { deferTools: false },
  });
  expect(changed.status).toBe(200);
  await it.step();
  expectAppendOnly();
  await it.fork({ model: "claude-opus-4-1" }).say("Go on.");
  expect(loaded()).toEqual([...toolsOf({ tools: TOOLS }), "trimtab_retrieve"]);
});

it("a search and a retrieval share a round, and a bad query is told why", async () => {
  const it = client();
  sim.queue({ calls: [bash()] }, (seen) => ({
    calls: [retrieval(seen), find("get_invoice"), find(7), find("zzzz")],
  }));
  const turn = await it.say("Look.");
  expect(sim.seen.latest).toMatchObject([
    { text: expect.stringContaining("123") },
    { loads: [{ name: "mcp__billing__get_invoice" }] },
    { text: expect.stringContaining("query must be") },
    { text: expect.stringContaining("no tool matches") },
  ]);
  expect((await rows(turn)).at(-1)).toMatchObject({ retrievals: 1, deferral: { searches: 3 } });
});

it("an upstream that refuses deferred tools is sent them all, from then on", async () => {
  const error = {
    type: "invalid_request_error",
    message: "tools.1.defer_loading: Extra inputs are not permitted",
  };
  sim.fail({ type: "status", status: 400, body: { type: "error", error } });
  const it = client();
  const turn = await it.step();
  await it.say("Go on.");
  expect(loaded()).toContain(REFUND);
  expect((await rows(turn))[0].notices).toContain("deferral_refused");
  expectAppendOnly();
});

it.each([false, true])(
  "an upstream that refuses to load what a search found is sent every tool, from then on (stream: %s)",
  async (stream) => {
    const error = { type: "invalid_request_error", message: "Invalid value: 'additional_tools'." };
    sim.fail(undefined, { type: "status", status: 400, body: { error } });
    const { it, turn } = await refunded({ protocol: "responses", stream });
    expect(turn.calls).toMatchObject([{ name: REFUND }]);
    await it.step();
    expect(sim.requests.map(({ status }) => status)).toEqual([200, 400, 200, 200]);
    expect(sim.last.extends).toBe(2);
    expect(sim.last.text).not.toContain("additional_tools");
    expect(loaded()).toEqual(expect.arrayContaining(toolsOf({ tools: TOOLS })));
    expect((await rows(turn)).map(({ notices }) => notices)).toEqual([["deferral_refused"], []]);
  },
);

it("a fallback that cannot defer is sent every tool, and the ledger claims no saving for it", async () => {
  const tenant = await team();
  const upstream = (kind, key) => ({ kind, baseUrl: sim.url, credential: { type: "key", key } });
  await tenant.must("PUT", "/upstreams/spare", upstream("azure", "sk-spare"));
  await tenant.must("PUT", "/upstreams/main", { ...upstream("openai", "sk-main"), fallbacks: ["spare"] });
  const options = { protocol: "responses", tools: TOOLS, system: SYSTEM, key: tenant.key };
  const it = new Agent({ ...options, baseUrl: `${gateway.url}/u/main` });
  const turn = await it.say("Hello.");
  sim.fail({ type: "status", status: 503 });
  await it.say("Go on.");
  await it.say("And again.");
  expect(sim.last.credential).toBe("sk-spare");
  expect(loaded()).toContain(REFUND);
  const [deferring, ...moved] = await rows(turn, tenant);
  expect(deferring.deferral.savedUsd).toBeGreaterThan(0);
  for (const { deferral, savedUsd, tokensBefore, tokensAfter } of moved) {
    expect(deferral).toBeNull();
    expect(savedUsd).toBeLessThanOrEqual(0);
    expect(tokensAfter).toBeGreaterThanOrEqual(tokensBefore);
  }
  expect(moved.map(({ miss }) => miss?.cause)).toEqual(["failover", undefined]);
});

it("a tool that a tenant's conversations call stays loaded from a later hour, for that tenant alone", async () => {
  const tenant = await team();
  for (let n = 0; n < 3; n++) await refunded({ tenant });
  const opening = async (options) => {
    await client(options).step();
    await gateway.settled();
    return loaded();
  };
  expect(await opening({ tenant })).not.toContain(REFUND);
  await wait(61);
  await opening({ tenant });
  expect(await opening({ tenant })).toContain(REFUND);
  expect(await opening({})).not.toContain(REFUND);
});

it("a cache renewal counts no request, search or call again", async () => {
  const tenant = await team({ keepWarm: true });
  await refunded({ tenant, system: SYSTEM.repeat(10) });
  await gateway.settled();
  await gateway.advanceClock(4.5 * 60_000, { only: "WARMER" });
  const { totals } = await usage(tenant);
  expect(totals.renewals.count).toBeGreaterThan(0);
  expect(totals.deferredTools).toMatchObject({ requests: 1, searches: 1 });
  const { tools } = (await gateway.api("GET", "/api/usage/tool-costs", { token: tenant.key })).body;
  expect(tools.find(({ name }) => name === REFUND)).toMatchObject({ requests: 1, calls: 1 });
});

it.each(["anthropic", "responses"])("%s: a tool stays loaded through a compaction", async (protocol) => {
  const tenant = await team({ folds: true, contextWindow: 14_000, compactKeepTurns: 1 });
  const { it, turn } = await refunded({ protocol, tenant, thinking: false });
  for (let n = 0; n < 6; n++) {
    sim.queue({ calls: [bash(`make part${n}`)] });
    await it.step();
    it.answer(source(n));
  }
  await it.step();
  expect((await rows(turn, tenant)).map(({ fold }) => fold?.depth)).toContain("compact");
  expect(loaded()).toContain(REFUND);
});
