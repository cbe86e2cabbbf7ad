// Who and what a request was for, from the client's headers to the reports.
import { describe, expect, it } from "vitest";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { MOST_DAILY_ROWS, rollUp } from "../../src/metering/roll-up.ts";
import { entryOf, newCaller, store } from "../support/ledger.ts";
import { PATHS, startStage } from "../support/stage.ts";
import { dumpDatabase } from "../support/team.ts";

const { sim, gateway, team, agent, post } = await startStage();

async function get({ key }, path) {
  await gateway.settled();
  return (await gateway.api("GET", path, { token: key })).body;
}
const requestsBy = async (tenant, query) =>
  Object.fromEntries(
    (await get(tenant, `/api/usage/groups?${query}`)).items.map((it) => [it.id, it.requests]),
  );

/** One exchange, by an app with these headers. */
const ask = (tenant, headers = {}, text = "Hello.", options = {}) =>
  agent({ protocol: "anthropic", tenant, headers, ...options }).say(text);

describe("tags", () => {
  it("from a request and its key group, filter and export spend, and outlive the requests", async () => {
    const tenant = await team();
    const search = await tenant.newKey({ tags: { Team: "search" } });
    const rotated = await tenant.must("POST", `/keys/${search.id}/rotate`, {});
    await ask(rotated, { "x-trimtab-tags": "team=ads, pr=41" });
    await ask(tenant, { "x-trimtab-tags": "team=ads, pr=41" });
    await ask(tenant, { "x-trimtab-tags": "pr=41,team=ads" });
    await ask(tenant);

    expect(await requestsBy(tenant, "by=tag:team")).toEqual({ "": 1, ads: 2, search: 1 });
    expect(await requestsBy(tenant, "by=tag:team&tags=pr=41")).toEqual({ ads: 2, search: 1 });
    expect(await requestsBy(tenant, "by=tag:pr&tags=team=")).toEqual({ "": 1 });
    const first = await get(tenant, "/api/usage/groups?by=tag:team&limit=1");
    expect(first.items).toMatchObject([{ name: "(untagged)" }]);
    const after = `by=tag:team&cursor=${encodeURIComponent(first.nextCursor)}`;
    expect(await requestsBy(tenant, after)).toEqual({ ads: 2, search: 1 });
    expect(await get(tenant, "/api/usage?tags=team=search")).toMatchObject({
      totals: { requests: 1 },
      byConversation: [{ tags: { team: "search", pr: "41" } }],
      tagNames: ["pr", "team"],
    });
    expect(await get(tenant, "/api/usage/export?by=tag:team&tags=pr=41")).toMatch(/\r\nads,ads,2,/);
    expect(await get(tenant, "/api/usage/export?tags=team=search")).toContain('""team"":""search""');
    expect(JSON.stringify(sim.requests.map(({ headers }) => headers))).not.toContain("pr=41");

    const old = await newCaller(gateway, tenant.id);
    const at = gateway.now() - 400 * DAY_MS;
    await store(gateway, [entryOf(old, { at, tags: { team: "gone" } })]);
    await gateway.cron();
    const period = `from=${dayOf(at)}&to=${dayOf(at)}`;
    expect((await get(tenant, `/api/usage/requests?${period}`)).items).toEqual([]);
    expect(await requestsBy(tenant, `by=tag:team&${period}`)).toEqual({ gone: 1 });
  });

  it("that cannot be read are refused with the reason, before the provider is called", async () => {
    const tenant = await team();
    await expect(ask(tenant, { "x-trimtab-tags": "search" })).rejects.toThrow(/400.*search has no value/);
    expect(sim.requests).toEqual([]);
    const refused = await tenant.call("POST", "/keys", { name: "ci", tags: { "a b": "c" } });
    expect(refused.body.error.message).toContain("A tag's name starts with a letter");
    expect((await get(tenant, "/api/usage/groups?by=tag:a'b")).error.message).toContain("tag:NAME");
  });

  it("that differ on every request stop making daily rows, and lose no money", async () => {
    const caller = await newCaller(gateway, (await team()).id);
    await store(gateway, [entryOf(caller, { tags: { run: "0" } })]);
    await rollUp(gateway.db);
    const columns = Object.keys(await gateway.db.prepare("SELECT * FROM daily_usage").first());
    const copied = columns.map((name) => (name === "tags" ? "json_object('run', '' || n)" : name));
    await gateway.db
      .prepare(`WITH RECURSIVE runs (n) AS (SELECT 1 UNION SELECT n + 1 FROM runs WHERE n < ${MOST_DAILY_ROWS - 1})
        INSERT INTO daily_usage SELECT ${copied} FROM daily_usage, runs WHERE key_id = ?`)
      .bind(caller.keyId)
      .run();
    await store(
      gateway,
      ["0", "new", "newer"].map((run) => entryOf(caller, { tags: { run } })),
    );
    expect(await requestsBy(caller, "by=tag:overflow")).toEqual({ "": MOST_DAILY_ROWS + 1, true: 2 });
    expect((await get(caller, "/api/usage/requests?tags=run=new")).items).toHaveLength(1);
  });
});

describe("the repository and branch", () => {
  const metadata = {
    workspaces: {
      "/home/sam/shop": {
        associated_remote_urls: { origin: "https://ci:hunter2@example.com/acme/shop.git" },
      },
    },
  };
  const codex = { "x-codex-turn-metadata": JSON.stringify(metadata), "session-id": "s1", "thread-id": "s1" };
  const claude = { "x-claude-code-session-id": "s2" };
  const git_state = {
    branch: "fix/cart",
    visibility: { origin: { host: "example.com", remote: "acme/shop" } },
  };
  const autoMode = { extra: { safeguards: [{ classifier_context: { git_state } }] } };
  const wrapped = { "x-trimtab-repo": "git@example.com:acme/api.git", "x-trimtab-branch": "caf%C3%A9" };
  const tagsOf = async (tenant) => (await get(tenant, "/api/usage/requests")).items.map(({ tags }) => tags);

  it("come from what Codex, Claude Code and wrap send, without credentials", async () => {
    const tenant = await team();
    await ask(tenant, codex, "Hello.", { protocol: "responses" });
    await ask(tenant, claude, "Hello.", autoMode);
    await ask(
      tenant,
      { "x-claude-code-session-id": "s3" },
      "<system-reminder>\n# gitStatus\nCurrent branch: dev\n</system-reminder>Hi.",
    );
    await ask(tenant, wrapped);
    await ask(tenant, { "x-codex-turn-metadata": "{broken" });
    expect(await tagsOf(tenant)).toEqual([
      { repo: "example.com/acme/shop" },
      { repo: "example.com/acme/shop", branch: "fix/cart" },
      { branch: "dev" },
      { repo: "example.com/acme/api", branch: "café" },
      {},
    ]);
    expect(JSON.stringify(await dumpDatabase(gateway))).not.toMatch(/hunter2|\/home\/sam/);
  });

  it("are left out for a tenant that turns them off", async () => {
    const tenant = await team({}, { automaticTags: false });
    await ask(tenant, { ...codex, ...wrapped, "x-trimtab-tags": "pr=41" });
    expect(await tagsOf(tenant)).toEqual([{ pr: "41" }]);
  });

  it("cover a whole session, whose main conversation, subagent and side request have one total", async () => {
    const tenant = await team();
    await ask(tenant, claude, "Fix the cart.", autoMode);
    await ask(tenant, { ...claude, "x-claude-code-agent-id": "a1" }, "Find the cart.", autoMode);
    await ask(tenant, claude, "Write a title.", { tools: [] });
    await ask(tenant, { "x-trimtab-session": "another" });

    const { totals, conversations } = await get(tenant, "/api/sessions/s2");
    expect(conversations.map(({ sessionPart, title, tags }) => [sessionPart, title, tags.branch])).toEqual([
      ["main", "Fix the cart.", "fix/cart"],
      ["subagent", "Find the cart.", "fix/cart"],
      ["side", "Write a title.", "fix/cart"],
    ]);
    expect(totals.costUsd).toBeGreaterThan(0);
    expect(totals.costUsd).toBeCloseTo(
      (await get(tenant, "/api/usage?tags=branch=fix/cart")).totals.costUsd,
      9,
    );
    expect((await get(tenant, "/api/sessions/another")).totals.requests).toBe(1);
    for (const outsider of [await tenant.newKey(), await team()])
      expect((await get(outsider, "/api/sessions/s2")).error.code).toBe("not_found");
  });
});

describe("a person", () => {
  it("is named in spend, conversations and exports, also after they are removed", async () => {
    const tenant = await team();
    const laptop = await tenant.newKey({ email: "alice@example.com" });
    const desktop = await tenant.newKey({ name: "desktop", email: "alice@example.com" });
    for (const key of [laptop, desktop]) await ask(key);
    await gateway.settled();
    await tenant.must("DELETE", `/people/${laptop.ownerId}`);

    const { byOwner, byKey, byConversation } = await get(tenant, "/api/usage");
    expect(byOwner).toMatchObject([{ name: "alice@example.com", requests: 2 }]);
    expect(byKey.map(({ name, ownerName }) => `${name} of ${ownerName}`).sort()).toEqual([
      "desktop of alice@example.com",
      "laptop of alice@example.com",
    ]);
    expect(byConversation[0]).toMatchObject({
      ownerName: "alice@example.com",
      keyName: expect.stringMatching(/top$/),
    });
    for (const by of ["request", "conversation", "owner", "key"])
      expect(await get(tenant, `/api/usage/export?by=${by}`)).toContain(",alice@example.com");
    expect((await get(tenant, "/api/conversations")).items.map(({ title }) => title)).toEqual([null, null]);
  });

  it("keeps the name that they had in each period", async () => {
    const caller = await newCaller(gateway, (await team()).id);
    const before = gateway.now() - 3 * DAY_MS;
    await store(gateway, [
      entryOf(caller, { at: before, ownerName: "Zoe Old" }),
      entryOf(caller, { ownerName: "Zoe New" }),
    ]);
    expect((await get(caller, `/api/usage?to=${dayOf(before)}`)).byOwner[0].name).toBe("Zoe Old");
    expect((await get(caller, "/api/usage")).byOwner[0].name).toBe("Zoe New");
  });
});

describe("a title", () => {
  it("is what the user first said, is sealed, and is only for those who may read content", async () => {
    const tenant = await team();
    const [member, viewer] = [await tenant.newKey(), await tenant.newKey({ role: "viewer" })];
    const said = (text) => ({ role: "user", content: [{ type: "input_text", text }] });
    const input = [
      "<environment_context>\n<cwd>/x</cwd></environment_context>",
      "Réparer   the\nzebra importer",
    ].map(said);
    await (
      await post(PATHS.responses, JSON.stringify({ model: "gpt-6.2-sol", input }), {
        authorization: "Bearer sk-own",
        "x-trimtab-key": member.key,
      })
    ).text();
    await ask(member, {}, "x".repeat(500));

    const titles = async (who, query = "") =>
      (await get(who, `/api/conversations?${query}`)).items.map((it) => it.title);
    const audited = async () => (await get(tenant, "/api/audit?action=titles.read")).items.length;
    expect(await titles(member)).toEqual([`${"x".repeat(120)}…`, "Réparer the zebra importer"]);
    expect(await titles(viewer)).toEqual([null, null]);
    expect(await titles(viewer, "search=zebra")).toEqual([]);
    expect(await audited()).toBe(0);
    expect(await titles(tenant, "search=ZEBRA reparer")).toEqual(["Réparer the zebra importer"]);
    expect(await titles(tenant, "search=gpt-6.2")).toHaveLength(1);
    expect(await audited()).toBe(1);
    expect(JSON.stringify(await dumpDatabase(gateway))).not.toContain("zebra");
    expect(await get(tenant, "/api/usage/export?by=conversation")).not.toContain("zebra");
  });

  it("is not kept for a tenant that stores no originals", async () => {
    const tenant = await team({}, { storeOriginals: false });
    await ask(tenant);
    await gateway.settled();
    const stored = gateway.db.prepare("SELECT title FROM journals WHERE tenant_id = ?").bind(tenant.id);
    expect(await stored.first()).toEqual({ title: null });
  });
});
