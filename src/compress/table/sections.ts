/** Cuts a text into its tables, so that nothing said of one takes in the rows of another. */
import { readAligned } from "./aligned.ts";
import { readBoxed } from "./boxed.ts";
import { readDelimited } from "./delimited.ts";
import { type Grid, isRow, MAX_TITLE_LINES, MIN_ROWS } from "./grid.ts";
import { areLabels, laterHeaders } from "./headers.ts";

/** What parts the cells of a padded table. */
const GAP = / *[|│┃║] *| {2,}|\t/;

/** A stretch of a text, and the table in it if it has one whose shape is certain. */
export interface Section {
  lines: string[];
  grid: Grid | undefined;
}

/** Delimited text, cut ahead of each further table. Where it is unclear if one begins, all of it is left alone. */
export function delimitedSections(lines: string[]): Section[] {
  const grid = readDelimited(lines);
  const headers = grid ? laterHeaders(grid) : [];
  if (!grid || headers.length === 0) return [{ lines, grid }];
  if (headers.some(({ isCertain }) => !isCertain)) return [{ lines, grid: undefined }];

  // A table takes along the title that stands between a blank line and its header.
  const firstRecords = new Set(
    headers.map(({ at }) => {
      let first = at;
      for (let above = at - 1; above > at - MAX_TITLE_LINES && typeof grid.lines[above] === "string"; above--)
        if (grid.lines[above] === "") first = above;
      return first;
    }),
  );
  const starts = [0];
  let line = grid.above.length + 1;
  grid.lines.forEach((record, at) => {
    if (firstRecords.has(at)) starts.push(line);
    line += isRow(record) ? record.join("").split("\n").length : 1;
  });
  return starts.map((start, at) => {
    const part = lines.slice(start, starts[at + 1]);
    const own = readDelimited(part);
    return { lines: part, grid: own && laterHeaders(own).length === 0 ? own : undefined };
  });
}

const piecesOf = (line: string): string[] => line.split(GAP).filter(Boolean);

function readPadded(lines: string[]): Grid | undefined {
  const grid = lines.length > MIN_ROWS ? (readBoxed(lines) ?? readAligned(lines)) : undefined;
  if (!grid || laterHeaders(grid).length > 0) return undefined;
  // The header of a second table whose columns stand elsewhere.
  const isHeader = (line: string): boolean =>
    !/\d|(?:^|[ |│])\p{Ll}/u.test(line) && areLabels(piecesOf(line));
  if (grid.lines.slice(0, -1).some((line) => !isRow(line) && isHeader(line))) return undefined;
  const wraps = grid.lines.some((line) => isRow(line) && line[0] === "");
  return wraps ? { ...grid, doubt: "rows may wrap" } : grid;
}

/** A padded table ends at a blank line. What follows may be another table, or more of its rows. */
export function paddedSections(lines: string[]): Section[] {
  const paragraphs: string[][] = [[]];
  for (const line of lines) {
    if (line === "") paragraphs.push([line], []);
    else paragraphs.at(-1)?.push(line);
  }
  const sections = paragraphs.map((part): Section => ({ lines: part, grid: readPadded(part) }));
  let latest: Grid | undefined;
  for (const { lines: part, grid } of sections) {
    const fewest = Math.max(2, (latest?.header?.length ?? 0) / 2);
    if (grid) latest = grid;
    else if (latest && part.some((line) => piecesOf(line).length >= fewest))
      latest.doubt ??= "more rows may follow";
  }
  return sections;
}
