import { counted, marker } from "../marker.ts";

/** A count has to replace at least twice its own length. */
const MIN_SAVED_CHARS = 100;
// These two keep the search linear.
const MAX_BLOCK_LINES = 200;
const MAX_TRIES = 4;

/** For each line, the index of the next that equals it. */
function nextEqual(lines: readonly string[]): (number | undefined)[] {
  const next = new Array<number | undefined>(lines.length);
  const latest = new Map<string, number>();
  lines.forEach((line, index) => {
    const before = latest.get(line);
    if (before !== undefined) next[before] = index;
    latest.set(line, index);
  });
  return next;
}

/** The lossless form: a line or block that is printed several times running, as a recursion's frames are. */
export function countRuns(lines: readonly string[]): readonly string[] {
  if (lines.length < 2) return lines;
  const next = nextEqual(lines);
  const shown: string[] = [];
  for (let start = 0; start < lines.length; ) {
    let run = { size: 1, copies: 0 };
    let again = next[start];
    for (
      let tries = 0;
      again !== undefined && again - start <= MAX_BLOCK_LINES && tries < MAX_TRIES;
      tries++
    ) {
      const size = again - start;
      let matched = 0;
      while (again + matched < lines.length && lines[start + matched] === lines[again + matched]) matched++;
      const copies = Math.floor(matched / size);
      if (copies && copies * lines.slice(start, again).join("\n").length + copies >= MIN_SAVED_CHARS) {
        run = { size, copies };
        break;
      }
      again = next[again];
    }
    shown.push(...lines.slice(start, start + run.size));
    const block = run.size === 1 ? "the line" : `the ${run.size} lines`;
    if (run.copies) shown.push(marker(`${block} above ${counted(run.copies, "more time")}`));
    start += run.size * (run.copies + 1);
  }
  return shown;
}
