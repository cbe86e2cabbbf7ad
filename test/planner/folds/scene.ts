import { afterAll, beforeEach } from "vitest";
import { Agent, promptTokens, startSimulator } from "../../../simulator/index.ts";
import { startGateway } from "../../support/gateway.ts";

const schema = { type: "object", properties: {} };
export const TOOLS = ["read_file", "write_file", "bash"].map((name) => ({ name, description: name, schema }));
export const MINUTE = 60_000;

export { bash, read, sourceFile } from "./files.ts";

export const refsIn = (text: string) => [...text.matchAll(/ref=(r\d+)\]/g)].map((match) => match[1]);

/** A gateway and a simulator for one test file. */
export async function stage() {
  const sim = await startSimulator({ keep: 50 });
  const gateway = await startGateway({ upstream: sim.url });
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  beforeEach(() => {
    sim.reset();
    sim.options.contextWindow = 1_000_000;
  });

  /** A conversation of a new tenant, in which the test writes the model's side. */
  async function open(
    protocol = "anthropic",
    { policy = {}, headers = {}, upstream = undefined, ...options } = {},
  ) {
    const { id, key } = await gateway.newTenant({ policy: { mode: "balanced", ...policy } });
    if (upstream)
      await gateway.api("PUT", `/api/tenants/${id}/upstreams/own`, {
        body: { baseUrl: sim.url, ...upstream },
      });
    const baseUrl = gateway.url + (upstream ? "/u/own" : "");
    const agent = new Agent({
      protocol,
      baseUrl,
      tools: TOOLS,
      headers: { "x-trimtab-key": key, ...headers },
      ...options,
    });
    agent.user("Fix the billing bug. Never touch the migrations.");
    const get = async (path: string) => {
      await gateway.settled();
      return (await gateway.api("GET", path, { token: key })).body;
    };
    const requests = async () =>
      (await get("/api/usage/requests?limit=200")).items.sort((a, b) => a.turn - b.turn);
    return {
      id,
      key,
      agent,
      get,
      requests,
      folds: async () => (await requests()).flatMap(({ fold }) => fold ?? []),
      async reply(said) {
        sim.queue(typeof said === "string" ? { text: said } : said);
        return agent.step();
      },
      /** The model makes the calls, and the client answers each with its output. */
      async run(...pairs) {
        sim.queue({ calls: pairs.map(([call]) => call) });
        await agent.step();
        agent.answer(...pairs.map(([, output]) => output));
      },
    };
  }

  return {
    sim,
    gateway,
    open,
    /** Everything that the model saw last, as text. */
    shown: () =>
      sim.seen.messages
        .flatMap(({ parts }) => parts.map((part) => part.text ?? JSON.stringify(part.input ?? "")))
        .join("\n"),
    size: () => promptTokens(sim.last.usage),
    async idle(ms = 70 * MINUTE) {
      sim.advanceClock(ms);
      await gateway.advanceClock(ms);
    },
  };
}
