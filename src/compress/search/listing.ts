import { marker } from "../marker.ts";
import { mentionsOf } from "../mentions.ts";
import type { Layout } from "../text.ts";
import type { CallContext } from "../types.ts";
import { closesBrackets, isFolderOf } from "./paths.ts";
import { rootOf } from "./root.ts";
import { budgetFor, fairShare } from "./share.ts";

interface Folder {
  /** With its closing slash. */
  path: string;
  names: string[];
  /** Whether it came as an `ls -R` block and not as whole paths. */
  isBlock: boolean;
}

/** A short list is cheap, and its paths are best left whole for the model to copy. */
const MIN_NAMES = 40;
const PATH = /^(?!\/\/|#)([^\s:"'`<>|*=,;]*\/)([^\s/:"'`<>|*=,;]+\/?)$/;
const MAX_PATH_CHARS = 400;
const MAX_WANTED_PER_WORD = 20;
const LS_HEADING = /^(?:\.|[^\s:]*\/[^\s:]*):$/;

/** The names of one `ls -R` block, in one column or several, unless a name may hold a space. */
function namesIn(rows: readonly string[]): string[] | undefined {
  // Indented lines under a heading are an outline or YAML.
  if (rows.some((row) => /^\s/.test(row))) return undefined;
  const table = rows.map((row) => row.trim().split(/\s{2,}|\t/));
  if (table.some((row) => row.some((name) => /^$|[ :]/.test(name)))) return undefined;
  // `ls` fills its columns downwards.
  const cells = table.flatMap((row) => row.map((name, column) => ({ name, column })));
  return cells.sort((a, b) => a.column - b.column).map(({ name }) => name);
}

/** Lines whose folder or name has a word that the call or the user also has, and that few other lines share. */
function wantedLines(lines: readonly string[], context: CallContext): Set<string> {
  const wordsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(/[\p{L}\d]{4,}/gu));
  const linesBy = new Map([...wordsOf(mentionsOf(context))].map((word): [string, string[]] => [word, []]));
  for (const line of lines)
    for (const word of wordsOf(line.slice(-MAX_PATH_CHARS).split("/").slice(-2).join("/")))
      linesBy.get(word)?.push(line);
  return new Set([...linesBy.values()].filter((found) => found.length <= MAX_WANTED_PER_WORD).flat());
}

function foldersOf(lines: readonly string[], staysWhole: (line: string) => boolean): (Folder | string)[] {
  const items: (Folder | string)[] = [];
  let blockEnd = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    const isShort = line.length <= MAX_PATH_CHARS;
    if (at >= blockEnd && isShort && LS_HEADING.test(line)) {
      for (blockEnd = at + 1; lines[blockEnd]; ) blockEnd++;
      const names = namesIn(lines.slice(at + 1, blockEnd));
      const path = line.replace(/\/?:$/, "/");
      if (names?.length && closesBrackets(path) && isFolderOf(path, names)) {
        items.push({ path, names, isBlock: true });
        at = blockEnd;
        continue;
      }
    }
    const [, path, name] = (isShort && PATH.exec(line)) || [];
    const last = items.at(-1);
    if (!path || !name || !closesBrackets(line) || staysWhole(line)) items.push(line);
    else if (typeof last === "object" && !last.isBlock && last.path === path) last.names.push(name);
    else items.push({ path, names: [name], isBlock: false });
  }
  return items.flatMap<Folder | string>((item) =>
    typeof item === "string" || isFolderOf(item.path, item.names)
      ? item
      : item.names.map((name) => item.path + name),
  );
}

/** Writes each folder once, followed by its names. The order, which may be by date, is kept. */
export function groupPaths(lines: readonly string[], context: CallContext): Layout | undefined {
  // A model copies a path whole into its next call. One that it has to piece together is a small risk,
  // which is not taken in lossless mode, nor with the paths that it most likely wants.
  const wanted = context.level === "lossless" ? undefined : wantedLines(lines, context);
  const items = foldersOf(lines, (line) => wanted?.has(line) ?? true);
  const folders = items.filter((item) => typeof item === "object");
  const names = folders.flatMap((folder) => folder.names);
  if (names.length < MIN_NAMES) return undefined;
  const budget = budgetFor(names.join(" ").length, context.level);
  const share =
    budget === undefined
      ? names.length
      : Math.max(
          3,
          fairShare(
            folders.map((folder) => folder.names),
            budget,
          ),
        );
  const root = rootOf(folders.map((folder) => folder.path));
  const mentioned = new Set(mentionsOf(context).match(/[\w.-]*\w/g));
  let hidden = 0;
  const shown = items.map((item) => {
    if (typeof item === "string") return item;
    const path = root.shorten(item.path);
    if (item.names.length === 1) return path + item.names[0];
    // A count is as long as a few names.
    const isCut = item.names.length > share + 4;
    const listed = item.names.filter((name, at) => !isCut || at < share || mentioned.has(name.toLowerCase()));
    const more = item.names.length - listed.length;
    hidden += more;
    return `${path}: ${listed.join(" ")}${more ? ` ${marker(`${more} more`)}` : ""}`;
  });
  return { lines: [...root.note, ...shown], omitted: [hidden && `${hidden} of ${names.length} names`] };
}

/** `tree` and `cargo tree` draw four characters for each level, and `npm ls` two. */
const BRANCHES = [
  { pattern: /^(?:[│| ][ \u00a0]{3})*(?:[├└]──|[|`]--) (?=\S)/, width: 4 },
  { pattern: /^(?:[│| ] )*(?:[├└]─[─┬]|[+`]--) (?=\S)/, width: 2 },
];

/** Redraws a tree with plain indentation, which costs a third of the tokens. */
export function indentTree(lines: readonly string[]): Layout | undefined {
  for (const { pattern, width } of BRANCHES) {
    const drawings = lines.map((line) => pattern.exec(line.slice(0, MAX_PATH_CHARS))?.[0].length ?? 0);
    if (drawings.filter(Boolean).length < Math.max(MIN_NAMES / 2, 0.8 * lines.length)) continue;
    // A branch drawn in another way would seem to stand at the wrong depth.
    if (lines.some((line, at) => !drawings[at] && /^[│| ]*[├└]/.test(line))) continue;
    return {
      lines: lines.map((line, at) => {
        const drawing = drawings[at] as number;
        return drawing ? "  ".repeat((drawing - 4) / width + 1) + line.slice(drawing) : line;
      }),
    };
  }
  return undefined;
}
