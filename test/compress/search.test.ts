import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compress } from "../../src/compress/index.ts";
import { keptLines, program, shell, shown, times, word } from "./conversation.ts";
import { decodeHits, decodeListing } from "./decode-text.ts";

const call = shell("rg -n load");
const hitsIn = (path: string, count: number) =>
  program(count).map((line, i) => `${path}:${i * 3 + 1}:${line}`);

test("hits are grouped under their file, and their text stays exact", () => {
  const view = shown(
    [...hitsIn("src/store/load.ts", 4), ...hitsIn("src/one.ts", 1), ...hitsIn("src/store/save.ts", 4)].join(
      "\n",
    ),
  );
  const lines = program(4).map((line, i) => `${i * 3 + 1}:${line}`);
  expect(view.split("\n")).toEqual([
    "src/store/load.ts:",
    ...lines,
    `src/one.ts:${lines[0]}`,
    "src/store/save.ts:",
    ...lines,
  ]);
});

test.each([
  "C:\\work\\app\\src\\load.ts",
  "docs/my notes/read me.md",
  "src/设置/加载.ts",
  "deploy/images/Dockerfile",
])("hits in %s are grouped, with or without CRLF and a byte-order mark", (path) => {
  const view = shown(`${hitsIn(path, 9).join("\n")}\n`);
  expect(view.startsWith(`${path}:\n1:`)).toBe(true);
  expect(shown(`\uFEFF${hitsIn(path, 9).join("\r\n")}\r\n`)).toBe(`\uFEFF${view}`);
});

test("context printed under a full path joins the match printed under a relative one", () => {
  const full = "/srv/ticket-109-fix/src/load.ts";
  const [a, b, c] = program(3);
  expect(shown([`${full}-7-${a}`, `src/load.ts:8:${b}`, `${full}-9-${c}`].join("\n"), { call })).toBe(
    `${full}:\n7-${a}\n8:${b}\n9-${c}`,
  );
});

test("a huge result keeps a count for each file, and a rare hit among a thousand look-alikes", () => {
  const alike = (path: string) =>
    times(500, (i) => `${path}:${i + 1}:\tawait load(fixtures[${i}], { retries: ${i} });`);
  const rare = "src/b.ts:900:\tawait load(untrusted);";
  const original = [...alike("src/a.ts"), ...alike("src/b.ts"), rare].join("\n");
  const view = shown(original, { call });
  expect(view).toContain("900:\tawait load(untrusted);");
  const kept = decodeHits(keptLines(view).join("\n")).split("\n");
  expect(original.split("\n")).toEqual(expect.arrayContaining(kept));
  const counts = [...view.matchAll(/(\d+) more hits\]/g)].map(([, count]) => Number(count));
  expect(
    counts.map((count, i) => count + kept.filter((line) => line.startsWith(`src/${"ab"[i]}`)).length),
  ).toEqual([500, 501]);
  expect(decodeHits(shown(original, { call, level: "lossless" }))).toBe(original);
});

test("a hit on a minified file keeps the stretch around the match, cut between whole characters", () => {
  const minified = `dist/app.js:1:${"😀;".repeat(3000)}loadConfig()${"😀;".repeat(3000)}`;
  const view = shown([...hitsIn("src/load.ts", 3), minified].join("\n"), {
    call: shell("grep -rn 'loadConfig' ."),
  });
  expect(view).toMatch(/characters omitted\].*loadConfig\(\).*characters omitted\]/);
  expect(view.isWellFormed()).toBe(true);
});

test("a linter's findings are grouped but never sampled", () => {
  const findings = times(
    900,
    (i) => `src/load.ts:${i + 1}:3: the name ${word(i)} shadows another in the same scope`,
  ).join("\n");
  expect(decodeHits(shown(findings))).toBe(findings);
});

test("any mix of hits, context and other lines decodes to the original", async () => {
  const path = fc.constantFrom(
    "a.go",
    "01-intro.md",
    "src/x-12-y/b.ts",
    ...times(3, (i) => `/home/dev/go/pkg/mod/example.org/lib/${word(i)}.go`),
  );
  const text = fc.oneof(
    fc.constantFrom("", "12:00:01 done", "a.go-3-x", "x:1:y", ...program(3)),
    fc.string(),
  );
  const file = fc
    .tuple(path, fc.array(fc.tuple(fc.constantFrom(":", "-", "--"), text), { maxLength: 8 }))
    .map(([name, rows]) => [
      `${name}:1:match`,
      ...rows.map(([kind, body], i) => (kind === "--" ? kind : `${name}${kind}${i + 2}${kind}${body}`)),
    ]);
  const other = fc.constantFrom(
    ["grep: vendor: Permission denied"],
    ["14:other output"],
    ["", "end"],
    ["…12 tokens truncated…"],
  );
  await fc.assert(
    fc.property(fc.array(fc.oneof(file, file, other), { minLength: 5, maxLength: 30 }), (blocks) => {
      const original = blocks.flat().join("\n");
      expect(decodeHits(shown(original, { call, level: "lossless", disabled: ["prose"] }))).toBe(original);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test("any list of paths decodes to the same paths in the same order", async () => {
  const folder = fc.constantFrom(
    "./",
    "src/",
    "/srv/checkouts/shop/backend/api/",
    "/srv/checkouts/shop/backend/db/",
    "文档/",
  );
  const name = fc.constantFrom("index.ts", "a b.md", "[id].tsx", "sub/", "x,y.csv", ".env", "Makefile");
  await fc.assert(
    fc.property(
      fc.array(fc.tuple(folder, fc.array(name, { minLength: 4, maxLength: 12 })), {
        minLength: 15,
        maxLength: 30,
      }),
      (folders) => {
        const paths = folders.flatMap(([path, names]) => names.map((it) => path + it));
        expect(decodeListing(shown(paths.join("\n"), { disabled: ["prose", "table"] }))).toEqual(paths);
      },
    ),
    { seed: 3, numRuns: 100 },
  );
});

test("a short list of paths stays whole, for the model to copy from", () => {
  expect(
    compress(times(30, (i) => `/srv/app/src/${word(i)}.ts`).join("\n"), { level: "balanced" }),
  ).toBeUndefined();
});

test("`ls -R` reads the same in one column as in several", () => {
  const listing = (block: string) => times(12, (i) => `./${word(i)}:\n${block}\n`).join("\n");
  const view = shown(listing("alpha.py\nbeta.py\ngamma.py\nomega.py"));
  expect(decodeListing(view).slice(0, 4)).toEqual(
    ["alpha", "beta", "gamma", "omega"].map((name) => `./qg/${name}.py`),
  );
  expect(shown(listing("alpha.py  gamma.py\nbeta.py\t  omega.py"))).toBe(view);
});

test("a huge listing keeps small folders whole, counts the rest, and keeps a name that the user mentions", () => {
  const paths = [...times(5000, (i) => `assets/icon-${i}.svg`), "src/main.ts", "src/util.ts"];
  const view = shown(paths.join("\n"), { userText: "Is icon-4321.svg there?" });
  expect(view).toContain("src/: main.ts util.ts");
  const [, names = "", more] = /^assets\/: (.*) \[trimtab: (\d+) more\]$/m.exec(view) ?? [];
  expect(names.split(" ").length + Number(more)).toBe(4321);
  expect(view).toContain("\nassets/icon-4321.svg\n");
});

test("in lossless mode, every path of a list stays whole", () => {
  const paths = times(300, (i) => `/srv/app/src/${word(i)}.ts`).join("\n");
  expect(shown(paths, { level: "lossless" })).toBe(paths);
});

test("`tree` keeps its nesting as indentation", () => {
  const drawn = times(12, (i) => `├── ${word(i)}\n│   ├── a.ts\n│   └── b\n│       └── c.ts`);
  expect(shown([".", ...drawn].join("\n"))).toBe(
    [".", ...times(12, (i) => `  ${word(i)}\n    a.ts\n    b\n      c.ts`)].join("\n"),
  );
});

const longListing = [
  "total 96",
  "drwxr-xr-x 12 ana  staff  384 Mar  4 09:00 .",
  ...times(12, (i) => `-rw-r--r--  1 ana  staff ${1000 + i} Mar  4 09:00 ${word(i)}  copy.txt`),
  "-rw-------  1 root staff   20 Mar  4 09:00 secret.txt",
];

test("`ls -l` states its usual mode and owner once, and every other in place", () => {
  expect(shown(longListing.join("\n"), { level: "lossless" }).split("\n")).toEqual([
    "total 96",
    "[trimtab: lines that start with a size are -rw-r--r-- 1 ana staff]",
    "drwxr-xr-x 12 ana staff 384 Mar  4 09:00 .",
    ...times(12, (i) => `${1000 + i} Mar  4 09:00 ${word(i)}  copy.txt`),
    "-rw------- 1 root staff 20 Mar  4 09:00 secret.txt",
  ]);
});

test("`ls -l` stays whole beside other output that could be taken for an entry", () => {
  const text = [...longListing, "  42 notes.txt"].join("\n");
  expect(shown(text)).toBe(text);
});

test("the tree of `npm ls` keeps each package's depth", () => {
  const drawn = times(10, (i) => [
    `├─┬ ${word(i)}@1.0.0`,
    "│ ├─┬ b@2.0.0",
    "│ │ └── c@3.0.0",
    "│ └── d@4.0.0",
  ]);
  const plain = times(10, (i) => [`  ${word(i)}@1.0.0`, "    b@2.0.0", "      c@3.0.0", "    d@4.0.0"]);
  expect(shown(["shop@1.0.0", ...drawn.flat()].join("\n"))).toBe(["shop@1.0.0", ...plain.flat()].join("\n"));
});

test.each([
  ["dates", (i) => `2026/03/${10 + i}`],
  ["dates with a month's name", (i) => `01/Mar/${1960 + i}`],
  ["calls", (i) => `open(data/part${i}.csv)`],
  ["ratios", (i) => `passed-3/${i + 3}`],
  ["networks", (i) => `10.0.0.0/${i}`],
  ["branches", (i) => `origin/${word(i)}`],
  ["keys", (i) => `user:${1000 + i}:name`],
  ["an outline", (i) => `/users/${word(i)}:\n  get\n  put\n`],
])("%s are not taken for paths", (_, line) => {
  const text = times(60, line).join("\n");
  expect(shown(text)).toBe(text);
});
