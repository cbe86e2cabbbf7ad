// How a reference names its source within a whole conversation. It is pure, so no gateway is started.
import { expect, test } from "vitest";
import { Json } from "../../src/json/node.ts";
import { planInputs } from "../../src/planner/inputs.ts";
import { OfflinePlanner } from "../../src/planner/offline/planner.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { numbered, program, read } from "../compress/conversation.ts";

/** The last result's reference. Each turn is a list of calls that were made together, with their results. */
function lastReference(...turns) {
  const messages = turns.flatMap((calls, turn) => [
    {
      role: "assistant",
      content: calls.map(([call], i) => ({ type: "tool_use", id: `t${turn}_${i}`, ...call })),
    },
    {
      role: "user",
      content: calls.map(([, content], i) => ({
        type: "tool_result",
        tool_use_id: `t${turn}_${i}`,
        content,
      })),
    },
  ]);
  const body = { model: "claude-sonnet-4-6", messages: [{ role: "user", content: "Go." }, ...messages] };
  const conversation = anthropic.read(Json.parse(JSON.stringify(body)), "");
  const planner = new OfflinePlanner(conversation);
  const policy = { ...DEFAULT_POLICY, mode: "lossless" } as const;
  const { draft } = planner.plan(
    planner.stops.at(-1),
    planInputs({ protocol: anthropic, conversation }, { policy }),
  );
  return draft.turns.at(-1)?.texts.at(-1)?.view?.text.split("\n")[1];
}

const file = numbered(program(60));
const [a, b] = [read("a.ts"), read("b.ts")];

test("a call on another file, and the call itself, are not counted", () => {
  expect(lastReference([[a, file]], [[b, "Empty."]], [[a, file]])).toContain("of the previous Read `a.ts`]");
});

test("a like call in between is counted, however short its result", () => {
  const reference = lastReference([[a, file]], [[a, "No such file."]], [[a, file]]);
  expect(reference).toContain("of the 2nd-last earlier Read `a.ts`]");
});

test("a call that was made beside this one counts as an earlier one", () => {
  expect(
    lastReference([
      [a, file],
      [b, file],
    ]),
  ).toContain("of the previous Read `a.ts`]");
});

test("the text of an edit is found in the call itself", () => {
  const edit = { name: "Edit", input: { file_path: "a.ts", new_string: program(60).join("\n") } };
  expect(lastReference([[edit, file]])).toContain("in the new_string of this call]");
});
