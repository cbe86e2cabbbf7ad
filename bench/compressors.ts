/** Throughput of each compressor on generated input, through `compress()` and so with token counting. */
import { hash } from "node:crypto";
import { compress, fingerprintsOf } from "../src/compress/index.ts";
import { type CallContext, COMPRESSOR_NAMES, type CompressorName } from "../src/compress/types.ts";
import { countTokens } from "../src/tokens/index.ts";

const SIZE = 200_000;
const RUNS = 25;
const WORDS =
  "order cart price stock user session token cache queue batch report invoice refund address".split(" ");

const word = (i: number): string =>
  WORDS[hash("md5", String(i), "buffer").readUInt16BE() % WORDS.length] as string;
const statement = (i: number): string =>
  `  const ${word(i)}${i} = await load(${word(i + 1)}, "${word(i + 2)}");`;
const sentence = (i: number): string =>
  `The ${word(i)} keeps its ${word(i + 1)} until the ${word(i + 2)} has a ${word(i + 3)}.`;
const routine = (i: number): string =>
  `export async function ${word(i)}${i}(id: string) {\n${[1, 2, 3, 4, 5, 6, 7, 8].map((n) => statement(8 * i + n)).join("\n")}\n}`;

function fill(size: number, make: (i: number) => string, separator = "\n"): string {
  const parts: string[] = [];
  for (let chars = 0; chars < size; chars += (parts.at(-1)?.length ?? 0) + 1) parts.push(make(parts.length));
  return parts.join(separator);
}

function change(i: number): string {
  const path = i % 4 ? `src/${word(i)}${i}.ts` : `packages/${word(i)}${i}/yarn.lock`;
  const lines = Array.from({ length: 40 }, (_, n) => `+${statement(i + n)}`);
  return [
    `diff --git a/${path} b/${path}`,
    "index 1..2",
    `--- a/${path}`,
    `+++ b/${path}`,
    "@@ -0,0 +1,40 @@",
    ...lines,
  ].join("\n");
}

type Sample = { text: string } & Partial<CallContext>;
const call = { name: "Read", input: { file_path: "src/shop.ts" } };

const SAMPLES: Record<CompressorName, (size: number) => Sample> = {
  repeats(size) {
    const before = fill(size, routine);
    const fingerprints = fingerprintsOf(before);
    const earlier = [
      {
        id: "1",
        kind: "result" as const,
        fingerprints,
        call: () => call,
        callsSince: () => [],
        text: () => before,
      },
    ];
    return { text: before.replaceAll("00 = await", "00 ="), call, earlier };
  },
  search: (size) => ({
    text: fill(size, (i) => `src/shop/${word(i >> 4)}/${word(i >> 3)}.ts:${i}:${statement(i)}`),
  }),
  json: (size) => ({
    text: `[${fill(size, (i) => JSON.stringify({ id: i, name: word(i), price: i % 97, owner: { team: word(i % 5) } }, null, 2), ",")}]`,
  }),
  log: (size) => ({
    text: fill(
      size,
      (i) =>
        `${new Date(i * 700).toISOString()} ${i % 50 ? "INFO" : "WARN"} served /${word(i)}/${i} in ${i % 90}ms`,
    ),
  }),
  diff: (size) => ({ text: fill(size, change) }),
  html: (size) => ({
    text: `<!doctype html><html><body><main>${fill(size, (i) => `<div class="card c${i}"><p>${sentence(i)} <a href="/${word(i)}">More</a></p></div>`)}</main></body></html>`,
  }),
  table: (size) => ({
    text: `id,name,stock,price,sold\n${fill(size, (i) => `${i},${word(i)},${i % 89},${(i % 997) / 10},${(i * 7919) % 99991}`)}`,
    userText: "Why is order 1234 late?",
  }),
  source: (size) => ({ text: fill(size, routine), call, level: "aggressive" }),
  prose: (size) => ({
    text: fill(
      size,
      (i) => [0, 1, 2, 3, 4].map((n) => sentence((i % 3 ? i : 0) * 20 + 4 * n)).join(" "),
      "\n\n",
    ),
  }),
  blob: (size) => ({ text: fill(size, (i) => hash("sha384", String(i), "base64"), "") }),
};

function fastest(work: () => unknown): number {
  const durations = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return Math.min(...durations);
}

function measure(name: CompressorName, size: number): { ms: number; countingMs: number; removed: number } {
  const { text, ...settings } = SAMPLES[name](size);
  const context: CallContext = { level: "balanced", ...settings };
  const view = compress(text, context);
  if (view?.compressor !== name)
    throw new Error(`The ${name} sample went to ${view?.compressor ?? "no compressor"}.`);
  return {
    ms: fastest(() => compress(text, context)),
    countingMs: fastest(() => countTokens(text)),
    removed: 1 - view.tokensAfter / view.tokensBefore,
  };
}

const rounded = (value: number): number => Number(value.toFixed(1));
const rows = COMPRESSOR_NAMES.map((name) => {
  const [whole, quarter] = [measure(name, SIZE), measure(name, SIZE / 4)];
  const row = {
    "MB/s": rounded(SIZE / 1000 / whole.ms),
    "× counting alone": rounded(whole.ms / whole.countingMs),
    "× a quarter of the input": rounded(whole.ms / quarter.ms),
    "% removed": Math.round(100 * whole.removed),
  };
  return [name, row];
});
console.table(Object.fromEntries(rows));
