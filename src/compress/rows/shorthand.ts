// Two ways to write the long values of a column once, both of which a reader can undo by substitution.
import { isConstant, tally } from "./column.ts";

const MIN_ALIASED_CHARS = 32;
/** A message is there to be read, so it stays in its row unless it is very long. */
const MIN_ALIASED_PHRASE_CHARS = 120;
const MIN_SHARED_CHARS = 20;
/** A pattern or an alias must save this many characters to be worth the reader's trouble. */
const MIN_SAVED_CHARS = 60;

export const hole = (column: string): string => `\${${column}}`;

/** Replaces long repeated cells by *1, *2, …, in place, and returns the lines that define those. */
export function aliasRepeats(columns: string[][]): string[] {
  if (columns.some((cells) => cells.some((cell) => cell[0] === "*" && /^\*\d/.test(cell)))) return [];
  const isLong = (cell: string): boolean =>
    cell.length >= MIN_ALIASED_CHARS &&
    (cell.length >= MIN_ALIASED_PHRASE_CHARS || !cell.includes(" ")) &&
    !cell.includes("\n");
  const repeated = [...tally(columns.flatMap((cells) => cells.filter(isLong)))].filter(
    ([cell, count]) => cell.length * (count - 1) >= MIN_SAVED_CHARS,
  );
  const aliases = new Map(repeated.map(([cell], index) => [cell, `*${index + 1}`]));
  for (const cells of columns) {
    cells.forEach((cell, row) => {
      if (cell.length >= MIN_ALIASED_CHARS) cells[row] = aliases.get(cell) ?? cell;
    });
  }
  return [...aliases].map(([cell, alias]) => `${alias} = ${cell}`);
}

export interface Pattern {
  /** The value, with holes that name columns. */
  text: string;
  /** What goes into the column's own hole. None when other columns supply everything that varies. */
  rest?: string[];
}

/**
 * The pattern of a column of URLs or paths. It cuts only at slashes, so names and ids stay whole.
 * `columnWith` names the column, if any, that already holds the given values.
 */
export function patternOf(
  name: string,
  values: string[],
  columnWith: (values: string[]) => string | undefined = () => undefined,
): Pattern | undefined {
  const isPath = (value: string): boolean => value.length >= MIN_SHARED_CHARS && value.includes("/");
  if (!values.every((value) => isPath(value) && !/[\s"\\]|\$\{/.test(value))) return undefined;
  const paths = values.map((value) => value.split("/"));
  const fewest = paths.reduce((least, path) => Math.min(least, path.length), Number.POSITIVE_INFINITY);
  const shared = (index: number): string | undefined => {
    const segments = paths.map((path) => path.at(index) as string);
    if (isConstant(segments)) return segments[0];
    const column = columnWith(segments);
    return column === undefined ? undefined : hole(column);
  };

  const isRagged = paths.some((path) => path.length > fewest);
  const room = isRagged ? fewest - 1 : fewest;
  const [head, tail]: [string[], string[]] = [[], []];
  for (const [side, indexAt] of [
    [head, () => head.length],
    [tail, () => -1 - tail.length],
  ] as const) {
    while (head.length + tail.length < room) {
      const segment = shared(indexAt());
      if (segment === undefined) break;
      side.push(segment);
    }
  }
  if (head.length === fewest) return { text: head.join("/") };

  const rest = paths.map((path) => path.slice(head.length, path.length - tail.length).join("/"));
  const saved = (values[0] as string).length - (rest[0] as string).length;
  if (saved < MIN_SHARED_CHARS || saved * (values.length - 1) < MIN_SAVED_CHARS) return undefined;
  return { text: [...head, hole(name), ...tail.reverse()].join("/"), rest };
}
