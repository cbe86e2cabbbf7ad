import { closesBrackets, HAS_EXTENSION } from "./paths.ts";

/** One line of `grep`, `rg` or a compiler, apart from its path. */
export interface Hit {
  path: string;
  /** The line number, if any, and the text: `12:text`, `13-context`, `(12,3): text` or `:text`. */
  rest: string;
  isContext: boolean;
}

/** Consecutive lines about one file. A string is any other line, such as a tool's own message. */
export type Block = { path: string; hits: Hit[] } | string;

export const GAP = "--";
const MAX_PATH_CHARS = 400;
const NUMBERED = /^((?:[A-Za-z]:)?[^\s:(][^:\t]*?)(?::(?=\d+:)|(?=\(\d+,\d+\): ))/;
const UNNUMBERED = /^((?:[A-Za-z]:)?[^\s:]+):(?!\/\/[a-z\d]|$)/;

function isPath(text: string): boolean {
  if (/["'`=<>|]/.test(text) || !closesBrackets(text)) return false;
  if (text.includes(" ")) return /^[^ ]*[\\/]/.test(text) && HAS_EXTENSION.test(text);
  return HAS_EXTENSION.test(text) || /(?:^|[\\/])[\p{L}._][\p{L}\w.-]*$/u.test(text);
}

function nameOf(path: string): string {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}

function matchOf(line: string, isSearch: boolean): Hit | undefined {
  const start = line.slice(0, MAX_PATH_CHARS);
  const [whole, path] = NUMBERED.exec(start) ?? [];
  // Outside a search, a bare word before a number is a key or a label, as in `user:1001:name`.
  if (whole && path && isPath(path) && (isSearch || /[./\\]|file$/.test(path)))
    return { path, rest: line.slice(whole.length), isContext: false };
  // Without a number, only the call tells a hit from any other line that has a colon.
  const bare = isSearch ? UNNUMBERED.exec(start)?.[1] : undefined;
  if (!bare || !isPath(bare) || !/[./\\]/.test(bare) || /-\d+-/.test(nameOf(bare))) return undefined;
  return { path: bare, rest: line.slice(bare.length), isContext: false };
}

/** A path may itself hold `-12-`, so a context line is split where a file with a match ends. */
function contextOf(line: string, names: ReadonlySet<string>): Hit | undefined {
  const start = line.slice(0, MAX_PATH_CHARS);
  for (const { index } of start.matchAll(/-(?=\d+-)/g)) {
    const path = start.slice(0, index);
    if (names.has(nameOf(path)) && isPath(path) && !path.includes(":", 2))
      return { path, rest: line.slice(index + 1), isContext: true };
  }
  return undefined;
}

/** Some clients print a match's path from the project's root and its context's path in full. */
function isSameFile(before: Hit, hit: Hit): boolean {
  if (before.path === hit.path) return true;
  const [match, context] = hit.isContext ? [before, hit] : [hit, before];
  const isNextLine = Number.parseInt(hit.rest, 10) === Number.parseInt(before.rest, 10) + 1;
  return isNextLine && context.isContext && !match.isContext && context.path.endsWith(`/${match.path}`);
}

export function blocksOf(lines: readonly string[], isSearch: boolean): Block[] {
  const matches = lines.map((line) => matchOf(line, isSearch));
  const names = new Set(matches.flatMap((hit) => (hit ? nameOf(hit.path) : [])));
  if (names.size === 0) return [...lines];
  const hits = lines.map((line, index) => contextOf(line, names) ?? matches[index]);
  const blocks: Block[] = [];
  lines.forEach((line, index) => {
    const hit = hits[index];
    const last = blocks.at(-1);
    const open = typeof last === "object" ? last : undefined;
    const before = open?.hits.at(-1);
    if (!hit) {
      const next = hits[index + 1]?.path;
      const isGap = open && line === GAP && (next === open.path || next === before?.path);
      if (isGap) open.hits.push({ path: next as string, rest: GAP, isContext: true });
      else blocks.push(line);
    } else if (open && before && isSameFile(before, hit)) {
      open.hits.push(hit);
      if (hit.path.length > open.path.length) open.path = hit.path;
    } else blocks.push({ path: hit.path, hits: [hit] });
  });
  return blocks;
}

/** A hit as the tool printed it, less the path. */
export function tailOf({ rest, isContext }: Hit): string {
  return /^\d/.test(rest) ? (isContext ? "-" : ":") + rest : rest;
}
