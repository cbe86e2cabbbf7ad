import { marker } from "../marker.ts";
import { sliceWhole } from "../text.ts";
import type { Sentence } from "./sentences.ts";

const MIN_PASSAGE_CHARS = 200;
const OPENING_CHARS = 40;
const ENDING_CHARS = 20;

/** Commands echo lines of code among their prose, and an edit may have to quote those. */
function isWords({ text, isFixed }: Sentence): boolean {
  return (
    !isFixed && !/^\s*\d+[:\t→|]|^\S+:\d+[:-]|[{};=]| {3}/.test(text) && /[.!?。！？]["')”」]?$/.test(text)
  );
}

/** The first words, as far as a marker can hold them. */
function openingOf({ text }: Sentence): string {
  return text
    .slice(0, OPENING_CHARS)
    .replace(/[[\]\r\n].*|[\ud800-\udbff]$/s, "")
    .replace(/\s+/g, " ");
}

/** The last words, and enough of them to occur only there. Readers differ on what counts as a sentence. */
function endingOf(passage: Sentence[]): string {
  const text = passage
    .map((sentence) => sentence.text + sentence.space)
    .join("")
    .replace(/\s+/g, " ")
    .trimEnd();
  let length = ENDING_CHARS;
  while (text.indexOf(text.slice(-length)) < text.length - length) length *= 2;
  return sliceWhole(text, Math.max(0, text.length - length), text.length);
}

/**
 * Replaces each run of sentences that has already been shown, as overlapping chunks produce, by a
 * pointer to it. A pointer quotes an opening that no earlier sentence has, so it has one meaning.
 */
export function withoutDuplicates(sentences: Sentence[]): Sentence[] {
  const kept: Sentence[] = [];
  const firstWithOpening = new Map<string, number>();
  for (let at = 0; at < sentences.length; ) {
    const opening = openingOf(sentences[at] as Sentence);
    const source = firstWithOpening.get(opening) ?? kept.length;
    let [count, chars] = [0, 0];
    for (; opening.length >= OPENING_CHARS / 2; count++) {
      const [earlier, again] = [kept[source + count], sentences[at + count]];
      if (!earlier || !again || earlier.text !== again.text || !isWords(again)) break;
      chars += again.text.length + 1;
    }
    if (chars >= MIN_PASSAGE_CHARS) {
      const ending = endingOf(sentences.slice(at, at + count));
      const text = marker(`the same passage as above, from "${opening}…" to "…${ending}"`);
      at += count;
      kept.push({ text, space: sentences[at - 1]?.space ?? "", isFixed: true });
    } else {
      firstWithOpening.set(opening, source);
      kept.push(sentences[at++] as Sentence);
    }
  }
  return kept;
}
