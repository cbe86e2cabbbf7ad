// An action does what the screen says and nothing more, and a page shows the state in force.
import { afterAll, describe, expect, it } from "vitest";
import { entryOf, store } from "../support/ledger.ts";
import { signIn } from "../support/pages.ts";
import { startReceiver } from "../support/receiver.ts";
import { bash, eventually, MINUTE, OUTPUT, refIn, source, startStage } from "../support/stage.ts";
import { dumpDatabase } from "../support/team.ts";

const receiver = await startReceiver();
const {
  sim,
  gateway,
  team: newTeam,
  agent,
  begun,
  expectAppendOnly,
} = await startStage({ vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: receiver.url } });
afterAll(() => receiver.stop());

async function team(settings = {}) {
  const tenant = await newTeam({}, settings);
  const as = (token) => signIn(gateway, tenant.id, token);
  return { ...tenant, as, open: await as(tenant.key) };
}

const call = async ({ key }, method, path, body?) =>
  (await gateway.api(method, path, { token: key, body })).body;
const statusFor = (tenant) =>
  agent({ protocol: "anthropic", tenant })
    .say("Hello.")
    .then(
      () => 200,
      ({ status }) => status,
    );
const spend = (tenant, key, costUsd) =>
  store(gateway, [entryOf({ tenantId: tenant.id, ownerId: key.ownerId, keyId: key.id }, { costUsd })]);
const secretIn = ({ text }) => /tt_[0-9a-f]{48}/.exec(text)?.[0];

describe("the audit log", () => {
  it("names a person as they were called at the time, also for the operator and after they are removed", async () => {
    const tenant = await team();
    const bob = await tenant.newKey({ email: "bob@example.com", role: "admin" });
    await tenant.must("PATCH", "/policy", { mode: "lossless" }, bob.key);
    await tenant.must("PATCH", `/people/${bob.ownerId}`, { name: "Robert" });
    await tenant.must("PATCH", `/keys/${bob.id}`, { name: "operator" });
    await tenant.must("DELETE", `/people/${bob.ownerId}`, undefined, bob.key);

    const { items } = await call(tenant, "GET", "/api/audit?limit=5");
    expect(items.map(({ actorName, action, targetName }) => [actorName, action, targetName])).toEqual([
      ["Robert", "person.delete", "Robert"],
      ["admin", "key.update", "laptop of Robert"],
      ["admin", "person.update", "bob@example.com"],
      ["bob@example.com", "policy.update", expect.stringMatching(/^test-/)],
      ["admin", "key.create", "laptop of bob@example.com"],
    ]);
    for (const open of [
      tenant.open,
      () => tenant.as(gateway.admin).then((as) => as(`/dashboard/audit?ownerId=${bob.ownerId}`)),
    ]) {
      const { text } = await open(`/audit?ownerId=${bob.ownerId}`);
      expect(text).toMatch(/person\.delete.*Robert.*policy\.update.*bob@example\.com/);
      expect(text).not.toContain("key_");
    }
  });

  it("records a read of evidence only when it is asked for, and shows a reviewed rule's wording", async () => {
    const tenant = await team({ learn: true });
    for (let n = 0; n < 3; n++) {
      const outputs = ["sh: python: command not found", "ok"];
      sim.queue({ calls: [bash("python a.py")] }, { calls: [bash("python3 a.py")] }, { text: "Done." });
      await agent({
        protocol: "anthropic",
        tenant,
        system: "Take care. ".repeat(500),
        run: () => outputs.shift(),
      }).say(`Task ${n}`);
    }
    await gateway.settled();
    const reads = async () => (await call(tenant, "GET", "/api/audit?action=evidence.read")).items.length;
    const { html } = await (await tenant.open("/rules")).press("approve");
    expect((await tenant.open("/audit")).text).toMatch(/rule\.review.*Run `python3`/);
    expect(await reads()).toBe(0);
    expect((await tenant.open(/href="([^"]*rules\?id=[^"]*)"/.exec(html)[1])).text).toContain(
      "command not found",
    );
    expect(await reads()).toBe(1);

    const actions = async (kind) =>
      (await tenant.open(`/audit?kind=${kind}`)).text.match(/evidence\.read|rule\.review/g);
    expect([await actions("change"), await actions("read")]).toEqual([["rule.review"], ["evidence.read"]]);
  });
});

describe("keys", () => {
  it("after a rotation the old key cannot be edited, is marked, and follows the new key's limits", async () => {
    const tenant = await team();
    const old = await tenant.newKey();
    const stale = await tenant.open(`/keys/${old.id}`);
    const rotated = await stale.press("rotate-key", { overlapSeconds: "3600" });
    expect(rotated.html).not.toContain("update-key");
    expect(rotated.text).toMatch(/replaced until/);
    expect((await stale.press("update-key", { budgetUsd: "10" })).text).toContain("nothing was saved");

    const { replacedBy } = await tenant.must("GET", `/keys/${old.id}`);
    await (await tenant.open(`/keys/${replacedBy}`)).press("update-key", { budgetUsd: "0", role: "admin" });
    await tenant.must("PATCH", `/keys/${replacedBy}/pause`, { paused: true });
    expect([await statusFor(old), await statusFor({ key: secretIn(rotated) })]).toEqual([429, 429]);
    expect(await tenant.must("GET", `/keys/${old.id}`)).toMatchObject({ role: "member", paused: true });
  });

  it("a leaked key can be rotated with no overlap", async () => {
    const tenant = await team();
    const old = await tenant.newKey();
    const key = secretIn(
      await (await tenant.open(`/keys/${old.id}`)).press("rotate-key", { overlapSeconds: "0" }),
    );
    expect([await statusFor(old), await statusFor({ key })]).toEqual([401, 200]);
  });

  it("a form that is sent twice makes one key", async () => {
    const tenant = await team();
    const page = await tenant.open("/keys");
    const answers = await Promise.all([1, 2].map(() => page.press("create-key", { name: "nightly" })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect((await tenant.must("GET", "/keys")).items).toHaveLength(2);
    expect((await tenant.must("GET", "/people")).items).toHaveLength(2);
  });

  it("the last admin cannot lock the team out, and another is told why they are signed out", async () => {
    const tenant = await team();
    const page = await tenant.open(`/keys/${tenant.keyId}`);
    const { ownerId } = await tenant.must("GET", `/keys/${tenant.keyId}`);
    expect((await page.press("update-key", { role: "viewer" })).text).toContain("without an admin");
    expect((await page.press("revoke-key")).text).toContain("without an admin");
    expect((await tenant.call("PATCH", `/people/${ownerId}`, { role: "member" })).status).toBe(409);
    expect((await tenant.call("DELETE", `/people/${ownerId}`)).status).toBe(409);

    await tenant.newKey({ role: "admin" });
    expect((await page.press("revoke-key")).text).toMatch(/Sign in.*key was revoked/);
  });

  it("a revoked key has no form to save, and only a real revocation is announced", async () => {
    const tenant = await team();
    const { id } = await tenant.newKey();
    const done = await (await tenant.open(`/keys/${id}`)).press("revoke-key");
    expect(done.text).toContain("The key is revoked");
    expect((await tenant.open(done.path)).text).not.toContain("The key is revoked");
    expect((await tenant.open(`/keys/${id}`)).text).not.toContain("Save");
  });

  it("People shows the role in force, and a person's page changes it", async () => {
    const tenant = await team();
    const mia = await tenant.newKey({ email: "mia@example.com" });
    await tenant.must("PATCH", `/keys/${mia.id}`, { role: "admin" });
    expect((await tenant.open(`/keys/${mia.id}`)).html).toContain("<h1>laptop, of mia@example.com</h1>");
    expect((await tenant.open("/keys")).text).toMatch(/People and apps.*mia@example\.com admin/);
    await (await tenant.open(`/keys/people/${mia.ownerId}`)).press("update-person", { role: "member" });
    expect((await tenant.must("GET", `/keys/${mia.id}`)).role).toBe("member");
  });
});

describe("budgets", () => {
  it.each(["key", "tenant"])(
    "a %s's budget that is restored counts what was spent without it",
    async (of) => {
      const tenant = await team();
      const key = await tenant.newKey();
      const set = (budgetUsd) =>
        tenant.must("PATCH", of === "key" ? `/keys/${key.id}` : "/limits", { budgetUsd }, gateway.admin);
      await set(5);
      expect(await statusFor(key)).toBe(200);
      await gateway.settled();
      await set(null);
      await spend(tenant, key, 6);
      await set(5);
      expect(await statusFor(key)).toBe(429);
    },
  );

  it("an alert names the key and its owner, and the pages show which key is spent or paused", async () => {
    const tenant = await team();
    await tenant.must("POST", "/webhooks", { url: receiver.url });
    const key = await tenant.newKey({ email: "mia@example.com", budgetUsd: 1 });
    await tenant.must("PATCH", `/keys/${key.id}/pause`, { paused: true });
    await spend(tenant, key, 2);
    await statusFor(key);
    await eventually(() => receiver.requests.length).toBe(1);
    expect(JSON.parse(receiver.requests[0].body)).toMatchObject({
      text: expect.stringContaining(`"laptop" of mia@example.com (${key.id})`),
      data: { id: key.id, ownerName: "mia@example.com" },
    });
    for (const path of ["/keys", "/budgets"])
      expect((await tenant.open(path)).text).toMatch(
        new RegExp(`${key.id}.*\\$2.00 of \\$1.00.*budget spent rewriting paused`),
      );
  });

  it("a webhook has a name, and a test that fails says so", async () => {
    const tenant = await team();
    const page = await (await tenant.open("/budgets")).press("add-webhook", {
      url: receiver.url,
      name: "On call",
    });
    expect(page.text).toContain(`On call (${receiver.url})`);
    receiver.answer.status = 500;
    expect((await page.press("test-webhook")).text).toMatch(/That did not work.*not delivered: HTTP 500/);
  });
});

describe("upstreams", () => {
  const find = async (tenant, name) =>
    (await tenant.must("GET", "/upstreams")).items.find((each) => each.name === name);

  it("a new one never replaces another, and an edit never drops a credential", async () => {
    const tenant = await team();
    const first = { name: "inference", kind: "compatible", baseUrl: `${sim.url}/a`, credential: "made-up" };
    const page = await (await tenant.open("/upstreams")).press("add-upstream", first);
    expect(page.text).toContain(`Kind compatible, at ${sim.url}/a`);
    for (const name of ["inference", "openai"])
      expect((await page.press("add-upstream", { name, kind: "anthropic" })).text).toContain(
        "already an upstream",
      );
    expect((await page.press("add-upstream", { name: "other", credential: "made-up" })).text).toContain(
      "kind is needed",
    );
    expect((await page.press("save-upstream", { kind: "openai" }, "inference")).text).toContain(
      "Give it again",
    );
    expect(await find(tenant, "inference")).toMatchObject({ kind: "compatible", credentialType: "key" });
    expect((await find(tenant, "openai")).kind).toBe("openai");
  });

  it("an edit keeps the account headers, which the form can also change and clear", async () => {
    const tenant = await team();
    const accountHeaders = { "openai-project": "proj_1" };
    await tenant.must("PUT", "/upstreams/openai", { accountHeaders });
    const saved = async (typed) => {
      await (await tenant.open("/upstreams")).press("save-upstream", typed, "openai");
      return (await find(tenant, "openai")).accountHeaders;
    };
    expect(await saved({ cache: "none", credential: "made-up" })).toEqual(accountHeaders);
    expect(await saved({ accountHeaders: '{"openai-project": "proj_2"}' })).toEqual({
      "openai-project": "proj_2",
    });
    expect(await saved({ accountHeaders: "" })).toEqual({});
  });

  it("the page sets fallbacks, and says which of them traffic would really move to", async () => {
    const tenant = await team();
    const credential = { type: "key", key: "made-up" };
    await tenant.must("PUT", "/upstreams/spare", { kind: "anthropic", credential });
    await tenant.must("PUT", "/upstreams/bare", { kind: "anthropic" });
    const save = async (typed) =>
      (await tenant.open("/upstreams")).press("save-upstream", typed, "anthropic");
    expect((await save({ fallbacks: "bare, spare" })).text).toContain("Its fallbacks are not used");
    const page = await save({ credential: "made-up" });
    expect(page.text).toMatch(
      /healthy.*requests go to spare\. .*bare is passed over, because it has no stored/,
    );
    const { text } = await page.press("remove-upstream", {}, "spare");
    expect(text).toContain("spare is passed over, because it has been removed");
    expect(text).not.toContain("requests go to");
  });

  it("a model that keeps failing is shown, since a time in the visitor's zone", async () => {
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/anthropic", { credential: { type: "key", key: "made-up" } });
    sim.options.reply = () => ({ fault: { type: "status", status: 529 } });
    for (let n = 0; n < 6; n++)
      await agent({ protocol: "anthropic", tenant, key: tenant.key })
        .say(`Task ${n}.`)
        .catch(() => {});
    await gateway.settled();
    tenant.open.cookies.set("zone", "trimtab_time_zone=Asia%2FTokyo");
    expect((await tenant.open("/upstreams")).text).toMatch(
      /has been failing since .* GMT\+9, last with status 529/,
    );
  });

  it("an address and a region can be cleared", async () => {
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/openai", { baseUrl: `${sim.url}/a`, region: "us-east-1" });
    await (await tenant.open("/upstreams")).press("save-upstream", { baseUrl: "", region: "" }, "openai");
    const { baseUrl, region } = await find(tenant, "openai");
    expect([baseUrl, region]).toEqual([sim.url, undefined]);
  });
});

describe("forms", () => {
  it("correcting a refused form leaves a colleague's change", async () => {
    const tenant = await team();
    const page = await tenant.open("/policy");
    const theirs = { mode: "lossless", protectedPaths: ["secrets/**"] };
    await tenant.must("PATCH", "/policy", theirs);
    const refused = await page.press("policy", { holdoutShare: "20", brevity: "true" });
    expect(refused.text).toMatch(/Holdout share must be at most 0\.9.*0\.2 is 20%/);
    await refused.press("policy", { holdoutShare: "0" });
    expect((await tenant.must("GET", "/policy")).effective).toMatchObject({ ...theirs, brevity: true });
  });

  it("the lower Save also pauses, and a list can be typed with commas", async () => {
    const tenant = await team();
    const typed = { paused: "true", protectedPaths: "*.sql, audit/**\n*.{md,txt}" };
    expect((await (await tenant.open("/policy")).press("policy", typed)).text).toContain(
      "Rewriting is paused",
    );
    expect((await tenant.must("GET", "/policy")).effective.protectedPaths).toEqual([
      "*.sql",
      "audit/**",
      "*.{md,txt}",
    ]);
  });

  it.each([
    [{ name: "  " }, "Name must be given."],
    [{ name: "a", email: "mia" }, "E-mail must be an e-mail address."],
    [{ name: "a", requestsPerMinute: "0.5" }, "Requests per minute must be a whole number."],
    [{ name: "a", expiresAt: "2001-01-01" }, "Last day must be in the future."],
  ])("a refusal of %j is in the form's words", async (typed, words) => {
    expect((await (await (await team()).open("/keys")).press("create-key", typed)).text).toContain(words);
  });

  it("an admin renames a tenant, and the operator deletes it only by typing its id", async () => {
    const tenant = await team();
    const renamed = await (await tenant.open("/settings")).press("rename-tenant", { name: "Payments" });
    expect((await tenant.must("GET", "")).name).toBe("Payments");
    expect(renamed.html).not.toContain("delete-tenant");
    const page = await (await tenant.as(gateway.admin))("/settings");
    expect((await page.press("delete-tenant", { confirmation: "yes" })).text).toContain(
      "Nothing was deleted",
    );
    expect((await page.press("delete-tenant", { confirmation: tenant.id })).text).toContain(
      "The tenant is deleted",
    );
    expect((await gateway.api("GET", tenant.path)).status).toBe(404);
  });
});

describe("pauses and policy", () => {
  it("each visitor sees what is in force for them", async () => {
    const tenant = await team();
    const operator = await tenant.as(gateway.admin);
    const member = await tenant.newKey({ policy: { mode: "off" } });
    expect((await (await tenant.as(member.key))("/policy")).text).toMatch(/settings of its own.*Mode: off/);

    await tenant.must("PUT", "/pause", { paused: true });
    expect((await operator("")).text).toContain("Rewriting is paused");
    expect((await operator("/dashboard/tenants")).text).not.toContain("Rewriting is paused");
    await gateway.api("PUT", "/api/deployment/pause", { body: { paused: true, compressors: ["json"] } });
    const pages = [await operator("/dashboard/tenants"), await tenant.open("/policy")];
    await gateway.api("PUT", "/api/deployment/pause", { body: {} });
    expect(pages[0].text).toContain("Rewriting is paused");
    expect(pages[1].text).toContain("Paused at a higher level: json");
  });

  it("a path that the form protects arrives whole, also when it is read from inside its folder", async () => {
    const tenant = await team();
    await (await tenant.open("/policy")).press("policy", { protectedPaths: "*.sql,audit/**" });
    const arrivesWhole = async (command) => {
      sim.queue({ calls: [bash(command)] });
      await agent({ protocol: "anthropic", tenant, run: () => OUTPUT }).say(`Run ${command}.`);
      return sim.seen.results[0].text === OUTPUT;
    };
    expect(await arrivesWhole("cd audit && cat a.log")).toBe(true);
    expect(await arrivesWhole("cd build && cat a.log")).toBe(false);
  });

  it("a conversation begun during a pause is untouched, and its new results are shortened after it", async () => {
    const tenant = await team();
    await tenant.must("PUT", "/pause", { paused: true });
    const client = await begun({ protocol: "anthropic", tenant });
    sim.queue({ calls: [bash("status --json --all")] });
    await client.step();
    expect([sim.seen.tools.length, sim.seen.results[0].text]).toEqual([1, OUTPUT]);

    await tenant.must("PUT", "/pause", {});
    await client.answer(OUTPUT.replaceAll("service", "other")).step();
    expect(sim.seen.results[0].text).toBe(OUTPUT);
    expect(sim.seen.results[1].text.length).toBeLessThan(OUTPUT.length * 0.8);
    expectAppendOnly();
  });
});

describe("memory", () => {
  it("removing a person leaves the facts that others saved, and brings back those that they replaced", async () => {
    const tenant = await team({ memory: true });
    const [mia, bob] = [await tenant.newKey({ name: "mia" }), await tenant.newKey({ name: "bob" })];
    const save = async (who, text, supersedes?) =>
      (await call(who, "POST", "/api/memory/facts", { text, supersedes })).fact.id;
    const recall = async (query) =>
      (await call(mia, "POST", "/api/memory/recall", { query })).facts.map(({ savedBy, text, expiresAt }) => [
        savedBy,
        text,
        expiresAt,
      ]);
    for (const who of [bob, mia, bob]) await save(who, "Deploys go through make release");
    for (const who of [bob, bob]) await save(who, "Billing runs nightly");
    await save(
      bob,
      "The staging port is 7070",
      await save(bob, "The staging port is 9090", await save(mia, "The staging port is 8080")),
    );

    expect((await tenant.open("/keys")).html).toMatch(/data-confirm="Remove bob[^"]*facts/);
    await tenant.must("DELETE", `/people/${bob.ownerId}`);
    expect(await recall("deploys")).toEqual([["mia", "Deploys go through make release", null]]);
    expect(await recall("staging port")).toEqual([["mia", "The staging port is 8080", null]]);
    expect(await recall("billing")).toEqual([]);
    expect((await call(mia, "GET", "/api/memory/projects")).items).toEqual([{ name: "default", facts: 2 }]);
    expect(JSON.stringify((await dumpDatabase(gateway)).fact_repeats)).not.toContain(bob.ownerId);
  });

  it("a fact goes to the project that the form names, and a search covers every project", async () => {
    const tenant = await team({ memory: true });
    const first = await (await tenant.open("/memory")).press("remember", { text: "Billing runs nightly" });
    const second = await first.press("remember", { text: "Routes are versioned", project: "API" });
    expect(second.text).toMatch(/Routes are versioned \S+ api/);
    expect((await tenant.open("/memory")).text).toContain("Billing runs nightly");
    expect((await tenant.open("/memory?project=api&query=billing")).text).toMatch(
      /Billing runs nightly \S+ default/,
    );
  });
});

describe("a deleted conversation", () => {
  async function shortened(tenant) {
    const client = await begun({ protocol: "anthropic", tenant, stream: true, thinking: false });
    const id = (await client.step()).headers.get("x-trimtab-conversation-id");
    await gateway.settled();
    const ref = refIn(sim.seen.results[0].text);
    const stored = async () => {
      await gateway.settled();
      return (await gateway.api("GET", `/api/originals/${ref}`, { token: tenant.key })).status === 200;
    };
    return { client, id, stored };
  }

  it("does not have its originals stored again when its agent goes on, though a new task's are", async () => {
    const tenant = await team();
    const { client, id, stored } = await shortened(tenant);
    expect(await stored()).toBe(true);
    await call(tenant, "DELETE", `/api/conversations/${id}`);
    await client.say("Go on.");
    expect(await stored()).toBe(false);
    await shortened(tenant);
    expect(await stored()).toBe(true);
  });

  it("takes the output that another conversation shares, as its dialog says", async () => {
    const tenant = await team();
    const [first, second] = [await shortened(tenant), await shortened(tenant)];
    const page = await tenant.open(`/conversations/${first.id}`);
    expect(page.html).toMatch(/data-confirm="[^"]*same output also goes from [^"]* other conversations/);
    await page.press("delete-conversation");
    expect(await second.stored()).toBe(false);
    expect((await tenant.open("/audit")).text).toContain(`${first.id} of admin`);
  });

  it("is not kept warm by a reply that was still streaming", async () => {
    const tenant = await newTeam({ keepWarm: true });
    const system = "Keep changes small, and run the tests. ".repeat(1500);
    const renewals = async (deleting) => {
      const client = await begun({
        protocol: "anthropic",
        model: "claude-opus-5-5",
        tenant,
        stream: true,
        system,
      });
      for (let n = 0; n < 3; n++) {
        sim.queue({ calls: [bash(`./print ${n}`)] });
        await client.step();
        client.answer(source(n));
      }
      await gateway.settled();
      const [{ id }] = (await call(tenant, "GET", "/api/conversations")).items;
      const sent = sim.requests.length;
      sim.queue({ calls: [bash()], fault: { type: "stall", afterEvents: 2 } });
      const streaming = client.step();
      await eventually(() => sim.requests.length).toBe(sent + 1);
      if (deleting) await call(tenant, "DELETE", `/api/conversations/${id}`);
      sim.release();
      await streaming;
      await gateway.advanceClock(4.5 * MINUTE, { only: "WARMER" });
      return sim.requests.filter(
        ({ seen, credential }) => seen?.isRenewal && credential === client.options.key,
      ).length;
    };
    expect([await renewals(true), await renewals(false)]).toEqual([0, 1]);
  });

  it("stays deleted when a reply was still streaming, and that reply is still paid for", async () => {
    const tenant = await team();
    const { client, id } = await shortened(tenant);
    sim.queue({ text: "Slowly.", fault: { type: "stall", afterEvents: 2 } });
    const streaming = client.say("Go on.");
    await eventually(() => sim.requests.length).toBe(3);
    const shard = await gateway.db
      .prepare("SELECT shard FROM journals WHERE conversation_id = ?")
      .bind(id)
      .first("shard");
    const journalTables = () =>
      gateway.query("JOURNAL", shard, "SELECT name FROM sqlite_master WHERE name = 'entries'");
    expect(await journalTables()).toHaveLength(1);
    await call(tenant, "DELETE", `/api/conversations/${id}`);
    sim.release();
    await streaming;
    await gateway.settled();

    // The late row loses its conversation when it is added to the totals, which a report does first.
    expect((await call(tenant, "GET", "/api/usage")).totals.requests).toBe(3);
    const tables = Object.entries(await dumpDatabase(gateway)).filter(([, rows]) => rows.join().includes(id));
    expect(tables.map(([name]) => name).sort()).toEqual(["audit"]);
    expect(await journalTables()).toEqual([]);
    expect((await client.say("And now?")).headers.get("x-trimtab-conversation-id")).not.toBe(id);
  });
});

describe("the first-run page", () => {
  it("does not call refused requests a connection, or link to a comparison that has not begun", async () => {
    const tenant = await team();
    const key = await tenant.newKey();
    await store(gateway, [
      entryOf(
        { tenantId: tenant.id, ownerId: key.ownerId, keyId: key.id },
        { outcome: "failed", status: 401 },
      ),
    ]);
    expect((await tenant.open("/setup")).text).toMatch(
      /npm run trimtab -- wrap claude.*Failing 1 request reached the gateway/,
    );
    await spend(tenant, key, 1);
    expect((await (await tenant.open("/setup")).press("prove")).text).toMatch(
      /Connected.*comparison begins with the next/,
    );
  });

  it("gives each agent's whole settings, for whoever is to pay", async () => {
    const tenant = await team();
    await tenant.must("PUT", "/upstreams/anthropic", { credential: { type: "key", key: "made-up" } });
    const { text } = await tenant.open("/setup");
    expect(text).toMatch(
      /Claude Code Your team pays.*"ANTHROPIC_AUTH_TOKEN": "YOUR_TRIMTAB_KEY".*ENABLE_TOOL_SEARCH/,
    );
    expect(text).toMatch(/gemini-api-key.*\.pi\/agent\/models\.json.*OpenAI Agents SDK/);
    expect((await tenant.open("/setup?login=own")).text).toMatch(
      /Claude Code You pay.*x-trimtab-key: YOUR_TRIMTAB_KEY/,
    );
  });
});
