// Reports, and the model's own words.
import { hasWords, splitLines } from "../../../compress/text.ts";
import { clip, endsFirst, excerpt, fits, withoutBlanks } from "./fit.ts";

/** The lengths to which paragraphs are cut, one after another, until the whole fits. */
const PARAGRAPH_CHARS = [400, 240, 160];
const ANNOUNCES =
  /^(?:(?:ok(?:ay)?|now|next|first|then|so|finally|also|good|great|perfect)[,!]? +)*(?:let me|let['’]s|I['’]ll|I will|I['’]m going to|I need to)\b/i;
const GIVES_REASON = /\b(?:because|since|instead|rather than|so that)\b/;
const FILLER =
  /^(?:ok(?:ay)?|good|great|perfect|excellent|done|that makes sense|(?:now )?I (?:now )?(?:can )?(?:see|understand|have)(?: [a-z]+){0,4})[.!:]*$/i;
const HEADING = /^#+ /;
const CONCLUDES = /summary|conclusion|finding|recommend|critical|issue|verdict/i;

export function sentencesOf(text: string): string[] {
  return text
    .split(/(?<=[^\d\s][.!?])\s+|(?<=[。！？])|\n+/)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}

function withoutCode(lines: string[]): string[] {
  let isFenced = false;
  return lines.flatMap((line) => {
    if (!line.trimStart().startsWith("```")) return isFenced ? [] : line;
    isFenced = !isFenced;
    return isFenced ? "(code)" : [];
  });
}

/** Indexes that take the first line of every section, then the second, and so on. Conclusions go faster. */
function evenlyBySection(lines: string[]): number[] {
  if (!lines.some((line) => HEADING.test(line))) return endsFirst(lines.length, 1);
  let [depth, pace] = [0, 1];
  const depths = lines.map((line) => {
    if (HEADING.test(line)) [depth, pace] = [0, CONCLUDES.test(line) ? 1 / 4 : 1];
    // A line that introduces the next is no use without it.
    else if (!/:\**$/.test(line)) return ++depth * pace;
    return (depth + 1) * pace;
  });
  return [...lines.keys()].sort((a, b) => (depths[a] ?? 0) - (depths[b] ?? 0));
}

/** Code goes first, then the ends of long paragraphs, and only then whole paragraphs. */
export function shortenProse(text: string[], budget: number): string[] {
  const whole = withoutBlanks(text);
  if (fits(whole, budget)) return whole;
  const lines = withoutCode(whole).filter(hasWords);
  if (fits(lines, budget)) return lines;
  for (const length of PARAGRAPH_CHARS) {
    const cut = lines.map((line) => clip(line, length));
    if (fits(cut, budget) && lines.length > 3) return cut;
  }
  const units = lines.flatMap((line) => (line.length > 200 ? sentencesOf(line) : line));
  return excerpt(units, [units.length - 1, ...evenlyBySection(units)], budget);
}

/** What the model said, without the sentences that only announce a call, which the digest shows anyway. */
export function conclusionsIn(said: string, budget: number): string[] {
  const isEmpty = (sentence: string): boolean =>
    FILLER.test(sentence) || (ANNOUNCES.test(sentence) && !GIVES_REASON.test(sentence));
  const lines = splitLines(said).map((line) =>
    sentencesOf(line)
      .filter((sentence) => !isEmpty(sentence))
      .join(" "),
  );
  return shortenProse(lines, budget);
}
