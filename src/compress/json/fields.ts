import type { Column } from "../rows/column.ts";
import { isArray, isObject, isString, type Json, type JsonObject, unquoted } from "./parse.ts";

/** Longer arrays are lists, whose items share a field. Shorter ones at the top of a row are tuples. */
const MAX_TUPLE = 8;
/** Every field beneath a longer path would repeat it, so nothing is opened past this length. */
export const MAX_PATH_CHARS = 120;
const LABEL_KEY = /^"(?:key|name)"$/i;

/** A dotted path. Keys that could be mistaken for its punctuation keep their quotes. */
export function pathTo(parent: string, key: string): string {
  const step = /^"[\p{L}\p{N}_@][\p{L}\p{N}_@:-]*"$/u.test(key) ? unquoted(key) : key;
  return parent ? `${parent}.${step}` : step;
}

/** The label of an item such as {"key": "region", "value": "eu"}, the way telemetry and cloud APIs spell a map. */
export function labelOf(item: Json | undefined): string | undefined {
  if (!isObject(item) || item.keys.length !== 2 || !LABEL_KEY.test(item.keys[0] as string)) return undefined;
  return isString(item.values[0]) && /^"value"$/i.test(item.keys[1] as string) ? item.values[0] : undefined;
}

/** Every scalar of every row, by field: what a sample is chosen from. */
export function fieldsOf(rows: Json[], keys: string[] | undefined): Column[] {
  const columns = new Map<string, Column>();
  const paths = new Map<string, Map<string, string>>();
  const childOf = (parent: string, key: string): string => {
    if (parent.length + key.length > MAX_PATH_CHARS) return parent;
    const known = paths.get(parent) ?? new Map<string, string>();
    if (!known.has(key)) paths.set(parent, known.set(key, pathTo(parent, key)));
    return known.get(key) as string;
  };

  const visit = (node: Json, path: string, row: number): void => {
    if (typeof node === "string") {
      const column = columns.get(path) ?? { name: path || "value", rows: [], values: [] };
      if (column.rows.length === 0) columns.set(path, column);
      column.rows.push(row);
      column.values.push(unquoted(node));
    } else if (node.kind === "embedded") visit(node.value, path, row);
    else {
      const isTuple = isArray(node) && !path && node.values.length <= MAX_TUPLE;
      node.values.forEach((child, at) => {
        const label = isObject(node) ? undefined : labelOf(child);
        if (isObject(node)) visit(child, childOf(path, node.keys[at] as string), row);
        else if (label) visit((child as JsonObject).values[1] as Json, childOf(path, label), row);
        else visit(child, isTuple ? `[${at}]` : path, row);
      });
    }
  };
  rows.forEach((node, row) => {
    if (keys) visit(keys[row] as string, "(key)", row);
    visit(node, "", row);
  });
  return [...columns.values()];
}
