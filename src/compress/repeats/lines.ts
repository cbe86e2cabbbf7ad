/** A line, apart from the number that a tool printed before it and from its line ending. */
export interface Line {
  body: string;
  /** The printed line number. */
  number: number | undefined;
  /** What stands around the body, less the digits. A run's lines all share it, so it can be left out. */
  frame: string;
}

/** `cat -n` and `nl`, Claude Code's arrow, `grep -n`, and editors that draw a bar. */
const GUTTER = /^ {0,8}L?(\d{1,7})(\t|→| ?\| ?|[:-])/;
const PATCH = /^(?:@@|\*\*\* (?:Add|Update) File: )/m;
/** Shorter lines, such as a closing brace, are everywhere and say nothing of where a run comes from. */
const MIN_TELLING_CHARS = 10;
const MAX_FINGERPRINTS = 8192;

export function linesOf(text: string): Line[] {
  const lines = text.split("\n").map((raw): Line => {
    const frame = raw.endsWith("\r") ? "\r" : "";
    return { body: frame ? raw.slice(0, -1) : raw, number: undefined, frame };
  });
  const gutters = lines.map((line) => GUTTER.exec(line.body));
  const numberAt = (index: number): number => Number(gutters[index]?.[1]);
  lines.forEach((line, index) => {
    const gutter = gutters[index];
    if (!gutter) return;
    const number = numberAt(index);
    // A number is a line number only beside its neighbour: a date or a time is not.
    if (numberAt(index - 1) !== number - 1 && numberAt(index + 1) !== number + 1) return;
    line.body = line.body.slice(gutter[0].length);
    line.number = number;
    line.frame += gutter[2];
  });
  return lines;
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
  const distinct = new Set([...lines, ...newSideOf(text, lines)].filter(isTelling).map(fingerprintOf));
  // The smallest hashes are an even sample of a text that has too many.
  return Uint32Array.from(distinct).sort().slice(0, MAX_FINGERPRINTS);
}
