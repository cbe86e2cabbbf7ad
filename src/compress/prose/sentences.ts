export interface Sentence {
  text: string;
  /** The white space after it. */
  space: string;
  /** Code, headings and table rows, which are never dropped. */
  isFixed: boolean;
}

/** A full stop does not end a sentence after an initial or a common abbreviation. */
const BOUNDARY =
  /(?<=[.!?]["')”]?)(?<!\b(?:[A-Z]|e\.g|i\.e|vs|cf|Mrs?|Ms|Dr|St|No|Fig)\.) +(?=[\p{Lu}"“`])|(?<=[。！？])(?![」”）。！？]|$) */gu;
const FENCE = /^\s*(?:```|~~~)/;
const STRUCTURE = /^(?: {4}|\t|#|\||<|[-=]{3})/;
const STARTS_ITEM = /^\s*(?:[-*+•>]|\d+[.)])\s/;

/** Paragraphs and list items, with lines that were only wrapped joined up again. */
function blocksOf(text: string): Sentence[] {
  const blocks: Sentence[] = [];
  let isInCode = false;
  let isOpen = false;
  for (const line of text.split(/(?<=\n)/)) {
    const content = line.trimEnd();
    const isFence = FENCE.test(content);
    const isFixed = isInCode || isFence || STRUCTURE.test(content);
    if (isFence) isInCode = !isInCode;
    const last = blocks.at(-1);
    const space = line.slice(content.length);
    if (last && content === "") last.space += space;
    else if (last && isOpen && !isFixed && !STARTS_ITEM.test(content)) {
      last.text += last.space + content;
      last.space = space;
    } else blocks.push({ text: content, space, isFixed });
    isOpen = !isFixed && content.length >= 50 && !/[.!?:。！？]/.test(content.at(-1) as string);
  }
  return blocks;
}

/** The text in pieces that join up to it exactly. */
export function sentencesOf(text: string): Sentence[] {
  return blocksOf(text).flatMap((block) => {
    if (block.isFixed) return [block];
    const sentences: Sentence[] = [];
    let start = 0;
    for (const { 0: space, index } of block.text.matchAll(BOUNDARY)) {
      sentences.push({ text: block.text.slice(start, index), space, isFixed: false });
      start = index + space.length;
    }
    return [...sentences, { ...block, text: block.text.slice(start) }];
  });
}
