import { isConstant } from "../rows/column.ts";
import { type Grid, isRow, MAX_COLUMNS, MAX_HEADER_CHARS, MAX_TITLE_LINES, mostlyFits } from "./grid.ts";

const BAR = /(?<!\\)[|│┃║]/;

/** A line that only draws: it carries no information. */
export const isRule = (line: string): boolean =>
  /^[-=+|: \u2500-\u257f]+$/.test(line) && /[-=─━═]{3}/.test(line);

function cellsOf(line: string, hasEdges: boolean): string[] {
  const cells = line.split(BAR);
  return hasEdges && !cells[0]?.trim() && !cells.at(-1)?.trim() ? cells.slice(1, -1) : cells;
}

const leadOf = (cell: string): number => cell.length - cell.trimStart().length;
const trailOf = (cell: string): number => cell.length - cell.trimEnd().length;

/** How to take the padding off a column's cells. In a left-aligned one, indentation draws a tree, and stays. */
function trimmerFor(column: string[]): (cell: string) => string {
  const cells = column.filter((cell) => cell.trim());
  const isFlushRight = isConstant(cells.map(({ length }) => length)) && isConstant(cells.map(trailOf));
  const isCentred = cells.every((cell) => Math.abs(leadOf(cell) - trailOf(cell)) <= 1);
  const margin = cells.reduce((least, cell) => Math.min(least, leadOf(cell)), Number.POSITIVE_INFINITY);
  const isText = cells.some((cell) => /\p{L}/u.test(cell));
  return isFlushRight || isCentred || !isText
    ? (cell) => cell.trim()
    : (cell) => cell.slice(margin).trimEnd();
}

/** Tables drawn with bars and a rule under the header, as psql, MySQL and Markdown have them. */
export function readBoxed(lines: string[]): Grid | undefined {
  const start = lines
    .slice(0, MAX_TITLE_LINES)
    .findIndex(
      (line, at) =>
        line.length <= MAX_HEADER_CHARS && BAR.test(line) && !isRule(line) && isRule(lines[at + 1] ?? ""),
    );
  const first = lines[start];
  if (first === undefined) return undefined;
  const hasEdges = /^[|│┃║]/.test(first.trimStart());
  const header = cellsOf(first, hasEdges).map((cell) => cell.trim());
  if (header.length < 2 || header.length > MAX_COLUMNS) return undefined;

  // A row of dashes such as "| --- | --- |" is data, unless it is drawn like the rule under the header.
  const isBorder = (line: string): boolean => line === lines[start + 1] || (isRule(line) && !BAR.test(line));
  const below = lines.slice(start + 2);
  const body = below
    .filter((line) => !isBorder(line))
    .map((line) => {
      const cells = cellsOf(line, hasEdges);
      return cells.length === header.length && !line.includes("\t") ? cells : line;
    });
  if (!mostlyFits(body)) return undefined;
  // Rules between some rows and not others set apart groups, totals, wrapped rows or another table.
  const rows = body.filter(isRow);
  const inner = below
    .slice(
      0,
      below.findLastIndex((line) => BAR.test(line) && !isBorder(line)),
    )
    .filter(isBorder);
  if (inner.length > 0 && inner.length !== rows.length - 1) return undefined;
  header.forEach((_, at) => {
    const trim = trimmerFor(rows.map((cells) => cells[at] as string));
    for (const cells of rows) cells[at] = trim(cells[at] as string);
  });
  const above = lines.slice(0, start).filter((line) => !isBorder(line));
  return { above, header, lines: body, separator: "\t", wasPadded: true };
}
