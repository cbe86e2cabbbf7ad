import type { View } from "./types.ts";

/** Lines to show, and a phrase for each kind of thing left out. Falsy entries are skipped. */
export interface Layout {
  lines: readonly string[];
  omitted?: readonly (string | false | 0 | undefined)[];
}

/** Splits at LF or CRLF, and at the CRCRLF that a terminal makes of CRLF. */
export function splitLines(text: string): string[] {
  const lines = text.split(/\r{0,2}\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

export const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** The view that a layout makes of an original. It ends in a line break if the original did. */
export function viewOf({ lines, omitted = [] }: Layout, original: string): View {
  const text = lines.join("\n") + (original.endsWith("\n") ? "\n" : "");
  const [first, ...rest] = omitted.filter((phrase) => typeof phrase === "string");
  return first ? { loss: "recoverable", text, omitted: [first, ...rest] } : { loss: "none", text };
}

/** `slice`, widened where it would cut a surrogate pair in two. */
export function sliceWhole(text: string, start: number, end: number): string {
  const isInside = (at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;
  return text.slice(isInside(start) ? start - 1 : start, isInside(end) ? end + 1 : end);
}

/** The share of the non-blank lines that pass a test, judged by an even sample of their beginnings. */
export function shareOf(lines: readonly string[], test: (line: string) => boolean): number {
  // An odd step does not fall in time with output that alternates between two kinds of line.
  const step = Math.floor(lines.length / 400) | 1;
  const sample = lines.filter((line, index) => index % step === 0 && line.trim());
  return sample.filter((line) => test(line.slice(0, 400))).length / (sample.length || 1);
}

const NUMBERED = /^ *\d+→|^ +\d+\t/;
const STATEMENT =
  /[;{]$|^\s*(?:[})\]]+[,;]?$|(?:import|from(?! \S+:\d)|package|def|class|func|fn|function|export|const|let|var|return|if|for|public|private|#include|#define|\/\/|\/?\*)\s|[\w.[\]]+ [:+]?= \S)/;

export const isStatement = (line: string): boolean => STATEMENT.test(line);

/** Whether text reads as a program, whatever call produced it. */
export function looksLikeCode(lines: readonly string[]): boolean {
  return shareOf(lines, (line) => NUMBERED.test(line) || STATEMENT.test(line)) >= 0.35;
}
