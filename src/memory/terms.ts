import { createHmac } from "node:crypto";
import { stemmer } from "stemmer";
import type { Cipher } from "../tenancy/cipher.ts";

/** Scripts that put no spaces between words, or, like Korean, join particles to them. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const RUN = new RegExp(
  String.raw`([[${UNSPACED}]&&[\p{L}\p{M}]]+)|[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]+[+#]*|\p{Extended_Pictographic}`,
  "gv",
);
/** Accents and vowel points, which people leave out when they search. Indic vowel signs are letters, and stay. */
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]/g;
const STEM_LETTERS = 5;

const STOP_WORDS = new Set(
  "a an and are as at be by do does for from how i in is it of on or our the this to we what when where which who why with".split(
    " ",
  ),
);

/** The search terms of a text. Stored facts were indexed with these rules, so a change needs a reindex. */
export function termsOf(text: string): string[] {
  const plain = text.normalize("NFKD").replace(OPTIONAL_MARKS, "").normalize("NFC");
  return [...plain.matchAll(RUN)].flatMap(([run, unspaced]) => (unspaced ? pairsOf(run) : formsOf(run)));
}

/** Overlapping pairs find a word wherever it stands, with no dictionary. One Han or Hangul sign can be a word. */
function pairsOf(run: string): string[] {
  const signs = [...run];
  const pairs = signs.slice(1).map((sign, index) => signs[index] + sign);
  return [...pairs, ...signs.filter((sign) => signs.length === 1 || /[\p{sc=Han}\p{sc=Hangul}]/u.test(sign))];
}

function formsOf(run: string): string[] {
  const parts = run.split(/(?<=\p{Ll})(?=\p{Lu})/u);
  const words = (parts.length > 1 ? [run, ...parts] : parts).map((word) => word.toLowerCase());
  return words.flatMap((word) => {
    if (STOP_WORDS.has(word)) return [];
    if (/^[a-z]+$/.test(word)) return [stemmer(word)];
    const letters = [...word];
    if (letters.length < 4 || /\d/.test(word)) return [word];
    // With no stemmer for the language, a word's start stands in for its stem. Arabic also prefixes its article.
    const starts = [letters.slice(0, -1), letters.slice(0, STEM_LETTERS)].map((start) => start.join(""));
    return [...new Set([word, ...starts, word.replace(/^ال/, "")])];
  });
}

/**
 * A keyed hash that means something only within one tenant's project. That keeps words out of D1,
 * and lets every project share one index without any search touching another's entries.
 */
export function blind(cipher: Cipher, project: string, value: string, hexDigits = 16): string {
  return createHmac("sha256", cipher.blindKey)
    .update(`${project}\0${value}`)
    .digest("hex")
    .slice(0, hexDigits);
}

/** What the full-text index holds for a fact. It is sorted, so that it does not give away word order. */
export function indexEntryOf(cipher: Cipher, project: string, text: string): string {
  return termsOf(text)
    .map((term) => blind(cipher, project, term))
    .sort()
    .join(" ");
}
