// The planner between a simulated agent and a simulated provider, with a journal in memory and no Worker.
import { Agent, Provider } from "../../../simulator/index.ts";
import { Json } from "../../../src/json/node.ts";
import { missOf } from "../../../src/metering/misses.ts";
import { snapshotOf } from "../../../src/planner/caching/snapshot.ts";
import { stepsOf } from "../../../src/planner/history/steps.ts";
import { planInputs } from "../../../src/planner/inputs.ts";
import { plan } from "../../../src/planner/plan.ts";
import { DEFAULT_POLICY } from "../../../src/planner/policy.ts";
import { rewrite } from "../../../src/planner/rewrite.ts";
import { anthropic } from "../../../src/protocols/anthropic/index.ts";
import { gemini } from "../../../src/protocols/gemini/index.ts";
import { responses } from "../../../src/protocols/responses/index.ts";

const PROTOCOLS = { anthropic, responses, gemini };
const TOOLS = ["read_file", "bash"].map((name) => ({ name }));

export function offline({ protocol: name = "anthropic", policy = {}, inputs: known = {}, ...options }) {
  const protocol = PROTOCOLS[name];
  const sim = new Provider({ keep: 1 });
  const records = { steps: new Map(), replies: new Map() };
  const seen = { folds: [], misses: [], dropped: 0, plan: undefined };
  let [pending, now] = [undefined, 0];

  async function fetch(url, init) {
    const conversation = protocol.read(Json.parse(init.body), new URL(url).pathname);
    const steps = stepsOf(conversation.turns);
    if (pending) records.replies.set(steps[pending.steps].key, pending.entry);
    const inputs = planInputs(
      { protocol, conversation },
      { now, policy: { ...DEFAULT_POLICY, mode: "balanced", ...policy }, ...known },
    );
    const planned = plan(conversation, steps, records, inputs);
    for (const [key, entry] of planned.entries) records.steps.set(key, entry);
    const response = await sim.fetch(url, { ...init, body: rewrite(protocol, planned).render() });
    const { usage, answer } = sim.last;
    pending = {
      steps: steps.length,
      entry: { ...planned.pendingReplyEntry, visit: snapshotOf(planned, usage) },
    };
    seen.plan = planned;
    if (planned.fold) seen.folds.push({ ...planned.fold, usage });
    if (steps.length > 1 && missOf(planned, usage, undefined))
      seen.misses.push(missOf(planned, usage, undefined).cause);
    seen.dropped += answer?.dropped?.length ?? 0;
    return response;
  }

  const agent = new Agent({ protocol: name, baseUrl: "http://simulator", fetch, tools: TOOLS, ...options });
  agent.user("Fix the billing bug.");
  return {
    sim,
    agent,
    seen,
    /** The model makes `count` calls, one to a reply. `each` gives a call and its output. */
    async run(count, each) {
      for (let n = 0; n < count; n++) {
        const [call, output] = each(n);
        sim.queue({ calls: [call] });
        await agent.step();
        agent.answer(output);
      }
    },
    /** The model ends its task, and the person gives another. */
    async nextTask() {
      await agent.step();
      agent.user("Now the refunds.");
    },
    idle(ms) {
      now += ms;
      sim.advanceClock(ms);
    },
    thoughts: () => sim.seen.messages.flatMap(({ parts }) => parts.filter(({ type }) => type === "thinking")),
    shown: () => sim.seen.messages.flatMap(({ parts }) => parts.map(({ text }) => text ?? "")).join("\n"),
  };
}
