/** A line, apart from the number that a tool printed before it and from its line ending. */
export interface Line {
  body: string;
  /** The printed line number. */
  number: number | undefined;
  /** What stands around the body, less the digits. A run's lines all share it, so it can be left out. */
  frame: string;
}

interface Gutter {
  number: number;
  /** What stands between the number and the body. */
  mark: string;
  width: number;
}

/** The first that fits is taken. */
const GUTTER_MARKS = ["\t", "→", ":", "-", " | ", " |", "| ", "|"];
const MAX_PADDING = 8;
const MAX_DIGITS = 7;
const PATCH = /^(?:@@|\*\*\* (?:Add|Update) File: )/m;
/** Shorter lines, such as a closing brace, are everywhere and say nothing of where a run comes from. */
const MIN_TELLING_CHARS = 10;
const MAX_FINGERPRINTS = 8192;

/** `cat -n` and `nl`, Claude Code's arrow, `grep -n`, and editors that draw a bar. */
function gutterOf(line: string): Gutter | undefined {
  // Every line of every result comes here, and a regular expression's captures would cost several times more.
  let start = 0;
  while (start < MAX_PADDING && line[start] === " ") start++;
  if (line[start] === "L") start++;
  let [end, number] = [start, 0];
  for (; end < line.length && end - start < MAX_DIGITS; end++) {
    const digit = line.charCodeAt(end) - 0x30;
    if (digit < 0 || digit > 9) break;
    number = number * 10 + digit;
  }
  if (end === start) return undefined;
  for (const mark of GUTTER_MARKS)
    if (line.startsWith(mark, end)) return { number, mark, width: end + mark.length };
  return undefined;
}

export function linesOf(text: string): Line[] {
  const raw = text.split("\n");
  const gutters = raw.map(gutterOf);
  return raw.map((line, index): Line => {
    const frame = line.endsWith("\r") ? "\r" : "";
    const end = line.length - frame.length;
    const gutter = gutters[index];
    // A number is a line number only beside its neighbour: a date or a time is not.
    const isNumbered =
      gutter &&
      ((index > 0 && gutters[index - 1]?.number === gutter.number - 1) ||
        gutters[index + 1]?.number === gutter.number + 1);
    return isNumbered
      ? { body: line.slice(gutter.width, end), number: gutter.number, frame: frame + gutter.mark }
      : { body: line.slice(0, end), number: undefined, frame };
  });
}

/** What a patch leaves in the file: its added and unchanged lines, without their signs. */
export function newSideOf(text: string, lines: readonly Line[]): Line[] {
  if (!PATCH.test(text)) return [];
  return lines
    .filter((line) => line.number === undefined && /^[+ ]/.test(line.body))
    .map((line) => ({ ...line, body: line.body.slice(1) }));
}

export function isTelling(line: Line): boolean {
  return line.body.length >= MIN_TELLING_CHARS && line.body.trim().length >= MIN_TELLING_CHARS;
}

/** FNV-1a. */
export function fingerprintOf({ body }: Line): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < body.length; i++) hash = Math.imul(hash ^ body.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/** Hashes of a text's lines, by which a later result finds it without reading it. */
export function fingerprintsOf(text: string): Uint32Array {
  const lines = linesOf(text);
  const all = lines.concat(newSideOf(text, lines)).filter(isTelling).map(fingerprintOf);
  const sorted = new Uint32Array(all).sort();
  let distinct = 0;
  for (let i = 0; i < sorted.length; i++)
    if (i === 0 || sorted[i] !== sorted[distinct - 1]) sorted[distinct++] = sorted[i] as number;
  // The smallest hashes are an even sample of a text that has too many.
  return sorted.slice(0, Math.min(distinct, MAX_FINGERPRINTS));
}
