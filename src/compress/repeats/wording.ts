/** How a reference names its source. It uses only what the model can see: tools, arguments and printed numbers. */
import { groupBy } from "../../portable.ts";
import { commandOf, describeCall } from "../call.ts";
import { counted, marker } from "../marker.ts";
import type { Call, CallContext, Source } from "../types.ts";
import type { Line } from "./lines.ts";
import type { Reading, Run } from "./runs.ts";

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

/** The number that the source prints before a run, if that finds the run. */
export function printedNumberOf({ reading, from, length }: Run): number | undefined {
  const start = reading.lines[from]?.number;
  if (start === undefined || ambiguousIn(reading).has(start)) return undefined;
  return reading.lines.slice(from, from + length).every((line, i) => line.number === start + i)
    ? start
    : undefined;
}

function range(first: number, count: number): string {
  return count === 1 ? `line ${first}` : `lines ${first}-${first + count - 1}`;
}

/** A model can count back over this many calls that look alike. */
const MAX_RANK = 9;
const PATCHED_FILE = /^\*\*\* (?:Add|Update) File: (.{1,400})/m;

/** An editor tool goes by its verb too. A patch has no argument for its path, and goes by its first file. */
function labelOf(call: Call): string {
  const { command: verb, path: edited } = Object(call.input) as Record<string, unknown>;
  if (typeof verb === "string" && commandOf(call) === undefined)
    return describeCall({ name: `${call.name} ${verb}`, input: { path: edited } });
  const label = describeCall(call);
  if (label !== call.name) return label;
  const patch = typeof call.input === "string" ? call.input : Object.values(call.input ?? {})[0];
  const path = typeof patch === "string" ? PATCHED_FILE.exec(patch)?.[1] : undefined;
  return path ? describeCall({ name: call.name, input: { path } }) : label;
}

/**
 * Calls that look alike are counted back from this one, which stays true however the conversation goes on.
 * There is no name for one that lies too far back among them.
 */
export function nameOf(source: Source, { call }: CallContext): string | undefined {
  if (source.kind === "arguments" && source.call() === call) return "this call";
  const label = labelOf(source.call());
  const rank = 1 + source.callsSince().filter((later) => labelOf(later) === label).length;
  if (rank > MAX_RANK) return undefined;
  return `the ${rank === 1 ? "previous" : `${rank}${["nd", "rd"][rank - 2] ?? "th"}-last earlier`} ${label}`;
}

/** The reference that replaces a run. Where the source has no numbers to cite, the line above it marks the place. */
export function referenceTo(run: Run, first: Line, sourceName: string): string {
  const { reading, from, length } = run;
  const these = first.number === undefined ? counted(length, "line") : range(first.number, length);
  const printed = printedNumberOf(run);
  const unnumbered = from === 0 ? "at the start of" : "after the line above in";
  const place = printed === undefined ? unnumbered : `${range(printed, length)} of`;
  const side = reading.isNewSide ? "the new side of " : "";
  const part = reading.argument === undefined ? "" : `the ${reading.argument} of `;
  return marker(`${these} same as ${place} ${side}${part}${sourceName}`);
}
