import { tally } from "../rows/column.ts";
import { hasWords } from "../text.ts";
import type { Compressor, Source } from "../types.ts";
import { isTelling, type Line, linesOf } from "./lines.ts";
import { findRuns, type Reading, type Run } from "./runs.ts";
import { nameOf, printedNumberOf, referenceTo } from "./wording.ts";

/** A longer line is too dear to show only as a landmark. */
const MAX_LANDMARK_CHARS = 200;
/** A reference must replace this many times its own length: following it takes the model some effort. */
const MIN_GAIN = 2;
const STAGE_LINES = 30;

/** Shrinks a run so that its first and last worded lines stay in view, as context and as landmarks. */
function withoutLandmarks(run: Run, lines: readonly Line[]): Run {
  const bodies = lines.slice(run.start, run.start + run.length).map((line) => line.body);
  const reach = (inward: string[]): number => {
    const at = inward.findIndex(hasWords);
    return at + ((inward[at]?.length ?? 0) > MAX_LANDMARK_CHARS ? 0 : 1);
  };
  // Only a line in view tells whether a search printed these as matches or as their context.
  const isHit = /[:-]/.test(lines[run.start]?.frame ?? "");
  const head = Math.max(reach(bodies), isHit ? 1 : 0);
  const length = run.length - head - reach(bodies.toReversed());
  return { ...run, start: run.start + head, from: run.from + head, length };
}

/** Where only this result has line numbers, the model wanted them: one line stays every so often to count from. */
function inStages(run: Run, lines: readonly Line[]): Run[] {
  const gainsNumbers =
    lines[run.start]?.number !== undefined && run.reading.lines[run.from]?.number === undefined;
  if (!gainsNumbers) return [run];
  const stages: Run[] = [];
  for (let done = 0, end = 0; done < run.length; done = end + 1) {
    end = run.length - done < 1.5 * STAGE_LINES ? run.length : done + STAGE_LINES;
    while (end < run.length && !isTelling(lines[run.start + end] as Line)) end++;
    stages.push({ ...run, start: run.start + done, from: run.from + done, length: end - done });
  }
  return stages;
}

const bodyCounts = new WeakMap<Reading, Map<string, number>>();

/**
 * A model cannot count to a line that has no number. So such a run begins after a line that stays in view and
 * that the source has only once. `sharedFrom` is where the text starts to agree with the source.
 */
function anchored(run: Run, sharedFrom: number): Run {
  if (run.length < 1 || run.from === 0 || printedNumberOf(run) !== undefined) return run;
  const { reading } = run;
  const counts = bodyCounts.get(reading) ?? tally(reading.lines.map(({ body }) => body));
  bodyCounts.set(reading, counts);
  const isAnchor = (line: Line): boolean => hasWords(line.body) && counts.get(line.body) === 1;
  let skipped = run.start > sharedFrom ? 0 : 1;
  while (skipped < run.length && !isAnchor(reading.lines[run.from + skipped - 1] as Line)) skipped++;
  return { ...run, start: run.start + skipped, from: run.from + skipped, length: run.length - skipped };
}

/** Replaces runs of lines that are already in the request with a reference to them. */
export const repeats: Compressor = {
  name: "repeats",
  compress(original, context) {
    if (!context.earlier?.length) return undefined;
    const lines = linesOf(original);
    const runs = findRuns(lines, context.earlier);
    if (runs.length === 0) return undefined;
    const raw = original.split("\n");
    const parts: string[] = [];
    const names = new Map<Source, string>();
    const used = new Set<string>();
    let done = 0;
    for (const run of runs.flatMap((found) =>
      inStages(withoutLandmarks(found, lines), lines).map((stage) => anchored(stage, found.start)),
    )) {
      if (run.length < 1) continue;
      const { source } = run.reading;
      const name = names.get(source) ?? nameOf(source, context);
      if (name === undefined) continue;
      names.set(source, name);
      const reference = referenceTo(run, lines[run.start] as Line, name);
      if (raw.slice(run.start, run.start + run.length).join("\n").length < MIN_GAIN * reference.length)
        continue;
      if (run.start > done) parts.push(raw.slice(done, run.start).join("\n"));
      parts.push(reference);
      done = run.start + run.length;
      used.add(source.id);
    }
    if (used.size === 0) return undefined;
    return { loss: "none", text: [...parts, ...raw.slice(done)].join("\n"), dependsOn: [...used] };
  },
};
