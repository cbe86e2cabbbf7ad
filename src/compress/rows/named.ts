import { mentionsOf } from "../mentions.ts";
import type { CallContext } from "../types.ts";
import type { Column } from "./column.ts";

const NAME = /[\p{L}\p{N}]+(?:[-_.@:]+[\p{L}\p{N}]+)*/gu;
const WORD = /[\p{L}\p{N}]{4,}/gu;
/** Scripts that put no spaces between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const MAX_UNSPACED_NAME = 40;

/** The mentioned terms that a value holds: whole, as one of its words, or as its start ("2024-03", "api"). */
function termsIn(value: string, terms: Set<string>, mentions: string): string[] {
  if (terms.has(value)) return [value];
  if (value.length <= MAX_UNSPACED_NAME && UNSPACED.test(value) && mentions.includes(value)) return [value];
  const found: string[] = [];
  for (const name of value.match(NAME) ?? []) {
    if (name.length >= 3 && terms.has(name)) found.push(name);
    if (/^[\d.]*$|^[a-z]*$/.test(name)) continue;
    for (const { index } of name.slice(0, 80).matchAll(/[-_.@:]|(?<=\d)t/g)) {
      if (index >= 3 && terms.has(name.slice(0, index))) found.push(name.slice(0, index));
    }
    for (const word of name.match(WORD) ?? []) if (terms.has(word)) found.push(word);
  }
  return found;
}

/** A quick test that most values fail: whether one has the first three characters of any term. */
function sieveOf(terms: Set<string>): (value: string) => boolean {
  // Five bits of each character, which also leaves out the case of an ASCII letter.
  const next = (key: number, code: number): number => ((key << 5) | (code & 31)) & 0x7fff;
  const starts = new Uint8Array(0x8000);
  for (const term of terms)
    if (term.length >= 3) starts[[0, 1, 2].reduce((key, at) => next(key, term.charCodeAt(at)), 0)] = 1;
  return (value) => {
    for (let at = 0, key = 0; at < value.length; at++) {
      const code = value.charCodeAt(at);
      key = next(key, code);
      if (code > 127 || starts[key]) return true;
    }
    return value.length < 3 && terms.has(value.toLowerCase());
  };
}

/** Rows that the call or the user names. A term that fits a large part of the table singles out nothing. */
export function namedRows(columns: Column[], total: number, context: CallContext): number[] {
  const mentions = mentionsOf(context);
  const terms = new Set(mentions.match(NAME));
  if (terms.size === 0) return [];
  const mayHoldTerm = sieveOf(terms);
  const rowsByTerm = new Map<string, Set<number>>();
  for (const { rows, values } of columns) {
    const known = new Map<string, string[]>();
    values.forEach((value, at) => {
      if (!mayHoldTerm(value)) return;
      const found = known.get(value) ?? termsIn(value.toLowerCase(), terms, mentions);
      known.set(value, found);
      for (const term of found)
        rowsByTerm.set(term, (rowsByTerm.get(term) ?? new Set()).add(rows[at] as number));
    });
  }
  return [...rowsByTerm.values()].flatMap((rows) => (rows.size <= Math.max(50, total / 10) ? [...rows] : []));
}
