import type { Entry } from "./entries.ts";
import {
  ANY_SECTION,
  COMPARISON,
  diagnosticOf,
  FAILED_TEST,
  isSevere,
  MAX_JUDGED_CHARS,
  routineKindOf,
  TOTAL,
} from "./kinds.ts";

export type Kind = "routine" | "plain" | "total" | "severe" | "diagnostic" | "exact";

/** Entries that say the same thing about different values. */
export interface Template {
  kind: Kind;
  /** Indexes of its entries, in order. */
  members: number[];
}

/** A word with a digit in it, and what is joined to it: a count, a time, an address or an id. */
export const VALUE = /\b[A-Za-z_]*\d\w*(?:[-.:,]\w*\d\w*)*|\b[a-f]{7,}\b/g;
/** Outside errors, a path is a value too. */
export const VALUE_OR_PATH = new RegExp(`(?<![\\w.~@+/-])[\\w.~@+-]*/[\\w.~@+/-]*|${VALUE.source}`, "g");
const NAMED_ID = /((?:\bid|_id|Id|ID)"?[:=] ?"?)[\w#-]+/g;
/** What TAP prints under a test that passed. */
const TAP_TIMING = /^ +(?:---|\.\.\.|duration_ms: [\d.]+|type: '\w+')$/;
/** A word that takes this many forms in otherwise equal lines is a name, not wording. */
const MIN_VARIANTS = 12;
const MAX_MERGED_WORDS = 48;

interface Shape {
  kind: Kind;
  /** Absent where each entry's own words are the key. */
  key?: string;
}

function shapeOf({ message, origin, lines }: Entry, masked: string): Shape {
  const head = (message.split("\n", 1)[0] as string).slice(0, MAX_JUDGED_CHARS);
  const isAlone = lines.slice(1).every((line) => TAP_TIMING.test(line));
  const routine = isAlone && routineKindOf(head);
  if (routine) return { kind: "routine", key: routine };
  if (diagnosticOf(message)) return { kind: "diagnostic" };
  const isReport = ANY_SECTION.test(head) && !head.startsWith("goroutine ");
  if (isReport || FAILED_TEST.test(head) || COMPARISON.test(message.slice(0, MAX_JUDGED_CHARS)))
    return { kind: "exact" };
  if (isSevere(origin + message)) return { kind: "severe", key: masked.replace(NAMED_ID, "$1#") };
  const key = message.replace(VALUE_OR_PATH, "#").replace(NAMED_ID, "$1#");
  // With no wording at all, the values are the content.
  if (!/\p{L}{2}/u.test(key)) return { kind: "exact" };
  return { kind: TOTAL.test(head) ? "total" : "plain", key };
}

function ownKeyOf({ message }: Entry, kind: Kind): string {
  if (kind !== "diagnostic") return message;
  const found = diagnosticOf(message);
  // A snippet's line numbers, and the room that they take, only repeat the place.
  return found ? found.finding + message.slice(found.length).replace(/^ {0,8}\d{0,7} \|/gm, "|") : message;
}

/** Joins plain templates that differ in one word only, where that word takes many forms. */
function mergeVariants(templates: Map<string, Template>): void {
  const families = new Map<string, string[]>();
  for (const [key, { kind }] of templates) {
    if (kind !== "plain" || key.length > MAX_JUDGED_CHARS) continue;
    const words = [...key.matchAll(/[\p{L}#]+/gu)];
    if (words.length > MAX_MERGED_WORDS || words.filter(([word]) => word !== "#").length < 4) continue;
    for (const { 0: word, index } of words.slice(2)) {
      const family = `${key.slice(0, index)}*${key.slice(index + word.length)}`;
      const keys = families.get(family);
      if (keys) keys.push(key);
      else families.set(family, [key]);
    }
  }
  for (const [family, all] of families) {
    if (all.length < MIN_VARIANTS) continue;
    const keys = all.filter((key) => templates.has(key));
    const members = keys.flatMap((key) => templates.get(key)?.members ?? []).sort((a, b) => a - b);
    for (const key of keys) templates.delete(key);
    if (members.length) templates.set(`*${family}`, { kind: "plain", members });
  }
}

/** Merging holds a key per word of each template, so a log with more templates than this goes without. */
const MAX_MERGED_TEMPLATES = 5000;

export function templatesOf(entries: readonly Entry[]): Template[] {
  // Judging a line takes many patterns, so it is done once for all lines that differ only in their values.
  const shapes = new Map<string, Shape>();
  const templates = new Map<string, Template>();
  entries.forEach((entry, index) => {
    if (entry.isPinned || !entry.message.trim()) return;
    const masked = entry.message.replace(VALUE, "#");
    const shape = shapes.get(entry.origin + masked) ?? shapeOf(entry, masked);
    shapes.set(entry.origin + masked, shape);
    const key = `${shape.kind} ${entry.origin}\0${shape.key ?? ownKeyOf(entry, shape.kind)}`;
    const template = templates.get(key);
    if (template) template.members.push(index);
    else templates.set(key, { kind: shape.kind, members: [index] });
  });
  if (templates.size <= MAX_MERGED_TEMPLATES) mergeVariants(templates);
  return [...templates.values()];
}
