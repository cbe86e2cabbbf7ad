import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../client.ts";
import { Failure, messageOf } from "../failure.ts";
import { note } from "../output.ts";
import { VERSION } from "../package.ts";
import { roundTrip } from "../round-trip.ts";

/** Waits for the new version to answer. A new domain needs time for its record and its certificate. */
export async function awaitHealth(url: string, waitSeconds: number): Promise<void> {
  const deadline = Date.now() + waitSeconds * 1000;
  note(`Waiting for ${url}…`);
  while (true) {
    const problem = await new Client(url, "", { timeoutSeconds: 10 })
      .call("GET /healthz")
      .then(
        ({ version }) => (version === VERSION ? undefined : `It reports version ${version}, not ${VERSION}.`),
        messageOf,
      );
    if (!problem) return;
    if (Date.now() >= deadline) {
      throw new Failure(
        `The Worker was uploaded, but is not healthy after ${waitSeconds} s. Deploying again is safe.\n${problem}`,
      );
    }
    await sleep(2_000);
  }
}

/** Uses the gateway as a tenant would, in a tenant made for the purpose and then deleted. */
export async function smokeTest(operator: Client): Promise<void> {
  const body = { name: SMOKE_TENANT, policy: { mode: "balanced" } };
  const { id } = await operator.call("POST /api/tenants", { body });
  try {
    const { outcome } = await roundTrip(new Client(operator.url, await adminKey(operator, id)));
    note(`Smoke test: ${outcome}.`);
  } finally {
    await operator.send("DELETE /api/tenants/{tenantId}", { tenantId: id });
  }
}

const SMOKE_TENANT = "deployment smoke test";

/** Creates a tenant and its admin key, unless the gateway already has a tenant. */
export async function ensureFirstTenant(
  operator: Client,
  id: string,
): Promise<{ tenant: string; key: string } | undefined> {
  const tenants = await operator.all("GET /api/tenants");
  if (tenants.some(({ name }) => name !== SMOKE_TENANT)) return undefined;
  await operator.call("POST /api/tenants", { body: { id, name: id } });
  return { tenant: id, key: await adminKey(operator, id) };
}

async function adminKey(operator: Client, tenantId: string): Promise<string> {
  const body = { name: "admin", role: "admin" };
  return (await operator.call("POST /api/tenants/{tenantId}/keys", { tenantId, body })).key;
}
