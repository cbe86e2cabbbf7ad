// JSON, cut down evenly: every list and object keeps its first members and says how many more it has.
import { parseExact, parseObject } from "../../../json/exact.ts";
import { clip, type Detail, fits } from "./fit.ts";

interface Limits {
  items: number;
  fields: number;
  chars: number;
  depth: number;
}

/** From generous to bare. The first that fits is used. */
const LIMITS: Limits[] = [
  { items: 30, fields: 30, chars: 300, depth: 5 },
  { items: 10, fields: 20, chars: 120, depth: 4 },
  { items: 10, fields: 6, chars: 80, depth: 3 },
  { items: 4, fields: 14, chars: 80, depth: 3 },
  { items: 3, fields: 8, chars: 60, depth: 3 },
  { items: 2, fields: 6, chars: 60, depth: 2 },
  { items: 1, fields: 6, chars: 40, depth: 1 },
];
const MAX_CHARS = 1_000_000;
/** Fields that name a record or give its state come first. */
const TELLING = /^(?:id|number|name|title|status|state|conclusion|error|message|total\w*|count)$/i;
const LINK = /url$|^node_id$/i;

const rankOf = ([name]: [string, unknown]): number => (TELLING.test(name) ? 0 : LINK.test(name) ? 2 : 1);

const joined = (shown: string[], total: number): string =>
  [...shown, ...(total > shown.length ? [`+${total - shown.length} more`] : [])].join(", ");

function sketch(value: unknown, limits: Limits, depth: number): string {
  if (typeof value === "string") return JSON.stringify(clip(value, limits.chars));
  // `parseExact` keeps the digits of a long number in an object that has no prototype.
  if (!value || typeof value !== "object" || !Object.getPrototypeOf(value)) return JSON.stringify(value);
  const isDeep = depth >= limits.depth;
  const inner = (member: unknown): string => sketch(member, limits, depth + 1);
  if (Array.isArray(value))
    return `[${joined(value.slice(0, isDeep ? 0 : limits.items).map(inner), value.length)}]`;
  const fields = Object.entries(value).sort((a, b) => rankOf(a) - rankOf(b));
  const shown = fields.slice(0, isDeep ? 0 : limits.fields);
  return `{${joined(
    shown.map(([name, member]) => `${clip(name, limits.chars)}: ${inner(member)}`),
    fields.length,
  )}}`;
}

/** Returns nothing unless the lines are one JSON object or array. */
export function describeData(lines: string[], budget: number): Detail | undefined {
  if (!/^\s*[[{]/.test(lines[0] ?? "")) return undefined;
  const text = lines.join("\n");
  const value =
    text.length <= MAX_CHARS && parseObject<{ data: unknown }>(`{"data":${text}}`, parseExact)?.data;
  if (!value) return undefined;
  let shown = "";
  for (const limits of LIMITS) {
    shown = sketch(value, limits, 0);
    if (fits([shown], budget)) break;
  }
  return { quoted: [shown] };
}
