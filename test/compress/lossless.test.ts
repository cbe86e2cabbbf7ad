import * as fc from "fast-check";
import { expect, test } from "vitest";
import { numbered, program, shell, source, times, word } from "./conversation.ts";
import { provenView } from "./round-trip.ts";

const FOLDER = "/srv/checkouts/shop/services/billing/";
const name = fc.nat(40).map(word);
const phrase = fc.oneof(
  fc.array(name, { minLength: 1, maxLength: 4 }).map((words) => words.join(" ")),
  fc.constantFrom(
    "up to date",
    "naïve 日本語 🎉",
    "12.400",
    "2026/03/01",
    "$& $1",
    "…/x",
    "» y",
    "*1",
    "[a]",
  ),
);
const many = (item) => fc.array(item, { minLength: 8, maxLength: 30 });
const grid = many(fc.tuple(name, fc.constant("always-the-same"), phrase, fc.nat(9999))).map((rows) => [
  ["NAME", "STAGE", "LAST NOTE", "SIZE"],
  ...rows,
]);
const pad = (cells) => cells.map((cell) => String(cell).padEnd(28));
const sentence = (i) => `The ${word(i)} keeps its ${word(i + 1)} until the ${word(i + 2)} has gone.`;

/** The lines of each kind of output that has a lossless view. */
const KINDS = {
  csv: grid.map((rows) => rows.map((cells) => cells.join(","))),
  aligned: grid.map((rows) => rows.map((cells) => pad(cells).join("").trimEnd())),
  boxed: grid.map((rows) =>
    rows.map((cells) => `| ${pad(cells).join(" | ")} |`).toSpliced(1, 0, "|---|---|---|---|"),
  ),
  json: many(fc.record({ id: fc.nat(), note: phrase, tags: fc.array(phrase, { maxLength: 2 }) })).map(
    (rows) => JSON.stringify({ rows }, null, 2).split("\n"),
  ),
  envelope: many(phrase).map((lines) => [JSON.stringify({ output: [...lines, ...program(12)].join("\n") })]),
  hits: many(fc.tuple(fc.nat(2), phrase)).map((hits) =>
    hits.map(([file, text], i) => `${FOLDER}${word(file)}.go:${i + 1}:${text}`),
  ),
  ci: many(phrase).map((lines) =>
    lines.map((text, i) => `test\tRun step ${i >> 4}\t2026-03-01T10:00:${10 + i}.1Z ${text}`),
  ),
  du: many(name).map((names) => [...names, ...times(12, word)].map((it, i) => `${i}K\t${FOLDER}${it}`)),
  runs: many(fc.tuple(phrase, fc.nat(6))).map((runs) =>
    runs.flatMap(([text, copies]) => times(copies, () => `09:00:00 \x1b[32mINFO\x1b[0m retrying ${text}`)),
  ),
  listing: many(name).map((names) =>
    names.map((it, i) => `-rw-r--r--  1 ana  staff ${1000 + i} Mar  4 09:00 ${it}`),
  ),
  tree: many(name).map((names) => [
    ".",
    ...names.flatMap((it) => [`├── ${it}`, "│   ├── a.ts", "│   └── b.ts"]),
  ]),
  diff: many(name).map((names) =>
    names.flatMap((it) => [
      `diff --git a/${it} b/${it}`,
      "index 1..2",
      `--- a/${it}`,
      `+++ b/${it}`,
      "@@ -1 +1 @@",
      "-a",
      "+b",
    ]),
  ),
  snapshot: many(phrase).map((texts) =>
    texts.map((text, i) => `uid=1_${i} ${i % 2 ? "link" : "StaticText"} "${text}"`),
  ),
  prose: many(fc.nat(3)).map((chunks) =>
    chunks.map((from) => times(6, (i) => sentence(9 * from + i)).join(" ")),
  ),
  numbered: many(phrase).map((lines) => numbered(lines, 95, "\t").split("\n")),
};
const stray = fc.constantFrom(
  "",
  "... 12 lines truncated ...",
  "a-row-that-is-far-too-long-for-its-columns 1 2",
  "7,x",
  "Total: 3",
);

test.each(Object.entries(KINDS))("any lossless view of %s decodes to its original", async (_, kind) => {
  let views = 0;
  const damage = fc.array(fc.tuple(fc.nat(40), stray), { maxLength: 2 });
  await fc.assert(
    fc.property(
      kind,
      damage,
      fc.constantFrom("\n", "\r\n"),
      fc.boolean(),
      (lines, strays, ending, isEnded) => {
        const damaged = strays.reduce((all, [at, line]) => all.toSpliced(at, 0, line), lines);
        if (provenView(damaged.join(ending) + (isEnded ? ending : ""))) views++;
      },
    ),
    { seed: 15, numRuns: 40 },
  );
  expect(views).toBeGreaterThan(8);
});

test("any output that repeats part of an earlier view decodes to its original", async () => {
  const call = shell("./report.sh");
  let references = 0;
  await fc.assert(
    fc.property(fc.oneof(...Object.values(KINDS)), fc.nat(30), stray, (lines, at, added) => {
      const result = provenView(lines.join("\n"))?.text ?? lines.join("\n");
      const context = { earlier: [source("c1", call, result)] };
      const view = provenView(lines.toSpliced(at, 0, added).join("\n"), context, [{ ...call, result }, call]);
      if (view?.dependsOn.length) references++;
    }),
    { seed: 16, numRuns: 80 },
  );
  expect(references).toBeGreaterThan(20);
});
