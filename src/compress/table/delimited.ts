import { hasMoreThan } from "../rows/column.ts";
import {
  type Grid,
  isRow,
  MAX_COLUMNS,
  MAX_HEADER_CHARS,
  MAX_TITLE_LINES,
  MIN_ROWS,
  mostlyFits,
  repeatsLabel,
  textOf,
} from "./grid.ts";
import { areLabels, standsOverNumbers } from "./headers.ts";

const DELIMITERS = ["\t", ";", ",", "|"];
const TRIAL_LINES = 12;
const SURVEYED_ROWS = 200;
/** A quote that stays open for longer is taken to be an ordinary character. */
const MAX_RECORD_LINES = 50;

/** The cells of one record, still quoted; nothing if it ends inside a quoted cell. */
function cellsOf(record: string, delimiter: string): string[] | undefined {
  if (!record.includes('"')) return record.split(delimiter);
  const cells: string[] = [];
  for (let start = 0; start <= record.length; ) {
    let from = start;
    while (record[from] === " ") from++;
    while (record[from] === '"') {
      from = record.indexOf('"', from + 1) + 1;
      if (from === 0) return undefined;
    }
    const next = record.indexOf(delimiter, from);
    const end = next < 0 ? record.length : next;
    cells.push(record.slice(start, end));
    start = end + 1;
  }
  return cells;
}

function recordsOf(lines: string[], delimiter: string, width: number): Grid["lines"] {
  const records: Grid["lines"] = [];
  let searchedTo = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    let cells = cellsOf(line, delimiter);
    if (!cells && at >= searchedTo) {
      // The record goes on for as long as a quote is open. Its lines are not searched a second time.
      const following = lines.slice(at + 1, at + MAX_RECORD_LINES);
      const last = following.findIndex((next) => cellsOf(`"${next}`, delimiter));
      cells = last < 0 ? undefined : cellsOf([line, ...following.slice(0, last + 1)].join("\n"), delimiter);
      if (cells?.length === width) at += last + 1;
      else searchedTo = at + MAX_RECORD_LINES;
    }
    records.push(cells?.length === width ? cells : line);
  }
  return records;
}

/** A line with as many cells as the rows, or one fewer as R writes it, is their header or one of them. It is no title. */
function belongsToTable(line: string, delimiter: string, width: number): boolean {
  const cells = line.startsWith("#") ? [] : (cellsOf(line, delimiter) ?? []);
  return (
    cells.length >= width - 1 && cells.filter((cell) => textOf(cell)).length >= 2 && cells.length <= width
  );
}

/** Over nothing but distinct words, a first row looks just like a header. */
function differsFromRows(header: string[], rows: string[][]): boolean {
  return header.some((_, at) => {
    const cells = rows.map((row) => textOf(row[at] as string));
    return (
      !hasMoreThan(cells.length / 2, cells) ||
      cells.filter((cell) => /\d/.test(cell)).length >= cells.length / 2
    );
  });
}

/** Without a header, commas prove nothing, and tabs may be the indentation of code or of search hits. */
function isPlainTsv(rows: string[][]): boolean {
  return rows.every(
    ([first, second, third]) => first && second && third !== undefined && !/[:-]\d+[:-]$|^ *\d+$/.test(first),
  );
}

function readFrom(lines: string[], start: number, delimiter: string): Grid | undefined {
  const line = lines[start] as string;
  const first = line.length <= MAX_HEADER_CHARS && line.includes(delimiter) && cellsOf(line, delimiter);
  if (!first || first.length < 2 || first.length > MAX_COLUMNS) return undefined;
  const trial = recordsOf(lines.slice(start + 1, start + 1 + TRIAL_LINES), delimiter, first.length).filter(
    isRow,
  );
  if (trial.length < MIN_ROWS) return undefined;

  const header = areLabels(first) && !repeatsLabel(first, trial) ? first : undefined;
  if (!header && !(delimiter === "\t" && isPlainTsv([first, ...trial]))) return undefined;
  const [next = [], ...below] = trial;
  // This line is a title with a comma in it, or the upper of two lines of labels.
  if (header && areLabels(next) && standsOverNumbers(next, below)) return undefined;
  const isOverNumbers = header && standsOverNumbers(header, trial);
  if (!isOverNumbers && belongsToTable(lines[start - 1] ?? "", delimiter, first.length)) return undefined;

  const body = recordsOf(lines.slice(header ? start + 1 : start), delimiter, first.length);
  const grid: Grid = {
    above: lines.slice(0, start),
    header,
    lines: body,
    separator: delimiter,
    wasPadded: false,
  };
  if (header && !isOverNumbers && !differsFromRows(header, body.slice(0, SURVEYED_ROWS).filter(isRow)))
    grid.doubt = "the header may be a row";
  return mostlyFits(body) ? grid : undefined;
}

/** CSV, TSV and their relatives. Cells keep their quotes, so rows that are shown whole are exact. */
export function readDelimited(lines: string[]): Grid | undefined {
  for (let start = 0; start < Math.min(lines.length, MAX_TITLE_LINES); start++) {
    for (const delimiter of DELIMITERS) {
      const grid = readFrom(lines, start, delimiter);
      if (grid) return grid;
    }
  }
  return undefined;
}
