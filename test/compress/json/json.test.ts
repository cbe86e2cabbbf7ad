import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { json } from "../../../src/compress/json/index.ts";
import { decode, information } from "./decode.ts";

const pretty = (value) => JSON.stringify(value, null, 2);
const viewOf = (text, level = "lossless") => json.compress(text, { level });
const linesOf = (value) => viewOf(pretty(value)).text.split("\n").slice(1);
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

describe("the notation", () => {
  test("a record is only minified, with numbers, key order and repeated keys as they were", () => {
    const text = '{ "b": 1.0, "2": 12345678901234567890, "1": -0.0, "b": 1E5, "s": "caf\\u00e9 \\/" }';
    expect(viewOf(text)).toEqual({
      loss: "none",
      text: '{"b":1.0,"2":12345678901234567890,"1":-0.0,"b":1E5,"s":"café /"}',
    });
  });

  test("Python's NaN and Infinity are numbers", () => {
    expect(viewOf('{ "a": NaN, "b": -Infinity }').text).toBe('{"a":NaN,"b":-Infinity}');
  });

  test("text spelled in codes becomes readable, and the view says that the original differs", () => {
    expect(viewOf('{"city": "\\u6771\\u4eac"}', "balanced")).toEqual({
      loss: "recoverable",
      text: '{"city":"東京"}',
      omitted: ["the \\u codes that spell its characters"],
    });
  });

  test("a list of objects becomes a table, without what its rows share", () => {
    const builds = times(4, (at) => ({
      id: 70 + at,
      state: "done",
      author: { name: `dev${at}`, team: "core" },
      tag: ["12", "", "v1", null][at],
      url: `https://ci.example.com/builds/${70 + at}/log`,
      ...(at === 2 && { retried: true }),
    }));
    expect(linesOf(builds)).toEqual([
      // biome-ignore lint/suspicious/noTemplateCurlyInString: a hole of the notation
      '[4 rows, each with {"state":"done","author":{"team":"core"},"url":"https://ci.example.com/builds/${id}/log"}',
      "id\tauthor.name\ttag\t(other fields)",
      '70\tdev0\t"12"',
      '71\tdev1\t""',
      '72\tdev2\tv1\t{"retried":true}',
      "73\tdev3\tnull",
      "]",
    ]);
  });

  test("a string of many lines can be quoted line by line", () => {
    const body = times(60, (at) => `    print("step ${at}")`).join("\n");
    expect(viewOf(pretty({ body: `${body}\n` })).text).toContain(`"""${body}\n"""`);
  });

  test("a file's JSON content inside a string keeps its layout", () => {
    const content = `{"name": "demo",\n  "description": "${"long ".repeat(20)}"}`;
    expect(viewOf(pretty({ content })).text).toBe(JSON.stringify({ content }));
  });

  test("CRLF and a byte-order mark change nothing", () => {
    const text = pretty(times(9, (id) => ({ id, name: `n${id}` })));
    expect(viewOf(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(viewOf(text));
  });
});

describe("text that is not whole JSON", () => {
  const text = pretty({ items: times(30, (id) => ({ id, size: 1000 + id })) });

  test("a cut document is not closed, and the cut value and the notice stay as they were", () => {
    const view = viewOf(`${text.slice(0, text.indexOf("1020") + 3)}…[output truncated]`).text;
    expect(view).toContain("[20 rows before the text breaks off\n");
    expect(view.endsWith('19\t1019\n,{"id":20,\n      "size": 102…[output truncated]')).toBe(true);
  });

  test("wherever it is cut, every row that was whole is still there", () => {
    for (let length = 500; length < text.length; length += 7) {
      const cut = text.slice(0, length);
      const view = viewOf(cut).text;
      for (const [size] of cut.matchAll(/\b10\d\d\b/g)) expect(view).toContain(size);
    }
  });

  test.each([
    ["a log", "[2026-01-05 10:00:01] started\n[2026-01-05 10:00:02] ready\n"],
    ["a script's object", '{ "port": 80, // default\n  host: "x" }'],
    ["a progress line", "[1] 4242\n[2] 4243\nDone with all of the jobs\n"],
    ["endless nesting", "[".repeat(100_000)],
  ])("%s is declined", (_, other) => {
    expect(viewOf(other)).toBeUndefined();
  });
});

describe("any lossless view decodes to the original's information", () => {
  const awkward = [
    "",
    " ",
    "12",
    "1e3",
    "NaN",
    "true",
    "null",
    "*1",
    "… 3 more",
    "a\tb",
    '"',
    '"""',
    "]",
    "json(1)",
    "\\n",
  ];
  const scalar = fc.oneof(
    fc.constantFrom(...awkward, "$" + "{id}", "[trimtab: x]", "\ud800", "中文", "x".repeat(70), null, true),
    fc.constantFrom("1.0", "-0", "1E5", "98765432109876543210").map(JSON.rawJSON),
    fc.nat(3),
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.constantFrom("", '"', '"""', "\r").map((end) => "a line of some length\n".repeat(12) + end),
  );
  const key = fc.constantFrom(
    "id",
    "a",
    "b",
    "a.b",
    "",
    "$a",
    "(key)",
    "7",
    "key",
    "value",
    'q"',
    "t\t",
    "名",
  );
  const url = fc.tuple(fc.nat(2), fc.constantFrom("", "/x", "/x/y", "/"));
  // A shape is itself a generator, so that the rows of one list resemble each other as real ones do.
  const { shape } = fc.letrec((tie) => ({
    shape: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(scalar, fc.nat(2), fc.jsonValue({ maxDepth: 1 })),
      scalar.map(fc.constant),
      fc.constant(url.map(([id, end]) => `https://example.com/api/v1/items/${id}${end}`)),
      fc.constant(fc.nat(2).map((id) => `https://example.com/api/v1/items/${id}/log`)),
      tie("record"),
      tie("record").map((record) => fc.oneof(record, record, scalar)),
      tie("record").map((record) => record.map((value) => JSON.stringify({ pad: "p".repeat(60), ...value }))),
      tie("record").map((record) => fc.array(record, { maxLength: 6 })),
      fc
        .tuple(key, key, tie("shape"))
        .map(([a, b, value]) =>
          fc.tuple(...[a, b].map((label) => fc.record({ key: fc.constant(label), value }))),
        ),
    ),
    record: fc
      .tuple(fc.dictionary(key, tie("shape"), { minKeys: 1, maxKeys: 4 }), fc.boolean())
      .map(([fields, isSparse]) => fc.record(fields, isSparse ? { requiredKeys: [] } : {})),
  }));
  const rows = fc
    .tuple(shape, shape, shape)
    .chain(([a, b, c]) => fc.array(fc.record({ id: fc.nat(2), a, b, c }), { minLength: 4, maxLength: 8 }));

  test.each([
    ["a list", (list) => [pretty(list)]],
    ["a map", (list) => [pretty({ map: Object.fromEntries(list.map((row, at) => [awkward[at], row])) })]],
    ["a list of lists", (list) => [pretty([list.slice(0, 1), list.slice(1, 3), list.slice(3)])]],
    ["a sequence", (list) => list.map(pretty)],
  ])("%s of like objects", async (_, write) => {
    let tables = 0;
    await fc.assert(
      fc.property(rows, (list) => {
        const documents = write(list);
        const view = viewOf(documents.join("\n"));
        fc.pre(view !== undefined);
        if (/\d (?:rows|documents)/.test(view.text)) tables++;
        expect(view.loss).toBe("none");
        expect(decode(view.text)).toEqual(documents.map(information));
      }),
      { seed: 3, numRuns: 250 },
    );
    expect(tables).toBeGreaterThan(100);
  });
});
