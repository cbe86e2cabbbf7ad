import { type Sample, type Sampler, shown, withGaps } from "../rows/sample.ts";
import { aliasRepeats } from "../rows/shorthand.ts";
import { fieldsOf } from "./fields.ts";
import { commonKeys, isLiteral, type Layout, layoutOf } from "./layout.ts";
import { isArray, isCut, isObject, type Json, type JsonArray, type JsonObject, unquoted } from "./parse.ts";

/** A table must spare the reader this many repeated keys to pay for its heading. */
const MIN_REPEATED_KEYS = 10;
/** An object with fewer members than this is a record, even if they all look alike. */
const MIN_MAP_ROWS = 6;
/** Longer lists within a list get a table each. */
const MAX_INNER_ROWS = 8;
const MIN_BLOCK_LINES = 5;
/** Text that would read as something else without its quotes. */
const NEEDS_QUOTES = /^$|^[\s[\]{}…]|^json\(|\\|\s$/;

function cellOf(text: string): string {
  if (text[0] !== '"' || text.startsWith('"""')) return text;
  const bare = unquoted(text);
  return NEEDS_QUOTES.test(bare) || isLiteral(bare) ? text : bare;
}

/** A string of many lines, unescaped between triple quotes: cheaper, and its lines can be quoted as they are. */
function blockOf(scalar: string): string | undefined {
  if (scalar.length < 200 || scalar.split("\\n", MIN_BLOCK_LINES).length < MIN_BLOCK_LINES) return undefined;
  const text: string = JSON.parse(scalar);
  const isSafe = text.includes("\n") && !/"""|"$/.test(text) && !scalar.includes("\\u");
  return isSafe ? `"""${text}"""` : undefined;
}

/** Writes JSON without white space, and with lists of like objects as tables. */
export class Writer {
  readonly #sampler: Sampler;
  /** Whether anything was written that is no longer plain JSON. */
  hasNotation = false;
  hasEmptyCells = false;

  constructor(sampler: Sampler) {
    this.#sampler = sampler;
  }

  write = (node: Json): string => {
    if (typeof node === "string") {
      const block = blockOf(node);
      if (block) this.hasNotation = true;
      return block ?? node;
    }
    if (node.kind === "embedded") {
      this.hasNotation = true;
      return `json(${this.write(node.value)})`;
    }
    const [opener, closer] = node.kind === "array" ? "[]" : "{}";
    const whole = node.values.length - (isCut(node.values.at(-1)) ? 1 : 0);
    const rows = this.rows(node, whole, node.isCut ? "rows before the text breaks off" : "rows");
    const members = rows ? [`${rows}\n`] : [];
    for (let at = rows ? whole : 0; at < node.values.length; at++) members.push(this.#member(node, at));
    return `${opener}${members.join(",")}${node.isCut ? "" : closer}`;
  };

  /** The first `count` members under a heading, one to a line; nothing if they are better left as JSON. */
  rows(node: JsonArray | JsonObject, count: number, noun: string): string | undefined {
    if (count < (isObject(node) ? MIN_MAP_ROWS : 2)) return undefined;
    const rows = node.values.slice(0, count);
    const keys = isObject(node) ? node.keys.slice(0, count) : undefined;
    const allKeys = rows.every(isObject) ? commonKeys(rows, count) : undefined;
    // The members of any other object are its fields, and none of them stands for the rest.
    if (keys && !allKeys) return undefined;
    const sample = this.#sampler.sample(count, () => fieldsOf(rows, keys));
    if (!sample && noun === "rows" && rows.every(isArray)) return this.#lists(rows);
    if (!sample && (allKeys?.length ?? 0) * (count - 1) < MIN_REPEATED_KEYS) return undefined;

    this.hasNotation = true;
    const heading = `${sample ? `${sample.kept.length} of ` : ""}${count} ${noun}`;
    const lead = keys && { name: "(key)", cells: keys };
    if (allKeys) return heading + this.#table(rows as JsonObject[], lead, allKeys, sample);
    return [`${heading}, as JSON`, ...withGaps(shown(rows, sample).map(this.write), sample)].join("\n");
  }

  /** Short lists of like objects, such as the legs of journeys, share one table. */
  #lists(lists: JsonArray[]): string | undefined {
    if (lists.some(({ values }) => values.length === 0 || values.length > MAX_INNER_ROWS)) return undefined;
    const rows = lists.flatMap(({ values }) => values);
    const fields = rows.every(isObject) ? commonKeys(rows, rows.length) : undefined;
    if (!fields || fields.length * (rows.length - 1) < MIN_REPEATED_KEYS) return undefined;
    this.hasNotation = true;
    const cells = lists.flatMap(({ values }, at) => values.map(() => String(at + 1)));
    const table = this.#table(rows as JsonObject[], { name: "(list)", cells }, fields, undefined);
    return `${rows.length} rows in ${lists.length} lists${table}`;
  }

  #member(node: JsonArray | JsonObject, at: number): string {
    const value = this.write(node.values[at] as Json);
    return isObject(node) ? `${node.keys[at]}:${value}` : value;
  }

  #table(
    rows: JsonObject[],
    lead: Layout["columns"][number] | undefined,
    fields: string[],
    sample: Sample | undefined,
  ): string {
    const visible = shown(rows, sample);
    const { shared, columns } = layoutOf(visible, fields, this.write);
    if (lead) columns.unshift({ name: lead.name, cells: shown(lead.cells, sample) });
    this.hasEmptyCells ||= columns.some(({ cells }) => cells.includes(""));
    const cells = columns.map((column) => column.cells.map(cellOf));
    const aliases = aliasRepeats(cells);
    const lines = visible.map((_, row) =>
      cells
        .map((column) => column[row])
        .join("\t")
        .trimEnd(),
    );
    const common = shared ? `, each ${sample ? "one shown " : ""}with ${shared}` : "";
    const header = columns.map(({ name }) => name).join("\t");
    return [common, ...aliases, header, ...withGaps(lines, sample)].join("\n");
  }
}
