import { tally } from "../rows/column.ts";
import type { Sentence } from "./sentences.ts";

const NUMBER =
  /\d|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|twenty|thirty|(?:for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mbt]r?illion|dozen|half|twice)s?\b/i;
const NEGATION =
  /\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|unless|except|unable|fail\w*|errors?)\b|n['’]t\b/i;
const IDENTIFIER = /[`_/\\@=]|[a-z][A-Z]|[A-Z]{2}|\w\.\w|--\w|["“]/;
const OBLIGATION =
  /\b(?:must|should|shall|ought|always|only|needs? to|ha(?:ve|s) to|required?|requires|make sure|ensure|please|you|your|note|warning|caution|important|deprecated)\b/i;
/** An imperative has no subject, so a sentence or clause is taken for one unless it starts like a statement. */
const STATEMENT =
  /^(?:The|A|An|This|That|These|Those|It|Its|They|Their|There|He|She|His|Her|We|Our|I|My|Many|Most|Some|Several|Both|Each|Other|Such|\w+ (?:is|are|was|were|has|have|had|\w+ed)\b|(?:In|On|At|By|For|As|Over|During|After|However|Today|Later)\b[^,]{0,60}, (?:the|a|an|it|they|this|he|she|we|many|most|some)\b)\b/;
const FOREIGN_LETTER = /[^\P{L}a-zA-Z]/u;
/** A sentence that leans on the one before it would mislead beside any other. */
const REFERS_BACK =
  /^(?:This|That|These|Those|It|Its|They|Their|He|She|His|Her|Such|However|But|Instead|Otherwise|Therefore)\b/;
/** A term that more of the sentences hold says nothing about which of them matter. */
const MAX_TERM_SHARE = 0.2;

/** Words cut to six letters, which is stemming enough to match "restart" with "restarting". */
const termsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(/\b[a-z]{4,6}/g));

function mustStay({ text, isFixed }: Sentence): boolean {
  if (isFixed || !STATEMENT.test(text) || !/[.!]$/.test(text)) return true;
  return [NUMBER, NEGATION, IDENTIFIER, OBLIGATION, FOREIGN_LETTER].some((pattern) => pattern.test(text));
}

/**
 * Which sentences to keep for a reader with this question. Only English statements can be dropped, since
 * negations and instructions are recognised by English words.
 */
export function select(sentences: Sentence[], question: string): boolean[] | undefined {
  const wanted = termsOf(question);
  const matches = sentences.map(({ text }) => [...termsOf(text)].filter((term) => wanted.has(term)));
  const counts = tally(matches.flat());
  const isTelling = (term: string): boolean => (counts.get(term) ?? 0) <= MAX_TERM_SHARE * sentences.length;
  const relevant = matches.map((terms) => terms.some(isTelling));
  // With no sign of what matters, any sentence might.
  if (!relevant.includes(true)) return undefined;

  const kept = sentences.map((sentence, at) => relevant[at] || relevant[at - 1] || mustStay(sentence));
  for (let at = sentences.length - 1; at > 0; at--) {
    if (kept[at] && REFERS_BACK.test(sentences[at]?.text ?? "")) kept[at - 1] = true;
  }
  return kept;
}
