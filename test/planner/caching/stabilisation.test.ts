import { describe, expect, it } from "vitest";
import { promptTokens } from "../../../simulator/index.ts";
import { bash, OUTPUT, PATHS, PROTOCOLS, refIn, SYSTEM, startStage, toolsOf } from "../../support/stage.ts";

const { sim, gateway, team, agent, begun, post, rows, allRows, usage, wait, expectAppendOnly } =
  await startStage();

const tool = (name: string) => ({
  name,
  description: `Runs ${name}.`,
  schema: { type: "object", properties: {} },
});
const TOOLS = ["bash", "edit", "plan"].map(tool);
const CLAUDE_CODE = { "user-agent": "claude-cli/2.1.0" };

const readShare = () => sim.last.usage.cacheRead / promptTokens(sim.last.usage);
const markers = (json = sim.last.json) => JSON.stringify(json).match(/"cache_control":\{.*?\}/g) ?? [];
const said = () => sim.seen.messages.flatMap(({ parts }) => parts.map(({ text }) => text)).join("\n");
const notes = () => said().match(/\[trimtab: the system prompt.*?\]/g) ?? [];
const unmarked = async (options = {}, policy = {}) =>
  agent({ protocol: "anthropic", markers: "none", system: SYSTEM, tenant: await team(policy), ...options });

describe.each(PROTOCOLS)("%s", (protocol) => {
  const path = PATHS[protocol];

  it("a careless client reads its cache by the third request, and from then on", async () => {
    const client = await unmarked({ protocol, careless: true, tools: TOOLS });
    for (let turn = 0; turn < 5; turn++) {
      await client.say(`Part ${turn}.`);
      if (turn >= 2) expect(readShare()).toBeGreaterThan(0.9);
    }
    expectAppendOnly();
  });

  it("one-shot requests with nothing in common cost what they would direct", async () => {
    for (const [mode, tools] of [
      ["balanced", []],
      ["lossless", TOOLS],
    ]) {
      const tenant = await team({ mode });
      for (const baseUrl of [{ baseUrl: sim.url }, {}]) {
        for (let n = 0; n < 4; n++) {
          const options = { protocol, tenant, tools, markers: "none", system: `Case ${n}. ${SYSTEM}` };
          await agent({ ...options, ...baseUrl, key: baseUrl.baseUrl ?? "through" }).say(`Question ${n}.`);
        }
      }
      expect(sim.bill("through")).toEqual(sim.bill(sim.url));
      sim.reset();
    }
  });

  it("tools in another order, or with their keys in another order, are forwarded as first sent", async () => {
    const client = await unmarked({ protocol, tools: TOOLS, thinking: false });
    await client.say("One.");
    const first = JSON.stringify(sim.last.json.tools);
    const tools = TOOLS.toReversed().map((each) => ({ ...each, schema: { properties: {}, type: "object" } }));
    await client.fork({ tools }).say("Two.");
    expect(JSON.stringify(sim.last.json.tools)).toBe(first);

    const changed = tools.with(0, { ...tools[0], description: "Plans the work." });
    await client.fork({ tools: changed }).say("Two.");
    expect(sim.seen.tools.slice(0, 3)).toMatchObject(changed);
  });

  it("after a dozen edits in a row, a system prompt is held to again only now and then", async () => {
    const client = await unmarked({ protocol, thinking: false });
    const held = [];
    for (let n = 0; n < 30; n++) {
      const rule = `Say "${"o".repeat(Math.min(n, 13))}h".`;
      client.options.system = `Step: ${n}\n${rule}\n${SYSTEM}`;
      await client.say("Go on.");
      expect(sim.seen.system[0].text).toContain(rule);
      if (sim.seen.system[0].text !== client.options.system) held.push(n);
    }
    expect(held).toEqual([28, 29]);
  });

  it("the model always has a volatile value's latest reading, and the client's own edit goes through", async () => {
    const client = await unmarked({ protocol, thinking: false });
    const send = async (date: string, step: number, rule = "Be kind.") => {
      client.options.system = `Today is ${date}.\nStep: ${step}\n${rule}\n${SYSTEM}`;
      await client.say("Go on.");
      return notes().at(-1);
    };
    expect(await send("2026-03-01", 1)).toBeUndefined();
    const first = sim.seen.system[0].text;
    expect(await send("2026-03-02", 1)).toBe(
      "[trimtab: the system prompt is current as written, except: Today is 2026-03-02]",
    );
    await send("2026-03-02", 1);
    expect(notes()).toHaveLength(1);
    // The date has gone back, so the last note must not leave the one before it standing.
    expect(await send("2026-03-01", 2)).toMatch(/current as written, except: Step: 2\]/);
    expect(await send("2026-03-01", 1)).toContain("disregard earlier updates");
    await send("2026-03-03", 3);
    expect(sim.seen.system[0].text).toBe(first);
    expectAppendOnly();

    expect(await send("2026-03-04", 4, "Be firm.")).toContain("disregard earlier updates");
    expect(sim.seen.system[0].text).toBe(client.options.system);
    expect(await send("2026-03-04", 5, "Be firm.")).toMatch(/except: Step: 5\]/);
    expect(readShare()).toBeGreaterThan(0.9);
  });

  it("a correction that a fold removes is made again", async () => {
    const tenant = await team({ folds: true, contextWindow: 3000, compactKeepTurns: 1 });
    const client = agent({
      protocol,
      tenant,
      markers: "none",
      thinking: false,
      system: "Today is 2026-03-01.",
    });
    await client.say("Begin.");
    client.options.system = "Today is 2026-03-02.";
    sim.options.reply = ({ turn }) => ({ text: `Part ${turn} went well. `.repeat(100) });
    for (let turn = 0; turn < 7; turn++) {
      await client.say(`Do part ${turn}.`);
      expect(notes()).toEqual([expect.stringContaining("2026-03-02")]);
    }
    expect((await allRows(tenant)).some(({ fold }) => fold?.depth === "compact")).toBe(true);
  });

  it.each([
    ["an agent that is known to cache well", { headers: CLAUDE_CODE }, {}],
    ["a tenant that has turned stabilisation off", {}, { stabilise: false }],
    ...(protocol === "anthropic" ? [["a client with markers of its own", { markers: "5m" }, {}]] : []),
  ])("%s has its very bytes forwarded, clock, tool order and all", async (_, options, policy) => {
    const tenant = await team({ mode: "lossless", ...policy });
    const client = agent({
      protocol,
      tenant,
      careless: true,
      thinking: false,
      tools: TOOLS,
      system: SYSTEM,
      ...options,
    });
    for (let turn = 0; turn < 3; turn++) {
      const body = JSON.stringify(client.user("Go on.").body());
      await client.step();
      expect(sim.last.text).toBe(body);
    }
  });

  it("brevity is one instruction, which a conversation keeps or lacks from its first request", async () => {
    const tenant = await team();
    const asked = () => said().match(/terse answers/g)?.length ?? 0;
    const before = agent({ protocol, tenant });
    await before.say("One.");
    await tenant.must("PATCH", "/policy", { brevity: true });
    const during = agent({ protocol, tenant });
    await during.say("First.");
    await before.say("Two.");
    expect(asked()).toBe(0);
    await tenant.must("PATCH", "/policy", { brevity: false });
    await during.say("Two.");
    expect(asked()).toBe(1);
    expectAppendOnly();
  });

  if (protocol !== "anthropic")
    it("prompt_cache_key is added only where it is missing and accepted", async () => {
      const tenant = await team();
      await tenant.must("PUT", "/upstreams/own", { kind: "compatible", baseUrl: sim.url });
      const keyOf = async (client) => {
        await client.say("Go on.");
        return sim.last.json.prompt_cache_key;
      };
      const options = { protocol, tenant, careless: true, tools: TOOLS, system: SYSTEM };
      const client = agent(options);
      const key = await keyOf(client);
      expect(key).toMatch(/^trimtab-\S{1,56}$/);
      expect([await keyOf(client), await keyOf(client), await keyOf(agent(options))]).toEqual([
        key,
        key,
        key,
      ]);
      expect(await keyOf(agent({ ...options, tenant: await team() }))).not.toBe(key);
      expect(await keyOf(agent({ ...options, extra: { prompt_cache_key: "mine" } }))).toBe("mine");

      await post(`/u/own${path}`, JSON.stringify(agent(options).user("Hello.").body()), {}, tenant);
      expect([sim.last.status, sim.last.json.prompt_cache_key]).toEqual([200, undefined]);
    });
});

describe("markers for a client that has none", () => {
  it("go on a preamble that one-shot requests share, once it has come back", async () => {
    const client = await unmarked();
    for (let n = 0; n < 4; n++) await client.fork().say(`Question ${n}.`);
    expect(sim.requests.map(({ json }) => markers(json).length)).toEqual([0, 1, 1, 1]);
    expect(sim.last.usage.cacheWrite).toBe(0);
    expect(readShare()).toBeGreaterThan(0.95);
  });

  it.each([2, 3])(
    "stop writing the last request of an app whose conversations end after %i",
    async (length) => {
      const app = await unmarked({ system: "Be kind." });
      const converse = async (n: number, requests: number) => {
        const client = app.fork();
        for (let turn = 0; turn < requests; turn++) await client.say(`Case ${n}. ${SYSTEM}`);
        return sim.last.usage;
      };
      for (let n = 0; n < 8; n++) expect((await converse(n, length)).cacheWrite).toBeGreaterThan(0);
      const { cacheWrite, cacheRead } = await converse(8, length);
      expect([cacheWrite, cacheRead > 0]).toEqual([0, length === 3]);

      for (let n = 9; n < 12; n++) await converse(n, length + 1);
      expect((await converse(12, length)).cacheWrite).toBeGreaterThan(0);
    },
  );

  it("are not placed while the system prompt is new on every request, but outlast one edit", async () => {
    const client = await unmarked({ thinking: false });
    for (const topic of ["tax", "rent", "leave", "leave", "leave", "pay", "fines"]) {
      client.options.system = `Documents on ${topic}. ${SYSTEM}`;
      await client.say("Go on.");
    }
    const marked = sim.requests.map(({ json }) => markers(json).length > 0);
    expect(marked).toEqual([false, false, false, true, true, true, false]);
  });

  it("keep the last request within the lookback, however many blocks have come since", async () => {
    const client = await unmarked();
    await client.say("One.");
    await client.say(`Two. ${SYSTEM}`);
    const cached = promptTokens(sim.last.usage);
    for (let n = 0; n < 40; n++) client.user(`Block ${n}.`);
    await client.step();
    expect(sim.last.usage.cacheRead).toBe(cached);
    expect(markers().length).toBeLessThanOrEqual(4);
  });

  it("are left off a prompt that is too short for the model to cache", async () => {
    const client = await unmarked({ model: "claude-haiku-4-5" });
    for (const text of ["One.", "Two."]) await client.say(text);
    expect(markers()).toEqual([]);
    await client.say(SYSTEM);
    expect(sim.last.usage.cacheWrite).toBeGreaterThan(4096);
  });

  it("stop after two pauses in a row that the cache did not outlast, and start again with the pace", async () => {
    const client = await unmarked();
    for (const minutes of [0, 10, 10, 10, 1, 1]) {
      await wait(minutes);
      await client.say("Go on.");
    }
    expect(sim.requests.map(({ usage }) => usage.cacheWrite > 0)).toEqual([
      false,
      true,
      false,
      false,
      true,
      true,
    ]);
  });
});

describe("a client's own markers", () => {
  it.each(["5m", "1h"])(
    "keep their place and their lifetime of %s on a result that is shortened",
    async (lifetime) => {
      const client = await begun({ protocol: "anthropic", system: SYSTEM, markers: lifetime });
      const sent = client.body();
      await client.step();
      const { system, messages } = sim.last.json;
      const [result] = messages.at(-1).content;
      expect(refIn(result.content)).toBeDefined();
      expect([system, { ...result, content: OUTPUT }]).toEqual([
        sent.system,
        sent.messages.at(-1).content[0],
      ]);
      expect(markers()).toEqual(markers(sent));
      expect(toolsOf(sim.seen)).toEqual(["bash", "trimtab_retrieve"]);
    },
  );
});

describe("Claude Code", () => {
  const many = Array.from({ length: 30 }, (_, n) => tool(`mcp__server__tool${n}`));

  it.each([
    [{ tools: many, markers: "5m" }, ["ENABLE_PROMPT_CACHING_1H=1", "ENABLE_TOOL_SEARCH=true"]],
    [{ tools: many, markers: "1h" }, ["ENABLE_TOOL_SEARCH=true"]],
    [{ tools: [tool("ToolSearch"), ...many], markers: "1h" }, []],
    [{ tools: many.map((_, n) => tool(`BuiltIn${n}`)), markers: "1h" }, []],
    [{ tools: [], markers: "5m" }, []],
    [{ tools: many, markers: "5m", headers: {} }, []],
  ])("is told of the settings that its base URL has cost it (%#)", async (options, settings) => {
    const tenant = await team();
    await agent({ protocol: "anthropic", tenant, headers: CLAUDE_CODE, ...options }).say("Hello.");
    const { hints } = await usage(tenant);
    expect(hints.map(({ setting }) => setting).sort()).toEqual(settings);
  });
});

describe("the one-hour cache", () => {
  /** Twenty-four requests, with a pause of so many minutes before every fourth. */
  async function session(client, minutes: number) {
    sim.queue(...Array(24).fill({ calls: [bash()] }));
    client.user(`Work on ${crypto.randomUUID()}.`);
    for (let n = 0; n < 24; n++) {
      if (n % 4 === 3) await wait(minutes);
      await client.step();
      client.answer(`Step ${n} is done.`);
    }
  }
  const isHour = () => markers().length > 0 && markers().every((marker) => marker.includes("1h"));

  it.each([
    ["is bought for an owner who pauses", { longCache: true }, 10, "5m", true],
    ["is bought for one with no markers", { longCache: true }, 10, "none", true],
    ["is not bought for one who is brisk", { longCache: true }, 1, "5m", false],
    ["is not bought for pauses that outlast it", { longCache: true }, 90, "5m", false],
    ["is not bought without being asked for", {}, 10, "5m", false],
  ])("%s", async (_, policy, minutes, markers, bought) => {
    const options = { protocol: "anthropic", tenant: await team(policy), system: SYSTEM, markers };
    await session(agent(options), minutes);
    expect(isHour()).toBe(false);
    await gateway.settled();
    const next = agent(options);
    for (const text of ["One.", "Two."]) await next.say(text);
    expect(isHour()).toBe(bought);
    expectAppendOnly();
  });

  it.each([
    ["earns over pauses", 10, false, 1],
    ["earns less where others keep the preamble warm anyway", 10, true, 1],
    ["loses without pauses", 0, false, -1],
  ])("is shown net, as it %s", async (_, minutes, isBusy, sign) => {
    const options = { protocol: "anthropic", tenant: await team({ mode: "lossless", longCache: true }) };
    await session(agent({ ...options, system: SYSTEM }), 10);
    const system = SYSTEM.slice(0, 5000);
    const [direct, through] = [{ baseUrl: sim.url }, {}].map((to) => agent({ ...options, system, ...to }));
    const colleagues = isBusy ? [direct.fork(), through.fork()] : [];
    const totals = { shown: 0, real: 0 };
    for (const text of [SYSTEM, "Two.", "Three.", "Four."]) {
      await wait(minutes);
      for (const colleague of colleagues) await colleague.fork().say("Hello.");
      await direct.say(text);
      const reply = await through.say(text);
      totals.real += sim.requests.at(-2).usd - sim.last.usd;
      totals.shown += (await rows(reply, options.tenant)).at(-1).savings.lifetime;
    }
    expect(Math.sign(totals.shown)).toBe(sign);
    expect(totals.shown / totals.real).toBeCloseTo(1, 1);
  });
});
