// Real coding agents, started by `trimtab wrap`, through the real Worker, to the simulator.
// The assertions are on what the simulator received, since a client can hide a rejection by retrying.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { promptTokens, startSimulator } from "../../../simulator/index.ts";
import { trimtab } from "../../support/command.ts";
import { type Gateway, startGateway } from "../../support/gateway.ts";
import { requireOffline } from "../offline.ts";
import { CLIENTS } from "./clients.ts";
import { CLIENTS_BIN } from "./install.ts";
import { folderWith, MODULES, newWorkspace } from "./workspace.ts";

const DAY_MS = 86_400_000;

let sim: Awaited<ReturnType<typeof startSimulator>>;
let gateway: Gateway;
let storedKey: string;

beforeAll(async () => {
  requireOffline("test:clients");
  sim = await startSimulator();
  gateway = await startGateway({ upstream: sim.url });
  const tenant = await gateway.newTenant({ policy: { mode: "balanced" } });
  for (const { provider } of Object.values(CLIENTS)) {
    const body = { credential: { type: "key", key: "sk-stored" } };
    await gateway.api("PUT", `/api/tenants/${tenant.id}/upstreams/${provider}`, { body });
  }
  storedKey = tenant.key;
});
beforeEach(() => sim.reset());
afterAll(() => Promise.all([gateway?.stop(), sim?.stop()]));

/** One client with a home and a repository of its own. */
function session(name: string, { key = storedKey, env = {}, files = {}, options = [] } = {}) {
  const client = CLIENTS[name];
  const cwd = newWorkspace();
  const HOME = folderWith({ ...client.files, ...files });
  const PATH = [CLIENTS_BIN, dirname(process.execPath), "/usr/bin", "/bin"].join(":");

  /** Runs the client while the model gives these replies, and returns the request that led to each. */
  async function run(args: string[], replies: unknown[]) {
    const from = sim.requests.length;
    const queue = [...replies];
    sim.options.reply = (seen) => {
      // A request without tools is the client's own business, such as asking for a title.
      const next = seen.tools.length > 0 ? queue.shift() : undefined;
      return typeof next === "function" ? next(seen) : next;
    };
    const { code, stdout, stderr } = await trimtab(["wrap", name, ...options, "--", ...args], {
      gateway: { url: gateway.url, key },
      env: { ...client.env, ...env, HOME, PATH, TRIMTAB_STATE: join(HOME, ".trimtab") },
      cwd,
    });
    const all = sim.requests.slice(from);
    expect(all.flatMap(({ rejected }) => rejected?.message ?? [])).toEqual([]);
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain(replies.at(-1).text);
    for (const { headers } of all) expect(JSON.stringify(headers)).not.toMatch(/x-trimtab|tt_\w{20}/);
    const requests = all.filter(({ seen, answer }) => answer && seen.tools.length > 0);
    expect(requests).toHaveLength(replies.length);
    return requests;
  }

  return {
    cwd,
    start: (prompt, replies) => run(client.start(prompt), replies),
    resume: (prompt, replies) => run(client.resume(prompt), replies),
  };
}

const calls = (...list) => ({ calls: list });
const latest = (request) => request.seen.latest.map(({ text }) => text).join("\n");
const results = (request) => request.seen.results.map(({ text }) => text);

function retrieve(seen, find: string) {
  const ref = seen.results[0].text.match(/ref=(\w+)\]/)?.[1];
  return { name: "trimtab_retrieve", input: { ref, find } };
}

function expectAppendOnly(requests) {
  expect(requests.slice(1).map((it) => it.extends)).toEqual(requests.slice(0, -1).map((it) => it.index));
}

describe.each(Object.entries(CLIENTS))("%s", (name, client) => {
  test("compresses a long output, retrieves from it, reads, edits, and resumes after a restart", async () => {
    const { cwd, start, resume } = session(name);
    const requests = await start("Fix the build.", [
      calls(client.shell("node build.mjs")),
      (seen) => calls(retrieve(seen, "unit-1123")),
      (seen) => calls(retrieve(seen, "unit-1234"), client.read(cwd, "limit.js")),
      calls(client.edit(cwd, "limit.js", "export const LIMIT = 10;", "export const LIMIT = 20;")),
      { text: "The build is fixed." },
    ]);
    const [first, afterShell, afterRetrieval, afterBoth] = requests;

    expect(first.credential).toBe("sk-stored");
    expect(latest(afterShell)).toContain("undefined symbol frobnicate");
    expect(latest(afterShell)).not.toMatch(/unit-1123|unit-1234/);
    expect(latest(afterRetrieval)).toContain("compiled unit-1123 in 51 ms");
    expect(afterBoth.seen.latest).toHaveLength(2);
    expect(latest(afterBoth)).toContain("compiled unit-1234 in 558 ms");
    expect(latest(afterBoth)).toContain("export const LIMIT = 10;");
    expect(readFileSync(join(cwd, "limit.js"), "utf8")).toContain("export const LIMIT = 20;");
    expectAppendOnly(requests);

    await gateway.restart();
    const [resumed] = await resume("Anything else?", [{ text: "Nothing else." }]);
    expect(results(resumed)).toEqual(results(requests.at(-1)));
    expectAppendOnly([requests.at(-1), resumed]);
  });

  test("folds a conversation that has gone cold, and carries on from the fold", async () => {
    const { cwd, start, resume } = session(name);
    const before = await start("Survey the modules.", [
      ...MODULES.map((module) => calls(client.read(cwd, module))),
      { text: "Surveyed." },
    ]);
    before.push(
      ...(await resume("Look around.", [
        ...[1, 2, 3, 4, 5].map((n) => calls(client.shell(`echo ${n}`))),
        { text: "Looked." },
      ])),
    );
    sim.advanceClock(DAY_MS);
    await gateway.advanceClock(DAY_MS);

    const findRule = (seen) => {
      const ref = JSON.stringify(seen.messages).match(/ref=(\w+)\]/)?.[1];
      return calls({ name: "trimtab_retrieve", input: { ref, find: "rule0x77 " } });
    };
    const after = await resume("What does rule 77 weigh?", [
      findRule,
      calls(client.shell("echo done")),
      { text: "Found it." },
    ]);
    expect(promptTokens(after[0].usage)).toBeLessThan(promptTokens(before.at(-1).usage) / 2);
    expect(JSON.stringify(after[0].seen.messages)).toContain("Survey the modules.");
    expect(latest(after[1])).toContain('rule0x77 = { file: "module0.js", weight: 9343 }');
    expectAppendOnly(after);
  });

  test("sends its own key where the gateway stores none", async () => {
    const [request] = await session(name, { key: gateway.key, env: client.ownKey }).start("Hello.", [
      { text: "Hello back." },
    ]);
    expect(request.credential).toBe("sk-own");
  });
});
