import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Client } from "../../cli/client.ts";
import { liveChecks } from "../../cli/live/index.ts";
import { trimtab } from "../support/command.ts";
import { refIn, startStage } from "../support/stage.ts";

const { sim, gateway, team } = await startStage();
const CLAUDE = "claude-sonnet-5-6";
const ALL_WELL = { view: "ok", renewal: "ok", retrieval: "ok", fold: "ok", price: "ok" };

/** Stands for a model that does as it is asked. */
function obedient({ userText, latest, results, calls, tools }) {
  const result = latest.at(-1)?.text ?? "";
  if (tools.some(({ name }) => name === "read_file")) {
    const path = /Read (part-\d\.txt)/.exec(result || userText)?.[1];
    const isAsked = path && !/ready" again/.test(result ? "" : userText);
    return isAsked ? { calls: [{ name: "read_file", input: { path } }] } : { text: "ready" };
  }
  if (calls.length === 0) return { calls: [{ name: "list_orders" }] };
  const find = /ord_\w+/.exec(userText)?.[0];
  if (!find) return { text: "ready" };
  if (result) return { text: new RegExp(`${find}[^}]*?(cus_\\w+)`).exec(result)[1] };
  return { calls: [{ name: "trimtab_retrieve", input: { ref: refIn(results[0].text), find } }] };
}

beforeEach(() => {
  sim.options.reply = obedient;
  for (const name of ["ANTHROPIC", "OPENAI", "GEMINI"]) vi.stubEnv(`${name}_API_KEY`, undefined);
});
afterEach(() => vi.restoreAllMocks());

async function run(options = {}, tenant = undefined) {
  const client = new Client(gateway.url, (tenant ?? (await team({ mode: "lossless" }))).key);
  let stated = "";
  const checks = await liveChecks(
    client,
    await client.call("GET /api/me"),
    { model: CLAUDE, ...options },
    async (text) => {
      stated = text;
    },
  );
  const by = (field: string) => Object.fromEntries(checks.map((each) => [each.check, each[field]]));
  return { statuses: by("status"), fixes: by("fix"), details: by("detail"), stated };
}

describe("against a provider that behaves as assumed", () => {
  it.each([
    [CLAUDE, {}, "ok"],
    ["gpt-6.2-sol", {}, "ok"],
    ["gemini-3.8-flash", {}, "skip"],
  ])("every check passes for %s %j, within the stated price", async (model, options, renewal) => {
    const { statuses, details, stated } = await run({ model, ...options });
    expect(statuses, JSON.stringify(details)).toEqual({ ...ALL_WELL, renewal });
    expect(sim.bill().usd).toBeLessThan(Number(/\$([\d.]+\d)/.exec(stated)[1]));
    expect(sim.totals.requests).toBeLessThanOrEqual(Number(/about (\d+) short/.exec(stated)[1]));
  });

  it("reaches Claude on Bedrock through a named upstream", async () => {
    const tenant = await team();
    const credential = { type: "key", key: "sk-stored" };
    await tenant.must("PUT", "/upstreams/bedrock", { baseUrl: sim.url, credential });
    const options = { upstream: "bedrock", protocol: "anthropic", model: `us.anthropic.${CLAUDE}` };
    const { statuses, details } = await run(options, tenant);
    expect(statuses, JSON.stringify(details)).toEqual(ALL_WELL);
  });

  it("proves nothing, and says so, with a model that will not retrieve or read", async () => {
    sim.options.reply = (seen) =>
      seen.turn === 0 && seen.tools[0].name === "list_orders" ? obedient(seen) : { text: "No." };
    expect((await run()).statuses).toEqual({ ...ALL_WELL, retrieval: "warn", fold: "warn" });
  });
});

describe("against a provider that breaks one assumption", () => {
  const refusal = (message: string) => ({ type: "status", status: 400, body: { error: { message } } });
  const BOUND = refusal("Invalid signature in thinking block: it is bound to a different conversation.");

  /** Lets `interfere` see each request's text before the simulator does. */
  function before(interfere) {
    const handle = sim.handle.bind(sim);
    vi.spyOn(sim, "handle").mockImplementation((incoming, opened) => {
      interfere(Buffer.from(incoming.bytes).toString());
      return handle(incoming, opened);
    });
  }
  const refusing =
    (fault, ...signs: RegExp[]) =>
    () =>
      before((text) => signs.every((sign) => sign.test(text)) && sim.fail(fault));
  const [RENEWAL, HIDDEN_CALL, THOUGHT] = [
    /"max_tokens":0/,
    /"name":"trimtab_retrieve","input"/,
    /"signature"/,
  ];
  const FOLD = /\[trimtab: [^\]]*(?:fold|collaps)/;

  it.each([
    [
      "refuses a view",
      refusing(refusal("No."), /cus_/),
      { view: "mode=shadow" },
      { renewal: "skip", retrieval: "skip" },
    ],
    [
      "has no cache",
      () => Object.assign(sim.options, { cache: "none" }),
      { view: "anthropic --cache none", renewal: "keepWarm=false" },
    ],
    [
      "refuses a renewal",
      refusing(refusal("max_tokens must be at least 1."), RENEWAL),
      { renewal: "keepWarm=false" },
    ],
    [
      "reads nothing for a renewal",
      () => before((text) => RENEWAL.test(text) && sim.advanceClock(600_000)),
      { renewal: "keepWarm=false" },
    ],
    ["refuses a hidden round", refusing(refusal("No."), HIDDEN_CALL), { retrieval: "mode=lossless" }],
    [
      "refuses a hidden round's thinking afterwards",
      refusing(BOUND, HIDDEN_CALL, THOUGHT, /give its customer.*again/s),
      { retrieval: "mode=lossless" },
    ],
    ["refuses a fold", refusing(refusal("No."), FOLD), { fold: "folds=false" }],
    ["refuses the thinking after a fold", refusing(BOUND, FOLD, THOUGHT), { fold: "folds=false" }],
  ])(
    "one that %s fails what depends on that, and names the fix",
    async (_, breakIt, failing, others = {}) => {
      breakIt();
      const { statuses, fixes, details } = await run();
      const failed = Object.fromEntries(Object.keys(failing).map((name) => [name, "fail"]));
      expect(statuses, JSON.stringify(details)).toEqual({ ...ALL_WELL, ...others, ...failed });
      for (const [name, fix] of Object.entries(failing)) expect(fixes[name]).toContain(fix);
    },
  );

  it("one that reports no usage fails the price check", async () => {
    const handle = sim.handle.bind(sim);
    vi.spyOn(sim, "handle").mockImplementation(async (...args) => {
      const handled = await handle(...args);
      return {
        ...handled,
        chunks: handled.chunks.filter((chunk) => !Buffer.from(chunk).includes("prompt_tokens")),
      };
    });
    const { statuses, details } = await run({ model: "gpt-6.2-sol", protocol: "chat" });
    expect([statuses.view, statuses.price, details.price]).toEqual([
      "warn",
      "fail",
      expect.stringContaining("no usage"),
    ]);
  });
});

describe("the command", () => {
  const doctor = (key: string, ...args: string[]) =>
    trimtab(["doctor", "--live", ...args], { gateway: { url: gateway.url, key } });

  it("states the price, and spends nothing without consent", async () => {
    const { code, stderr } = await doctor((await team()).key, "--model", CLAUDE);
    expect([code, stderr, sim.requests]).toEqual([
      2,
      expect.stringMatching(/about \$0\.\d\d\. Pass --yes/),
      [],
    ]);
  });

  it("prints a table and the fix for a model with no price, and revokes its key", async () => {
    const tenant = await team();
    const { code, stdout } = await doctor(tenant.key, "--model", "home-grown", "--yes");
    expect(code).toBe(1);
    expect(stdout).toMatch(/^ok +view +the request after a view read/m);
    expect(stdout).toMatch(
      /^fail +price +home-grown has no known price\n\nTo fix price: trimtab settings set prices=/m,
    );
    const { items } = await tenant.must("GET", "/keys");
    expect(items.filter(({ status }) => status === "active").map(({ name }) => name)).toEqual(["admin"]);
  });
});
