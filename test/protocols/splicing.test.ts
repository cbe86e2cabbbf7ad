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
    const splicer = protocol.streamSplicer({ hiddenTool, hideUsage: false });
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
