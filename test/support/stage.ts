// A gateway in front of the simulator, on one clock, with clients of the three main protocols.
import { afterAll, beforeEach, expect } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "./gateway.ts";
import { newTeam } from "./team.ts";
import { longOutput } from "./work.ts";

export const PROTOCOLS = ["anthropic", "chat", "responses"];
export const WAYS = PROTOCOLS.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));
export const MINUTE = 60_000;

export const OUTPUT = longOutput("service");
/** Long enough for every provider to cache. */
export const SYSTEM = "Keep changes small, and run the tests. ".repeat(300);
export const bash = (command = "status --json") => ({ name: "bash", input: { command } });

export const refIn = (text: string) => /ref=(\w+)\]/.exec(text)?.[1];
export const toolsOf = ({ tools }) => tools.map(({ name }) => name);
/** The model's call for one row of the first result that has a ref. */
export function retrieval({ results }, row = 123) {
  const ref = results.map(({ text }) => refIn(text)).find(Boolean);
  return { name: "trimtab_retrieve", input: { ref, find: `"id": ${row},` } };
}

/** Call it at the top of a test file. Folds are off unless a test asks for them. */
export async function startStage() {
  const sim = await startSimulator();
  const gateway = await startGateway({ upstream: sim.url });
  sim.options.now = gateway.now;
  const options = { ...sim.options };
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  beforeEach(() => {
    sim.reset();
    for (const name of Object.keys(sim.options)) sim.options[name] = options[name];
  });

  const team = (policy = {}, settings = {}) =>
    newTeam(gateway, { policy: { mode: "balanced", folds: false, ...policy }, settings });
  const usual = await team();

  /** A client with a provider account of its own, so that its cache and its bill are too. */
  function agent({ tenant = usual, headers = {}, ...rest }) {
    return new Agent({
      baseUrl: gateway.url,
      key: `sk-${crypto.randomUUID()}`,
      headers: { "x-trimtab-key": tenant.key, ...headers },
      thinking: true,
      run: () => OUTPUT,
      ...rest,
    });
  }

  /** A client that has made one request, and is about to send the result of its first call. */
  async function begun(options, output = OUTPUT, opening = `Check ${crypto.randomUUID()}.`) {
    const client = agent(options).user(opening);
    sim.queue({ calls: [bash()] });
    await client.step();
    return client.answer(output);
  }

  /** The ledger's rows for the conversation that a response belongs to. */
  async function rows({ headers }, tenant = usual) {
    await gateway.settled();
    const path = `/api/conversations/${headers.get("x-trimtab-conversation-id")}/requests`;
    return (await gateway.api("GET", path, { token: tenant.key })).body.items;
  }

  async function allRows(tenant) {
    await gateway.settled();
    return (await gateway.api("GET", "/api/usage/requests", { token: tenant.key })).body.items;
  }

  return {
    sim,
    gateway,
    usual,
    team,
    agent,
    begun,
    rows,
    allRows,
    wait: (minutes: number) => gateway.advanceClock(minutes * MINUTE, { alarms: false }),
    /** The provider saw every request extend an earlier one, and refused none. */
    expectAppendOnly: () => expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 }),
  };
}
