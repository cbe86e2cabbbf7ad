/** What a runner prints before every line, such as a CI job, its step and the date, written once for each stretch. */
import { SEVERE } from "../log/kinds.ts";
import { marker } from "../marker.ts";
import { isStatement } from "../text.ts";

const SIGN = "»";
const NOTE = marker(`from here on, ${SIGN} stands for`);
/** Where a field ends. A prefix is never cut inside a word, a number, a date or a time of day. */
const FIELD_END = /\S(?=\t)|[\]|>:](?= )|\d{4}-\d\d-\d\d(?:T(?=\d)|(?= \d\d:))/g;
const MIN_PREFIX_CHARS = 20;
const MAX_PREFIX_CHARS = 240;
const MAX_CANDIDATES = 6;
const MIN_LINES = 5;
/** A stretch must save this much beyond its note to be worth the reader's trouble. */
const MIN_SAVED_CHARS = 150;
/** Two lines of a stretch are at most this many lines apart. */
const MAX_GAP_LINES = 4;
/** A prefix is chosen by what it saves over this many lines, which keeps the time linear. */
const LOOKAHEAD_LINES = 60;

/** The starts of a line that end with a field. */
function candidatesOf(line: string): string[] {
  const start = line.slice(0, MAX_PREFIX_CHARS);
  // An indented or listed line belongs to a document, and a statement to a program.
  if (/^[\s-]/.test(start) || isStatement(start)) return [];
  const ends = [...start.matchAll(FIELD_END)].map((match) => match.index + match[0].length);
  return ends
    .filter((end) => end >= MIN_PREFIX_CHARS)
    .slice(0, MAX_CANDIDATES)
    .map((end) => start.slice(0, end));
}

/** The lines from `start` on that have a prefix, up to a long gap or to `limit`. */
function stretchOf(lines: readonly string[], prefix: string, start: number, limit: number): number[] {
  const found = [start];
  // The field has to end there in the other lines too. After a date, the time follows at once.
  const whole = /\dT$/.test(prefix) ? prefix : (lines[start] as string).slice(0, prefix.length + 1);
  for (let at = start + 1; at < limit && at - (found.at(-1) as number) <= MAX_GAP_LINES; at++)
    if (lines[at]?.startsWith(whole)) found.push(at);
  return found;
}

function bestPrefixAt(lines: readonly string[], start: number): string | undefined {
  let best: { prefix: string; savedPerLine: number } | undefined;
  for (const prefix of candidatesOf(lines[start] as string)) {
    const found = stretchOf(lines, prefix, start, Math.min(lines.length, start + LOOKAHEAD_LINES));
    const saved = (found.length - 1) * (prefix.length - SIGN.length) - NOTE.length;
    // A word of failure has to stay on its own line.
    if (found.length < MIN_LINES || SEVERE.test(prefix)) break;
    const savedPerLine = saved / ((found.at(-1) as number) - start + 1);
    if (saved >= MIN_SAVED_CHARS && savedPerLine > (best?.savedPerLine ?? 0)) best = { prefix, savedPerLine };
  }
  return best?.prefix;
}

export function withoutLineStarts(lines: readonly string[]): readonly string[] {
  if (lines.some((line) => line.startsWith(SIGN) || line.startsWith(NOTE))) return lines;
  const shown = [...lines];
  let current: string | undefined;
  for (let at = 0; at < lines.length; at++) {
    const prefix = bestPrefixAt(lines, at);
    if (prefix === undefined) continue;
    const found = stretchOf(lines, prefix, at, lines.length);
    for (const index of found) shown[index] = SIGN + (lines[index] as string).slice(prefix.length);
    if (prefix !== current) shown[at] = `${NOTE} ${prefix}\n${shown[at]}`;
    current = prefix;
    at = found.at(-1) as number;
  }
  return shown;
}
