// In production a conversation's requests land on any isolate, each with its own copies of the journal.
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bash, OUTPUT, PROTOCOLS, retrieval, source, startStage } from "../support/stage.ts";
import { longOutput } from "../support/work.ts";

const { sim, gateway, team, agent, begun, rows, expectAppendOnly } = await startStage({ twoIsolates: true });

function on(isolate: number, client) {
  client.options.headers = { ...client.options.headers, "x-trimtab-isolate": String(isolate) };
  return client;
}

it("a retry that another isolate answered in the same words is the reply that counts", async () => {
  const client = await begun({ protocol: "chat" });
  sim.queue({ text: "It is ready." });
  await on(1, client).step();
  sim.queue((seen) => ({ calls: [retrieval(seen)] }), { text: "It is ready." });
  await on(2, client.rewind()).step();
  await on(1, client).say("Thanks.");
  expect(sim.seen.calls.map(({ name }) => name)).toEqual(["bash", "trimtab_retrieve"]);
  expectAppendOnly();
});

it("a result that another isolate forwarded first is forwarded the same, whatever has changed since", async () => {
  const tenant = await team();
  const client = await begun({ protocol: "anthropic", tenant });
  await on(2, client).step();
  const first = sim.last.text;
  await tenant.must("PATCH", "/policy", { disabledCompressors: ["json"] });
  await on(1, client.rewind()).step();
  expect(sim.last.text).toBe(first);
  expect(sim.seen.results[0].text).not.toBe(OUTPUT);
});

it("a deleted conversation starts afresh, though the isolate still has its copies", async () => {
  const tenant = await team();
  const client = await begun({ protocol: "chat", tenant });
  const idOf = ({ headers }) => headers.get("x-trimtab-conversation-id");
  const before = await client.step();
  await gateway.settled();
  await gateway.api("DELETE", `/api/conversations/${idOf(before)}`, { token: tenant.key });
  const after = await client.say("Go on.");
  expect(idOf(after)).not.toBe(idOf(before));
  expect(await rows(after, tenant)).toMatchObject([{ views: [{ compressor: "json" }] }]);
});

it.each(PROTOCOLS)(
  "a long conversation only grows, wherever its requests and retries land (%s)",
  async (protocol) => {
    const move = fc.record({
      isolate: fc.constantFrom(1, 2),
      retried: fc.boolean(),
      retrieves: fc.boolean(),
    });
    const client = await begun({ protocol, stream: true });
    const moves = await fc.sample(move, { seed: 5, numRuns: 20 });
    for (const [n, { isolate, retried, retrieves }] of moves.entries()) {
      if (retried) await on(3 - isolate, client.fork()).step();
      if (retrieves) sim.queue((seen) => ({ calls: [retrieval(seen)] }));
      sim.queue({ calls: [bash(`job ${n}`)] });
      await on(isolate, client).step();
      client.answer(n % 6 ? `job ${n} is done` : longOutput(`job${n}`));
    }
    expectAppendOnly();
    // A restarted isolate has remembered nothing, so it hashes every turn anew.
    await client.fork().step();
    const warm = sim.last.text;
    await gateway.restart();
    await client.step();
    expect(sim.last.text).toBe(warm);
  },
);

describe("a view never refers to text that a fold, unknown to its isolate, has removed", () => {
  /** Its next request folds the first read away, and its last call prints that file again. */
  async function reading() {
    const client = agent({ protocol: "chat", tenant: await team({ folds: true, collapse: "always" }) });
    const run = async (command, output) => {
      sim.queue({ calls: [bash(command)] });
      await client.step();
      client.answer(output);
    };
    on(2, client).user("Read them.");
    await run("cat a.ts", source(0));
    await run("cat b.ts", source(1));
    return { client, run };
  }

  it("when it was made during an outage", async () => {
    const { client, run } = await reading();
    await run("./print a.ts", source(0));
    await gateway.fault("JOURNAL", "error");
    await on(1, client).step();
    await gateway.fault("JOURNAL", undefined);
    await client.say("Go on.");
    expect(sim.last.text).toContain("folded");
    expect(sim.seen.results.at(-1).text).toContain(source(0));
  });

  it("when it lost a race for an earlier step", async () => {
    const { client } = await reading();
    const ahead = on(1, client.fork());
    const id = "call_ahead";
    ahead.messages.push({ role: "assistant", parts: [{ type: "call", id, ...bash("./print a.ts") }] });
    ahead.messages.push({ role: "user", parts: [{ type: "result", id, text: source(0) }] });
    // It makes no fold of its own, and the other request comes between its read and its write.
    ahead.user("Write a detailed summary of the conversation.");
    await gateway.fault("JOURNAL", { holds: "write" });
    const slow = ahead.step();
    await gateway.held("JOURNAL");
    await client.step();
    await gateway.fault("JOURNAL", undefined);
    await slow;
    const { seen, text } = sim.requests.findLast(({ text }) => text.includes(id));
    expect(text).toContain("folded");
    expect(seen.results.map(({ text }) => text).join()).toContain(source(0));
  });
});
