// What Trimtab adds to a request, beside a bare Worker and Portkey. docs/development.md gives the method.
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { inspect } from "./inspector.ts";
import { startPortkey } from "./portkey.ts";
import { bareScript, startFloor, startTrimtab, startWorker, type Target, TRIMTAB } from "./targets.ts";
import { median, nextTurn, post } from "./timing.ts";
import { bodyOf, history } from "./traffic.ts";
import { Upstream } from "./upstream.ts";

const KB = 1000;
const MB = 1000 * KB;
const MODES = ["lossless", "balanced"];

const { values: flags, positionals: chosen } = parseArgs({
  options: { row: { type: "string", multiple: true } },
  allowPositionals: true,
});

const upstream = await new Upstream().listen();
const rounded = (value: number): number => Number(value.toFixed(1));
const inMode = (target: Target, mode: string): Target => ({
  ...target,
  headers: { ...target.headers, "x-trimtab-mode": mode },
});

/** Prepares a target, and returns what takes its nth sample, in milliseconds. */
type Case = (target: Target) => (n: number) => Promise<number>;

const warm =
  (bytes: number): Case =>
  (target) => {
    const past = history(bytes - 4 * KB);
    return async (n) => (await post(target, await nextTurn(target, upstream, past, n))).firstByte;
  };

const firstSight: Case = (target) => async () => (await post(target, bodyOf(history(MB)))).firstByte;

const longStream: Case = (target) => async () => {
  upstream.events = 5000;
  const { lastByte } = await post(target, bodyOf(history(0)));
  upstream.events = 3;
  return lastByte;
};

const CASES: [name: string, samples: number, Case][] = [
  ["warm 10 KB", 48, warm(10 * KB)],
  ["warm 200 KB", 36, warm(200 * KB)],
  ["warm 1 MB", 24, warm(MB)],
  ["warm 10 MB", 6, warm(10 * MB)],
  ["first sight of 1 MB", 9, firstSight],
  ["5,000 events, to the last", 15, longStream],
];

async function delays(): Promise<void> {
  const rows = CASES.filter(([name]) => flags.row?.some((part) => name.includes(part)) ?? true);
  if (rows.length === 0)
    throw new Error(`--row takes part of a name: ${CASES.map(([name]) => name).join("; ")}.`);
  const trimtab = await startTrimtab(upstream.url);
  const [bare, portkey] = [await startWorker(bareScript(upstream.url)), await startPortkey(upstream.url)];
  const floor = await startFloor(upstream.url);
  const targets = [
    { url: upstream.url },
    bare,
    floor,
    portkey,
    ...MODES.map((mode) => inMode(trimtab, mode)),
  ];
  const table: Record<string, object> = {};
  try {
    for (const [name, count, prepare] of rows) {
      console.error(`${name}…`);
      const runs = targets.map((target) => ({ sample: prepare(target), times: [] as number[] }));
      // Targets take turns, so that a busy moment costs them all alike. The first third warms them up.
      for (let n = 0; n < count; n++) for (const { sample, times } of runs) times.push(await sample(n));
      const [direct = 0, ...through] = runs.map(({ times }) => median(times.slice(count / 3)));
      const [ofBare = 0, ofFloor = 0, ofPortkey = 0, ...ours] = through.map((time) => time - direct);
      table[name] = {
        bare: rounded(ofBare),
        floor: rounded(ofFloor),
        Portkey: rounded(ofPortkey),
        ...Object.fromEntries(MODES.map((mode, i) => [mode, rounded(ours[i] ?? 0)])),
        "slower mode ÷ bare": rounded(Math.max(...ours) / ofBare),
        "÷ floor": rounded(Math.max(...ours) / ofFloor),
        "÷ Portkey": rounded(Math.max(...ours) / ofPortkey),
      };
    }
  } finally {
    await Promise.all([trimtab, bare, floor, portkey].map((target) => target.stop?.()));
  }
  console.log("Milliseconds added to a direct call, by median:");
  console.table(table);
}

/** The padded Worker shows how much of the time is the local tools' handling of a large file. */
async function startUp(): Promise<void> {
  const bare = bareScript(upstream.url);
  const scripts = [bare, `${bare}//${" ".repeat(TRIMTAB.length)}`, TRIMTAB];
  const runs = scripts.map((script) => ({ script, times: [] as number[] }));
  for (let n = 0; n < 9; n++) {
    for (const { script, times } of runs) {
      const start = performance.now();
      const worker = await startWorker(script);
      await (await fetch(`${worker.url}/v1/messages`, { method: "POST" })).text();
      times.push(performance.now() - start);
      await worker.stop?.();
    }
  }
  const [plain = 0, padded = 0, ours = 0] = runs.map(({ times }) => Math.round(median(times)));
  console.log(
    `Start-up, to a first answer: ${ours - plain} ms more than the bare Worker's ${plain}, ` +
      `and ${ours - padded} more than one padded to the same size.`,
  );
}

/** The isolate's growth at the moment when the upstream has the whole request. */
async function memory(mode: string): Promise<object> {
  const gateway = await startTrimtab(upstream.url, 0);
  const [send, target] = [await inspect(gateway), inMode(gateway, mode)];
  const used = async (): Promise<number> => {
    const heap = await send<{ usedSize: number; backingStorageSize: number }>("Runtime.getHeapUsage");
    return heap.usedSize + heap.backingStorageSize;
  };
  const held = async (): Promise<number> => {
    // An idle isolate collects nothing until a request wakes it.
    const wake = setTimeout(1000).then(() => fetch(`${gateway.url}/healthz`));
    await Promise.all([send("HeapProfiler.collectGarbage"), wake]);
    return used();
  };
  const growth = async (name: string, body: Buffer): Promise<object> => {
    const before = await held();
    const times = (bytes: number): number => rounded((bytes - before) / body.length);
    let figures = {};
    upstream.onRequest = async () => {
      figures = { [`${name}, with garbage`]: times(await used()), [`${name}, held`]: times(await held()) };
    };
    await post(target, body);
    upstream.onRequest = undefined;
    return figures;
  };
  await post(target, bodyOf(history(MB)));
  const past = history(10 * MB);
  const first = await growth("first sight", bodyOf(past));
  const later = await growth("warm", await nextTurn(target, upstream, past, 0));
  await gateway.stop();
  return { ...later, ...first };
}

const PARTS: Record<string, () => Promise<void>> = {
  delays,
  "start-up": startUp,
  async memory() {
    const table: Record<string, object> = {};
    for (const mode of MODES) table[mode] = await memory(mode);
    console.log("Memory for a 10 MB request, as a multiple of its body:");
    console.table(table);
  },
};
for (const [name, run] of Object.entries(PARTS))
  if (chosen.length === 0 || chosen.includes(name)) await run();
upstream.stop();
