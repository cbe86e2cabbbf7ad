/** A text's lines, and the way to join lines so that they end as its own did. */
export interface Lines {
  lines: string[];
  join(lines: readonly string[]): string;
}

/** Splits at LF or CRLF. Joining writes LF, and keeps the final line break for whatever follows. */
export function splitLines(text: string): Lines {
  const lines = text.split(/\r?\n/);
  const end = lines.at(-1) === "" ? "\n" : "";
  if (end) lines.pop();
  return { lines, join: (kept) => kept.join("\n") + end };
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

const NUMBERED = /^ *\d+(?:→|\t(?![^\t]+\t))/;
const STATEMENT =
  /[;{]$|^\s*(?:[})\]]+[,;]?$|(?:import|from|package|def|class|func|fn|function|export|const|let|var|return|if|for|public|private|#include|#define|\/\/|\/?\*)\s|[\w.[\]]+ [:+]?= \S)/;

/** Whether text reads as a program, whatever call produced it. */
export function looksLikeCode(lines: readonly string[]): boolean {
  return shareOf(lines, (line) => NUMBERED.test(line) || STATEMENT.test(line)) >= 0.35;
}
