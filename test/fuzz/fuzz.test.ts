import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/scratch.ts";
import { TARGETS } from "./targets.ts";

// `npm run fuzz` runs many more, from a new seed. A failure names the seed that replays it first.
const cases = Number(process.env.TRIMTAB_FUZZ_CASES ?? 300);
const seed = Number(process.env.TRIMTAB_FUZZ_SEED ?? 1);
/** Cases take milliseconds. This only ends one that hangs. */
const HANG_MS = 20_000;
/** What an isolate has. */
const resourceLimits = { maxOldGenerationSizeMb: 128 };

it.each(Object.keys(TARGETS))("damaged input does not break %s", { timeout: 0 }, async (name) => {
  const progress = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { name, seed, cases, progress, folder: scratchFolder() };
  const worker = new Worker(new URL("worker.ts", import.meta.url), {
    workerData,
    resourceLimits,
    execArgv: [],
  });
  let last = -1;
  const watchdog = setInterval(() => {
    if (last === progress[0]) worker.terminate();
    last = progress[0];
  }, HANG_MS);
  const error = await once(worker, "exit").then(
    () => "it hung",
    ({ stack }) => stack,
  );
  clearInterval(watchdog);
  expect(progress[0], `TRIMTAB_FUZZ_SEED=${seed + progress[0]}: ${error}`).toBe(cases);
});
