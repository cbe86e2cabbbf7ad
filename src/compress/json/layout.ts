import { groupBy } from "../../portable.ts";
import { isConstant, tally } from "../rows/column.ts";
import { hole, patternOf } from "../rows/shorthand.ts";
import { labelOf, MAX_PATH_CHARS, pathTo } from "./fields.ts";
import { isArray, isObject, isString, type Json, type JsonObject, LITERAL, unquoted } from "./parse.ts";

/** One place in every row; nothing where a row lacks it. */
type Slice = (Json | undefined)[];

export interface Layout {
  /** JSON text for what all rows have in common, with holes for columns. */
  shared: string | undefined;
  /** Cells are JSON text, and empty where the field is absent. A name that starts with $ only fills holes. */
  columns: { name: string; cells: string[] }[];
}

/** Keys that fewer rows have would make a column of mostly empty cells, which is easy to misread. */
const MIN_PRESENCE = 0.5;
/** The share of all members that must find a column. */
const MIN_COVERAGE = 0.7;
const MAX_KEYS = 200;
const WHOLE_LITERAL = new RegExp(`^(?:${LITERAL.source})$`);

export const isLiteral = (text: string): boolean => WHOLE_LITERAL.test(text);

/** The keys that deserve a column, or nothing if the objects are too unlike each other. */
export function commonKeys(
  objects: JsonObject[],
  rowCount: number,
  coverage = MIN_COVERAGE,
): string[] | undefined {
  const counts = tally(objects.flatMap(({ keys }) => keys));
  const common = [...counts].filter(([, count]) => count >= 2 && count >= MIN_PRESENCE * rowCount);
  const members = objects.reduce((sum, { keys }) => sum + keys.length, 0);
  const covered = common.reduce((sum, [, count]) => sum + count, 0);
  if (common.length === 0 || common.length > MAX_KEYS || covered < coverage * members) return undefined;
  return objects.every(({ keys }) => new Set(keys).size === keys.length)
    ? common.map(([key]) => key)
    : undefined;
}

/** Splits rows into what they share and what sets each apart. */
class Factoring {
  readonly columns: Layout["columns"] = [];
  readonly #write: (node: Json) => string;
  /** The columns that a URL may repeat, by their values. */
  readonly #ids = new Map<string, string>();

  constructor(write: (node: Json) => string) {
    this.#write = write;
  }

  rows(rows: JsonObject[], keys: string[]): string | undefined {
    const slices = slicesOf(rows, keys);
    for (const [key, slice] of slices) {
      const isId =
        slice.every((node) => typeof node === "string" && !node.includes("/")) && !isConstant(slice);
      const name = pathTo("", key);
      if (isId && name !== key) this.#ids.set((slice as string[]).map(unquoted).join("/"), name);
    }
    const shared = this.#members(slices, "", false);
    const others = rows.map((row): Json | undefined => {
      const isOther = (_: unknown, at: number): boolean => !slices.has(row.keys[at] as string);
      const rest = { ...row, keys: row.keys.filter(isOther), values: row.values.filter(isOther) };
      return rest.keys.length > 0 ? rest : undefined;
    });
    if (others.some(Boolean)) this.columns.push({ name: "(other fields)", cells: this.#cells(others) });
    return shared;
  }

  #cells(slice: Slice): string[] {
    return slice.map((node) => (node === undefined ? "" : this.#write(node)));
  }

  #members(slices: Map<string, Slice>, path: string, asHoles: boolean): string | undefined {
    const shared = [...slices].flatMap(([key, slice]) => {
      const text = this.#place(slice, pathTo(path, key), asHoles);
      return text === undefined ? [] : [`${key}:${text}`];
    });
    return shared.length > 0 ? `{${shared.join(",")}}` : undefined;
  }

  /** Adds the columns for one place, and returns its part of the shared text. Inside a list, that needs holes. */
  #place(slice: Slice, path: string, asHoles: boolean): string | undefined {
    const nested = path.length <= MAX_PATH_CHARS ? this.#nested(slice, path, asHoles) : undefined;
    if (nested) return nested.shared;

    let cells = this.#cells(slice);
    const first = cells[0] as string;
    if (!cells.some(Boolean)) return undefined;
    if (isConstant(cells) && !first.includes("${") && !first.includes("\n")) return first;

    const columnWith = (values: string[]): string | undefined => this.#ids.get(values.join("/"));
    const pattern =
      !path.includes('"') && slice.every(isString)
        ? patternOf(path, slice.map(unquoted), columnWith)
        : undefined;
    if (pattern && !pattern.rest) return `"${pattern.text}"`;
    if (pattern?.rest) {
      cells = pattern.rest.map((text) => (isLiteral(text) ? text : `"${text}"`));
      if (pattern.rest.every((text) => !text.includes("/"))) this.#ids.set(pattern.rest.join("/"), path);
    }
    this.columns.push({ name: pattern || asHoles ? `$${path}` : path, cells });
    if (pattern) return `"${pattern.text}"`;
    return asHoles ? hole(path) : undefined;
  }

  #nested(slice: Slice, path: string, asHoles: boolean): { shared: string | undefined } | undefined {
    if (slice.every((node) => typeof node !== "object")) return undefined;

    const inner = slice.map((node) =>
      typeof node === "object" && node.kind === "embedded" ? node.value : undefined,
    );
    if (inner.every(isObject)) {
      const opened = this.#nested(inner, path, asHoles);
      return opened && { shared: `json(${opened.shared ?? "{}"})` };
    }
    if (slice.every(isArray))
      return this.#labelled(
        slice.map(({ values }) => values),
        path,
      );

    const isOpen = (node: Json | undefined): node is JsonObject => isObject(node) && node.keys.length > 0;
    const objects = slice.filter(isOpen);
    const keys = commonKeys(objects, objects.length, 1);
    if (!keys || objects.length < MIN_PRESENCE * slice.length) return undefined;
    if (asHoles && objects.filter((object) => object.keys.length === keys.length).length < slice.length)
      return undefined;
    // Where some rows have null, say, in place of the object, that gets a column of its own.
    const others = slice.map((node) => (isOpen(node) ? undefined : node));
    if (others.some(Boolean)) this.columns.push({ name: path, cells: this.#cells(others) });
    return { shared: this.#members(slicesOf(slice, keys), path, asHoles) };
  }

  /** Lists of labelled values open up like objects, if every row has the same labels in the same order. */
  #labelled(lists: Json[][], path: string): { shared: string } | undefined {
    const first = lists[0] as JsonObject[];
    const labels = first.map(labelOf);
    if (labels.length === 0 || labels.length > MAX_KEYS || new Set(labels).size < labels.length)
      return undefined;
    if (labels.some((label) => label === undefined || label.includes("${"))) return undefined;
    const matches = (item: Json, at: number): boolean =>
      labelOf(item) === labels[at] && (item as JsonObject).keys.join() === first[at]?.keys.join();
    if (!lists.every((list) => list.length === labels.length && list.every(matches))) return undefined;

    const items = first.map(({ keys, values }, at) => {
      const slice = lists.map((list) => (list[at] as JsonObject).values[1]);
      return `{${keys[0]}:${values[0]},${keys[1]}:${this.#place(slice, pathTo(path, labels[at] as string), true)}}`;
    });
    return { shared: `[${items.join(",")}]` };
  }
}

function slicesOf(rows: Slice, keys: string[]): Map<string, Slice> {
  const slices = new Map(keys.map((key): [string, Slice] => [key, rows.map(() => undefined)]));
  rows.forEach((row, index) => {
    if (!isObject(row)) return;
    row.keys.forEach((key, at) => {
      const slice = slices.get(key);
      if (slice) slice[index] = row.values[at];
    });
  });
  return slices;
}

export function layoutOf(rows: JsonObject[], keys: string[], write: (node: Json) => string): Layout {
  const factoring = new Factoring(write);
  const shared = factoring.rows(rows, keys);
  // Cells of several lines go last, where they do not separate the short cells of a row from each other.
  const { short = [], long = [] } = Object.fromEntries(
    groupBy(factoring.columns, ({ cells }) => (cells.some((cell) => cell.includes("\n")) ? "long" : "short")),
  );
  return { shared, columns: [...short, ...long] };
}
