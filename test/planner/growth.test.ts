// What the planner asks the journal to keep.
import { expect, it } from "vitest";
import { Json } from "../../src/json/node.ts";
import { snapshotOf } from "../../src/planner/caching/snapshot.ts";
import { stepsOf } from "../../src/planner/history/steps.ts";
import { planInputs } from "../../src/planner/inputs.ts";
import { plan } from "../../src/planner/plan.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { rewrite } from "../../src/planner/rewrite.ts";
import { anthropic as protocol } from "../../src/protocols/anthropic/index.ts";
import { NO_USAGE } from "../../src/tokens/usage.ts";

const policy = { ...DEFAULT_POLICY, mode: "balanced", folds: false };
const tools = [{ name: "bash", description: "Runs a command in a shell.", input_schema: { type: "object" } }];
const log = (job: number) =>
  Array.from({ length: 80 }, (_, i) => `10:00:${10 + (i % 50)} INFO job${job} item ${i} done`).join("\n");

/** A conversation of one call after another, with a journal in memory. */
function conversation(system = "") {
  const records = { steps: new Map(), replies: new Map() };
  let lastReply = {};
  return function send(outputs: string[], known = {}) {
    const exchanges = outputs.flatMap((content, n) => [
      { role: "assistant", content: [{ type: "tool_use", id: `t${n}`, name: "bash", input: { n } }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: `t${n}`, content }] },
    ]);
    const messages = [{ role: "user", content: "Run the jobs." }, ...exchanges];
    const read = protocol.read(Json.parse(JSON.stringify({ model: "m", system, tools, messages })), "");
    const steps = stepsOf(read.turns);
    if (outputs.length > 0) records.replies.set(steps.at(-1).key, lastReply);
    const planned = plan(
      read,
      steps,
      records,
      planInputs({ protocol, conversation: read }, { policy, ...known }),
    );
    for (const [key, entry] of planned.entries) records.steps.set(key, entry);
    lastReply = { ...planned.pendingReplyEntry, visit: snapshotOf(planned, NO_USAGE) };
    const forwarded = JSON.parse(Buffer.from(rewrite(protocol, planned).render()).toString());
    const results = forwarded.messages.flatMap(({ content }) => content[0].content ?? []);
    return { filed: planned.entries.size, reply: JSON.stringify(lastReply), results };
  };
}

it("keeps no copy of a system prompt or of the tools", () => {
  const { reply } = conversation("Review the change by the team's rules. ".repeat(500))([]);
  expect(reply).toContain("outline");
  expect(reply).not.toMatch(/Review the change|Runs a command/);
});

it("files the steps after an edit only once it lasts, for a client that keeps editing", () => {
  const send = conversation();
  const outputs = [];
  const next = (known = {}) => {
    outputs.push(log(outputs.length));
    return send(outputs, known);
  };
  send([]);
  for (let n = 0; n < 12; n++) next();
  const afterEdits = [1, 2, 3, 4].map((at) => {
    outputs[at] = "cleared";
    return next();
  });
  expect(afterEdits.map(({ filed }) => filed)).toEqual([12, 12, 2, 2]);

  let before = afterEdits.at(-1).results;
  const filed = Array.from({ length: 9 }, (_, n) => {
    const sent = next({ paused: n === 2 });
    expect(sent.results.slice(0, -1)).toEqual(before);
    before = sent.results;
    return sent.filed;
  });
  expect(before[6]).toContain("[trimtab: ");
  expect(filed).toEqual([1, 1, 1, 1, 1, 1, 1, 11, 1]);
});
