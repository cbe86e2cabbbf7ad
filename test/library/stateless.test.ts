import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Agent, Provider } from "../../simulator/index.ts";
import { compressRequest } from "../../src/planner/offline/stateless.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { LOG, NEEDLE, refIn, sourceOf } from "./fixtures.ts";

const PROTOCOLS = ["anthropic", "chat", "responses", "gemini", "converse"];
const TOOLS = [{ name: "bash" }, { name: "read_file" }];
const optionsOf = (policy = {}, rest = {}) => ({
  policy: { ...DEFAULT_POLICY, mode: "balanced", ...policy },
  retrieves: true,
  ...rest,
});
const decode = (bytes) => new TextDecoder().decode(bytes);

/** An agent whose every request goes through `compressRequest` on its way to a provider. */
function agentWith(options, client) {
  const provider = new Provider({ keep: 1 });
  const results = [];
  const fetch = (url, init) => {
    results.push(compressRequest(init.body, options));
    return provider.fetch(url, { ...init, body: results.at(-1).body });
  };
  const agent = new Agent({ baseUrl: "http://127.0.0.1", tools: TOOLS, fetch, ...client });
  const call = async (name, input, output) => {
    provider.queue({ calls: [{ name, input }] });
    await agent.step();
    agent.answer(output);
  };
  return { agent, provider, results, call };
}

describe.each(PROTOCOLS)("a %s body", (protocol) => {
  it("is recognised by its shape, and gets a view whose original comes back", async () => {
    const { agent, provider, results, call } = agentWith(optionsOf(), { protocol });
    agent.user("Why did it fail?");
    await call("bash", { command: "cat app.log" }, LOG);
    await agent.step();
    const [{ text }] = provider.seen.latest;
    expect(text).toContain("deadlock detected");
    expect(text).not.toContain(NEEDLE);
    expect(results.at(-1).protocol).toBe(protocol);
    expect(results.at(-1).originals()).toEqual([{ ref: refIn(text), text: LOG, view: text }]);
    expect(provider.seen.tools.map(({ name }) => name)).toEqual(["bash", "read_file"]);
  });

  it("costs less over a long conversation, whose few edits are folds", async () => {
    const bills = [];
    for (const mode of ["off", "balanced"]) {
      const { agent, provider, results, call } = agentWith(optionsOf({ mode }, { memo: new Map() }), {
        protocol,
        thinking: true,
      });
      for (let turn = 0; turn < 30; turn++) {
        if (turn % 10 === 0) agent.user(`Task ${turn}`);
        await call("bash", { command: `./dump ${turn}` }, sourceOf(`${turn}`));
        if (turn % 10 === 9) await agent.step();
      }
      bills.push(provider.bill().usd);
      if (mode === "off") continue;
      expect(provider.totals.edited).toBeGreaterThan(0);
      expect(provider.totals.edited).toBeLessThan(8);
      expect(
        results
          .at(-1)
          .originals()
          .some(({ text }) => text.includes(sourceOf("1"))),
      ).toBe(true);
    }
    expect(bills[1]).toBeLessThan(bills[0]);
  });
});

describe("compressRequest", () => {
  it("leaves nothing out for a caller who cannot retrieve", async () => {
    const { agent, provider, call } = agentWith(optionsOf({}, { retrieves: false }), {
      protocol: "anthropic",
    });
    agent.user("Look.");
    await call("bash", { command: "cat app.log" }, LOG);
    await agent.step();
    expect(provider.seen.latest[0].text).toContain("price:5150");
    expect(provider.seen.tools).toHaveLength(2);
  });

  it("returns the caller's own bytes where there is nothing to do", () => {
    for (const body of [
      '{ "seed": 12345678901234567890, "messages": [ {"role":"user","content":"Hi"} ] }',
      '{"messages":[]}',
    ])
      expect(decode(compressRequest(body, optionsOf()).body)).toBe(body);
  });

  it.each(["{}", "[]", '"text"', '{"messages":"hello"}'])("refuses %s, and says why", (body) => {
    expect(() => compressRequest(body, optionsOf())).toThrow(/not a model request/);
  });

  it("gives the same body with a memo as without, on any conversation", async () => {
    const move = fc.oneof(
      { weight: 8, arbitrary: fc.record({ tool: fc.constantFrom("bash", "read_file"), file: fc.nat(12) }) },
      fc.constantFrom("speak", "interrupt", "rewind"),
    );
    const setting = fc.record({
      protocol: fc.constantFrom(...PROTOCOLS),
      collapse: fc.constantFrom("priced", "always"),
      thinking: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(
        setting,
        fc.array(move, { minLength: 15, maxLength: 30 }),
        async ({ collapse, ...client }, moves) => {
          const remembering = optionsOf({ collapse }, { memo: new Map() });
          const { agent, call } = agentWith(remembering, {
            ...client,
            thinking: client.thinking && !moves.includes("interrupt"),
          });
          agent.user("Begin.");
          for (const each of moves) {
            if (each === "speak") await agent.step();
            if (each === "rewind") agent.rewind(2);
            else if (typeof each === "string") agent.user("Go on.");
            else await call(each.tool, { path: `f${each.file}.ts` }, sourceOf(`${each.file}`));
          }
          const body = JSON.stringify(agent.body());
          expect(decode(compressRequest(body, remembering).body)).toBe(
            decode(compressRequest(body, optionsOf({ collapse })).body),
          );
        },
      ),
      { seed: 7, numRuns: 12 },
    );
  });

  it("keeps folding a history too long to plan at every request, the same with a memo as without", async () => {
    const options = optionsOf({ contextWindow: 12_000 }, { memo: new Map() });
    const { agent, provider, results, call } = agentWith(options, { protocol: "chat" });
    provider.options.contextWindow = 12_000;
    agent.user("Begin.");
    for (let turn = 0; turn < 150; turn++)
      await call("bash", { command: `./dump ${turn}` }, sourceOf(`${turn}`, 10));
    const body = JSON.stringify(agent.body());
    expect(results.at(-1).tokensBefore).toBeGreaterThan(24_000);
    expect(decode(compressRequest(body, options).body)).toBe(
      decode(compressRequest(body, { ...options, memo: undefined }).body),
    );
  });
});
