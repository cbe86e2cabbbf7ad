import { afterEach, describe, expect, it } from "vitest";
import { bash, MB, OUTPUT, PROTOCOLS, refIn, SYSTEM, source, startStage, toolsOf } from "../support/stage.ts";
import { longOutput } from "../support/work.ts";

const { sim, gateway, team, agent, begun, rows, allRows, wait, expectAppendOnly } = await startStage();
afterEach(() => gateway.fault("JOURNAL", undefined));

const texts = () => sim.seen.results.map(({ text }) => text);
const thoughts = () =>
  sim.seen.messages.flatMap(({ parts }) => parts).filter(({ type }) => type === "thinking");
const noticeOf = ({ headers }) => headers.get("x-trimtab-notice");

/** Sends the history, and answers the call that comes back. */
async function carryOn(client, output: string) {
  sim.queue({ calls: [bash(`job ${client.messages.length}`)] });
  const reply = await client.step();
  client.answer(output);
  return reply;
}

/** A conversation that began at the provider, and has just been pointed at the gateway. */
async function joining(options, outputs: string[]) {
  const client = agent({ ...options, baseUrl: sim.url }).user(`Check ${crypto.randomUUID()}.`);
  for (const output of outputs) await carryOn(client, output);
  return client.fork({ baseUrl: gateway.url });
}

describe("history that the journal has never seen", () => {
  it.each(PROTOCOLS)("is all new, and stays as it was then forwarded (%s)", async (protocol) => {
    const client = await joining(
      { protocol, thinking: protocol !== "anthropic" },
      ["a", "b"].map(longOutput),
    );
    await client.step();
    expect(texts().map(refIn)).toEqual([expect.any(String), expect.any(String)]);
    await client.say("Thanks.");
    expect(sim.last).toMatchObject({ edited: false, extends: sim.last.index - 1 });
  });

  it("is taken in where its opening is known in two jurisdictions", async () => {
    const [tenant, opening] = [await team(), "Check the queue."];
    for (const journalJurisdiction of [null, "eu"]) {
      await tenant.must("PATCH", "/settings", { journalJurisdiction });
      await (await begun({ protocol: "chat", tenant }, OUTPUT, opening)).step();
      await gateway.settled();
    }
    const client = await begun({ protocol: "chat", tenant, baseUrl: sim.url }, OUTPUT, opening);
    expect(noticeOf(await client.fork({ baseUrl: gateway.url }).step())).toBeNull();
    expect(refIn(texts()[0])).toBeDefined();
  });

  it("stays as it is under signed thinking, with lossless views for new results, until a fold", async () => {
    const old = [OUTPUT, ...Array.from({ length: 18 }, (_, n) => source(n))];
    const tenant = await team({ folds: true });
    const client = await joining({ protocol: "anthropic", tenant }, [...old, longOutput("new")]);
    await client.step();
    expect(texts().slice(0, -1)).toEqual(old);
    expect(texts().at(-1)).toContain("new-123");
    expect(texts().at(-1).length).toBeLessThan(OUTPUT.length / 2);
    expect(toolsOf(sim.seen)).toEqual(["bash"]);
    expectAppendOnly();

    await wait(70);
    await client.say("Now the rest.");
    expect([toolsOf(sim.seen), thoughts()]).toEqual([["bash", "trimtab_retrieve"], []]);
    await carryOn(client.user("And this."), longOutput("late"));
    await client.step();
    expect(texts().at(-1)).not.toContain("late-123");
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 1 });
  });
});

it("recomputes turns that went unrecorded, under the conversation's own policy", async () => {
  const tenant = await team();
  const clients = [];
  for (const protocol of PROTOCOLS) clients.push(await begun({ protocol, tenant, system: SYSTEM }));
  for (const client of clients) await carryOn(client, longOutput("second"));
  await gateway.fault("JOURNAL", "error");
  for (const client of clients) {
    expect(noticeOf(await carryOn(client, longOutput("third")))).toBe("journal_unreachable");
    await carryOn(client, "ok");
  }
  await tenant.must("PUT", "/policy", { mode: "lossless" });
  await gateway.restart();

  for (const client of clients) {
    const reply = await client.step();
    expect(texts().filter(refIn)).toHaveLength(3);
    expect((await rows(reply, tenant)).at(-1)).toMatchObject({ miss: null, notices: [] });
  }
  expectAppendOnly();
});

it("recomputes views under today's policy while the journal is unreachable, and says so", async () => {
  const [same, changed] = [await team(), await team()];
  const steady = await begun({ protocol: "anthropic", tenant: same });
  const other = await begun({ protocol: "chat", tenant: changed });
  for (const client of [steady, other]) await carryOn(client, "ok");
  await changed.must("PUT", "/policy", { mode: "lossless" });
  await gateway.restart();
  await gateway.fault("JOURNAL", "error");

  expect(noticeOf(await steady.step())).toBe("journal_unreachable");
  expectAppendOnly();
  await other.step();
  expect(texts()[0]).toContain("service-123");
  expect((await allRows(changed)).at(-1).notices).toEqual(["journal_unreachable"]);
});

it("knows a conversation that Gemini CLI resumes with a new session context", async () => {
  const context = (day: number) => `<session_context>\nToday is May ${day}.\n</session_context>`;
  const client = agent({ protocol: "gemini" }).user(context(4)).user(`Check ${crypto.randomUUID()}.`);
  const first = await carryOn(client, OUTPUT);
  client.messages[0].parts[0].text = context(5);
  const resumed = await client.step();
  expect(await rows(resumed)).toEqual(await rows(first));
  expect(sim.last.text).toContain("May 5");
});

describe("when the provider rejects a thinking signature", () => {
  /** The client changes its system prompt, which its earlier thinking was signed over. */
  async function spoiled(options) {
    const client = await begun({ protocol: "anthropic", ...options });
    await client.step();
    return client.fork({ system: "You are a reviewer." }).user("Go on.");
  }

  it.each([false, true])("it is retried without that thinking, for good (streamed: %s)", async (stream) => {
    const client = await spoiled({ stream });
    const reply = await client.step();
    expect([noticeOf(reply), thoughts()]).toEqual(["thinking_dropped", []]);
    expect((await rows(reply)).at(-1)).toMatchObject({ outcome: "complete", notices: ["thinking_dropped"] });

    expect(noticeOf(await client.say("Thanks."))).toBeNull();
    expect(thoughts()).toHaveLength(1);
    expect(sim.last.edited).toBe(false);
    expect(sim.totals.rejected).toBe(1);
  });

  it("it is retried only once", async () => {
    const client = await begun({ protocol: "anthropic" });
    const body = { error: { message: "Invalid `signature` in `thinking` block" } };
    sim.fail(...Array(3).fill({ type: "status", status: 400, body }));
    const response = await client.post();
    expect([response.status, await response.json(), sim.requests.length]).toEqual([400, body, 3]);
  });

  it.each(["off", "shadow"])("the refusal is the client's to deal with in %s mode", async (mode) => {
    const client = await spoiled({ headers: { "x-trimtab-mode": mode } });
    await expect(client.step()).rejects.toMatchObject({
      status: 400,
      body: expect.stringContaining("bound to"),
    });
    expect(sim.requests).toHaveLength(3);
  });
});

it("replays the journal during a pause, and makes no new view or fold", async () => {
  const tenant = await team({ folds: true });
  const client = await begun({ protocol: "anthropic", tenant, thinking: false });
  for (let n = 0; n < 4; n++) await carryOn(client, source(n));
  await tenant.must("PUT", "/pause", { paused: true });
  for (let n = 4; n < 20; n++) await carryOn(client, source(n));
  await carryOn(client, longOutput("paused"));
  await wait(70);
  expect(noticeOf(await client.step())).toBe("paused");
  expect([refIn(texts()[0]), texts().at(-1)]).toEqual([expect.any(String), longOutput("paused")]);
  expectAppendOnly();

  await tenant.must("PUT", "/pause", {});
  await wait(70);
  const resumed = await client.say("Go on.");
  expect((await rows(resumed, tenant)).at(-1).fold).toMatchObject({ reason: "cold" });
});

it("replays the journal when planning fails, and adds nothing", async () => {
  const tenant = await team({ folds: true });
  // No route would store this, and it breaks only the search for a fold.
  await gateway.db
    .prepare("UPDATE tenants SET policy = json_set(policy, '$.collapseTools', 5) WHERE id = ?")
    .bind(tenant.id)
    .run();
  await wait(5);
  const client = await begun({ protocol: "anthropic", tenant });
  await carryOn(client, longOutput("second"));
  const reply = await client.step();
  expect([noticeOf(reply), refIn(texts()[0])]).toEqual(["planning_failed", expect.any(String)]);
  expect(texts()[1]).toBe(longOutput("second"));
  expect((await rows(reply, tenant)).at(-1).notices).toEqual(["planning_failed"]);
  expectAppendOnly();
});

it("forwards whole what one request has no time to compress, and does so ever after", async () => {
  const client = agent({ protocol: "chat" }).user("Dump it all.");
  const huge = `${" ".repeat(63)}x`.repeat((12 * MB) / 64 - 300);
  sim.queue({ calls: [bash("first"), bash("huge"), bash("last")] });
  await client.step();
  await client.answer(longOutput("a").slice(0, 9000), huge.slice(0, -2000), OUTPUT).step();
  expect(texts()[0].length).toBeLessThan(9000);
  expect(texts()[2]).toBe(OUTPUT);
  await client.say("Thanks.");
  expectAppendOnly();
});

describe.each(PROTOCOLS)("conversations that open alike (%s)", (protocol) => {
  const session = { "x-claude-code-session-id": "one", "session-id": "one" };

  it("keep their own policy and history, even under one session id", async () => {
    const opening = `Check ${crypto.randomUUID()}.`;
    const open = (mode) =>
      begun({ protocol, headers: { ...session, "x-trimtab-mode": mode } }, OUTPUT, opening);
    const [lossy, exact] = [await open("balanced"), await open("lossless")];
    const ids = new Set();
    for (const client of [lossy, exact, lossy, exact]) {
      ids.add((await carryOn(client, "ok")).headers.get("x-trimtab-conversation-id"));
      expect(texts()[0].includes("service-123")).toBe(client === exact);
    }
    expect(ids.size).toBe(2);
    expectAppendOnly();
  });

  it("share nothing between tenants, even with the same history", async () => {
    const client = await begun({ protocol, thinking: false });
    const stranger = client.fork({ headers: { "x-trimtab-key": (await team({ mode: "lossless" })).key } });
    const ids = [await client.step(), await stranger.step()].map(({ headers }) =>
      headers.get("x-trimtab-conversation-id"),
    );
    expect(ids[0]).not.toBe(ids[1]);
    expect(texts()[0]).toContain("service-123");
  });

  it("are not disturbed by a side request, with their history or without", async () => {
    const client = await begun({ protocol, system: SYSTEM, headers: session });
    await carryOn(client, "ok");
    await agent({ protocol, headers: session, tools: [] }).say("Is this command safe: ls");
    expect(sim.last.text).not.toContain("trimtab");
    await client.fork().say("Suggest a title.");
    expect((await rows(await client.step())).at(-1).miss).toBeNull();
    expect(sim.last.text).not.toMatch(/a title|safe/);
    expectAppendOnly();
  });

  it("refer to an earlier result only in the branch that still holds it", async () => {
    const client = await begun({ protocol }, source(1));
    const without = client.fork();
    without.messages.at(-1).parts[0].text = "cleared";
    for (const branch of [client, without]) {
      await carryOn(branch, source(1));
      await branch.step();
      expect(texts()[1] === source(1)).toBe(branch === without);
    }
  });
});

describe("a call to the journal that is cut off", () => {
  it.each(["before", "after"])("%s it has run is made again, and nothing is lost", async (blip) => {
    const client = await begun({ protocol: "anthropic" });
    await gateway.fault("JOURNAL", { blip, flags: { retryable: true } });
    const reply = await client.step();
    expect(noticeOf(reply)).toBeNull();
    expect(await rows(reply)).toMatchObject([{ views: [] }, { views: [{ compressor: "json" }] }]);
    await client.say("Thanks.");
    expectAppendOnly();
  });

  it.each([{ retryable: true, overloaded: true }, {}])("with %j is not made again", async (flags) => {
    const client = await begun({ protocol: "anthropic" });
    await gateway.fault("JOURNAL", { blip: "before", flags });
    expect(noticeOf(await client.step())).toContain("journal");
  });
});
