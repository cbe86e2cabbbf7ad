import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { replayLogs, textOf } from "../../cli/replay/index.ts";
import { Dice, serviceLog, times } from "../../cli/samples.ts";
import { Agent, DEFAULT_MODELS, startSimulator } from "../../simulator/index.ts";
import { ratesFor } from "../../src/prices/index.ts";
import { LOG, sourceOf } from "../library/fixtures.ts";
import { trimtab } from "../support/command.ts";
import { startGateway } from "../support/gateway.ts";
import { scratchFolder } from "../support/scratch.ts";

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

const replay = (files, assumed = {}) => replayLogs([folderWith(files)], ["lossless", "balanced"], assumed);

/** Claude Code's log of a session that runs a command for each output, so many seconds apart. */
function claudeLog(outputs, seconds = 5) {
  const messages = [
    { role: "user", content: "Why did the job fail?" },
    ...outputs.flatMap((content, n) => [
      {
        role: "assistant",
        model: DEFAULT_MODELS.claude,
        content: [{ type: "tool_use", id: `call_${n}`, name: "Bash", input: { command: `job ${n}` } }],
      },
      { role: "user", content: [{ type: "tool_result", tool_use_id: `call_${n}`, content }] },
    ]),
    { role: "assistant", content: "A deadlock." },
  ];
  const records = messages.map((message, n) => ({
    uuid: String(n),
    parentUuid: n ? String(n - 1) : null,
    type: message.role,
    timestamp: new Date(Date.UTC(2027, 0, 12) + (n / 2) * seconds * 1000),
    message,
  }));
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

describe("trimtab replay", () => {
  it("prints each mode's saving, and reports and skips a damaged line", async () => {
    const cwd = folderWith({ "a.jsonl": claudeLog([LOG, "ok"]).replace("\n", '\n{"type":"us\n') });
    const { code, stdout, stderr } = await trimtab(["replay", "a.jsonl", "--each"], { cwd });
    expect(stderr).toBe("Skipped a.jsonl:2: the line is not valid JSON.\n");
    expect(stdout).toContain("1 conversation, 3 requests; 1 skipped");
    expect(stdout).toMatch(/^direct +\$.*^lossless +\$.*^balanced +\$\S+ +\$\S+ \([1-9].*^aggressive/ms);
    expect(stdout).toContain("taken as 15,000 tokens");
    expect(code).toBe(0);
  });

  it("says where to find logs when it was given none", async () => {
    await expect(replay({ "package.json": "{}" })).rejects.toThrow("~/.claude/projects");
    await expect(replayLogs(["no-such-folder"], [], {})).rejects.toThrow("no such file or folder");
  });

  it.each(["anthropic", "chat"])("foretells the bill that the real gateway gets on %s", async (protocol) => {
    let jobs = [];
    const sim = await startSimulator({
      keep: 1,
      rates: (model, promptTokens) => ratesFor(model, { promptTokens }),
      reply: () => jobs.shift() ?? { text: "Done." },
    });
    const gateway = await startGateway({ upstream: sim.url });
    onTestFinished(() => Promise.all([gateway.stop(), sim.stop()]));
    const run = ({ input: { command } }) =>
      command.endsWith("3") ? serviceLog(new Dice(command), 100).join("\n") : sourceOf(command);
    const play = (route) => {
      jobs = times(45, (n) => ({ calls: [{ name: "bash", input: { command: `job ${n}` } }] }));
      return new Agent({ protocol, run, thinking: false, ...route }).say("Run the jobs.");
    };
    await play({ baseUrl: gateway.url, key: "behind", headers: { "x-trimtab-key": gateway.key } });
    await play({ baseUrl: sim.url, key: "direct" });

    const { direct, modes } = await replay({ "last.json": sim.last.text });
    expect(modes.balanced.folds).toBeGreaterThan(0);
    expect(direct.costUsd / sim.bill("direct").usd).toBeCloseTo(1, 2);
    const saved = 1 - sim.bill("behind").usd / sim.bill("direct").usd;
    expect(Math.abs(modes.balanced.savedShare - saved)).toBeLessThan(0.005);
  });

  it("shows a loss where there is nothing to compress", async () => {
    const report = await replay({ "a.jsonl": claudeLog(["ok", "done"]) }, { fixedPrompt: 1000 });
    expect(report.modes.lossless.levers).toMatchObject({ compression: 0, folds: 0 });
    expect(textOf(report, false)).toMatch(/^balanced .* -\$\S+ \(-/m);
  });

  it("lets the cache expire in the log's pauses, unless it lasts an hour", async () => {
    const costOf = async (seconds, assumed) =>
      (await replay({ "a.jsonl": claudeLog(times(8, String), seconds) }, assumed)).direct.costUsd;
    const expired = await costOf(900);
    expect(await costOf(5)).toBeLessThan(expired / 3);
    expect(await costOf(900, { cacheLifetime: "1h" })).toBeLessThan(expired / 3);
  });

  it("counts a resumed session once, by its longest copy", async () => {
    const [short, long] = [claudeLog([LOG]), claudeLog([LOG, "ok", "ok"])];
    // The larger file is read first, whichever copy it holds.
    for (const padding of ["", "\n".repeat(5000)]) {
      const files = { "a.jsonl": short + padding, "b.jsonl": long };
      expect(await replay(files)).toMatchObject({ conversations: 1, requests: 4 });
    }
  });

  it("tells a conversation's earlier request from another that only opens alike", async () => {
    const body = (...rest) =>
      JSON.stringify({
        model: "gpt-5.5",
        messages: ["Hello", "How can I help?", ...rest].map((content, n) => ({
          role: n % 2 ? "assistant" : "user",
          content,
        })),
      });
    const files = {
      "a.json": body("Where is my order?"),
      "b.json": body("Cancel my order."),
      "c.json": body("Cancel my order.", "Which?", "The last."),
    };
    expect(await replay(files)).toMatchObject({ conversations: 2, requests: 5 });
  });

  it.each([
    ["a.jsonl", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["b.jsonl", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
    ["c.jsonl.gz", gzipSync],
  ])("gives the same figures however the log was saved (%s)", async (name, save) => {
    const log = claudeLog([LOG]);
    expect((await replay({ [name]: save(log) })).modes).toEqual((await replay({ "a.jsonl": log })).modes);
  });
});
