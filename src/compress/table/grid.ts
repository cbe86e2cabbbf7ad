/** A table as it was found. */
export interface Grid {
  /** The lines above the header, such as a title. */
  above: string[];
  header: string[] | undefined;
  /** A row's cells in their own spelling, or a line that does not fit the columns and stays as it is. */
  lines: (string[] | string)[];
  /** What separates cells in the view. */
  separator: string;
  wasPadded: boolean;
  /** What is not known of its shape. Such a table's rows are not counted, sampled or said to share a value. */
  doubt?: "rows may wrap" | "more rows may follow" | "the header may be a row";
}

/** How many lines of title may stand above a header. */
export const MAX_TITLE_LINES = 8;
export const MIN_ROWS = 3;
export const MAX_COLUMNS = 200;
/** A longer line is never taken for a header. */
export const MAX_HEADER_CHARS = 4000;

export const isRow = (line: string[] | string): line is string[] => typeof line !== "string";

/** The text of a cell that may be quoted in the manner of CSV. */
export function textOf(cell: string): string {
  return cell[0] === '"' && cell.endsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell.trim();
}

/** Whether enough of the lines fit the columns for this to be a table at all. */
export function mostlyFits(lines: Grid["lines"]): boolean {
  const rows = lines.filter(isRow).length;
  return rows >= MIN_ROWS && rows >= 0.75 * lines.filter((line) => line !== "").length;
}

/** Labels do not recur in their own columns, which tells a header from a first row that is all text. */
export function repeatsLabel(header: string[], rows: string[][]): boolean {
  return rows.some((row) => row.some((cell, at) => cell !== "" && cell === header[at]));
}
