import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";
import { scratchFolder } from "../support/scratch.ts";
import { forwardedFor, load, RELEASES, unpack } from "./snapshot.ts";

describe.each(readdirSync(RELEASES))("the state stored by %s", async (release) => {
  const { files, now, key, tenantId, totals, originals, conversations } = load(join(RELEASES, release));
  const sim = await startSimulator();
  const stateFolder = unpack(files, scratchFolder());
  const gateway = await startGateway({ upstream: sim.url, at: now, stateFolder });
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  const get = async (path: string) => (await gateway.api("GET", path, { token: key })).body;

  it("keeps its ledger, limits, upstreams and memory", async () => {
    expect((await get("/api/usage")).totals).toMatchObject(totals);
    expect(await get(`/api/tenants/${tenantId}/limits`)).toMatchObject({ effective: { budgetUsd: 100 } });
    expect((await get(`/api/tenants/${tenantId}/upstreams`)).items).toContainEqual(
      expect.objectContaining({ name: "own", credentialType: "key" }),
    );
    const recall = { token: key, body: { query: "rounding fees" } };
    expect((await gateway.api("POST", "/api/memory/recall", recall)).body.text).toContain("billing.ts");
  });

  it("spends nothing on renewals until the tenant chooses to", async () => {
    expect(tenantId).not.toBe("local");
    expect((await get(`/api/tenants/${tenantId}/policy`)).effective.keepWarm).toBe(false);
  });

  it("names the people in its audit log", async () => {
    const { items } = await get("/api/audit");
    const aboutKeys = items.filter(({ actor, target }) => /^key_/.test(actor) || /^key_/.test(target));
    expect(aboutKeys.length).toBeGreaterThan(0);
    for (const { actorName, targetName } of aboutKeys)
      expect(`${actorName} ${targetName}`).not.toContain("key_");
  });

  it("keeps its originals, in D1 and in KV", async () => {
    for (const [ref, text] of Object.entries(originals))
      expect(await get(`/api/originals/${ref}`)).toBe(text);
    const refs = conversations.flatMap(({ next }) => next.forwarded.match(/(?<=ref=)r\d+/g));
    for (const ref of new Set(refs)) expect(await get(`/api/originals/${ref}`)).toBeTypeOf("string");
  });

  it.each(conversations)("continues $name byte for byte", async ({ last, next }) => {
    for (const { request, forwarded } of [last, next]) {
      expect(forwarded).toContain("[trimtab: ");
      expect(await forwardedFor(request, gateway, sim)).toBe(forwarded);
    }
  });
});
