import { spawn } from "node:child_process";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { type Simulator, startSimulator } from "../../../simulator/index.ts";
import { outcomeOf, trimtab } from "../../support/command.ts";
import { type Gateway, startGateway } from "../../support/gateway.ts";
import { requireOffline } from "../offline.ts";
import { CLIENTS, SET_UP_ONLY } from "./clients.ts";
import { CLIENTS_BIN } from "./install.ts";
import { folderWith, newWorkspace } from "./workspace.ts";

const PATH = [CLIENTS_BIN, dirname(process.execPath), "/usr/bin", "/bin"].join(":");

/** A simulator and a gateway for one test file, with a tenant that stores a credential for each provider. */
class Rig {
  sim: Simulator;
  gateway: Gateway;
  tenant: { id: string; key: string };

  async start() {
    requireOffline("test:clients");
    this.sim = await startSimulator();
    this.gateway = await startGateway({
      upstream: this.sim.url,
      vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: this.sim.url },
    });
    this.tenant = await this.gateway.newTenant({ policy: { mode: "balanced" } });
    for (const name of ["anthropic", "openai", "gemini"])
      await this.upstream(name, { credential: { type: "key", key: "sk-stored" } });
  }

  async upstream(name: string, body: object) {
    const answer = await this.gateway.api("PUT", `/api/tenants/${this.tenant.id}/upstreams/${name}`, {
      body,
    });
    expect(answer.status, JSON.stringify(answer.body)).toBe(200);
  }

  /** One client under `trimtab wrap`, with a home and a repository of its own. */
  session(name: string, { env = {}, files = {}, options = [], args = [] } = {}) {
    const client = CLIENTS[name];
    const cwd = newWorkspace();
    const HOME = folderWith({ ...client.files, ...files });
    const wrap = (task: string[]) => () =>
      trimtab(["wrap", name, ...options, "--", ...args, ...task], {
        gateway: { url: this.gateway.url, key: this.tenant.key },
        env: { ...client.env, ...env, HOME, PATH, TRIMTAB_STATE: join(HOME, ".trimtab") },
        cwd,
      });
    return {
      cwd,
      start: (prompt, replies) => this.#converse(wrap(client.start(prompt)), replies),
      resume: (prompt, replies, mended = 0) => this.#converse(wrap(client.resume(prompt)), replies, mended),
    };
  }

  async afterSetup(name: string, prompt: string, replies: unknown[], ownFiles = {}) {
    return this.#converse(await this.setUp(name, prompt, ownFiles), replies);
  }

  /** Puts what `trimtab setup` prints where it says. Returns a function that runs the client by itself. */
  async setUp(name: string, prompt: string, ownFiles = {}) {
    const client = { ...CLIENTS, ...SET_UP_ONLY }[name];
    const printed = await trimtab(["setup", name, "--json"], {
      gateway: { url: this.gateway.url, key: this.tenant.key },
    });
    const files = { ...client.files, ...ownFiles, ".profile": "" };
    for (const { where, text } of JSON.parse(printed.stdout)) {
      const file = where.match(/^~\/(\S+)/)?.[1] ?? ".profile";
      const before = files[file] ?? "";
      files[file] = file.endsWith(".json")
        ? JSON.stringify({ ...JSON.parse(before || "{}"), ...JSON.parse(text) })
        : before + text;
    }
    const args = ["-c", '. ~/.profile && exec "$@"', "sh", name, ...client.start(prompt)];
    const options = { cwd: newWorkspace(), env: { ...client.env, HOME: folderWith(files), PATH } };
    return (signal?: AbortSignal) => outcomeOf(spawn("sh", args, { ...options, signal }));
  }

  async get(path: string) {
    await this.gateway.settled();
    return (await this.gateway.api("GET", path, { token: this.tenant.key })).body;
  }

  /**
   * Runs a client while the model gives these replies, and returns the request that led to each.
   * `mended` is how many signatures the client itself breaks, for the gateway to recover from.
   */
  async #converse(run, replies, mended = 0) {
    const noticesIn = ({ notices }) => notices.reduce((all, { requests }) => all + requests, 0);
    const noticed = noticesIn(await this.get("/api/usage"));
    const from = this.sim.requests.length;
    const queue = [...replies];
    this.sim.options.reply = (seen) => {
      // A request without tools is the client's own business, such as asking for a title.
      const next = seen.tools.length > 0 ? queue.shift() : undefined;
      return typeof next === "function" ? next(seen) : next;
    };
    const { code, stdout, stderr } = await run();
    const all = this.sim.requests.slice(from);
    expect(all.flatMap(({ rejected }) => rejected?.message ?? [])).toEqual(
      Array(mended).fill(expect.stringContaining("signature")),
    );
    expect(code, stdout + stderr.slice(-2000)).toBe(0);
    if (!replies.at(-1).silent) expect(stdout).toContain(replies.at(-1).text);
    expect(stdout + stderr, "the client saw the gateway's tool").not.toMatch(/trimtab_(retrieve|find_tools)/);
    for (const { headers } of all) expect(JSON.stringify(headers)).not.toMatch(/x-trimtab|tt_\w{20}/);
    const requests = all.filter(({ seen, answer }) => answer && seen.tools.length > 0);
    expect(requests).toHaveLength(replies.length);

    const usage = await this.get("/api/usage");
    expect(noticesIn(usage) - noticed, JSON.stringify(usage.notices)).toBe(mended);
    expect(usage.totals).toMatchObject({ gatewayMisses: 0, estimatedRequests: 0 });
    return requests;
  }
}

export function useRig() {
  const rig = new Rig();
  beforeAll(() => rig.start());
  beforeEach(() => rig.sim.reset());
  afterAll(() => Promise.all([rig.gateway?.stop(), rig.sim?.stop()]));
  return rig;
}
