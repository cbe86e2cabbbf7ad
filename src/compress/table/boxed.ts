import { type Grid, MAX_COLUMNS, MAX_HEADER_CHARS, MAX_TITLE_LINES, mostlyFits } from "./grid.ts";

const BAR = /(?<!\\)[|│┃║]/;

/** A line that only draws: it carries no information. */
export const isRule = (line: string): boolean =>
  /^[-=+|: \u2500-\u257f]+$/.test(line) && /[-=─━═]{3}/.test(line);

function cellsOf(line: string, hasEdges: boolean): string[] {
  const cells = line.split(BAR).map((cell) => cell.trim());
  return hasEdges && cells[0] === "" && cells.at(-1) === "" ? cells.slice(1, -1) : cells;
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
  const header = cellsOf(first, hasEdges);
  if (header.length < 2 || header.length > MAX_COLUMNS) return undefined;

  // A row of dashes such as "| --- | --- |" is data, unless it is drawn like the rule under the header.
  const isBorder = (line: string): boolean => line === lines[start + 1] || (isRule(line) && !BAR.test(line));
  const body = lines
    .slice(start + 1)
    .filter((line) => !isBorder(line))
    .map((line) => {
      const cells = cellsOf(line, hasEdges);
      return cells.length === header.length && !line.includes("\t") ? cells : line;
    });
  if (!mostlyFits(body)) return undefined;
  const above = lines.slice(0, start).filter((line) => !isBorder(line));
  return { above, header, lines: body, separator: "\t", wasPadded: true };
}
