import { insertOf } from "../../src/metering/writes.ts";
import { NO_USAGE } from "../../src/tokens/usage.ts";

export const NO_SAVINGS = { compression: 0, folds: 0, stabilisation: 0, lifetime: 0, overhead: 0 };

/** A one-dollar request by `who`, which is { tenantId, ownerId, keyId }. */
export function entryOf({ tenantId, ownerId, keyId }, fields = {}) {
  return {
    id: crypto.randomUUID(),
    at: Date.now(),
    tenantId,
    ownerId,
    keyId,
    turn: 0,
    upstream: "anthropic",
    protocol: "anthropic",
    client: "other",
    model: "claude-sonnet-4-6",
    mode: "balanced",
    status: 200,
    outcome: "complete",
    estimated: false,
    subscription: false,
    usage: { ...NO_USAGE, input: 100, cacheRead: 900, output: 50 },
    costUsd: 1,
    tokensBefore: 1200,
    tokensAfter: 1000,
    savings: NO_SAVINGS,
    views: [],
    retrievals: 0,
    repeatedCalls: 0,
    hints: [],
    notices: [],
    latencyMs: 20,
    ...fields,
  };
}

const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));

/** Runs the ledger's own statements. They go as one script, because each call into workerd is slow. */
export async function store(gateway, entries) {
  const statements = entries.map(insertOf).map(({ sql, params }) => {
    let next = 0;
    return sql.replaceAll("?", () => literal(params[next++]));
  });
  for (let start = 0; start < statements.length; start += 25)
    await gateway.db.prepare(statements.slice(start, start + 25).join(";\n")).run();
}

/** A new key in a tenant, with the ids that the ledger files its requests under. */
export async function newCaller(gateway, tenantId, role = "admin", name = role) {
  const { body } = await gateway.api("POST", `/api/tenants/${tenantId}/keys`, { body: { name, role } });
  const call = (method, path, json?) => gateway.api(method, path, { token: body.key, body: json });
  const get = async (path) => (await call("GET", path)).body;
  return { tenantId, ownerId: body.ownerId, keyId: body.id, key: body.key, call, get };
}
