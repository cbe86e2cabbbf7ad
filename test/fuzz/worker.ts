// Runs one target in a thread of its own, which the test can cap and stop.
import { workerData } from "node:worker_threads";
import { randomFrom } from "./mutate.ts";
import { TARGETS } from "./targets.ts";

const { name, seed, cases, folder, progress } = workerData;
for (; progress[0] < cases; progress[0]++) await TARGETS[name](randomFrom(seed + progress[0]), folder);
