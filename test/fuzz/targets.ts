// Each target damages a sample, and checks what must hold for any input at all.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findLogs, readLogs } from "../../cli/logs/index.ts";
import { excerpt, PAGE_CHARS } from "../../src/compress/excerpt/index.ts";
import { compress } from "../../src/compress/index.ts";
import { Json } from "../../src/json/node.ts";
import { stepsOf } from "../../src/planner/history/steps.ts";
import { planInputs } from "../../src/planner/inputs.ts";
import { plan } from "../../src/planner/plan.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { rewrite } from "../../src/planner/rewrite.ts";
import { readReply } from "../../src/planner/tools/hidden.ts";
import { recognise } from "../../src/protocols/recognise.ts";
import { bodySplicerFor, streamSplicerFor } from "../../src/protocols/tolerant.ts";
import { Refusal } from "../../src/refusal.ts";
import { countTokens } from "../../src/tokens/index.ts";
import { totalUsage } from "../../src/tokens/usage.ts";
import { read, shell, source } from "../compress/conversation.ts";
import { mutateText, mutateValue } from "./mutate.ts";
import { HIDDEN, LOGS, OUTPUTS, SOURCE, STREAMED, UNSTREAMED } from "./samples.ts";

const fail = (_, error) => {
  throw error;
};

function outcome(work) {
  try {
    return { value: work() };
  } catch (error) {
    return { error };
  }
}

function checkRound(protocol, { messages, usage }) {
  readReply(
    protocol,
    messages.map((message) => JSON.stringify(message)),
  );
  for (const count of Object.values(totalUsage(usage ? [usage] : [])))
    assert(Number.isSafeInteger(count) && count >= 0);
}

export const TARGETS = {
  "the body scanner"(random) {
    const text = mutateText(JSON.stringify(random.pick(STREAMED).request, null, random.below(2)), random);
    const bytes = Buffer.from(text);
    const ours = outcome(() => Json.parse(bytes));
    const theirs = outcome(() => JSON.parse(bytes.toString()));
    if (ours.error) assert(ours.error instanceof Refusal && (theirs.error || ours.error.code === "too_deep"));
    else {
      const rebuilt = (node) => {
        if (node.type === "array") return node.items().map(rebuilt);
        if (node.type !== "object") return node.string() ?? node.value();
        return Object.fromEntries(node.entries().map(([name, value]) => [name.string(), rebuilt(value)]));
      };
      assert.deepEqual({ value: rebuilt(ours.value) }, theirs);
    }
  },

  "request readers and the planner"(random) {
    const { request, protocols, pathname } = random.pick(STREAMED);
    const root = Json.parse(JSON.stringify(mutateValue(request, random)));
    const { protocol, conversation } = recognise(protocols, root, pathname);
    const planned = plan(
      conversation,
      stepsOf(conversation.turns),
      { steps: new Map(), replies: new Map() },
      planInputs(
        { protocol, conversation },
        {
          policy: { ...DEFAULT_POLICY, brevity: true, collapse: "always", compactKeepTurns: 1 },
          fresh: { conversationId: "c", mode: "balanced" },
          journal: random.pick(["writable", "unreachable"]),
          window: random.pick([1000, 100_000]),
          refused: { signature: random.below(2) === 0 },
          prefixesSentAt: { get: () => 0 },
        },
      ),
    );
    assert.deepEqual(planned.compressorFailures, []);
    JSON.parse(Buffer.from(rewrite(protocol, planned).render()).toString());
  },

  "stream splicing"(random) {
    const { reply, protocols } = random.pick(STREAMED);
    const [protocol] = protocols;
    const { framing } = protocol;
    const frames = framing.splitter()(reply);
    const at = random.below(frames.length);
    const { name, data } = frames[at];
    const value = outcome(() => JSON.parse(data)).value;
    const damaged =
      value && random.below(4) ? JSON.stringify(mutateValue(value, random)) : mutateText(data, random);
    const pieces = frames.map(({ bytes }) => bytes).with(at, framing.encode(name, damaged));
    if (random.below(4) === 0)
      pieces.splice(random.below(pieces.length), random.below(2), random.pick(pieces));
    const bytes = Buffer.concat(pieces);

    const hiddenTool = random.pick([HIDDEN, undefined]);
    const splicer = streamSplicerFor(protocol, {
      hiddenTools: hiddenTool ? [hiddenTool] : [],
      hideUsage: false,
    });
    const [split, taken, sent] = [framing.splitter(), [], []];
    for (let from = 0, to = 0; from < bytes.length; from = to) {
      to = from + 1 + random.below(500);
      taken.push(...split(bytes.subarray(from, to)));
    }
    assert.deepEqual(
      taken.map(({ data }) => data),
      framing
        .splitter()(bytes)
        .map(({ data }) => data),
    );
    for (const frame of taken) sent.push(...splicer.push(frame));
    checkRound(protocol, splicer.round());
    const whole = Buffer.concat([...sent, ...splicer.close(hiddenTool && "Remark.")]);
    if (!hiddenTool) for (const frame of taken) assert(whole.includes(frame.bytes), `lost: ${frame.data}`);
  },

  "reply splicing"(random) {
    const { reply, protocols } = random.pick(UNSTREAMED);
    const splicer = bodySplicerFor(protocols[0], { hiddenTools: [HIDDEN], hideUsage: false });
    checkRound(protocols[0], splicer.push(JSON.stringify(mutateValue(JSON.parse(reply), random))));
    JSON.parse(splicer.close() ?? "{}");
  },

  "the compressors"(random) {
    const original = mutateText(random.pick(OUTPUTS), random);
    const level = random.pick(["lossless", "balanced", "aggressive"]);
    const call = random.pick([shell("./run"), shell("git diff"), read("src/a.ts"), undefined]);
    const earlier = [source("a", read("src/a.ts"), SOURCE)];
    const view = compress(original, { level, call, earlier, userText: "Find qhi.", onFailure: fail });
    if (!view) return;
    assert(countTokens(view.text) < countTokens(original));
    assert(view.text.isWellFormed() || !original.isWellFormed());
    assert(view.loss === "none" || (level !== "lossless" && view.text.includes(`ref=${view.ref}]`)));
  },

  retrieval(random) {
    const original = mutateText(random.pick(OUTPUTS), random);
    const query = {
      find: original.substr(random.below(original.length), 30),
      lines: `${random.below(50)}-99`,
    };
    delete query[random.pick(["find", "lines", "neither"])];
    assert(excerpt(original, random.below(2) ? query : mutateValue(query, random)).length < 2 * PAGE_CHARS);
  },

  async "the log readers"(random, folder: string) {
    const text = mutateValue(random.pick(LOGS), random)
      .map((record) => JSON.stringify(record))
      .join("\n");
    const file = join(folder, "log.jsonl");
    writeFileSync(file, random.below(3) ? text : mutateText(text, random));
    for await (const { messages } of readLogs(await findLogs([file]), { onProblem() {} }))
      for (const [index, { role }] of messages.entries())
        assert.equal(role, index % 2 ? "assistant" : "user");
  },
};
