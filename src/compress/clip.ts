import { marker } from "./marker.ts";
import { sliceWhole } from "./text.ts";

/** Shortens a very long line to its start, its end and the stretch around index `focus`, if there is one. */
export function clip(line: string, keep: number, focus: number): string {
  if (line.length <= 2 * keep) return line;
  const margin = keep >> 2;
  const tail = line.length - margin;
  const spans: [number, number][] = [[0, keep]];
  if (focus + margin > keep) spans.push([focus - margin, Math.min(focus + margin, line.length)]);
  spans.push([tail, line.length]);
  let text = "";
  let done = 0;
  for (const [start, end] of spans) {
    const from = start - done > margin ? start : done;
    if (from > done) text += marker(`${from - done} characters omitted`);
    const piece = sliceWhole(line, from, Math.max(from, end));
    text += piece;
    done = from + piece.length;
  }
  return text;
}
