import { isConstant } from "../rows/column.ts";
import { isRule } from "./boxed.ts";
import {
  type Grid,
  isRow,
  MAX_COLUMNS,
  MAX_HEADER_CHARS,
  MAX_TITLE_LINES,
  MIN_ROWS,
  mostlyFits,
  repeatsLabel,
} from "./grid.ts";

/** Where a column's label stands in the header, and where the column itself starts. */
interface ColumnRange {
  from: number;
  labelStart: number;
  labelEnd: number;
}

/** Columns are found from this many rows. Later rows that break them stay as they are. */
const SURVEYED_ROWS = 2000;
/** The share of rows that may run across a gap between columns. */
const MAX_OVERRUN = 0.15;

const LOG_LEVEL = /\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|PASS|FAIL)\b/;

/** Most words start with a capital, or a rule underlines them. None is a number or the key of "Key:  value". */
function isHeader(line: string, next: string): boolean {
  if (line.length > MAX_HEADER_CHARS || !/\S {2,}\S/.test(line) || /[\t{};="]|: |(?:^| )\d/.test(line))
    return false;
  const words = line.trim().split(/ +/);
  if (words.length > MAX_COLUMNS || words.some((word) => word.length > 40)) return false;
  if (isRule(next)) return true;
  const labels = words.filter((word) => /^[%#]?[\p{Lu}\p{Lo}]/u.test(word));
  return labels.length >= 0.7 * words.length && !LOG_LEVEL.test(words[0] as string);
}

/**
 * Whether one space in a header parts two columns, as in "PID %CPU", or the words of one label, as in "Due Date".
 * It takes rows that are padded at that very place, or numbers that are flush against it, to show two columns.
 */
function partsColumns(rows: string[], { from, labelEnd: gap }: ColumnRange, nextLabelEnd: number): boolean {
  const pairs = rows
    .map((row) => [row.slice(from, gap), row.slice(gap + 1, nextLabelEnd)] as const)
    .filter(([left, right]) => left.trim() && right.trim());
  if (pairs.some(([left, right]) => left.endsWith(" ") || right.startsWith(" "))) return true;
  const lefts = pairs.map(([left]) => left.trim());
  return lefts.every((left) => /^[\d.:%]+$/.test(left)) && !isConstant(lefts.map(({ length }) => length));
}

/** Where the first labelled column starts, if the rows have an unlabelled one before it, such as a data frame's index. */
function afterIndex(filled: Uint32Array, labelStart: number, rows: number): number {
  const first = filled.findIndex((count) => count > rows / 2);
  const gap = first < 0 ? -1 : filled.indexOf(0, first);
  return gap >= 0 && gap < labelStart ? gap + 1 : 0;
}

function spansOf(header: string, rows: string[]): ColumnRange[] {
  const filled = new Uint32Array(header.length);
  for (const row of rows) {
    const width = Math.min(row.length, header.length);
    for (let at = 0; at < width; at++) if (row.charCodeAt(at) !== 32) filled[at] = (filled[at] as number) + 1;
  }

  const spans: ColumnRange[] = [];
  for (const { 0: word, index: labelStart } of header.matchAll(/[^ ]+/g)) {
    const labelEnd = labelStart + word.length;
    const last = spans.at(-1);
    if (!last) {
      const from = afterIndex(filled, labelStart, rows.length);
      if (from > 0) spans.push({ from: 0, labelStart: 0, labelEnd: from - 1 });
      spans.push({ from, labelStart, labelEnd });
      continue;
    }
    const gap = filled.subarray(last.labelEnd, labelStart);
    const overrun = Math.min(...gap);
    const isSecondWord = gap.length === 1 && !partsColumns(rows, last, labelEnd);
    if (isSecondWord || overrun > MAX_OVERRUN * rows.length) last.labelEnd = labelEnd;
    else spans.push({ from: last.labelEnd + gap.lastIndexOf(overrun) + 1, labelStart, labelEnd });
  }
  return spans;
}

/** A row's cells, if each stands under its own label. Indentation in the outer columns draws trees, and stays. */
function cellsUnder(line: string, spans: ColumnRange[], keepsIndent: boolean[]): string[] | undefined {
  const cells: string[] = [];
  for (const [at, { from, labelStart, labelEnd }] of spans.entries()) {
    if (from > 0 && from <= line.length && line[from - 1] !== " ") return undefined;
    const padded = line.slice(from, spans[at + 1]?.from).trimEnd();
    const cell = padded.trimStart();
    const end = from + padded.length;
    const start = end - cell.length;
    const isIndented = cell !== "" && keepsIndent[at] && start > labelStart;
    cells.push(isIndented ? line.slice(labelStart, end) : cell);
    if (cell === "") continue;

    const isFlush = start === labelStart || end === labelEnd;
    const isAstray = !isIndented && (start >= labelEnd || end <= labelStart);
    const continuesSentence = at > 0 && !isFlush && line[start - 2] !== " ";
    const holdsNeighbour = at < spans.length - 1 && end > labelEnd && /[\p{L}\p{N}] {2}/u.test(cell);
    if (isAstray || continuesSentence || holdsNeighbour) return undefined;
  }
  return cells;
}

function readFrom(lines: string[], start: number): Grid | undefined {
  const [header = "", next = ""] = lines.slice(start, start + 2);
  if (!isHeader(header, next)) return undefined;
  const rows = lines.slice(start + (isRule(next) ? 2 : 1));
  const surveyed = rows.slice(0, SURVEYED_ROWS);
  const spans = rows.length < MIN_ROWS ? [] : spansOf(header, surveyed);
  if (spans.length < 2) return undefined;

  const keepsIndent = spans.map(({ labelStart, labelEnd }, at) => {
    if (at > 0 && at < spans.length - 1) return false;
    const filled = surveyed.filter((row) => row.slice(labelStart, labelEnd).trim());
    const flushRight = filled.filter((row) => /^\S(?: |$)/.test(row.slice(labelEnd - 1, labelEnd + 1)));
    return flushRight.length < 0.9 * filled.length;
  });
  const hasWideGaps = header.trim().split(/ {2,}/).length === spans.length;
  const body = rows.map((line) => {
    if (line.includes("\t") || line.length < spans.length) return line;
    const cells = cellsUnder(line, spans, keepsIndent);
    if (cells) return cells;
    // Wide characters and overlong cells shift the rest of a row. Its gaps may still be unmistakable.
    const pieces = line.trimEnd().split(/ {2,}/);
    return hasWideGaps && pieces.length === spans.length && pieces[0] !== "" ? pieces : line;
  });
  if (!mostlyFits(body)) return undefined;
  const labels = spans.map(({ labelStart, labelEnd }) => header.slice(labelStart, labelEnd).trim());
  if (repeatsLabel(labels, body.slice(0, SURVEYED_ROWS).filter(isRow))) return undefined;
  return { above: lines.slice(0, start), header: labels, lines: body, separator: "\t", wasPadded: true };
}

/** Columns lined up with spaces under a header, as kubectl, ps and docker print them. */
export function readAligned(lines: string[]): Grid | undefined {
  for (let start = 0; start < Math.min(lines.length, MAX_TITLE_LINES); start++) {
    const grid = readFrom(lines, start);
    if (grid) return grid;
  }
  return undefined;
}
