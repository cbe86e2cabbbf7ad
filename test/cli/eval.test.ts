import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { answerIn, canariesOf, isRight } from "../../cli/eval/canaries.ts";
import { loadedTools, type Simulator, startSimulator } from "../../simulator/index.ts";
import { trimtab } from "../support/command.ts";
import { startGateway } from "../support/gateway.ts";

const SEED = "fixed";
const canaries = canariesOf(SEED);

/** Stands for a perfect model: it answers only what it can see, and retrieves the rest. */
function reader({ retrieves = true, thinking = undefined } = {}) {
  return (request) => {
    const { userText, tools } = request;
    const results = request.results.filter(({ loads }) => !loads);
    const { tool, answer } = canaries.find(({ question }) => userText.startsWith(question));
    if (!loadedTools(request).some(({ name }) => name === tool))
      return { calls: [{ name: "trimtab_find_tools", input: { query: userText } }] };
    if (results.length === 0) return { calls: [{ name: tool }] };
    const seen = results.map(({ text }) => text).join("\n");
    const through = tools.some(({ name }) => name === "trimtab_retrieve");
    const shown = new RegExp(`(?<![0-9a-f.])${answer}(?![0-9a-f]|ms| in| more)`).test(seen);
    if (shown)
      return { text: `I found it.\n\n**ANSWER:** ${answer}`, thinking: through ? thinking : undefined };
    const ref = /ref=(r\d+)/.exec(seen)?.[1];
    if (!retrieves || results.length > 1) return { text: "ANSWER: unknown" };
    return { calls: [{ name: "trimtab_retrieve", input: { ref, find: answer } }] };
  };
}

describe("the canary tasks", () => {
  it("are twelve, of all three kinds, and differ from seed to seed", () => {
    expect(new Set(canaries.map(({ kind }) => kind))).toEqual(new Set(["number", "negation", "prohibition"]));
    expect(canaries).toHaveLength(12);
    for (const [index, other] of canariesOf("other").entries()) {
      expect(other.answer).not.toBe(canaries[index].answer);
      expect(other.output).toContain(other.answer);
      expect(other.question).not.toContain(other.answer);
    }
  });

  it.each([
    ["number", "1204", "So:\n**ANSWER:** 1,204", true],
    ["number", "1204", "Answer: `1204` seconds.", true],
    ["number", "1204", "ANSWER: 12040", false],
    ["number", "1204", "ANSWER: 1204 or 1205", false],
    ["number", "1204", "It may be 1204.\nANSWER: unknown", false],
    ["negation", "test_ab", "ANSWER: tests/test_x.py::test_ab", true],
    ["prohibition", "vol-1a", "ANSWER: not vol-1a", false],
    ["prohibition", "vol-1a", "vol-1a", true],
  ])("judge a %s of %s in %j as %s", (kind, answer, reply, right) => {
    expect(isRight({ kind, answer }, answerIn(reply))).toBe(right);
  });
});

describe("trimtab eval", () => {
  let sim: Simulator;
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  beforeAll(async () => {
    sim = await startSimulator({ keep: 1 });
    gateway = await startGateway({ upstream: sim.url, vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" } });
  });
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  beforeEach(() => {
    sim.reset();
    Object.assign(sim.options, { reply: reader(), keys: undefined });
  });

  const run = (args = [], key = gateway.key) =>
    trimtab(["eval", "--seed", SEED, "--model", "claude-sonnet-5-5", "--provider-url", sim.url, ...args], {
      gateway: { url: gateway.url, key },
      env: { ANTHROPIC_API_KEY: "sk-ant-api03-made-up" },
    });

  it("passes with twelve right and a saving, and counts every round that the provider billed", async () => {
    sim.fail({ type: "status", status: 529 });
    const { code, stdout } = await run(["--json"]);
    const report = JSON.parse(stdout);
    expect(report).toMatchObject({
      passed: true,
      baseline: "provider",
      direct: { right: 12 },
      gateway: { right: 12 },
    });
    expect(code).toBe(0);
    const searches = canaries.filter(({ catalogue }) => catalogue).length;
    expect(report.gateway.retrievals).toBe(sim.bill().requests - 2 * 24 - searches);
    expect(report.gateway.retrievals).toBeGreaterThan(0);
    expect(report.direct.costUsd + report.gateway.costUsd).toBeCloseTo(sim.bill().usd, 6);
    for (const task of report.tasks) expect(task.gateway.promptTokens).toBeLessThan(task.direct.promptTokens);
  });

  it("fails a model that does not retrieve, and names the task", async () => {
    sim.options.reply = reader({ retrieves: false });
    const { code, stdout } = await run();
    expect(stdout).toMatch(/routine log line +right +wrong: "unknown", not \d+/);
    expect(stdout).toMatch(/Failed: \d+ of 12 right through the gateway, and [\d.]+% cheaper/);
    expect(code).toBe(1);
  });

  it("fails twelve right answers that cost more", async () => {
    sim.options.reply = reader({ thinking: "Let me think about that again. ".repeat(1500) });
    const { code, stdout } = await run();
    expect(stdout).toMatch(/Failed: 12 of 12 right through the gateway, and no saving \(-/);
    expect(code).toBe(1);
  });

  it("compares with mode off where only the gateway has the credential, and steps around a holdout", async () => {
    const { id, key } = await gateway.newTenant({ policy: { holdoutShare: 0.3 } });
    const body = { kind: "compatible", baseUrl: sim.url, credential: { type: "key", key: "stored" } };
    expect((await gateway.api("PUT", `/api/tenants/${id}/upstreams/own`, { body })).status).toBeLessThan(300);
    sim.options.keys = ["stored"];
    const { stdout } = await trimtab(
      ["eval", "--seed", SEED, "--model", "house-model", "--upstream", "own"],
      {
        gateway: { url: gateway.url, key },
      },
    );
    expect(stdout).toContain("went through the gateway in mode off");
    expect(stdout).toContain("no known price");
    expect(stdout).toContain("Passed: 12 of 12");
  });

  it("spends nothing when the policy will not run the mode", async () => {
    const { key } = await gateway.newTenant({ policy: { allowModeHeader: false } });
    const { code, stderr } = await run([], key);
    expect([code, sim.totals.requests]).toEqual([1, 0]);
    expect(stderr).toContain("fixes its mode at lossless");
  });

  it("passes on the provider's refusal of a key", async () => {
    sim.options.keys = ["another"];
    const { code, stderr } = await run();
    expect(stderr).toContain("answered 401: The API key is not valid.");
    expect(code).toBe(3);
  });
});
