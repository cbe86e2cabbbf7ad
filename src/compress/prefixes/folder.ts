/** One long folder that fills a compiler's log or the output of `du`, written once. */
import { rootOf } from "../search/root.ts";
import { isStatement } from "../text.ts";

/** The folder of a path or an address, up to its last slash. It may follow a compiler's option, as in `-I/usr/`. */
const FOLDER =
  /(?<=^|[\s"'(=:,[]|(?:^|\s)-[A-Za-z]{1,8}(?=\/))(?!-)(?:[a-z]{2,8}:\/\/|[A-Za-z]:(?=[\\/]))?(?:[\p{L}\w.@+~-]{0,255}[\\/]){2,40}/gu;
/** A line that a compiler or a search quotes from a file, with its number. */
const QUOTED = /^\s*\d+(?: +\||[:→-])|^[^\s:]+[:-]\d+[:-](?!\d+[: ]| (?:in |error|warning|note))/;
/** A model has to piece such a path together before it can use it, so the saving has to be large. */
const MIN_SAVED_SHARE = 0.15;
const MIN_FOLDER_CHARS = 24;

/** Quoted source stays exact. So do a link and a line that is only a path, which the model is about to copy. */
function mayChange(line: string): boolean {
  const start = line.slice(0, 400);
  return (
    /[\\/]/.test(line) &&
    /\S\s+\S/.test(start) &&
    !line.includes("](") &&
    !QUOTED.test(start) &&
    !isStatement(start)
  );
}

export function withoutFolder(lines: readonly string[]): readonly string[] {
  const foldersIn = lines.map((line) => (mayChange(line) && line.match(FOLDER)) || []);
  const root = rootOf(foldersIn.flat(), MIN_FOLDER_CHARS);
  if (root.note.length === 0 || lines.some((line) => /…[\\/]/.test(line))) return lines;
  const shown = lines.map((line, at) => (foldersIn[at]?.length ? line.replace(FOLDER, root.shorten) : line));
  const charsOf = (all: readonly string[]): number => all.reduce((sum, line) => sum + line.length, 0);
  return charsOf(shown) <= (1 - MIN_SAVED_SHARE) * charsOf(lines) ? [...root.note, ...shown] : lines;
}
