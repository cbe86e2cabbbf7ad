// Random conversations, checked against what the provider saw and said. TRIMTAB_TEST_RUNS=50 plays more.
import * as fc from "fast-check";
import { expect, it, vi } from "vitest";
import { bash, PROTOCOLS, refIn, startStage, toolsOf } from "../support/stage.ts";

const { sim, gateway, team, agent, allRows, wait } = await startStage();

const RUNS = Number(process.env.TRIMTAB_TEST_RUNS ?? 2);
vi.setConfig({ testTimeout: RUNS * 60_000 });

const POLICIES = [
  { mode: "off" },
  { mode: "shadow" },
  { mode: "lossless" },
  { mode: "aggressive", brevity: true },
  { mode: "balanced", stabilise: false, disabledCompressors: ["json"] },
  { mode: "balanced", protectedTools: ["bash"] },
];
const CLIENT_MOVES = [
  "go",
  "go",
  "go",
  "interrupt",
  "fork",
  "retry",
  "rewind",
  "edit",
  "failure",
  "policy",
  "pause",
];
const REPLIES = ["call", "call", "parallel", "retrieve", "beside", "both", "end"];

const move = fc.record({
  client: fc.constantFrom(...CLIENT_MOVES),
  reply: fc.constantFrom(...REPLIES),
  pick: fc.nat(999),
});
/** A conversation has three acts. The gateway restarts before the second, and its caches expire before the third. */
const script = fc.record({
  stream: fc.boolean(),
  folds: fc.boolean(),
  acts: fc.array(fc.array(move, { minLength: 7, maxLength: 7 }), { minLength: 3, maxLength: 3 }),
});
const CLIENTS = PROTOCOLS.flatMap((protocol) => [false, true].map((careless) => ({ protocol, careless })));

/** Results that are sampled, that repeat earlier ones, and that are left alone. */
function outputFor(pick: number): string {
  const row = (_, id) => ({ id, name: `host-${pick % 7}-${id}`, state: "ready" });
  const line = (_, i) => `export const limit${pick % 5}x${i} = quota(${i * 31}) + spare(${i});`;
  const kinds = [
    JSON.stringify(Array.from({ length: 150 }, row), null, 1),
    Array.from({ length: 60 }, line).join("\n"),
    `exit ${pick}`,
  ];
  return kinds[pick % kinds.length];
}

/** A prompt as a provider's cache reads it. Markers move, and thinking gets its id on the wire. */
function piecesOf({ tools, system, messages }) {
  const parts = [...tools, ...system, ...messages.flatMap((message) => message.parts)];
  return parts.map(({ type, name, id, text, input, signature }) =>
    JSON.stringify([type, name, type === "thinking" ? "" : id, text?.trim(), input, signature || undefined]),
  );
}

function replyScripts({ reply, pick }, label: string) {
  const [one, two] = [bash(`job ${label}`), bash(`job ${label} again`)];
  const lookUp = (seen) => {
    const ref = refIn(seen.results.map(({ text }) => text).join()) ?? "r0";
    const offered = toolsOf(seen).includes("trimtab_retrieve");
    return offered ? [{ name: "trimtab_retrieve", input: { ref, lines: "1-3" } }] : [];
  };
  const saying = (calls) => (seen) => ({ text: `Reply ${label}.${seen.turn}.`, calls: calls(seen) });
  const beside = saying((seen) => [one, two].toSpliced(pick % 3, 0, ...lookUp(seen)));
  return {
    call: [saying(() => [one])],
    parallel: [saying(() => [one, two])],
    retrieve: [saying(lookUp), saying(() => [])],
    beside: [beside],
    both: [saying(lookUp), beside],
    end: [saying(() => [])],
  }[reply];
}

/** One conversation and its forks. A branch's `past` holds, for each of its replies, what the provider then had. */
class Play {
  counts = { extended: 0, folded: 0 };
  #branches;
  #moves = 0;
  /** The current move's requests. One that fails may still have made a fold. */
  #ids = [];

  constructor(tenant, options) {
    const tools = ["bash", "edit", "plan"].map((name) => ({ name }));
    this.tenant = tenant;
    this.#branches = [{ client: agent({ tenant, tools, ...options }), past: [] }];
  }

  async make(move) {
    const label = String(this.#moves++);
    this.#ids = [];
    const branch = await this.#prepare(move, label);
    const { client, past } = branch;
    const scripts = replyScripts(move, label);
    sim.options.reply = (seen) => scripts.shift()(seen);
    const from = sim.requests.length;
    this.#ids.push((await client.step()).headers.get("x-trimtab-request-id"));

    const [first, ...rounds] = sim.requests.slice(from);
    await this.#expectToExtend(past.findLast(Boolean), first);
    for (const round of rounds) expect(round.extends).toBe(round.index - 1);
    const { seen, answer } = sim.last;
    past.push({ pieces: piecesOf({ ...seen, messages: [...seen.messages, answer] }) });
  }

  async #prepare({ client: what, pick }, label: string) {
    let branch = this.#branches[pick % this.#branches.length];
    if (what === "fork" && branch.past.length > 0) {
      branch = { client: branch.client.fork(), past: [...branch.past] };
      this.#branches.push(branch);
    }
    const { client, past } = branch;
    // A careless client that nothing repairs from the start edits its own prompt on every request.
    const mayChange = past.length > 0 || !client.options.careless;
    if (what === "policy" && mayChange)
      await this.tenant.must("PUT", "/policy", POLICIES[pick % POLICIES.length]);
    if (what === "pause" && mayChange) await this.tenant.must("PUT", "/pause", { paused: pick % 3 === 0 });

    // The first reply stays, so that the conversation is still the same one.
    const undone = Math.min(Math.max(0, past.length - 1), { retry: 1, rewind: 1 + (pick % 3) }[what] ?? 0);
    client.rewind(undone);
    past.length -= undone;
    if (undone > 0 && what === "retry") return branch;
    if (undone > 0) client.messages.pop();

    const isAnswering = client.pending.length > 0;
    if (isAnswering) client.answer(...client.pending.map((_, i) => outputFor(pick + i)));
    if (!isAnswering || what === "interrupt") client.user(`Now for part ${label}.`);
    if (what === "edit" && past.length > 1) this.#edit(branch, 1 + (pick % (past.length - 1)), label);
    if (what === "failure") {
      sim.fail({ type: "status", status: 529, headers: { "x-should-retry": "false" } });
      const { status, headers } = await client.step().catch((error) => error);
      expect(status).toBe(529);
      this.#ids.push(headers.get("x-trimtab-request-id"));
    }
    return branch;
  }

  /** Rewrites what followed a reply. Only what came before it can still be held to. */
  #edit({ client, past }, replies: number, label: string) {
    client.messages[2 * replies].parts[0].text = `Cleared at ${label}.`;
    for (const message of client.messages.slice(2 * replies))
      message.parts = message.parts.filter(({ type }) => type !== "thinking");
    past.fill(undefined, replies);
  }

  async #expectToExtend(before, { seen }) {
    if (!before) return;
    const start = piecesOf(seen).slice(0, before.pieces.length);
    if (start.join() === before.pieces.join()) {
      this.counts.extended++;
      return;
    }
    // A retry or a fork finds the fold that an earlier request made at this point.
    before.folded ||= (await allRows(this.tenant)).some(({ id, fold }) => fold && this.#ids.includes(id));
    if (!before.folded) expect(start).toEqual(before.pieces);
    this.counts.folded++;
  }
}

it("forwards only extensions of what the provider has seen, unless it folds or the client edits", async () => {
  const totals = { extended: 0, folded: 0, retrievals: 0, views: 0 };
  const property = fc.asyncProperty(fc.tuple(...CLIENTS.map(() => script)), async (scripts) => {
    sim.reset();
    const plays = [];
    for (const [i, { stream, folds }] of scripts.entries()) {
      const tenant = await team({ folds, contextWindow: 6000, compactKeepTurns: 1 });
      plays.push(new Play(tenant, { ...CLIENTS[i], stream }));
    }
    for (const [act, interval] of [() => {}, () => gateway.restart(), () => wait(70)].entries()) {
      await interval();
      for (const [i, play] of plays.entries()) for (const move of scripts[i].acts[act]) await play.make(move);
    }
    expect(sim.totals.rejected).toBe(0);
    for (const { tenant, counts } of plays) {
      const rows = await allRows(tenant);
      expect(rows.filter(({ miss }) => miss?.cause === "gateway")).toEqual([]);
      totals.extended += counts.extended;
      totals.folded += counts.folded;
      totals.retrievals += rows.filter(({ retrievals }) => retrievals > 0).length;
      totals.views += rows.flatMap(({ views }) => views).length;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS, endOnFailure: true, unbiased: true });
  // The scripts did reach what they are meant to test.
  for (const [name, count] of Object.entries(totals)) expect(count, name).toBeGreaterThan(0);
});
