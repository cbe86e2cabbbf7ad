import { mentionsOf } from "../mentions.ts";
import type { Compressor, View } from "../types.ts";
import { withoutDuplicates } from "./duplicates.ts";
import { select } from "./select.ts";
import { type Sentence, sentencesOf } from "./sentences.ts";

const MIN_CHARS = 500;
const MIN_SELECTED_CHARS = 4000;
const SCOUTED_CHARS = 3000;

/** Prose ends a sentence now and then, and few of its lines end as statements of code do. */
function isProse(opening: string): boolean {
  const ends = opening.match(/[\p{L})][.!?](?:\s|$)|[。！？]/gu)?.length ?? 0;
  return ends >= opening.length / 600 && (opening.match(/[;{}]\r?\n/g)?.length ?? 0) < ends;
}

const join = (sentences: Sentence[]): string => sentences.map(({ text, space }) => text + space).join("");

function selection(sentences: Sentence[], question: string): View | undefined {
  const kept = select(sentences, question);
  const dropped = kept?.filter((isKept) => !isKept).length ?? 0;
  if (!kept || dropped < sentences.length / 10) return undefined;
  const pieces = sentences.map(({ text, space }, at) => {
    if (kept[at]) return text + space;
    return kept[at + 1] === false && !space.includes("\n") ? "" : `[…]${space}`;
  });
  return {
    loss: "recoverable",
    text: pieces.join(""),
    omitted: [`${dropped} of ${sentences.length} sentences`],
  };
}

/** Documents and retrieved chunks. */
export const prose: Compressor = {
  name: "prose",
  compress(original, context) {
    if (original.length < MIN_CHARS || !isProse(original.slice(0, SCOUTED_CHARS))) return undefined;
    const sentences = sentencesOf(original);
    const distinct = withoutDuplicates(sentences);
    const whole = join(distinct);
    const selected =
      context.level === "aggressive" && original.length >= MIN_SELECTED_CHARS
        ? // A pointer needs the passage that it points to, so the two kinds of saving are not combined.
          selection(sentences, mentionsOf(context))
        : undefined;
    if (selected && selected.text.length < whole.length) return selected;
    return whole.length < original.length ? { loss: "none", text: whole } : undefined;
  },
};
