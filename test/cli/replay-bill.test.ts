// Replay on logs that hold the provider's usage. Sums are worked out beside them, in dollars per million tokens.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { htmlOf, replayLogs } from "../../cli/replay/index.ts";
import { LOG } from "../library/fixtures.ts";
import { trimtab } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";

const at = (minute) => new Date(Date.UTC(2027, 0, 12) + minute * 60_000).toISOString();
const near = (usd) => expect.closeTo(usd, 3);
const total = (amounts) => Object.values(amounts).reduce((sum, usd) => sum + usd, 0);

function folderWith(...logs) {
  const folder = scratchFolder();
  for (const [n, records] of logs.entries())
    writeFileSync(join(folder, `${n}.jsonl`), records.map((record) => JSON.stringify(record)).join("\n"));
  return folder;
}

const replay = (logs, assumed = {}) => replayLogs([folderWith(...logs)], ["lossless", "balanced"], assumed);

/** Opus 4.6, at 0.50 to read, 6.25 to write, 10 to write for an hour, and 25 for output. */
function claudeLog(steps, { name = "main", cwd = "/home/someone/shop", ...rest } = {}) {
  const messages = steps.flatMap(({ minute, read, write, output = 1000, result = "ok" }, n) => [
    {
      minute,
      role: "user",
      content: n ? [{ type: "tool_result", tool_use_id: `${name}${n - 1}`, content: result }] : "Secret task",
    },
    {
      minute,
      role: "assistant",
      id: `msg_${name}${n}`,
      model: "claude-opus-4-6",
      content: [{ type: "tool_use", id: `${name}${n}`, name: "Bash", input: { command: `job ${n}` } }],
      usage: { cache_read_input_tokens: read, cache_creation_input_tokens: write, output_tokens: output },
    },
  ]);
  return messages.map(({ minute, ...message }, n) => ({
    ...{ uuid: `${name}-${n}`, parentUuid: n ? `${name}-${n - 1}` : null, cwd, ...rest },
    ...{ type: message.role, timestamp: at(minute), message },
  }));
}

// The third request follows a pause of eight minutes. The fourth misses with no pause.
const STEPS = [
  { minute: 0, read: 0, write: 20_000 },
  { minute: 1, read: 20_000, write: 80_000 },
  { minute: 9, read: 0, write: 110_000 },
  { minute: 10, read: 30_000, write: 90_000 },
];
// 50,000 × 0.50 + 300,000 × 6.25 + 4,000 × 25.
const COST = 2;

describe("Claude Code's usage", () => {
  it("is the bill, divided by where the money went", async () => {
    const { direct, period, monthly, byProject } = await replay([claudeLog(STEPS)]);
    expect(direct).toMatchObject({ costUsd: near(COST), measuredUsd: near(COST) });
    expect(direct.parts).toEqual({
      fixedPrompt: near(0.145), // 20,000 written once and read twice
      history: near(0.005), // 10,000 read
      newInput: near(0.625), // 80,000 + 10,000 + 10,000 written
      expiredCaches: near(0.625), // 100,000 written
      otherMisses: near(0.5), // 80,000 written
      output: near(0.1),
    });
    expect(period).toEqual({ from: "2027-01-12", to: "2027-01-12", days: 1, activeDays: 1 });
    expect(monthly.costUsd).toEqual(near(60));
    expect(byProject).toMatchObject([{ id: "shop", requests: 4 }]);
  });

  it("counts a reply of several records once, with its last count of output", async () => {
    const log = claudeLog(STEPS.slice(0, 1));
    const early = {
      ...log[1].message,
      content: "Looking.",
      usage: { ...log[1].message.usage, output_tokens: 1 },
    };
    const records = [
      log[0],
      { ...log[1], uuid: "early", message: early },
      { ...log[1], parentUuid: "early" },
    ];
    expect(await replay([records])).toMatchObject({ requests: 1, direct: { costUsd: near(0.15) } });
  });

  it("still bills a branch that was rewound, and a resumed session's copy only once", async () => {
    const log = claudeLog(STEPS);
    const prompt = (uuid) => ({ uuid, parentUuid: "main-3", type: "user", message: { content: uuid } });
    const abandoned = { ...claudeLog(STEPS.slice(0, 1), { name: "lost" })[1], parentUuid: "first try" };
    const rewound = [...log.slice(0, 4), prompt("first try"), abandoned, prompt("second try")];
    expect(await replay([log, rewound, log])).toMatchObject({
      requests: 5,
      direct: { costUsd: near(COST + 0.15) },
    });
  });

  it("includes a subagent from progress records, and once only when its own file is there too", async () => {
    const own = claudeLog(STEPS.slice(0, 2), { name: "sub", isSidechain: true });
    const progress = own.slice(0, 3).map(({ type, message, uuid, timestamp }) => ({
      type: "progress",
      data: { type: "agent_progress", agentId: "a1", message: { type, message, uuid, timestamp } },
    }));
    const parent = [
      ...claudeLog(STEPS),
      ...progress,
      { toolUseResult: { agentId: "a1", usage: own[3].message.usage } },
    ];
    // The subagent's two requests cost $0.15 and $0.535.
    expect(await replay([parent])).toMatchObject({
      direct: { costUsd: near(COST + 0.15) },
      unitemised: { subagentsUsd: near(0.535) },
    });
    expect(await replay([parent, own])).toMatchObject({
      conversations: 2,
      direct: { costUsd: near(COST + 0.685) },
      unitemised: { subagentsUsd: 0 },
    });
  });

  it.each([0, 1e20, "soon"])("keeps a request whose time is %s, but out of the period", async (timestamp) => {
    const damaged = claudeLog(STEPS).map((record, n) => (n < 2 ? { ...record, timestamp } : record));
    expect(await replay([damaged])).toMatchObject({ direct: { costUsd: near(COST) }, period: { days: 1 } });
  });

  it("says so when a reply's usage cannot be read", async () => {
    const { requests, caveats } = await replay([
      claudeLog(STEPS.with(1, { minute: 1, read: "n/a", write: 1 })),
    ]);
    expect(requests).toBe(3);
    expect(caveats).toContainEqual(expect.stringContaining("no readable usage for 1 of the replies"));
  });

  it("is called an estimate once an option has changed it", async () => {
    // Haiku 4.5 costs a fifth as much.
    const { direct } = await replay([claudeLog(STEPS)], { model: "claude-haiku-4-5" });
    expect(direct).toMatchObject({ costUsd: near(0.4), measuredUsd: 0 });
  });
});

describe("levers", () => {
  it("the hour turns the expiry into a read, and makes every write dearer", async () => {
    // 150,000 × 0.50 + 200,000 × 10 + 4,000 × 25 = $2.175.
    expect((await replay([claudeLog(STEPS)])).alone.oneHourCache).toEqual(near(-0.175));
    expect((await replay([claudeLog(STEPS)], { cacheLifetime: "1h" })).direct.costUsd).toEqual(near(2.175));
  });

  it("a renewal earns the rewrite that it avoids, less its own read", async () => {
    // A subagent is over when it ends, so only the one pause is renewed: 100,000 × (6.25 − 0.50 − 0.50).
    const { alone, modes } = await replay([claudeLog(STEPS, { isSidechain: true })]);
    expect(alone.renewals).toEqual(near(0.525));
    expect(modes.lossless).toMatchObject({ renewals: 1, savedUsd: near(0.525) });
  });

  it("renewals for a conversation that never comes back are a loss, until that has been learned", async () => {
    const steps = (day) =>
      STEPS.slice(0, 2).map((step) => ({ ...step, write: 100_000, minute: day * 1440 + step.minute }));
    const logs = Array.from({ length: 60 }, (_, day) => claudeLog(steps(day), { name: `day${day}-` }));
    const { byDay } = await replay(logs);
    expect(byDay[0].savedUsd.lossless).toBeLessThan(0);
    expect(byDay[59].savedUsd.lossless).toBeGreaterThan(byDay[0].savedUsd.lossless);
  });

  it("removed tokens are priced as the log shows that they were billed", async () => {
    const result = JSON.stringify(
      Array.from({ length: 50 }, (_, id) => ({ id, state: "ready" })),
      null,
      4,
    );
    const savedWith = async (read) => {
      const steps = [STEPS[0], { ...STEPS[1], result }, { minute: 2, read, write: 101_000 - read }];
      return (await replay([claudeLog(steps)])).modes.lossless.levers.compression;
    };
    // Written and then read, or written twice.
    expect((await savedWith(100_000)) / (await savedWith(0))).toBeCloseTo((6.25 + 0.5) / (6.25 + 6.25), 6);
  });

  it("whatever the usage, the parts add up to the bill and no mode costs less than nothing", async () => {
    const tokens = fc.nat(150_000);
    const step = fc.record({
      minute: fc.nat(200),
      read: tokens,
      write: tokens.map((n) => n + 1),
      result: fc.constantFrom("ok", LOG),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 5 }), async (steps) => {
        const { direct, modes } = await replay([claudeLog(steps)]);
        expect(direct.costUsd).toBeCloseTo(
          total(steps.map(({ read, write }) => read * 0.5 + write * 6.25 + 25_000)) / 1e6,
          9,
        );
        expect(total(direct.parts)).toBeCloseTo(direct.costUsd, 9);
        expect(Math.min(...Object.values(direct.parts), modes.balanced.costUsd)).toBeGreaterThan(-1e-9);
      }),
      { seed: 3, numRuns: 15 },
    );
  });
});

/** GPT-5.5, at 5 for input, 0.50 to read and 30 for output. Every count is sent twice, as Codex often does. */
function codexLog(steps, meta = { id: "parent" }) {
  let sum = 0;
  const records = steps.flatMap(([minute, input_tokens, cached_input_tokens]) => {
    sum += input_tokens;
    const last_token_usage = {
      input_tokens,
      cached_input_tokens,
      output_tokens: 1000,
      reasoning_output_tokens: 400,
    };
    const info = { last_token_usage, total_token_usage: { input_tokens: sum } };
    const count = ["event_msg", { type: "token_count", info, rate_limits: { plan_type: "team" } }];
    const say = (role) => ["response_item", { type: "message", role, content: `Step ${sum}` }];
    return [say("user"), say("assistant"), count, count].map(([type, payload]) => ({
      timestamp: at(minute),
      type,
      payload,
    }));
  });
  const timestamp = at(steps[0][0]);
  return [
    { timestamp, type: "session_meta", payload: meta },
    { timestamp, type: "turn_context", payload: { model: "gpt-5.5" } },
    ...records,
  ];
}

describe("Codex's usage", () => {
  const steps = [
    [0, 10_000, 0],
    [40, 20_000, 10_000],
  ];

  it("is the bill, with no miss invented for a pause that the cache outlived", async () => {
    // 20,000 × 5 + 10,000 × 0.50 + 2,000 × 30.
    expect(await replay([codexLog(steps)])).toMatchObject({
      requests: 2,
      direct: {
        costUsd: near(0.165),
        subscriptionValueUsd: near(0.165),
        parts: { expiredCaches: 0, otherMisses: 0 },
      },
      alone: { oneHourCache: 0, renewals: 0 },
    });
  });

  it("counts what a fork repeats once, on the original's day", async () => {
    const copied = [...steps, [0, 30_000, 20_000]].map(([, ...counts]) => [1440, ...counts]);
    const { byDay } = await replay([
      codexLog(copied, { id: "fork", forked_from_id: "parent" }),
      codexLog(steps),
    ]);
    expect(byDay).toMatchObject([{ costUsd: near(0.165) }, { costUsd: near(0.09) }]);
  });

  it("keeps apart two sessions that happen to count the same", async () => {
    expect((await replay([codexLog(steps), codexLog(steps, { id: "other" })])).requests).toBe(4);
  });
});

it("Gemini CLI's usage is the bill, thoughts included", async () => {
  const tokens = { input: 100_000, cached: 60_000, output: 500, thoughts: 1500 };
  const log = [
    { sessionId: "s", projectHash: "p" },
    { id: "1", timestamp: at(0), type: "user", content: "Go" },
    { id: "2", timestamp: at(0), type: "gemini", content: "Done", model: "gemini-3.1-pro-preview", tokens },
  ];
  // 40,000 × 2 + 60,000 × 0.20 + 2,000 × 12.
  expect((await replay([log])).direct.measuredUsd).toEqual(near(0.116));
});

describe("the page", () => {
  it("has the figures, and no prompt text, path, script or address", async () => {
    const cwd = folderWith(claudeLog(STEPS), codexLog([[3000, 10_000, 0]]));
    const { code, stderr } = await trimtab(["replay", ".", "--html", "out.html"], { cwd });
    expect({ code, stderr }).toEqual({ code: 0, stderr: "Wrote out.html\n" });
    const page = readFileSync(join(cwd, "out.html"), "utf8");
    expect(page).toMatch(/12 January 2027 to 14 January 2027.*\$2\.08.*Expired caches.*<svg.*shop/s);
    expect(page).not.toMatch(/Secret|someone|job 0|\.jsonl|<script|https?:|NaN|undefined|>false/);
  });

  it.each([
    ["/work/<img src=x>", "&lt;img src=x&gt;"],
    ["C:\\Users\\someone", "(home folder)"],
    ["/work/shop/.claude/worktrees/fix", ">shop<"],
    ["/work/constructor", ">constructor<"],
  ])("shows the project in %s as %s", async (cwd, shown) => {
    expect(await htmlOf(await replay([claudeLog(STEPS, { cwd })]))).toContain(shown);
  });
});
