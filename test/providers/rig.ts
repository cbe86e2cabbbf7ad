import { afterAll, beforeEach, expect } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";

export const STORED = "stored-provider-key";
export const ROWS = Array.from({ length: 400 }, (_, i) => ({
  id: i,
  name: `service-${(i * 7919) % 1000}`,
  state: "ready",
  ms: (i * 37) % 90,
}));
export const OUTPUT = JSON.stringify(ROWS, null, 1);
export const bash = { name: "bash", input: { command: "status --json" } };
export const refIn = (text: string) => /ref=(r\d+)\]/.exec(text)?.[1];
export const retrieve = ({ results }, find: string) => ({
  name: "trimtab_retrieve",
  input: { ref: refIn(results[0].text), find },
});

/** Call it at the top of a test file. */
export async function startRig() {
  const sim = await startSimulator();
  const gateway = await startGateway({ upstream: sim.url });
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  beforeEach(() => {
    sim.reset();
    sim.options.reply = undefined;
  });

  const hasRetrieved = (id: number) =>
    sim.seen.results.slice(1).some(({ text }) => text.includes(`"id": ${id},`));

  /** A tenant with one upstream, named `cloud`, that leads to the simulator. */
  async function connect(kind: string, upstream = {}, policy = {}) {
    const { id, key } = await gateway.newTenant({ policy: { mode: "aggressive", ...policy } });
    const baseUrl = sim.url + (kind === "compatible" ? "/compatible/v1" : "");
    const body = { kind, baseUrl, credential: { type: "key", key: STORED }, ...upstream };
    const stored = await gateway.api("PUT", `/api/tenants/${id}/upstreams/cloud`, { body });
    expect(stored.status, JSON.stringify(stored.body)).toBeLessThan(300);
    return { id, key, url: `${gateway.url}/u/cloud` };
  }

  async function agentFor(protocol, host, options = {}, policy = {}) {
    const { id, key, url } = await connect(
      host ?? (protocol === "converse" ? "bedrock" : protocol),
      {},
      policy,
    );
    return Object.assign(new Agent({ protocol, host, baseUrl: url, key, run: () => OUTPUT, ...options }), {
      tenantId: id,
    });
  }

  async function ledger(tenantId: string) {
    await gateway.settled();
    const sums = `sum(input_tokens) input, sum(cache_read_tokens) cacheRead, sum(cache_write_tokens) cacheWrite,
    sum(cache_write_1h_tokens) cacheWrite1h, sum(output_tokens) output, sum(cost_usd) usd, sum(estimated) estimated,
    count(json_extract(detail, '$.fold')) folds`;
    return gateway.db.prepare(`SELECT ${sums} FROM ledger WHERE tenant_id = ?`).bind(tenantId).first();
  }

  return { sim, gateway, hasRetrieved, connect, agentFor, ledger };
}
