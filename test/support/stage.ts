// A gateway in front of the simulator, on one clock, with clients of the three main protocols.
import { request } from "node:http";
import { afterAll, beforeEach, expect } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { ratesFor } from "../../src/prices/index.ts";
import { startGateway } from "./gateway.ts";
import { newTeam } from "./team.ts";
import { longOutput } from "./work.ts";

export const PROTOCOLS = ["anthropic", "chat", "responses"];
export const WAYS = PROTOCOLS.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));
export const PATHS = { anthropic: "/v1/messages", chat: "/v1/chat/completions", responses: "/v1/responses" };
export const MINUTE = 60_000;
export const MB = 1024 * 1024;

/** Source that no compressor shortens, and that repeats no other. */
export const source = (n: number) =>
  Array.from({ length: 120 }, (_, i) => `export const rate${n}x${i} = base(${n * 991 + i});`).join("\n");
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

export const eventually = (read) => expect.poll(read, { timeout: 10_000, interval: 20 });

/** Matches one of the gateway's own errors, as the protocol spells it. */
export function envelope(protocol: string, wording: RegExp) {
  const error = { type: expect.any(String), message: expect.stringMatching(wording) };
  return protocol === "anthropic"
    ? { type: "error", error }
    : { error: { ...error, param: null, code: expect.any(String) } };
}

/** Call it at the top of a test file. Folds, renewals and retries are off unless a test asks for them. */
export async function startStage(runtime = {}) {
  const sim = await startSimulator({ rates: (model, promptTokens) => ratesFor(model, { promptTokens }) });
  const gateway = await startGateway({ upstream: sim.url, ...runtime });
  sim.options.now = gateway.now;
  const options = { ...sim.options };
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  beforeEach(() => {
    sim.reset();
    for (const name of Object.keys(sim.options)) sim.options[name] = options[name];
  });

  const team = (policy = {}, settings = {}) =>
    newTeam(gateway, {
      policy: { mode: "balanced", folds: false, keepWarm: false, retries: 0, ...policy },
      settings,
    });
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

  const post = (path: string, body, headers = {}, tenant = usual) =>
    fetch(gateway.url + path, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${tenant.key}`, ...headers },
    });

  /** For what fetch will not send. The request stays open until its caller ends it. */
  const open = (path: string, headers: object, method = "POST") =>
    request(gateway.url + path, {
      method,
      agent: false,
      headers: { authorization: `Bearer ${usual.key}`, ...headers },
    }).on("error", () => {});

  /** The ledger's rows for the conversation that a response belongs to. */
  async function rows({ headers }, tenant = usual) {
    await gateway.settled();
    const path = `/api/conversations/${headers.get("x-trimtab-conversation-id")}/requests`;
    return (await gateway.api("GET", path, { token: tenant.key })).body.items;
  }

  async function allRows(tenant) {
    await gateway.settled();
    return (await gateway.api("GET", "/api/usage/requests?limit=200", { token: tenant.key })).body.items;
  }

  async function usage(tenant) {
    await gateway.settled();
    return (await gateway.api("GET", "/api/usage", { token: tenant.key })).body;
  }

  return {
    sim,
    gateway,
    usual,
    team,
    agent,
    begun,
    post,
    open,
    rows,
    allRows,
    usage,
    wait: (minutes: number) => gateway.advanceClock(minutes * MINUTE, { alarms: false }),
    /** The provider saw every request extend an earlier one, and refused none. */
    expectAppendOnly: () => expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 }),
  };
}
