import { expect, it } from "vitest";
import { RecencyTracker } from "../../../src/planner/folds/recency.ts";

const call = (kind, file) => ({ identity: `${kind} ${file}`, files: [file], kind });
const elsewhere = (count) => Array.from({ length: count }, (_, i) => call("edit", `other${i}.go`));
const PERSON = "a person speaks";

/** Whether a call of a thousand tokens may be folded, after what has happened since. */
function isDue(old, since) {
  const tracker = new RecencyTracker();
  for (const step of since.toReversed()) tracker.pass(step === PERSON ? [] : [step], step === PERSON);
  return tracker.judge([old], { tokens: 1000, failed: false, retrieved: false }).overdue >= 0;
}

it("lets an edit go sooner than a read, unless its file is still being worked on", () => {
  expect(isDue(call("edit", "cart.go"), elsewhere(6))).toBe(true);
  expect(isDue(call("read", "cart.go"), elsewhere(6))).toBe(false);
  expect(isDue(call("edit", "cart.go"), [...elsewhere(5), call("edit", "cart.go")])).toBe(false);
});

it("lets an earlier task's read go sooner, unless the new task comes back to its file", () => {
  const read = call("read", "cart.go");
  expect(isDue(read, elsewhere(11))).toBe(false);
  expect(isDue(read, [PERSON, ...elsewhere(10)])).toBe(true);
  expect(isDue(read, [PERSON, call("edit", "cart.go"), ...elsewhere(9)])).toBe(false);
});

it("keeps the newest calls, whatever has happened", () => {
  expect(isDue(call("edit", "cart.go"), [PERSON, ...elsewhere(2)])).toBe(false);
});
