import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Digest } from "../../src/json/digest.ts";
import { parseExact } from "../../src/json/exact.ts";
import { Json } from "../../src/json/node.ts";
import { Patch } from "../../src/json/patch.ts";
import { MAX_DEPTH, MAX_VALUES } from "../../src/json/scan.ts";

const RUNS = { seed: 2, numRuns: 500 };
const values = fc.jsonValue({ stringUnit: "binary", maxDepth: 4 });
const spacing = fc.constantFrom("", " ", "\t", "\r\n ");
const documents = fc
  .tuple(values, spacing)
  .map(([value, gap]) => gap + JSON.stringify(value, null, gap) + gap);
/** As Python writes it, with slashes escaped as PHP does. */
const respelled = (text: string) =>
  text
    .replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replaceAll("/", "\\/");
const rendered = (patch: Patch) => Buffer.from(patch.render()).toString();

function walk(node: Json) {
  if (node.type === "array") return node.items().map(walk);
  if (node.type === "object")
    return Object.fromEntries(node.entries().map(([name, value]) => [name.string(), walk(value)]));
  return node.string() ?? node.value();
}

function accepts(parse, text: string): boolean {
  try {
    parse(text);
    return true;
  } catch {
    return false;
  }
}

describe("the scanner", () => {
  it("finds the values that JSON.parse does, however they are spelled", () => {
    fc.assert(
      fc.property(documents, (text) => {
        expect(walk(Json.parse(text))).toEqual(JSON.parse(text));
        expect(walk(Json.parse(respelled(text)))).toEqual(JSON.parse(text));
      }),
      RUNS,
    );
  });

  it("accepts a damaged document exactly when JSON.parse does", () => {
    const damage = fc.string({ unit: fc.constantFrom(...'{}[],:"\\/u01-+.eEtn \n\0\x1f'), maxLength: 3 });
    fc.assert(
      fc.property(documents, fc.nat(), fc.nat(2), damage, (text, place, removed, added) => {
        const at = place % text.length;
        const damaged = text.slice(0, at) + added + text.slice(at + removed);
        expect(accepts(Json.parse, damaged)).toBe(accepts(JSON.parse, damaged));
      }),
      { ...RUNS, numRuns: 3000 },
    );
  });

  it("sees every quote, backslash and control character, wherever in a string it stands", () => {
    for (let code = 0; code < 0x100; code++)
      for (let before = 0; before < 8; before++) {
        const text = `"${"a".repeat(before)}${String.fromCharCode(code)}é and more"`;
        expect(accepts(Json.parse, text), text).toBe(accepts(JSON.parse, text));
      }
  });

  it("reads a field as a provider would: the last of duplicates, escaped or not, and null as absent", () => {
    const root = Json.parse('{"model":"a","mod\\u0065l":"b","tools":null}');
    expect([root.get("model").string(), root.get("tools"), root.member("tools").raw()]).toEqual([
      "b",
      undefined,
      "null",
    ]);
  });

  it("says where a document is broken, and refuses one past its limits", () => {
    const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
    expect(() => Json.parse('{"a":1,}')).toThrow("expected a field name in double quotes at byte 7");
    expect(Json.parse(nested(MAX_DEPTH)).type).toBe("array");
    expect(() => Json.parse(nested(MAX_DEPTH + 1))).toThrow("nested more than");
    expect(() => Json.parse(`[${"0,".repeat(MAX_VALUES)}0]`)).toThrow("more than 2000000 JSON values");
  });
});

describe("a patch", () => {
  /** Makes the same random edits to the patch and to a plain copy, and returns that copy. */
  function edit(patch: Patch, node: Json, next: () => number) {
    const choice = next();
    if (choice === 0) {
      patch.replace(node, '"é', Buffer.from('🙂"'));
      return "é🙂";
    }
    const inner = editInside(patch, node, next);
    if (choice !== 1) return inner;
    patch.wrap(node, "[", ",true]");
    return [inner, true];
  }

  function editInside(patch: Patch, node: Json, next: () => number) {
    if (node.type === "object") {
      const kept = node.entries().filter(([, value]) => next() > 1 || void patch.remove(value));
      const copy = Object.fromEntries(kept.map(([name, value]) => [name.string(), edit(patch, value, next)]));
      if (next() > 2) return copy;
      patch.set(node, "added field", [1]);
      return { ...copy, "added field": [1] };
    }
    if (node.type !== "array") return node.value();
    const copy = node.items().flatMap((item) => {
      const [before, after] = [next() < 2 ? [1, 2] : [], next() < 2 ? [3] : []];
      patch.insertBefore(item, ...before.map(String));
      patch.insertAfter(item, ...after.map(String));
      if (next() > 2) return [...before, edit(patch, item, next), ...after];
      patch.remove(item);
      return [...before, ...after];
    });
    if (next() > 2) return copy;
    patch.append(node, "4", "5");
    return [...copy, 4, 5];
  }

  it("gives what the same edits to parsed values give", () => {
    fc.assert(
      fc.property(documents, fc.array(fc.nat(9), { minLength: 7 }), (text, choices) => {
        const root = Json.parse(text);
        const patch = new Patch(root);
        let drawn = 0;
        const expected = edit(patch, root, () => choices[drawn++ % choices.length]);
        expect(JSON.parse(rendered(patch))).toEqual(expected);
      }),
      { ...RUNS, numRuns: 1500 },
    );
  });

  it("leaves every other byte as it came", () => {
    const spelled = (value: string) =>
      ` {"2": 1.0,\r\n "1" :[ 12345678901234567890 , ${value},"\\u00e9" ] }\n`;
    const root = Json.parse(spelled('"old"'));
    const patch = new Patch(root);
    expect(patch.render()).toBe(root.source);
    patch.replace(root.get("1").items()[1], '"new"');
    expect(rendered(patch)).toBe(spelled('"new"'));
  });
});

describe("a digest", () => {
  const digestOf = (text: string) => new Digest().json(Json.parse(text)).finish();

  it("keeps two digests apart when they are built at the same time", () => {
    const [first, second] = [new Digest().text("a"), new Digest().text("b")];
    expect([first.text("c").finish(), second.text("d").finish()]).toEqual([
      new Digest().text("a").text("c").finish(),
      new Digest().text("b").text("d").finish(),
    ]);
    expect(() => first.text("e")).toThrow(/already finished/);
  });

  it("is equal for equal values, and only for them", () => {
    fc.assert(
      fc.property(values, values, (a, b) => {
        const [one, other] = [JSON.stringify(a), JSON.stringify(b)];
        expect(digestOf(respelled(JSON.stringify(a, null, 1)))).toBe(digestOf(one));
        expect(digestOf(one) === digestOf(other)).toBe(one === other);
      }),
      RUNS,
    );
  });

  it("ignores field order and cache markers, and sees the last byte of a long text", () => {
    expect(digestOf('{"a":1,"cache_control":{},"b":2}')).toBe(digestOf('{"b":2,"a":1}'));
    const long = (end: string) => digestOf(`["${"x".repeat(70_000)}","${"y".repeat(60_000)}${end}"]`);
    expect(long("a")).not.toBe(long("b"));
  });

  it("stays as it is, because stored journals are filed under it", () => {
    expect(digestOf('{"b":[1,"é"],"a":null}')).toMatchInlineSnapshot(`"cGK3LK1xzCwAPswMOX6f-W"`);
  });
});

it.each(["12345678901234567890", "9007199254740993", "1.0", "-1.50", "1e3", "2E+2", "-0", "3"])(
  "the number %s keeps its spelling through parseExact",
  (number) => {
    for (const text of [number, `[${number}]`, `[1,${number}]`, `{"n":${number}}`, `{"n":\n${number}}`])
      expect(JSON.stringify(parseExact(text))).toBe(text.replace("\n", ""));
  },
);
