/** Tells a table's header from its rows, and finds where another table begins. */
import { type Grid, isRow, textOf } from "./grid.ts";

/** A few words that name something, or a year. Not a number, a time, a path, a sentence or code. */
const LABEL = /^(?:(?:19|20)\d\d(?:-\d\d)?|[\p{L}_#%$@](?!.*(?:[{}=;]|\/\/|:\S|\/.*\/|\d\d:)).*)$/u;
const NUMBER = /^[-+−(]?[$€£¥]?\.?\d/;
/** Words that stand where a number is lacking. */
const PLACEHOLDER = /^(?:n\/?a|nan|null|none|nil|unknown|missing|pending|tbd|error|failed|timeout|inf|#.*)$/i;
const SURVEYED_ROWS = 12;

const isLabel = (text: string): boolean =>
  text.length <= 60 && text.split(" ").length <= 8 && LABEL.test(text);

export function areLabels(cells: readonly string[]): boolean {
  const labels = cells.map(textOf).filter(Boolean);
  return labels.length >= Math.max(2, cells.length / 2) && labels.every(isLabel);
}

function holdsNumbers(rows: readonly string[][], column: number): boolean {
  const numbers = rows.filter((row) => NUMBER.test(textOf(row[column] ?? "")));
  return numbers.length > 0 && numbers.length >= 0.8 * rows.length;
}

/** Whether some cell is a word although the rows have numbers in its column. */
export function standsOverNumbers(cells: readonly string[], rows: readonly string[][]): boolean {
  return cells
    .map(textOf)
    .some(
      (cell, at) => cell !== "" && !NUMBER.test(cell) && !PLACEHOLDER.test(cell) && holdsNumbers(rows, at),
    );
}

/** A line that may begin another table although it stands among a table's rows. */
export interface LaterHeader {
  /** Its index among the grid's lines. */
  at: number;
  /** If not, it may also be an odd row, or the first field of another record. */
  isCertain: boolean;
}

/** For each column, the values that it holds more than once. */
function recurringIn(rows: readonly string[][]): Set<string>[] {
  return (rows[0] ?? []).map((_, at) => {
    const [seen, recurring] = [new Set<string>(), new Set<string>()];
    for (const row of rows) (seen.has(row[at] as string) ? recurring : seen).add(row[at] as string);
    recurring.delete("");
    return recurring;
  });
}

export function laterHeaders({ header, lines }: Grid): LaterHeader[] {
  if (!header) return [];
  const rows = lines.filter(isRow);
  const opening = rows.slice(0, SURVEYED_ROWS);
  const numeric = [...header.keys()].filter((column) => holdsNumbers(opening, column));
  let recurring: Set<string>[] | undefined;
  return lines.flatMap((cells, at) => {
    if (!isRow(cells)) return [];
    const shared = cells.filter((cell, column) => cell !== "" && cell === header[column]).length;
    const followsBreak = typeof lines[at - 1] === "string";
    // Nearly every row is settled here, by a number where the table has numbers.
    const hasNumber = numeric.some((column) => NUMBER.test(textOf(cells[column] as string)));
    // Rows under a title of their own may be those of another table, which lacks a header.
    const isTitled = followsBreak && lines[at - 1] !== "" && lines[at - 2] === "" && at > 2;
    if (isTitled && !areLabels(cells)) return { at, isCertain: false };
    if (!shared && (hasNumber || (!followsBreak && numeric.length === 0))) return [];
    if (!areLabels(cells)) return cells[0] === header[0] && shared ? { at, isCertain: false } : [];
    if (shared >= 2) return { at, isCertain: true };

    recurring ??= recurringIn(rows);
    if (!shared && cells.some((cell, column) => recurring?.[column]?.has(cell))) return [];
    const below = lines.slice(at + 1, at + 1 + SURVEYED_ROWS).filter(isRow);
    const isOverNumbers = standsOverNumbers(cells, below);
    if (shared || followsBreak) return below.length ? { at, isCertain: isOverNumbers } : [];
    return isOverNumbers && below.length === SURVEYED_ROWS ? { at, isCertain: false } : [];
  });
}
