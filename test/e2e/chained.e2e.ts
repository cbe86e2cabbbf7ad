// Trimtab in front of and behind Portkey, set up as docs/providers.md describes.
import { afterAll, describe, expect, it } from "vitest";
import { startPortkey } from "../../bench/gateway/portkey.ts";
import { bash, MINUTE, OUTPUT, retrieval, SYSTEM, source, startStage, WAYS } from "../support/stage.ts";
import { requireOffline } from "./offline.ts";

requireOffline("test:chained");
const stage = await startStage({ vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" } });
const { sim, gateway } = stage;
const portkey = await startPortkey(sim.url);
afterAll(() => portkey.stop());

const routing = (provider, next) => ({
  "x-portkey-provider": provider,
  "x-portkey-custom-host": `${next}/v1`,
});

/** Each arranges the two gateways, and returns the client's options. */
const ORDERS = {
  async "Trimtab in front of Portkey"(tenant, kind) {
    await tenant.must("PUT", "/upstreams/portkey", { kind, baseUrl: portkey.url });
    return { baseUrl: `${gateway.url}/u/portkey`, headers: routing(kind, sim.url) };
  },
  async "Trimtab in front of Portkey, with a stored credential and route"(tenant, kind) {
    await tenant.must("PUT", "/upstreams/portkey", {
      kind,
      baseUrl: portkey.url,
      credential: { type: "key", key: `sk-${tenant.id}` },
      accountHeaders: routing(kind, sim.url),
    });
    // The caller's route leads back to the gateway, and would fail if it were obeyed.
    return { baseUrl: `${gateway.url}/u/portkey`, key: tenant.key, headers: routing(kind, gateway.url) };
  },
  async "Trimtab behind Portkey, with a stored credential"(tenant, kind) {
    await tenant.must("PUT", `/upstreams/${kind}`, {
      kind,
      credential: { type: "key", key: `sk-${tenant.id}` },
    });
    return { baseUrl: portkey.url, key: tenant.key, headers: routing(kind, gateway.url) };
  },
  "Trimtab behind Portkey, with the caller's credential": (_, kind) => ({
    baseUrl: portkey.url,
    headers: { ...routing(kind, gateway.url), "x-portkey-forward-headers": "x-trimtab-key" },
  }),
};

describe.each(Object.keys(ORDERS))("%s", (order) => {
  async function begun(way, policy = {}) {
    const tenant = await stage.team(policy);
    const options = await ORDERS[order](tenant, way.protocol === "anthropic" ? "anthropic" : "openai");
    return { tenant, client: await stage.begun({ tenant, system: SYSTEM.repeat(5), ...way, ...options }) };
  }

  it.each(WAYS)("shortens, retrieves, caches and meters ($protocol, stream: $stream)", async (way) => {
    const { tenant, client } = await begun(way);
    sim.queue((seen) => ({ calls: [retrieval(seen)] }), { calls: [bash("cat rates.ts")] });
    const { calls } = await client.step();
    const [view, retrieved] = sim.seen.results;
    expect(view.text.length).toBeLessThan(OUTPUT.length / 4);
    expect(retrieved.text).toContain("service-123");
    expect(calls.map(({ name }) => name)).toEqual(["bash"]);

    await client.answer(source(1)).step();
    stage.expectAppendOnly();
    const { cacheRead, cacheWrite, input } = sim.last.usage;
    expect(cacheRead).toBeGreaterThan(5 * (cacheWrite + input));
    expect((await stage.usage(tenant)).totals.costUsd).toBeCloseTo(sim.bill().usd, 6);
  });

  it("renews the cache in a pause", async () => {
    const { tenant, client } = await begun({ protocol: "anthropic", stream: true }, { keepWarm: true });
    sim.queue({ calls: [bash()] });
    await client.step();
    await gateway.advanceClock(4.5 * MINUTE, { only: "WARMER" });
    // Otherwise its later renewals would fall into the next test's bill.
    await gateway.api("DELETE", tenant.path);
    expect(sim.seen.isRenewal).toBe(true);
    expect(sim.last.usage).toMatchObject({ cacheWrite: 0, input: 0, output: 0 });
  });

  it("loses the fields that Portkey does not know", async () => {
    await begun({ protocol: "anthropic", extra: { output_config: { effort: "low" } } });
    expect(sim.last.json).not.toHaveProperty("output_config");
  });
});
