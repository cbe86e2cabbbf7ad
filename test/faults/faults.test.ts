import { afterAll, expect, it } from "vitest";
import { NO_DAMAGE, startDrill } from "./drill.ts";

// `npm run test:faults` sets 200, and prints the table that docs/operations.md shows.
const COUNT = Number(process.env.TRIMTAB_TEST_CONVERSATIONS ?? 8);
const table = {};

const drill = await startDrill();
const { sim, gateway } = drill;
afterAll(async () => {
  if (process.env.TRIMTAB_TEST_CONVERSATIONS) console.table(table);
  await drill.stop();
});

const broken = (store, how) => async (round) => {
  await gateway.fault(store, how);
  await round();
  await gateway.settled();
  await gateway.fault(store, undefined);
};

/** Spoils the provider's answer to the first request in each conversation that carries the new result. */
const upstream =
  (fault, { afterMs = 0 } = {}) =>
  async (round) => {
    const { reply } = sim.options;
    const spoiled = new Set();
    sim.options.reply = async (seen) => {
      const said = reply(seen);
      // The round after a retrieval, when a stream has already begun.
      const word = seen.calls.at(-1)?.name === "trimtab_retrieve" && seen.latest[0]?.text;
      if (!word || spoiled.has(word)) return said;
      spoiled.add(word);
      await new Promise((resolve) => setTimeout(resolve, afterMs));
      return { ...said, fault };
    };
    await round();
    sim.options.reply = reply;
  };

/** Kills the runtime when every conversation is waiting for the provider. */
async function killed(round) {
  const { reply } = sim.options;
  const [waiting, back] = [Promise.withResolvers(), Promise.withResolvers()];
  let count = 0;
  drill.recovered = back.promise;
  sim.options.reply = async (seen) => {
    if (seen.latest.length > 0 && ++count === COUNT) waiting.resolve();
    if (seen.latest.length > 0) await back.promise;
    return reply(seen);
  };
  const restart = waiting.promise.then(() => gateway.restart({ atOnce: true })).then(back.resolve);
  await Promise.all([round(), restart]);
  // Time for the requests that were cut off to be missed. The cache expires, but no prefix changes.
  await gateway.advanceClock(11 * 60_000);
  sim.options.reply = reply;
}

/** A failure of the runtime reaches the client, which tries again. */
const ONE_EACH = { failed: COUNT };

it.each([
  ["No fault", (round) => round(), {}],
  ["D1 fails", broken("DB", "error"), {}],
  ["D1 takes 5 s", broken("DB", { delayMs: 5000 }), {}],
  ["KV fails", broken("ORIGINALS", "error"), {}],
  ["KV takes 2 s", broken("ORIGINALS", { delayMs: 2000 }), {}],
  ["The journal fails", broken("JOURNAL", "error"), {}],
  ["The journal takes 4 s", broken("JOURNAL", { delayMs: 4000 }), {}],
  ["Analytics Engine fails", broken("TELEMETRY", "error"), {}],
  ["The runtime is killed between requests", (round) => gateway.restart().then(round), {}],
  ["The runtime is killed in mid-request", killed, ONE_EACH],
  [
    "The journal fails, and the runtime is killed",
    (round) => gateway.restart().then(() => broken("JOURNAL", "error")(round)),
    // Hidden retrievals are only in the journal, so the history goes without them.
    // Each Claude conversation, a quarter of all, has one request refused and one edited.
    { changedPrefixes: COUNT / 2 },
  ],
  ["The provider stalls for 2 s", upstream({ type: "stall", afterEvents: 1, ms: 2000 }), {}],
  ["The provider sends a byte at a time", upstream({ type: "trickle" }), {}],
  // Events that the client already has cannot be taken back, and half of the conversations stream.
  ["The provider resets in mid-event", upstream({ type: "reset", afterEvents: 4 }), { failed: COUNT / 2 }],
  ["The provider answers 429 late", upstream({ type: "status", status: 429 }, { afterMs: 1000 }), {}],
  ["The provider answers with HTML", upstream({ type: "html" }), {}],
])("%s", { timeout: 600_000 }, async (name, fault, expected) => {
  gateway.logs.length = 0;
  table[name] = await drill.run(COUNT, fault);
  const clues = [
    ...sim.requests.flatMap(({ rejected }) => rejected?.message ?? []),
    ...gateway.logs.slice(0, 20),
  ];
  expect(table[name], clues.join("\n")).toEqual({ ...NO_DAMAGE, requests: expect.any(Number), ...expected });
});
