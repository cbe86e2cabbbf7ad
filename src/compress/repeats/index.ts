import { groupBy } from "../../portable.ts";
import { describeCall } from "../call.ts";
import { marker } from "../marker.ts";
import type { Compressor, Source } from "../types.ts";
import { isTelling, type Line, linesOf } from "./lines.ts";
import { findRuns, type Reading, type Run } from "./runs.ts";

/** A longer line is too dear to show only as a landmark. */
const MAX_LANDMARK_CHARS = 200;
/** A reference must replace this many times its own length: following it takes the model some effort. */
const MIN_GAIN = 2;
const STAGE_LINES = 30;
const CALL_ID_TAIL = 6;

/** Shrinks a run so that its first and last worded lines stay in view, as context and as landmarks. */
function withoutLandmarks(run: Run, lines: readonly Line[]): Run {
  const bodies = lines.slice(run.start, run.start + run.length).map((line) => line.body);
  const reach = (inward: string[]): number => {
    const at = inward.findIndex((body) => /[\p{L}\p{N}]/u.test(body));
    return at + ((inward[at]?.length ?? 0) > MAX_LANDMARK_CHARS ? 0 : 1);
  };
  const head = reach(bodies);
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

const ambiguousNumbers = new WeakMap<Reading, Set<number | undefined>>();

/** Numbers that a source prints more than once, as it does when it shows several files. */
function ambiguousIn(reading: Reading): Set<number | undefined> {
  let ambiguous = ambiguousNumbers.get(reading);
  if (!ambiguous) {
    const groups = groupBy(reading.lines, (line) => line.number);
    ambiguous = new Set([...groups].filter(([, lines]) => lines.length > 1).map(([number]) => number));
    ambiguousNumbers.set(reading, ambiguous);
  }
  return ambiguous;
}

function range(first: number, last: number): string {
  return first === last ? `line ${first}` : `lines ${first}-${last}`;
}

/** The numbers printed in the source where they are unambiguous, else a count from its first line. */
function placeOf({ reading, from, length }: Run): string {
  const lines = reading.lines.slice(from, from + length);
  const first = lines[0] as Line;
  const start = first.number;
  if (start !== undefined && lines.every((line, i) => line.number === start + i))
    if (!ambiguousIn(reading).has(start)) return range(start, start + length - 1);
  const side = reading.isNewSide ? "the new side of " : "";
  const part = reading.source.kind === "result" ? "output" : "input";
  return `${side}${part} ${range(first.position, (lines.at(-1) as Line).position)}`;
}

function nameOf(source: Source): string {
  const { callId } = source;
  const id = callId.length > CALL_ID_TAIL + 4 ? `…${callId.slice(-CALL_ID_TAIL)}` : callId;
  return `${describeCall(source.call())}${id && ` (call ${id})`}`;
}

/** Replaces runs of lines that are already in the request with a reference to them. */
export const repeats: Compressor = {
  name: "repeats",
  compress(original, { earlier }) {
    if (!earlier?.length) return undefined;
    const lines = linesOf(original);
    const raw = original.split("\n");
    const parts: string[] = [];
    const used = new Set<string>();
    let previous: Source | undefined;
    let done = 0;
    for (const run of findRuns(lines, earlier).flatMap((found) =>
      inStages(withoutLandmarks(found, lines), lines),
    )) {
      if (run.length < 1) continue;
      const { source } = run.reading;
      const { number } = lines[run.start] as Line;
      const count = run.length === 1 ? "1 line" : `${run.length} lines`;
      const these = number === undefined ? count : range(number, number + run.length - 1);
      const call = source === previous ? "that call" : nameOf(source);
      const reference = marker(`${these} same as ${placeOf(run)} of ${call}`);
      if (raw.slice(run.start, run.start + run.length).join("\n").length < MIN_GAIN * reference.length)
        continue;
      if (run.start > done) parts.push(raw.slice(done, run.start).join("\n"));
      parts.push(reference);
      done = run.start + run.length;
      previous = source;
      used.add(source.id);
    }
    if (used.size === 0) return undefined;
    return { loss: "none", text: [...parts, ...raw.slice(done)].join("\n"), dependsOn: [...used] };
  },
};
