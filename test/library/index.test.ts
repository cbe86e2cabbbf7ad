import { describe, expect, it } from "vitest";
import { compress, compressMessages, countTokens, retrieveTool } from "../../src/library/index.ts";
import { LOG, NEEDLE, refIn, sourceOf } from "./fixtures.ts";

function deepFreeze(value) {
  if (value && typeof value === "object" && !ArrayBuffer.isView(value))
    Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

describe("compress", () => {
  it("returns a view, and its original by ref", () => {
    const { text, ref, loss, originals, retrieve, tokensBefore, tokensAfter } = compress(LOG);
    expect([loss, refIn(text), originals.get(ref)]).toEqual(["recoverable", ref, LOG]);
    expect([tokensBefore, tokensAfter]).toEqual([countTokens(LOG), countTokens(text)]);
    expect(text).not.toContain(NEEDLE);
    expect(retrieve({ ref, find: "price:5150" })).toContain(NEEDLE);
    expect(retrieve({ ref: "r1" })).toContain("no original has that ref");
    expect(retrieve(null)).toContain("no original has that ref");
  });

  it("keeps what the focus names, and everything when lossless", () => {
    expect(compress(LOG, { focus: "the ttl of price:5150" }).text).toContain(NEEDLE);
    expect(compress(LOG, { mode: "lossless" }).loss).toBe("none");
  });

  it("hands back short text, and a view, as they came", () => {
    for (const text of ["", "ok", compress(LOG).text])
      expect(compress(text)).toMatchObject({ text, ref: undefined, originals: new Map() });
  });

  it("names what is wrong with its arguments", () => {
    expect(() => compress(Buffer.from(LOG))).toThrow(/takes a string/);
    expect(() => compress(LOG, { mode: "max" })).toThrow(/"balanced"[\s\S]*at mode/);
  });
});

const HISTORIES = {
  Anthropic: (text) => [
    { role: "user", content: "Why?" },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "logs", input: {} }] },
    {
      role: "user",
      content: [
        { type: "tool_result", tool_use_id: "a", content: text, cache_control: { type: "ephemeral" } },
      ],
    },
  ],
  Chat: (text) => [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Why?" },
    {
      role: "assistant",
      content: null,
      tool_calls: [{ id: "a", type: "function", function: { name: "logs", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: "a", content: text },
  ],
  Responses: (text) => [
    { role: "user", content: "Why?" },
    { type: "function_call", call_id: "a", name: "logs", arguments: "{}" },
    { type: "function_call_output", call_id: "a", output: text },
  ],
  Gemini: (text) => [
    { role: "user", parts: [{ text: "Why?" }] },
    { role: "model", parts: [{ functionCall: { name: "logs", args: {} }, thoughtSignature: "c2ln" }] },
    { role: "user", parts: [{ functionResponse: { name: "logs", response: { output: text } } }] },
  ],
  Converse: (text) => [
    {
      role: "user",
      content: [{ text: "Why?" }, { image: { format: "png", source: { bytes: Buffer.from([1, 2, 3]) } } }],
    },
    { role: "assistant", content: [{ toolUse: { toolUseId: "a", name: "logs", input: {} } }] },
    { role: "user", content: [{ toolResult: { toolUseId: "a", content: [{ text }] } }] },
  ],
  "AI SDK": (value) => [
    {
      role: "user",
      content: [
        { type: "text", text: "Why?" },
        { type: "image", image: new Uint8Array([1, 2]) },
      ],
    },
    { role: "assistant", content: [{ type: "tool-call", toolCallId: "a", toolName: "logs", input: {} }] },
    {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: "a", toolName: "logs", output: { type: "text", value } }],
    },
  ],
};

describe("compressMessages", () => {
  it.each(Object.entries(HISTORIES))("changes only the result in a history of %s", (_, historyOf) => {
    const { messages, originals, tokensBefore, tokensAfter } = compressMessages(deepFreeze(historyOf(LOG)));
    const { text, ref } = compress(LOG);
    expect(messages).toStrictEqual(historyOf(text));
    expect(originals).toEqual(new Map([[ref, LOG]]));
    expect(tokensAfter).toBeLessThan(tokensBefore / 4);
  });

  it("collapses a run of reads on request, and the note's ref brings them back", () => {
    const reads = Array.from({ length: 18 }, (_, n) => [
      {
        role: "assistant",
        content: [{ type: "tool_use", id: `t${n}`, name: "read_file", input: { path: `f${n}.ts` } }],
      },
      { role: "user", content: [{ type: "tool_result", tool_use_id: `t${n}`, content: sourceOf(`f${n}`) }] },
    ]);
    const history = [{ role: "user", content: "Read them all." }, ...reads.flat()];
    const { messages, originals, tokensBefore, tokensAfter } = compressMessages(history, {
      collapse: "always",
    });
    expect(messages.slice(1)).toEqual(reads.at(-1));
    expect(tokensAfter).toBeLessThan(tokensBefore / 10);
    expect(originals.get(refIn(JSON.stringify(messages[0])))).toContain(sourceOf("f0"));
    expect(compressMessages(history, { collapse: "always", protectedTools: ["read_*"] }).messages).toEqual(
      history,
    );
  });

  it("takes an empty list, and names what is wrong with anything else", () => {
    expect(compressMessages([]).messages).toEqual([]);
    expect(() => compressMessages({ messages: [] })).toThrow(/takes an array/);
    expect(() => compressMessages([{ role: "user", content: "" }, null])).toThrow(/messages\[1\]/);
    expect(() => compressMessages([], { colapse: "always" })).toThrow(/colapse/);
  });

  it("has a tool to declare, by the name that markers are answered under", () => {
    expect(retrieveTool()).toMatchObject({ name: "trimtab_retrieve", parameters: { required: ["ref"] } });
  });
});
