// JSON in the notation that docs/compression.md describes. It is not TOON, which removed 15% of the tokens
// of an average JSON result from public agent logs, where this removed 22%. It was designed with them in view.
import { marker } from "../marker.ts";
import { Sampler } from "../rows/sample.ts";
import type { Compressor } from "../types.ts";
import { isCut, type Json, parse } from "./parse.ts";
import { Writer } from "./write.ts";

const OPENING = /\s{0,200}(?=\{\s{0,200}"|\[)/y;
/** What breaks off sooner was probably never JSON: a log line that starts with "[1", or a script's object. */
const MIN_CUT_CHARS = 400;

function noteOn({ hasNotation, hasEmptyCells }: Writer): string {
  const legend = hasEmptyCells ? "; an empty cell is an absent field" : "";
  return hasNotation ? `${marker(`JSON in short form${legend}`)}\n` : "";
}

/** The documents that the text starts with, and where they end. Only the last can be cut short. */
function documentsOf(text: string): { documents: Json[]; end: number } {
  const documents: Json[] = [];
  let end = text[0] === "\uFEFF" ? 1 : 0;
  while (!isCut(documents.at(-1))) {
    OPENING.lastIndex = end;
    if (!OPENING.test(text)) break;
    const next = parse(text, OPENING.lastIndex);
    if (next.value === undefined || (isCut(next.value) && next.end - end < MIN_CUT_CHARS)) break;
    documents.push(next.value);
    end = next.end;
  }
  return { documents, end };
}

function isSpelledInCodes(text: string): boolean {
  return text.includes("\\u") && (text.match(/(?<!\\)\\u(?!00[0-7])/g)?.length ?? 0) > text.length / 200;
}

/** JSON, and sequences of JSON documents such as NDJSON. Whatever follows them stays as it is. */
export const json: Compressor = {
  name: "json",
  compress(original, context) {
    const { documents, end } = documentsOf(original);
    // Text that only starts with JSON is better served by the compressor for its own kind.
    if (end <= original.length / 4 || documents.length === 0) return undefined;

    const sampler = new Sampler(context);
    const writer = new Writer(sampler);
    const whole = documents.length - (isCut(documents.at(-1)) ? 1 : 0);
    const rows = writer.rows({ kind: "array", values: documents, isCut: false }, whole, "documents");
    const lines = rows ? [rows, ...documents.slice(whole).map(writer.write)] : documents.map(writer.write);
    const rest = original.slice(end);
    // What follows the last row must not read as part of its last cell.
    if (rows && whole === documents.length && /^[^\r\n]/.test(rest)) lines.push("");
    const text = `${noteOn(writer)}${lines.join("\n")}${rest}`;
    if (text.length >= original.length) return undefined;
    const view = sampler.viewOf(text);
    if (context.level === "lossless" || !isSpelledInCodes(original)) return view;
    // A search of the original for these characters would find nothing, so the reader is told why.
    const spelling = "the \\u codes that spell its characters";
    return {
      loss: "recoverable",
      text,
      omitted: view.loss === "none" ? [spelling] : [...view.omitted, spelling],
    };
  },
};
