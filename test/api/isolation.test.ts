import { afterAll, describe, expect, it } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { rollUp } from "../../src/metering/roll-up.ts";
import { startGateway } from "../support/gateway.ts";
import { entryOf, store } from "../support/ledger.ts";
import { startReceiver } from "../support/receiver.ts";
import { dumpDatabase, newTeam } from "../support/team.ts";
import { work } from "../support/work.ts";

// Everything that the victim owns carries a word that says who may see it.
const TEAM = "teamcanary";
const FIGURES = "figurescanary";
const SHARED = "sharedcanary";
const CONTENT = "contentcanary";
const SECRET = "secretcanary";

const sim = await startSimulator();
const receiver = await startReceiver();

/** Bodies for the routes where `{}` is refused, which the last test notices, or would change nothing. */
const BODIES = {
  "/api/tenants": { name: "Changed" },
  "/api/tenants/{tenantId}": { name: "Changed" },
  "/api/tenants/{tenantId}/people": { name: "Changed" },
  "/api/tenants/{tenantId}/keys": { name: "Changed" },
  "/api/tenants/{tenantId}/upstreams/{name}": { kind: "openai" },
  "/api/conversations/{conversationId}/outcome": { solved: true },
  "/api/tenants/{tenantId}/webhooks": { url: receiver.url },
  "/api/tenants/{tenantId}/settings": { memory: true, learn: true, journalRetentionDays: 9 },
  "/api/tenants/{tenantId}/people/{ownerId}": { role: "admin" },
  "/api/tenants/{tenantId}/keys/{keyId}": { role: "admin" },
  "/api/tenants/{tenantId}/keys/{keyId}/policy": { brevity: true },
  "/api/tenants/{tenantId}/keys/{keyId}/pause": { paused: true },
  "/api/tenants/{tenantId}/collector": { url: receiver.url },
  "/api/compress": { text: "short" },
  "/api/memory/facts": { text: "Builds need Node 24." },
  "/api/memory/recall": { query: "" },
  "/api/rules/{id}": { status: "approved" },
};

const vars = { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: receiver.url, TRIMTAB_NEXT_SECRET: `${SECRET}-made-up` };
const gateway = await startGateway({ upstream: sim.url, vars });
const fields = { policy: { mode: "balanced" }, settings: { memory: true, learn: true } };
const victim = await newTeam(gateway, { ...fields, name: TEAM });
const stranger = await newTeam(gateway, fields);
const owner = await victim.newKey({ name: FIGURES });
const keys = {
  admin: victim.key,
  member: (await victim.newKey()).key,
  viewer: (await victim.newKey({ role: "viewer" })).key,
  operator: gateway.admin,
};

await victim.must("PUT", `/upstreams/${TEAM}`, {
  kind: "openai",
  credential: { type: "key", key: SECRET },
});
await victim.must("PUT", `/domains/${TEAM}.example`, {}, gateway.admin);
const webhook = await victim.must("POST", "/webhooks", { url: `${receiver.url}/${SECRET}` });
const collector = { url: `${receiver.url}/${SECRET}`, headers: { authorization: SECRET } };
const done = await work(gateway, sim, owner.key, {
  word: CONTENT,
  model: `claude-${FIGURES}`,
  fact: SHARED,
});
await work(gateway, sim, owner.key, { word: CONTENT, model: `claude-${FIGURES}`, fact: SHARED });
const [rule] = (await gateway.api("GET", "/api/rules?status=all", { token: victim.key })).body.items;

await victim.must("PUT", "/collector", collector);
const secrets = [SECRET, webhook.secret, owner.key, ...Object.values(keys)];
const ids = { ...done.ids, ruleId: rule.id, tenantId: victim.id, ownerId: owner.ownerId, keyId: owner.id };
Object.assign(ids, { webhookId: webhook.id, name: TEAM, domain: `${TEAM}.example` });
const folding = entryOf(ids, {
  conversationId: ids.conversationId,
  fold: { refs: [ids.ref], tokensRemoved: 1 },
});
await store(gateway, [folding]);
await rollUp(gateway.db);
await gateway.db.prepare("UPDATE conversations SET session_id = ?").bind(FIGURES).run();
Object.assign(ids, { requestId: folding.id, sessionId: FIGURES, run: "some-run" });
const { paths } = (await gateway.api("GET", "/api/openapi.json", { token: "" })).body;
const routes = Object.entries(paths)
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, spec]) => ({ method: method.toUpperCase(), path, spec })),
  )
  .filter(({ spec }) => !spec["x-roles"].includes("public"));
afterAll(() => Promise.all([gateway.stop(), sim.stop(), receiver.stop()]));

/** Calls a route about the victim's things, naming in the query those of `asked` that it takes. */
async function call({ method, path, spec }, token, asked = [], tenantId = victim.id) {
  const values = { ...ids, tenantId, id: path.includes("/rules") ? ids.ruleId : ids.factId };
  const taken = (spec.parameters ?? []).filter(
    (each) => each.in === "query" && (each.required || asked.includes(each.name)),
  );
  const query = new URLSearchParams(taken.map(({ name, schema }) => [name, values[name] ?? schema.enum[0]]));
  const url = `${path.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? expect.fail(`No value for ${name}`))}?${query}`;
  const { status, body } = await gateway.api(method, url, {
    token,
    body: spec.requestBody && (BODIES[path] ?? {}),
  });
  const text = JSON.stringify(body);
  for (const secret of secrets) expect(text, `${method} ${url}`).not.toContain(secret);
  expect(status, `${method} ${url}: ${text}`).toBeLessThan(500);
  return { status, text, where: `${method} ${url}` };
}

/** Every distinct way to aim a route at the victim. */
function waysToAsk({ spec }) {
  const names = ["tenantId", "ownerId", "keyId", "conversationId"];
  const taken = names.filter((name) =>
    spec.parameters?.some((each) => each.in === "query" && each.name === name),
  );
  return [[], ...taken.map((name) => [name]), ...(taken.length > 1 ? [taken] : [])];
}

async function rowsNaming(id) {
  await gateway.settled();
  await rollUp(gateway.db);
  const { facts, fact_counts, audit, ...tables } = await dumpDatabase(gateway);
  const rows = Object.values(tables)
    .flat()
    .filter((row) => row.includes(id));
  return rows.map((row) => row.replace(/"last_used_at":\w+/, ""));
}

describe("a ref", () => {
  it("is of no use to a colleague or another tenant, over MCP or through the model", async () => {
    const call = { name: "trimtab_retrieve", arguments: { ref: ids.ref } };
    const overMcp = async (token) => {
      const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: call };
      const headers = { accept: "application/json, text/event-stream" };
      return JSON.stringify((await gateway.api("POST", "/mcp", { token, body, headers })).body);
    };
    const throughModel = async (key) => {
      sim.queue({ calls: [{ name: call.name, input: call.arguments }] }, { text: "Done." });
      const headers = { "x-trimtab-key": key };
      await new Agent({ protocol: "anthropic", baseUrl: gateway.url, key: "sk-made-up", headers }).say(
        "Look it up.",
      );
      return sim.seen.latest[0].text;
    };
    for (const read of [overMcp, throughModel]) {
      expect(await read(owner.key)).toContain(CONTENT);
      for (const key of [keys.member, keys.admin, stranger.key])
        expect(await read(key)).not.toContain(CONTENT);
    }
  });
});

describe("every route in the OpenAPI document", () => {
  it("refuses a caller without a key, and each role that it does not list", async () => {
    for (const route of routes) {
      const refused = Object.keys(keys).filter((role) => !route.spec["x-roles"].includes(role));
      const answers = await Promise.all([call(route, ""), ...refused.map((role) => call(route, keys[role]))]);
      expect(
        answers.map(({ status }) => status),
        answers[0].where,
      ).toEqual([401, ...refused.map(() => 403)]);
    }
  });

  it("shows another tenant's admin nothing, and lets them change nothing", async () => {
    const before = await rowsNaming(victim.id);
    // Listed first: walking the stranger's own tenant puts the words that it is sent into its own audit log.
    const reads = routes.filter(({ method }) => method === "GET");
    for (const route of new Set([...reads, ...routes])) {
      const tenants = route.path.startsWith("/api/tenants/{tenantId}/")
        ? [victim.id, stranger.id]
        : [victim.id];
      for (const tenantId of tenants) {
        for (const asked of waysToAsk(route)) {
          const { status, text, where } = await call(route, stranger.key, asked, tenantId);
          if (where.includes(victim.id)) expect(status, where).toBe(404);
          const hidden = [TEAM, FIGURES, SHARED, CONTENT, ...Object.values(ids)].filter(
            (word) => !where.includes(word),
          );
          for (const word of hidden) expect(text, where).not.toContain(word);
        }
      }
    }
    expect(await rowsNaming(victim.id)).toEqual(before);
    expect((await gateway.api("GET", `/api/memory/facts/${ids.factId}`, { token: victim.key })).status).toBe(
      200,
    );
  });

  it.each([
    ["viewer", () => [CONTENT, SHARED]],
    ["member", () => [CONTENT, FIGURES, ids.conversationId, ids.keyId]],
  ])("keeps a colleague's things from a %s", async (role, hidden) => {
    const before = await rowsNaming(ids.ownerId);
    // Memory is the team's: any member may forget a fact, and sees who saved it.
    for (const route of routes.filter(
      ({ method, path }) => !(method === "DELETE" && path.includes("/memory/")),
    )) {
      for (const asked of waysToAsk(route)) {
        const { text, where } = await call(route, keys[role], asked);
        const allowed = (word) => where.includes(word) || (word === FIGURES && where.includes("/memory/"));
        for (const word of hidden().filter((each) => !allowed(each))) expect(text, where).not.toContain(word);
      }
    }
    expect(await rowsNaming(ids.ownerId)).toEqual(before);
  });

  // Also the control for the tests above: their requests were well formed, and aimed at things that exist.
  it("serves an admin or the operator, and audits each change and each read of content", async () => {
    const lastRecord = () => gateway.db.prepare("SELECT max(id) AS id FROM audit").first("id");
    const ownUse = /^POST \/api\/(compress|memory|runs)/;
    const last = [
      "/api/conversations/{conversationId}",
      "/api/tenants/{tenantId}/people/{ownerId}",
      "/api/tenants/{tenantId}",
    ];
    const order = ({ method, path }) => (method === "DELETE" ? 2 + last.indexOf(path) : 0);
    let seen = "";
    for (const route of routes.toSorted((a, b) => order(a) - order(b))) {
      const roles = ["admin", "operator"].filter((role) => route.spec["x-roles"].includes(role));
      for (const role of route.method === "GET" ? roles : roles.slice(0, 1)) {
        const before = await lastRecord();
        const { status, text, where } = await call(route, keys[role], ["tenantId", "ownerId"]);
        expect(status, `${where}: ${text}`).toBeLessThan(300);
        if (text.includes(CONTENT) || (route.method !== "GET" && !ownUse.test(where))) {
          expect(await lastRecord(), `${where} was not audited`).toBeGreaterThan(before);
        }
        seen += text;
      }
    }
    for (const word of [TEAM, FIGURES, SHARED, CONTENT]) expect(seen).toContain(word);
    const stored = JSON.stringify([await dumpDatabase(gateway), gateway.logs]);
    for (const word of [CONTENT, SHARED, ...secrets]) expect(stored).not.toContain(word);
  });
});
