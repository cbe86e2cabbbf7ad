import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";

import { bash, OUTPUT, refIn, retrieve, STORED, startRig } from "./rig.ts";
import * as sdk from "./sdks.ts";

const { sim, gateway, hasRetrieved, connect, agentFor, ledger } = await startRig();

const prose = (seed: number) =>
  Array.from({ length: 200 }, (_, i) => `Step ${seed}.${i} went well.`).join(" ");
const SUMMARISER = "small-model";
async function expectLedgerToMatchBill(tenantId: string) {
  const { usage, usd } = sim.bill();
  const { usd: recorded, ...tokens } = await ledger(tenantId);
  expect(tokens).toEqual({ ...usage, estimated: 0, folds: 0 });
  // Bedrock's regional profiles cost a tenth more than the maker's list, which the simulator uses.
  expect(recorded / usd).toBeCloseTo(sim.seen.model.startsWith("us.") ? 1.1 : 1, 5);
}

const SDKS = [
  ["Gemini", "gemini", "x-goog-api-key", (to, stream) => sdk.geminiLoop(sdk.genAi(to), stream)],
  [
    "Gemini on Vertex",
    "vertex",
    "x-goog-api-key",
    (to, stream) => sdk.geminiLoop(sdk.vertexGenAi(to), stream),
  ],
  [
    "Claude on Vertex",
    "vertex",
    "x-goog-api-key",
    (to, stream) => sdk.claudeLoop(sdk.vertexClaude(to), stream, sdk.CLAUDE),
  ],
  [
    "InvokeModel",
    "bedrock",
    "authorization",
    (to, stream) => sdk.claudeLoop(sdk.bedrockClaude(to), stream, sdk.BEDROCK_CLAUDE),
  ],
  ["Converse", "bedrock", "authorization", (to, stream) => sdk.converseLoop(sdk.bedrockRuntime(to), stream)],
  ["Azure OpenAI", "azure", "api-key", (to, stream) => sdk.chatLoop(sdk.azure(to), stream)],
  [
    "a compatible server",
    "compatible",
    "authorization",
    (to, stream) => sdk.chatLoop(sdk.openAi(to), stream),
  ],
];

describe.each(SDKS)("%s, through its maker's SDK", (_name, kind, keyHeader, loop) => {
  it.each([false, true])("gets views, hidden retrievals and a true bill (streamed: %s)", async (stream) => {
    const tenant = await connect(kind);
    const send = loop(tenant, stream);
    sim.queue(
      { text: "Checking. ".repeat(1_200), calls: [bash] },
      (seen) => ({ text: "One moment 🙂", calls: [retrieve(seen, '"id": 123,')] }),
      (seen) => ({ text: "And another.", calls: [retrieve(seen, '"id": 234,'), bash] }),
      { text: "All ready." },
    );
    await send("Are the services ready?");

    const second = await send([OUTPUT]);
    expect(second.text).toMatch(/^One moment 🙂\s*And another\.$/);
    expect(second.calls).toEqual(["bash"]);
    expect(sim.seen.results[0].text.length).toBeLessThan(OUTPUT.length / 3);
    expect(hasRetrieved(123)).toBe(true);

    expect((await send(["ok"])).text).toBe("All ready.");
    await send("Thanks.");
    expect([hasRetrieved(123), hasRetrieved(234)]).toEqual([true, true]);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
    expect(sim.last.headers[keyHeader]).toContain(STORED);
    expect(JSON.stringify(sim.last.headers)).not.toContain(tenant.key);
    await expectLedgerToMatchBill(tenant.id);
  });

  it("has a long conversation folded, with a summary written by the same upstream", async () => {
    const tenant = await connect(
      kind,
      {},
      { contextWindow: 12_000, compactKeepTurns: 1, summaryModel: SUMMARISER },
    );
    const send = loop(tenant, true);
    sim.options.reply = ({ model, latest }) => {
      if (model === SUMMARISER) return { text: "The services were checked." };
      return latest.length > 0 ? { text: prose(sim.totals.requests) } : { calls: [bash] };
    };
    for (let turn = 0; turn < 7; turn++) {
      await send(`Check group ${turn}.`);
      await send([`Group ${turn} is ready.`]);
    }
    expect(sim.last.text).toContain("The services were checked.");
    expect(Math.max(...sim.requests.map(({ usage }) => promptTokens(usage)))).toBeLessThan(12_000);
    const { folds, output } = await ledger(tenant.id);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: folds });
    expect(output).toBe(sim.bill().usage.output);
  });

  it("is told in its own envelope when its key is wrong", async () => {
    const send = loop({ url: `${gateway.url}/u/cloud`, key: "tt_wrong" }, false);
    const error = await send("Hello.").catch((thrown) => thrown);
    expect(error.status ?? error.$metadata.httpStatusCode).toBe(401);
    expect(error.message).toMatch(/Trimtab key/);
  });
});

const WAYS_IN = [
  ["gemini", undefined, {}],
  ["gemini", "vertex", { arrayStream: true }],
  ["converse", undefined, {}],
  ["anthropic", "bedrock", {}],

  ["chat", "compatible", {}],
];

describe.each(WAYS_IN)("%s (%s)", (protocol, host, style) => {
  const streaming = { ...style, stream: true, thinking: true };

  it("replays a retrieval that arrived a byte at a time", async () => {
    const agent = await agentFor(protocol, host, streaming);
    sim.queue({ calls: [bash] }, (seen) => ({
      text: 'A "}" 🙂\\',
      calls: [retrieve(seen, '"id": 7,')],
      fault: { type: "trickle" },
    }));
    expect((await agent.say("Check.")).text).toContain('A "}" 🙂\\');
    await agent.say("Thanks.");
    expect(hasRetrieved(7)).toBe(true);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
  });

  it.each([false, true])("ends a reply that never stops retrieving (streamed: %s)", async (stream) => {
    const agent = await agentFor(protocol, host, { ...streaming, stream });
    sim.queue({ calls: [bash] }, ...Array(8).fill((seen) => ({ calls: [retrieve(seen, "ready")] })));
    expect(await agent.say("Check.")).toMatchObject({
      stop: "end",
      text: expect.stringContaining("kept asking"),
    });
    await agent.say("Go on.");
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
  });

  it.each([
    [{ type: "reset", afterEvents: 1 }, /broke off/],
    [{ type: "error_event", afterEvents: 1 }, /Overloaded/],
  ])("ends a stream with an error after %j", async (fault, wording) => {
    const agent = await agentFor(protocol, host, streaming);
    sim.queue({ fault });
    const error = await agent.say("Hello.").catch((thrown) => thrown);
    expect(error.body).toMatch(wording);
    expect(error.message).toMatch(/^Broken stream/);
  });

  it("only ever extends what it forwarded, or folds it, whatever the client does", async () => {
    const moves = fc.array(
      fc.constantFrom("call", "parallel", "retrieve", "beside", "end", "retry", "pause"),
      { minLength: 10, maxLength: 16 },
    );
    const property = fc.asyncProperty(moves, async (script) => {
      sim.reset();
      const agent = await agentFor(
        protocol,
        host,
        { ...streaming, markers: "none" },
        { contextWindow: 10_000, compactKeepTurns: 1 },
      );
      for (const [at, move] of script.entries()) {
        if (move === "pause") await gateway.advanceClock(61 * 60_000);
        if (move === "retry" && at > 0) agent.rewind();
        else if (agent.pending.length > 0)
          agent.answer(...agent.pending.map((_, i) => `${at}.${i}\n${prose(at + i)}`));
        else agent.user(`Go on (${at}).`);
        const lookUp = {
          name: "trimtab_retrieve",
          input: { ref: refIn(JSON.stringify(sim.requests.at(-1)?.seen ?? "")) ?? "r0", lines: "1-2" },
        };
        const calls = { call: [bash], parallel: [bash, bash], retrieve: [lookUp], beside: [lookUp, bash] }[
          move
        ];
        sim.queue({ text: `Reply ${at}.`, calls });
        await agent.step();
      }
      expect(sim.totals.rejected).toBe(0);
      // A fold that removes every reply leaves nothing that the simulator would call an edit.
      expect(sim.totals.edited).toBeLessThanOrEqual((await ledger(agent.tenantId)).folds);
    });
    await fc.assert(property, { seed: 8, numRuns: 2, endOnFailure: true });
  });

  it("repairs a careless client's cache", async () => {
    const tools = ["bash", "edit", "plan"].map((name) => ({ name }));
    const agent = await agentFor(protocol, host, {
      careless: true,
      tools,
      system: "Keep changes small. ".repeat(1_200),
    });
    await agent.say("One.");
    await agent.say("Two.");
    const { usage } = await agent.say("Three.");
    expect(usage.cacheRead / promptTokens(usage)).toBeGreaterThan(0.9);
  });
});
