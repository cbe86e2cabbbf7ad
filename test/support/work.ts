import { Agent } from "../../simulator/index.ts";
import { refOf } from "../../src/compress/marker.ts";
import type { Gateway } from "./gateway.ts";

/** Output that is long and dull enough for `balanced` to leave most of it out. */
export function longOutput(word: string): string {
  const rows = Array.from({ length: 400 }, (_, id) => ({
    id,
    name: `${word}-${id}`,
    state: "ready",
    size: id * 7,
  }));
  return JSON.stringify(rows, null, 2);
}

/** Plays a short conversation that leaves something in every store, and returns the names of those things. */
export async function work(
  gateway: Gateway,
  sim,
  key: string,
  { word = "item", fact = word, model = undefined } = {},
) {
  const output = longOutput(word);
  const results = {
    [`python list-${word}.py`]: { text: "bash: python: command not found", failed: true },
    [`python3 list-${word}.py`]: output,
  };
  sim.queue(...Object.keys(results).map((command) => ({ calls: [{ name: "bash", input: { command } }] })), {
    text: "Done.",
  });
  const agent = new Agent({
    protocol: "anthropic",
    baseUrl: gateway.url,
    key: "sk-made-up",
    headers: { "x-trimtab-key": key },
    model,
    run: ({ input }) => results[input.command] ?? longOutput(input.command),
  });
  await agent.say(`List every ${word}. ${crypto.randomUUID()}`);
  await gateway.settled();

  const { items } = (await gateway.api("GET", "/api/conversations", { token: key })).body;
  const conversationId = items[0].id;
  const body = { text: `The ${fact} list comes from a script.`, conversationId };
  const remembered = await gateway.api("POST", "/api/memory/facts", { token: key, body });
  return { agent, ids: { conversationId, ref: refOf(output), factId: remembered.body.fact?.id } };
}
