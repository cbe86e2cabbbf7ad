import { expect, test } from "vitest";
import { CLIENTS, SET_UP_ONLY } from "./clients.ts";
import { useRig } from "./rig.ts";

const rig = useRig();

test.each(Object.keys({ ...CLIENTS, ...SET_UP_ONLY }))(
  "%s stops at a spent budget, and shows why",
  { timeout: 60_000 },
  async (name) => {
    await rig.gateway.api("PATCH", `/api/tenants/${rig.tenant.id}/limits`, { body: { budgetUsd: 0 } });
    const { code, stdout, stderr } = await (await rig.setUp(name, "Hello."))(AbortSignal.timeout(50_000));
    expect(stdout + stderr).toContain("monthly budget");
    expect(code).not.toBeNull();
    expect(rig.sim.requests.filter(({ answer }) => answer)).toEqual([]);
  },
);
