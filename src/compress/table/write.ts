import { counted, marker } from "../marker.ts";
import { type Column, isConstant } from "../rows/column.ts";
import { type Sample, type Sampler, shown, withGaps } from "../rows/sample.ts";
import { aliasRepeats, patternOf } from "../rows/shorthand.ts";
import { type Grid, isRow, textOf } from "./grid.ts";

/** A constant column goes only if that spares more than it takes to state it. */
const MIN_CONSTANT_CHARS = 60;
/** The count that a database prints under its rows. */
const FOOTER = /^\(\d+ rows?(?: affected)?\)$|^\d+ rows? (?:in set|selected)\b/;

/** The lines that do not fit the columns. Any of them may be a row all the same, with an overlong cell. */
function misfitsOf({ lines }: Grid): number {
  return lines.filter((line) => !isRow(line) && line.trim() !== "" && !FOOTER.test(line)).length;
}

function headingOf(grid: Grid, rows: number, sample: Sample | undefined): string {
  const misfits = misfitsOf(grid);
  const others = misfits ? ` in columns and ${counted(misfits, "other line")}` : "";
  const count = `${sample ? `${sample.kept.length} of ` : ""}${rows} rows${others}`;
  return marker([...(grid.doubt ? [] : [count]), ...(grid.wasPadded ? ["tabs for padding"] : [])].join(", "));
}

function columnsOf(names: string[], rows: string[][]): Column[] {
  const columns = names.map((name): Column => ({ name, rows: [], values: [] }));
  rows.forEach((cells, row) => {
    columns.forEach((column, at) => {
      const value = textOf(cells[at] as string);
      if (value === "") return;
      column.rows.push(row);
      column.values.push(value);
    });
  });
  return columns;
}

interface Factored {
  /** Lines that state what the rows no longer repeat. */
  notes: string[];
  /** The places of the columns that remain, and their cells. */
  columns: Map<number, string[]>;
}

/** Factors by all the rows, not only those shown, so that each note is true of the whole table. */
function factor(grid: Grid, names: string[], rows: string[][], sample: Sample | undefined): Factored {
  const columns = new Map(names.map((_, at) => [at, rows.map((cells) => cells[at] as string)]));
  const notes: string[] = [];
  // A line that did not fit still has every column, and would no longer match a header that lacks some.
  const mayFactor = !grid.doubt && misfitsOf(grid) === 0;
  for (const [at, cells] of columns) {
    const [name, first] = [names[at] as string, cells[0] as string];
    if (mayFactor && grid.header && names.indexOf(name) === names.lastIndexOf(name) && !/\n| = /.test(name)) {
      const saved = (first.length + 1) * (sample?.kept.length ?? rows.length);
      const mayGo = columns.size > 1 && saved >= MIN_CONSTANT_CHARS && /^.+$/.test(first);
      if (mayGo && isConstant(cells)) {
        notes.push(`every row has ${name} = ${first}`);
        columns.delete(at);
        continue;
      }
      const pattern = patternOf(name, cells);
      if (pattern?.rest) {
        notes.push(`${name} is short for ${pattern.text}`);
        columns.set(at, pattern.rest);
      }
    }
    columns.set(at, shown(columns.get(at) as string[], sample));
  }
  return { notes: [...notes, ...aliasRepeats([...columns.values()])], columns };
}

/** The lines of a table's view; nothing if it has nothing to lose. */
export function writeGrid(grid: Grid, sampler: Sampler): string[] | undefined {
  const { header, separator } = grid;
  if (grid.doubt && !grid.wasPadded) return undefined;
  const rows = grid.lines.filter(isRow);
  const names = (rows[0] as string[]).map((_, at) => textOf(header?.[at] ?? "") || `column ${at + 1}`);
  const sample =
    header && !grid.doubt
      ? sampler.sample(rows.length, () => columnsOf(names, rows), separator === ",")
      : undefined;
  const { notes, columns } = factor(grid, names, rows, sample);
  if (!sample && !grid.wasPadded && notes.length === 0) return undefined;

  const cells = [...columns.values()];
  const written = shown(rows, sample).map((_, row) => cells.map((column) => column[row]).join(separator));
  const strays = new Map<number, string[]>();
  let rowsAbove = 0;
  for (const line of grid.lines) {
    if (isRow(line)) rowsAbove++;
    else if (strays.has(rowsAbove)) strays.get(rowsAbove)?.push(line);
    else strays.set(rowsAbove, [line]);
  }
  return [
    ...grid.above,
    headingOf(grid, rows.length, sample),
    ...notes,
    ...(header ? [[...columns.keys()].map((at) => header[at]).join(separator)] : []),
    ...withGaps(written, sample, strays),
  ];
}
