import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { writeEvents } from "../../simulator/framing.ts";
import { eventStream } from "../../src/protocols/bedrock/event-stream.ts";
import { jsonArray } from "../../src/protocols/gemini/array.ts";
import { sse } from "../../src/protocols/sse.ts";

const text = fc.string({ unit: fc.constantFrom(...'a {}[],"\\\n\ré🙂') });
const payloads = fc.array(fc.record({ text, inner: fc.array(fc.record({ text })) }), { minLength: 1 });
const sizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });

describe.each([
  ["sse", sse],
  ["frames", eventStream],
  ["array", jsonArray],
])("a stream of %s", (name, framing) => {
  it("gives the same events wherever its chunks are cut", async () => {
    await fc.assert(
      fc.property(payloads, sizes, (sent, cuts) => {
        const bytes = Buffer.concat(
          writeEvents(
            sent.map((data) => ({ name: "event", data })),
            name,
          ),
        );
        const split = framing.splitter();
        const frames = [];
        for (let at = 0, n = 0; at < bytes.length; at += cuts[n++ % cuts.length]) {
          frames.push(...split(bytes.subarray(at, at + cuts[n % cuts.length])));
        }
        expect([...frames, ...split()].map(({ data }) => JSON.parse(data))).toEqual(sent);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

it("server-sent events keep their bytes and fields, whatever their line endings and wherever they are cut", () => {
  const events = ["\uFEFF\n\n", "event: a\r\ndata: é\r\ndata:2\r\n\r\n", "\n", ": ping\n\n", "data: last"];
  const bytes = Buffer.from(events.join(""));
  for (let cut = 0; cut <= bytes.length; cut++) {
    const split = sse.splitter();
    const frames = [...split(bytes.subarray(0, cut)), ...split(bytes.subarray(cut)), ...split()];
    expect(frames.map((frame) => Buffer.from(frame.bytes).toString())).toEqual(events);
    expect(frames.map(({ name = "", data }) => name + data)).toEqual(["", "aé\n2", "", "", "last"]);
  }
});

describe("AWS's binary frames", () => {
  it.each([
    ["no length", Buffer.alloc(20), /too short/],
    ["a length past the limit", Buffer.alloc(20, 0xff), /32 MB/],
    ["a wrong checksum", eventStream.encode("event", "{}").with(-5, 0), /checksum/],
  ])("are refused with %s", (_name, bytes, error) => {
    expect(() => eventStream.splitter()(bytes)).toThrow(error);
  });
});
