import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { Tiktoken } from "js-tiktoken/lite";
import o200k from "js-tiktoken/ranks/o200k_base";
import { expect, test } from "vitest";
import { countTokens } from "../../src/tokens/index.ts";

const reference = new Tiktoken(o200k);
const expected = (text) => reference.encode(text, [], []).length;

test.each(["LICENSE", "package.json", "src/tokens/pieces.ts"])(
  "%s counts as it does in js-tiktoken",
  (path) => {
    const text = readFileSync(path, "utf8");
    expect(countTokens(text)).toBe(expected(text));
  },
);

test("any mix of scripts, cases, contractions and spaces counts as it does in js-tiktoken", async () => {
  const fragment = fc.oneof(
    fc.constantFrom(..."aAzZ'sStTrReEvVlLdDmM019 \t\r\n/.-_{\"éÉǅʰ中文ก\u0e31\u0301٣½😀\u00a0\u3000\ufeff"),
    fc.constantFrom("'ll", "'RE", " the", "HTTPServer", "  ", "\r\n", "\ud800", "<|endoftext|>", "Привет"),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  await fc.assert(
    fc.property(fc.array(fragment, { maxLength: 30, size: "max" }), (fragments) => {
      const text = fragments.join("");
      expect(countTokens(text)).toBe(expected(text));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a text larger than the shared buffer counts as the sum of its lines", () => {
  const line = "Größe 12345: 中文 don't\n";
  expect(countTokens(line.repeat(20_000))).toBe(expected(line) * 20_000);
});

test.each(["a", " ", "=", "中"])(
  "a long run of %j is counted in parts, close to the true rate",
  (character) => {
    const rate = expected(character.repeat(256)) / 256;
    expect(countTokens(character.repeat(100_000)) / 100_000 / rate).toBeCloseTo(1, 1);
  },
);
