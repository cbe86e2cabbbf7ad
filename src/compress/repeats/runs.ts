import type { Source } from "../types.ts";
import { fingerprintOf, isTelling, type Line, linesOf, newSideOf } from "./lines.ts";

/** One way to read a source: as it stands, or as the file that its patch produces. */
export interface Reading {
  source: Source;
  /** Which of a call's arguments the lines are, such as `new_string`. A result has none. */
  argument: string | undefined;
  lines: Line[];
  isNewSide: boolean;
}

/** `length` lines of the result, from index `start`, equal those of the reading from index `from`. */
export interface Run {
  start: number;
  length: number;
  reading: Reading;
  from: number;
  chars: number;
}

type Place = [reading: Reading, index: number];

/** No reference is shorter than this, so no shorter run is worth one. */
const MIN_RUN_CHARS = 200;
// These three keep the work linear, however long and repetitive the conversation.
const MAX_SOURCES = 24;
const MAX_SOURCE_CHARS = 4_000_000;
const MAX_PLACES_PER_LINE = 16;
const SIEVE_MASK = 2 ** 14 - 1;

function sharedChars(
  fingerprints: Uint32Array,
  charsBy: ReadonlyMap<number, number>,
  sieve: Uint8Array,
): number {
  let shared = 0;
  for (let i = 0; i < fingerprints.length; i++) {
    const fingerprint = fingerprints[i] as number;
    if (sieve[fingerprint & SIEVE_MASK]) shared += charsBy.get(fingerprint) ?? 0;
  }
  return shared;
}

/** The sources that share the most text with the lines, best first. */
function likelySources(lines: readonly Line[], earlier: readonly Source[]): Source[] {
  const charsBy = new Map<number, number>();
  for (const line of lines) if (isTelling(line)) charsBy.set(fingerprintOf(line), line.body.length);
  // Nearly every fingerprint is a miss, and this settles most of them without a look-up.
  const sieve = new Uint8Array(SIEVE_MASK + 1);
  for (const fingerprint of charsBy.keys()) sieve[fingerprint & SIEVE_MASK] = 1;
  const likely: { source: Source; shared: number }[] = [];
  for (const source of earlier) {
    const shared = sharedChars(source.fingerprints, charsBy, sieve);
    if (shared >= MIN_RUN_CHARS / 2) likely.push({ source, shared });
  }
  return likely
    .reverse()
    .sort((a, b) => b.shared - a.shared)
    .slice(0, MAX_SOURCES)
    .map(({ source }) => source);
}

/** The strings among a call's arguments, each with its path there. */
function argumentsIn(value: unknown, path: string): [argument: string, text: string][] {
  if (typeof value === "string") return [[path || "input", value]];
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, child]) => argumentsIn(child, path ? `${path}.${key}` : key));
}

function readingsOf(source: Source): Reading[] {
  const texts =
    source.kind === "result" ? [[undefined, source.text()] as const] : argumentsIn(source.call().input, "");
  return texts.flatMap(([argument, text]) => {
    const lines = linesOf(text);
    return [
      { source, argument, lines, isNewSide: false },
      { source, argument, lines: newSideOf(text, lines), isNewSide: true },
    ];
  });
}

function placesOf(lines: readonly Line[], sources: readonly Source[]): Map<string, Place[]> {
  const places = new Map<string, Place[]>();
  for (const line of lines) if (isTelling(line)) places.set(line.body, []);
  let chars = 0;
  for (const source of sources) {
    if (chars > MAX_SOURCE_CHARS) break;
    for (const reading of readingsOf(source))
      reading.lines.forEach((line, index) => {
        chars += line.body.length + 1;
        const found = places.get(line.body);
        if (found && found.length < MAX_PLACES_PER_LINE) found.push([reading, index]);
      });
  }
  return places;
}

/** The run through the line at `seed`, reaching back no further than `floor`. */
function grow(lines: readonly Line[], seed: number, floor: number, [reading, at]: Place): Run {
  const origin = lines[seed] as Line;
  let chars = 0;
  const take = (offset: number): boolean => {
    const line = lines[seed + offset];
    if (!line || line.body !== reading.lines[at + offset]?.body || line.frame !== origin.frame) return false;
    if (origin.number !== undefined && line.number !== origin.number + offset) return false;
    chars += line.body.length + (line.number === undefined ? 1 : 8);
    return true;
  };
  let after = 0;
  while (take(after)) after++;
  let before = 0;
  while (seed - before > floor && take(-before - 1)) before++;
  return { start: seed - before, length: before + after, reading, from: at - before, chars };
}

/** Runs of lines that the model has already seen, in order and without overlap. */
export function findRuns(lines: readonly Line[], earlier: readonly Source[]): Run[] {
  const sources = likelySources(lines, earlier);
  if (sources.length === 0) return [];
  const places = placesOf(lines, sources);
  const runs: Run[] = [];
  let floor = 0;
  for (let seed = 0; seed < lines.length; seed = Math.max(seed + 1, floor)) {
    let best: Run | undefined;
    for (const place of places.get((lines[seed] as Line).body) ?? []) {
      const run = grow(lines, seed, floor, place);
      if (run.chars > (best?.chars ?? MIN_RUN_CHARS)) best = run;
    }
    if (!best) continue;
    runs.push(best);
    floor = best.start + best.length;
  }
  return runs;
}
