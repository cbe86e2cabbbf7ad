const PREAMBLE = /^(?:[-*•] +)?(?:(?:please )?(?:note|remember|fyi|reminder)(?: that|:|,) +|please,? +)?/i;
const FILLERS = new Set(["a", "an", "the"]);
const SPELLINGS: Record<string, string> = {
  "don't": "do not",
  "doesn't": "does not",
  "isn't": "is not",
  "aren't": "are not",
  "can't": "can not",
  cannot: "can not",
  "won't": "will not",
  "mustn't": "must not",
  "shouldn't": "should not",
  "it's": "it is",
  "&": "and",
};

/**
 * The wording that duplicates share. Two facts merge only if every word that can carry meaning is the
 * same and in the same order: a name need not be capitalised, so no word can be let go as a mere
 * synonym. What is ignored is spacing, sentence punctuation, quotes, articles, contractions, an
 * opening such as "Note that", and capitals in prose.
 */
export function gistOf(text: string): string {
  const plain = text
    .normalize("NFC")
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize("NFKC"))
    .replace(/[‘’]/g, "'")
    .replace(/[、。]/g, " ")
    .trim()
    .replace(PREAMBLE, "");
  const tokens = plain.match(/`[^`]+`[.,;:!?]*|\S+/g) ?? [];
  return tokens.flatMap((token, index) => wordOf(token, index === 0, index === tokens.length - 1)).join(" ");
}

function wordOf(token: string, isFirst: boolean, isLast: boolean): string[] {
  if (token.startsWith("`")) return [token.replace(/^`|`[.,;:!?]*$/g, "")];
  // Punctuation goes only after a word: in "cd .." or "a ; b" it is the fact.
  const word = token.replace(/^["'“«]+(?=.)|(?<=[\p{L}\p{M}\p{N})\]])["'”»]*[.,;:!]?["'”»]*$/gu, "");
  // Case is meaning in PATH, -V, userId and "plan A".
  const isProse = /^\p{Lu}?[\p{Ll}\p{M}'&]+$/u.test(word) || (isFirst && word === "A");
  if (!isProse) return [word];
  const lower = word.toLowerCase();
  // An article has a noun after it. In "branch a, then" it is a name.
  if (FILLERS.has(lower) && !isLast && word === token) return [];
  return [Object.hasOwn(SPELLINGS, lower) ? (SPELLINGS[lower] as string) : lower];
}
