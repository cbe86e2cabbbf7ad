// Conversations at the edge of the window, twins, interruptions and crowds.
import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { afterEach, describe, expect, it } from "vitest";
import { promptTokens } from "../../simulator/index.ts";
import { connectMcp } from "../support/mcp.ts";
import {
  bash,
  eventually,
  MB,
  MINUTE,
  OUTPUT,
  refIn,
  retrieval,
  SYSTEM,
  source,
  startStage,
} from "../support/stage.ts";
import { longOutput } from "../support/work.ts";

const { sim, gateway, team, agent, begun, allRows, expectAppendOnly } = await startStage();
afterEach(() => gateway.fault("JOURNAL", undefined));

const CLAUDE_CODE = { "user-agent": "claude-cli/2.1.0" };
const COMPACT = "Write a detailed summary of the conversation.";
const retrieve = (input) => ({ name: "trimtab_retrieve", input });
const texts = () => sim.seen.results.map(({ text }) => text);
const noticeOf = ({ headers }) => headers.get("x-trimtab-notice");

async function run(client, output) {
  sim.queue({ calls: [bash(`job ${client.messages.length}`)] });
  await client.step();
  client.answer(output);
}

describe("near the end of the window", () => {
  const WINDOW = 30_000;

  async function narrow(policy = {}) {
    sim.options.contextWindow = WINDOW;
    const tenant = await team({ contextWindow: WINDOW, ...policy });
    return begun({ protocol: "anthropic", tenant, headers: CLAUDE_CODE });
  }

  /** The model asks for ten pages beside a call of the client's. */
  async function greedy() {
    const client = await narrow();
    sim.queue(({ results }) => ({
      calls: [...Array(10).fill(retrieve({ ref: refIn(results[0].text) })), bash("ls")],
    }));
    await client.step();
    return client;
  }

  /** Its own history is longer than the window, and only folds keep it inside. */
  async function outgrown() {
    const client = await narrow({ folds: true });
    for (let n = 0; n < 22; n++) await run(client, source(n));
    const direct = client.fork({ baseUrl: sim.url, thinking: false });
    for (const message of direct.messages)
      message.parts = message.parts.filter(({ type }) => type !== "thinking");
    await expect(direct.step()).rejects.toThrow("too long");
    return client;
  }

  it("answers only the retrievals that leave room, and says why not the rest", async () => {
    await (await greedy()).answer("ok").step();
    expect(texts()[1]).toContain("retrieved lines");
    expect(texts().at(-2)).toContain("no room");
    expect(promptTokens(sim.last.usage)).toBeLessThan(WINDOW * 0.6);
    expect(sim.totals).toMatchObject({ rejected: 0, edited: 0 });
  });

  it("drops retrievals for good when only they keep a request from fitting", async () => {
    const client = await greedy();
    client.answer("ok").user(Array.from({ length: 13 }, (_, n) => source(n)).join("\n"));
    const reply = await client.step();
    expect([noticeOf(reply), texts().length]).toEqual(["overflow_compacted", 2]);
    expect(noticeOf(await client.say("Thanks."))).toBeNull();
    expect(sim.last.edited).toBe(false);
  });

  it("goes on after an early edit, on a compaction request, and after the journal was down", async () => {
    const client = await outgrown();
    const edited = (at: number, text: string) => {
      const fork = client.fork();
      fork.messages[at].parts[0].text = text;
      return fork;
    };
    await edited(2, "cleared").step();
    await edited(0, "Check it all.").step();
    await edited(4, "cleared").user(COMPACT).step();
    expect(promptTokens(sim.last.usage)).toBeLessThan(WINDOW);

    await gateway.restart();
    await gateway.fault("JOURNAL", "error");
    const { status, headers } = await client.post();
    expect([status, headers.get("retry-after")]).toEqual([503, "2"]);
    await gateway.fault("JOURNAL", undefined);
    await client.step();
  });

  it("shortens history under signed thinking, if an edit of its opening would leave it too long", async () => {
    const client = await narrow({ mode: "lossless" });
    for (let n = 0; n < 3; n++) await run(client, longOutput(`job${n}`));
    client.messages[0].parts[0].text = "Check them.";
    await client.step();
    expect(texts()[0].length).toBeLessThan(longOutput("service").length / 2);
  });
});

describe("an image in compacted turns", () => {
  const url = (data: string) => `data:image/png;base64,${data}`;
  const IMAGES = {
    anthropic: (data) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } }),
    chat: (data) => ({ type: "image_url", image_url: { url: url(data) } }),
    responses: (data) => ({ type: "input_image", image_url: url(data) }),
    gemini: (data) => ({ inlineData: { mimeType: "image/png", data } }),
  };

  it.each(Object.keys(IMAGES))("is stored by itself, and comes back as an image (%s)", async (protocol) => {
    const tenant = await team({ folds: true, contextWindow: 8000 });
    const client = agent({ protocol, tenant, thinking: false }).user("Look at these.");
    const shots = Array.from({ length: 6 }, () => IMAGES[protocol](randomBytes(3300).toString("base64")));
    for (const block of shots) {
      const id = `call_${client.messages.length}`;
      const signature = "skip_thought_signature_validator";
      client.messages.push({ role: "assistant", parts: [{ type: "call", id, signature, ...bash("shoot") }] });
      client.answer({ text: "Taken.", attachments: [block] });
      // A tool's result cannot hold an image there.
      if (protocol === "chat") client.messages.at(-1).parts.push({ type: "opaque", block });
    }
    await client.step();
    const first = JSON.stringify(shots[0]);
    expect(sim.last.text).not.toContain(first);

    const ref = refIn(sim.last.text);
    sim.queue({ calls: [retrieve({ ref, lines: "1-10" })] }, ({ latest }) => ({
      calls: [retrieve({ ref: refIn(latest[0].text) }), bash("ls")],
    }));
    await client.user("What did the first show?").step();
    const imageRef = texts().map(refIn).find(Boolean);
    await client.answer("ok").step();
    expect(sim.last.text).toContain(first);
    expect(sim.totals.rejected).toBe(0);
    await gateway.settled();
    expect((await gateway.api("GET", `/api/originals/${imageRef}`, { token: tenant.key })).body).toBe(first);
    const { client: mcp } = await connectMcp(gateway.url, tenant.key);
    const { content } = await mcp.callTool({ name: "trimtab_retrieve", arguments: { ref: imageRef } });
    expect(content).toEqual([
      { type: "image", mimeType: "image/png", data: /[\w+/=]{4000,}/.exec(first)[0] },
    ]);
    await mcp.close();

    // After the client's own compaction, only storage has it.
    sim.queue({ calls: [retrieve({ ref: imageRef })] });
    await agent({ protocol, tenant }).user("Look at the first again.").step();
    expect(sim.last.text).toContain(first);
  });
});

it("sends a large body with its length, and the same bytes in a hidden round as afterwards", async () => {
  const client = await begun({
    protocol: "anthropic",
    stream: true,
    extra: { metadata: { user_id: " ".repeat(2 * MB) } },
  });
  sim.queue((seen) => ({ calls: [retrieval(seen)] }));
  await client.step();
  expect(Number(sim.last.headers["content-length"])).toBe(Buffer.byteLength(sim.last.text));
  await client.say("Thanks.");
  expect(sim.seen.calls).toHaveLength(2);
  expectAppendOnly();
  sim.fail({ type: "status", status: 401 });
  expect((await client.user("More.").post()).status).toBe(401);
});

describe("two people who open alike and get the same greeting", () => {
  const names = ["alice", "bob"];

  /** They go on saying the same, and getting the same answers. */
  async function twins(options, systemOf) {
    sim.options.reply = ({ turn }) => ({ text: `Answer ${turn}.` });
    const opening = `Hi ${crypto.randomUUID()}`;
    const clients = names.map(() => agent({ protocol: "anthropic", markers: "none", ...options }));
    const ids = names.map(() => new Set());
    for (const [turn, words] of [opening, "Where is my order?", "And then?", "Thanks."].entries()) {
      for (const i of turn % 2 ? [1, 0] : [0, 1]) {
        clients[i].options.system = `Session id: ${names[i]}\n${systemOf(turn)}\n${SYSTEM}`;
        ids[i].add((await clients[i].say(words)).headers.get("x-trimtab-conversation-id"));
        expect(sim.last.text).not.toContain(names[1 - i]);
      }
    }
    return ids;
  }

  it("each keep their own system prompt and conversation", async () => {
    const [alices, bobs] = await twins({ thinking: false }, () => "");
    expect([alices.size, bobs.size, alices.union(bobs).size]).toEqual([1, 1, 2]);
    expectAppendOnly();
  });

  it("stay apart when the app wrote the greeting into one of the histories itself", async () => {
    const systemOf = (name) => `Session id: ${name}\n${SYSTEM}`;
    const alice = agent({ protocol: "chat", thinking: false, system: systemOf("alice") });
    await alice.say(`Hi ${crypto.randomUUID()}`);
    await alice.fork({ system: systemOf("bob") }).say("Where is my order?");
    expect(sim.last.text).not.toContain("alice");
  });

  it("are told apart by their thinking when their prompts also hold a clock", async () => {
    await twins({ thinking: true }, (turn) => `Time: 09:1${turn}`);
    expectAppendOnly();
  });

  it("are sent as they came when nothing tells them apart", async () => {
    await twins({ thinking: false }, (turn) => `Time: 09:1${turn}`);
    expect(sim.last.text).toContain("09:13");
  });
});

describe("a reply that is not the one filed last, or not all of it", () => {
  const text =
    "I will read the failing test first, and then the code that it covers, before I change anything.";
  const claude = { protocol: "anthropic", stream: true, system: SYSTEM };

  it.each([5, 80])("keeps the prefix when the client holds %i characters, and no call", async (length) => {
    const client = agent(claude).user(`Check ${crypto.randomUUID()}.`);
    const interrupt = async (...replies) => {
      sim.queue(...replies, { text, calls: [bash()] });
      await client.step();
      const reply = client.messages.at(-1);
      reply.parts = [
        ...reply.parts.filter(({ type }) => type === "thinking"),
        { type: "text", text: text.slice(0, length) },
      ];
      await run(client.user("No, stop."), OUTPUT);
    };
    await interrupt();
    await interrupt((seen) => ({ calls: [retrieval(seen)] }));
    expectAppendOnly();
  });

  it("keeps the prefix when the client is back before the gateway has seen it leave", async () => {
    const client = agent(claude).user(`Check ${crypto.randomUUID()}.`);
    sim.queue({ text, fault: { type: "stall", afterEvents: 3 } });
    const stalled = await client.post();
    client.messages.push({ role: "assistant", parts: [{ type: "text", text: "I will" }] });
    const next = await client.user("No, stop.").step();
    expect(next.headers.get("x-trimtab-conversation-id")).toBe(
      stalled.headers.get("x-trimtab-conversation-id"),
    );
    sim.release();
    await stalled.text();
  });

  it.each([true, false])(
    "is the retry's, though the first attempt ends later (thinking: %s)",
    async (thinking) => {
      const client = await begun({ protocol: "anthropic", system: SYSTEM, thinking });
      const slow = Promise.withResolvers();
      sim.queue(() => slow.promise);
      const first = client.fork().step();
      await eventually(() => sim.requests.length).toBe(2);
      sim.queue((seen) => ({ calls: [retrieval(seen)] }), { text });
      await client.step();
      slow.resolve({ text });
      await first;
      await client.say("Thanks.");
      expect(sim.seen.calls.map(({ name }) => name)).toEqual(["bash", "trimtab_retrieve"]);
      expectAppendOnly();
    },
  );
});

it("gives a request that a crash cut off one estimated ledger row, and the others no second one", async () => {
  const tenant = await team();
  const clients = [
    await begun({ protocol: "anthropic", tenant }),
    agent({ protocol: "chat", tenant }).user("Hi."),
  ];
  await gateway.settled();
  sim.fail({ type: "stall" }, { type: "stall" });
  const cut = Promise.allSettled(clients.map((client) => client.step()));
  await eventually(() => sim.requests.length).toBe(3);
  // A first request leaves its estimate a moment after it is sent.
  await setTimeout(300);
  await gateway.restart({ atOnce: true });
  await cut;
  for (const minutes of [11, 1, 30]) await gateway.advanceClock(minutes * MINUTE);
  const rows = await allRows(tenant);
  expect(rows.map(({ outcome }) => outcome).sort()).toEqual(["complete", "failed", "failed"]);
  for (const row of rows.filter(({ outcome }) => outcome === "failed"))
    expect([row.estimated, row.costUsd > 0, row.notices]).toEqual([true, true, ["cut_off"]]);
});
