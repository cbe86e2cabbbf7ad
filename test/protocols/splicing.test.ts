import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Agent, Provider } from "../../simulator/index.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { chat } from "../../src/protocols/chat/index.ts";
import { responses } from "../../src/protocols/responses/index.ts";

const HIDDEN = "hidden_tool";
const words = fc.string({ unit: fc.constantFrom(...'ab "\\\n}é🙂'), maxLength: 40 });
const call = (...names: string[]) =>
  fc.record({ name: fc.constantFrom(...names), input: fc.record({ words }) });
const round = (calls) => fc.record({ thinking: words, text: words, calls });
const replies = fc
  .tuple(
    fc.array(round(fc.array(call(HIDDEN), { minLength: 1, maxLength: 2 })), { maxLength: 2 }),
    round(fc.array(call(HIDDEN, "bash"), { maxLength: 4 })),
  )
  .map(([hidden, last]) => [...hidden, last]);
const cuts = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
const newlines = fc.constantFrom("\n", "\r\n");

describe.each([anthropic, chat, responses])("a $name stream", (protocol) => {
  const client = (fetch) =>
    new Agent({
      protocol: protocol.name,
      baseUrl: "http://127.0.0.1",
      stream: true,
      thinking: true,
      fetch,
    }).user("Hi.");

  async function streamsOf(rounds, newline: string) {
    const provider = new Provider();
    provider.queue(...rounds);
    const streams = [];
    for (const _ of rounds)
      streams.push((await (await client(provider.fetch).post()).text()).replaceAll("\n", newline));
    return { streams, usage: provider.last.usage };
  }

  function splice(streams: string[], sizes: number[], hiddenTool?: string) {
    const splicer = protocol.streamSplicer({ hiddenTools: hiddenTool ? [hiddenTool] : [], hideUsage: false });
    const sent = [];
    for (const [index, stream] of streams.entries()) {
      if (index > 0) splicer.nextRound();
      const [bytes, split] = [Buffer.from(stream), protocol.framing.splitter()];
      for (let at = 0, n = 0; at < bytes.length; at += sizes[n++ % sizes.length]) {
        sent.push(
          ...split(bytes.subarray(at, at + sizes[n % sizes.length])).flatMap((frame) => splicer.push(frame)),
        );
      }
    }
    const last = splicer.round();
    return { text: Buffer.concat([...sent, ...splicer.close()]).toString(), last };
  }

  it("joins rounds into one valid reply without the hidden calls, wherever its chunks are cut", async () => {
    await fc.assert(
      fc.asyncProperty(replies, cuts, async (rounds, sizes) => {
        const { streams, usage } = await streamsOf(rounds, "\n");
        const { text, last } = splice(streams, sizes, HIDDEN);
        const headers = { "content-type": "text/event-stream" };
        const reply = await client(async () => new Response(text, { headers })).step();

        const visible = rounds.at(-1).calls.filter(({ name }) => name !== HIDDEN);
        const said = (field: string) => rounds.map((each) => each[field]).filter(Boolean);
        expect(text).not.toContain(HIDDEN);
        expect(reply.calls).toMatchObject(visible);
        expect(reply.stop).toBe(visible.length > 0 ? "calls" : "end");
        expect(reply.text).toBe(said("text").join(protocol === chat ? "\n\n" : ""));
        expect(reply.thinking).toBe(protocol === chat ? "" : said("thinking").join(""));
        expect([reply.usage, last.usage]).toEqual([usage, usage]);
      }),
      { seed: 3, numRuns: 100 },
    );
  });

  it("passes byte for byte when nothing is hidden, unknown events and comments included", async () => {
    await fc.assert(
      fc.asyncProperty(round(fc.array(call("bash"))), cuts, newlines, async (reply, sizes, newline) => {
        const { streams } = await streamsOf([reply], newline);
        const end = newline + newline;
        const stream = streams[0].replace(
          end,
          `${end}: hello${end}event: novel${newline}data: {"n": 1.0}${end}`,
        );
        expect(splice([stream], sizes, HIDDEN)).toMatchObject({ text: stream, last: { state: "finished" } });
      }),
      { seed: 3, numRuns: 50 },
    );
  });
});

describe("a hidden round goes back to the provider as it requires", () => {
  function historyOf(protocol, stream: string, hiddenTool = "trimtab_retrieve") {
    const splicer = protocol.streamSplicer({ hiddenTools: [hiddenTool], hideUsage: false });
    const split = protocol.framing.splitter();
    const shown = [...split(Buffer.from(stream)), ...split()].flatMap((frame) => splicer.push(frame));
    return { message: splicer.round().messages[0], shown: Buffer.concat(shown).toString() };
  }
  const streamOf = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
  const signed = readFileSync(new URL("inputs/signature-in-own-delta.sse", import.meta.url), "utf8");
  const extra_content = { google: { thought_signature: "c2lnbmVk" } };

  it.each([
    ["no index", signed],
    ["an index on the first piece only", signed.replace('{"id":"h"', '{"index":0,"id":"h"')],
    ["null fields", signed.replace('{"extra_content"', '{"id":null,"type":null,"extra_content"')],
  ])("with a signature that came in a delta of its own, with %s", (_, stream) => {
    const { message, shown } = historyOf(chat, stream);
    expect(message.tool_calls).toMatchObject([
      { id: "h", type: "function", function: { name: "trimtab_retrieve" }, extra_content },
    ]);
    expect(shown).not.toContain("tool_calls");
  });

  it("with a signature on the message itself", () => {
    const { message } = historyOf(chat, streamOf([{ choices: [{ delta: { extra_content } }] }]));
    expect(message.extra_content).toEqual(extra_content);
  });

  it.each(["The story so far.", null])("with all of a compaction whose content is %j", (content) => {
    const fields = { content, encrypted_content: "b3BhcXVl" };
    const stream = streamOf([
      { type: "content_block_start", index: 0, content_block: { type: "compaction", content: null } },
      { type: "content_block_delta", index: 0, delta: { type: "compaction_delta", ...fields } },
    ]);
    expect(historyOf(anthropic, stream).message.content).toEqual([{ type: "compaction", ...fields }]);
  });

  it("without the thinking and open calls of a model that declined", () => {
    const blocks = [
      [false, { type: "thinking", thinking: "", signature: "a" }],
      [true, { type: "text", text: "Let me look." }],
      [true, { type: "server_tool_use", id: "s1" }],
      [true, { type: "web_search_tool_result", tool_use_id: "s1" }],
      [false, { type: "server_tool_use", id: "s2" }],
      [false, { type: "tool_use", id: "t1", name: "bash", input: {} }],
      [true, { type: "fallback" }],
      [true, { type: "thinking", thinking: "", signature: "b" }],
      [true, { type: "tool_use", id: "t2", name: "trimtab_retrieve", input: {} }],
    ];
    const stream = streamOf(
      blocks.map(([, content_block], index) => ({ type: "content_block_start", index, content_block })),
    );
    const kept = blocks.filter(([stays]) => stays).map(([, block]) => block);
    expect(historyOf(anthropic, stream).message.content).toEqual(kept);
  });
});

it.each(["queued", "in_progress"])("a background response that is %s has not finished", (status) => {
  const splicer = responses.bodySplicer({ hiddenTools: [], hideUsage: false });
  expect(splicer.push(JSON.stringify({ status, output: [] })).state).toBe("open");
});
