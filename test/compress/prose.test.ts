import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { prose } from "../../src/compress/prose/index.ts";
import { decodePassages } from "./decode-text.ts";

const TOPICS =
  "harbour orchard library bakery foundry theatre station market garden museum chapel brewery".split(" ");
const about = (topic) =>
  `The ${topic} was a busy place in those years, and people came from far away to see it.`;
const viewOf = (text, context = {}) => prose.compress(text, { level: "balanced", ...context });

describe("duplicate passages", () => {
  test("the overlap of two chunks becomes a pointer, and each chunk keeps its label", () => {
    const chunk = (label, from) =>
      `Source: ${label}\n${TOPICS.slice(from, from + 5)
        .map(about)
        .join(" ")}`;
    expect(viewOf(`${chunk("a.md", 0)}\n\n${chunk("b.md", 2)}`)).toEqual({
      loss: "none",
      text: `${chunk("a.md", 0)}\n\nSource: b.md\n[trimtab: the same passage as above, from "The library was a busy place in those ye…" to "…oundry was a busy place in those years, and people came from far away to see it."] ${about("theatre")} ${about("station")}`,
    });
  });

  test("are found in text without spaces", () => {
    const passage = Array.from(
      { length: 12 },
      (_, at) => `第${at}步是把水烧开之后再慢慢地加入茶叶并且等待片刻。`,
    ).join("");
    expect(viewOf(`${passage}\n\n${passage}\n`).text).toMatch(/。\n\n\[trimtab: the same passage .*\]\n$/);
  });

  test("code stays, however often it is repeated", () => {
    const code = `\`\`\`\n${TOPICS.map(about).join("\n")}\n\`\`\`\n`;
    expect(viewOf(code + code)).toBeUndefined();
  });

  test("following each pointer gives back the original's sentences", async () => {
    const run = fc.tuple(fc.nat(8), fc.integer({ min: 2, max: 6 }));
    const split = (text) => text.match(/\[trimtab.*?\]|The .*?\./g);
    await fc.assert(
      fc.property(fc.array(run, { minLength: 4 }), (runs) => {
        const original = runs
          .map(([from, count]) =>
            TOPICS.slice(from, from + count)
              .map(about)
              .join(" "),
          )
          .join("\n\n");
        const view = viewOf(original);
        fc.pre(view !== undefined);
        expect(split(decodePassages(view.text))).toEqual(split(original));
      }),
      { seed: 19, numRuns: 100 },
    );
  });
});

describe("selecting sentences", () => {
  const filler = ["old", "new", "upper", "lower", "far"].flatMap((side) =>
    TOPICS.map((topic) => about(`${side} ${topic}`)),
  );
  const context = { level: "aggressive", userText: "When does the ferry sail?" };
  const documentWith = (sentence) =>
    ["The ferry sails at dawn.", ...filler.toSpliced(30, 0, sentence)].join(" ");

  test.each([
    ["a number", "The walls are 40 feet high."],
    ["a number in words", "The walls are forty feet high."],
    ["a negation", "The well isn't safe."],
    ["an identifier", "The gate is called north_gate."],
    ["an order", "Bring a coat."],
    ["an obligation", "The door must stay shut."],
    ["another language", "Die Tür bleibt zu."],
  ])("keeps what is relevant, and a sentence with %s", (_, sentence) => {
    const original = documentWith(sentence);
    const view = viewOf(original, context);
    const kept = view.text.split("[…]").map((piece) => piece.trim());
    expect(view.omitted).toEqual(["59 of 62 sentences"]);
    expect(kept).toEqual([`The ferry sails at dawn. ${filler[0]}`, sentence, ""]);
  });

  test("keeps the sentence that a kept one refers back to", () => {
    expect(viewOf(documentWith("It closed in 1950."), context).text).toContain(
      `${filler[29]} It closed in 1950.`,
    );
  });

  test("happens only in aggressive mode, and only when something matches the question", () => {
    expect(viewOf(documentWith("Bring a coat."), { ...context, level: "balanced" })).toBeUndefined();
    expect(viewOf(documentWith("Bring a coat."), { ...context, userText: "Summarise." })).toBeUndefined();
  });
});
