import { escapeRegExp } from "../../portable.ts";
import { marker } from "../marker.ts";
import { type LineRange, Lines } from "./lines.ts";

export interface ExcerptQuery {
  find?: string;
  lines?: string;
}

/** About 5,000 tokens: a whole source file, yet under the size at which clients cut a tool's result. */
export const PAGE_CHARS = 16_000;
const CONTEXT_LINES = 3;
/** Bounds the context on each side of a match, which matters when the text is one huge line. */
const CONTEXT_CHARS = 400;
const MAX_FIND_CHARS = 2000;
/** A loose search costs up to its own length at every position of the original. */
const MAX_LOOSE_CHARS = 200;
/** What a block's own marker is taken to cost, so that a page of many small blocks stays a page. */
const BLOCK_CHARS = 40;

/**
 * The answer of `trimtab_retrieve`. Text is quoted exactly and without line numbers, because edits
 * are matched against it. Markers say where it is from and how to get the next page.
 */
export function excerpt(original: string, query: ExcerptQuery): string {
  // Models often fill an optional argument with "" or null, or give a line as a number.
  const [find, range] = [String(query.find ?? ""), String(query.lines ?? "").trim()];
  if (original === "") return nothing("the original is empty");
  if (find.length > MAX_FIND_CHARS) return nothing(`find takes at most ${MAX_FIND_CHARS} characters`);
  const lines = new Lines(original);
  const span = range ? lines.parse(range) : { start: 0, end: original.length };
  if (typeof span === "string") return nothing(span);
  return find ? matches(lines, span, find) : page(lines, span);
}

/** The answer for a ref that cannot be found. It is final, so that the model stops asking. */
export const NO_SUCH_ORIGINAL = nothing(
  "no original has that ref: it has expired, was deleted, or the ref is mistyped. " +
    "Asking again will not help; run the tool that produced it again",
);

const RETRIEVED = /\[trimtab: (?:retrieved (?:lines \d|\d+ of \d+ match)|[^[\]\n]{1,600} ref=r\d{20}\])/;

/** Whether text holds an excerpt or a finished view, even inside another tool's wrapping. */
export function isRetrieved(text: string): boolean {
  return RETRIEVED.test(text);
}

function nothing(reason: string): string {
  return marker(`nothing retrieved: ${reason}`);
}

function quote(lines: Lines, { start, end }: LineRange): string {
  const text = lines.text.slice(start, end);
  return text.endsWith("\n") ? text : `${text}\n`;
}

function page(lines: Lines, span: LineRange): string {
  let end = span.end;
  if (end - span.start > PAGE_CHARS) {
    const limit = span.start + PAGE_CHARS;
    const lineStart = lines.startOf(lines.lineAt(limit));
    end = lineStart > span.start + PAGE_CHARS / 2 ? lineStart : lines.whole(limit);
  }
  const shown = { start: span.start, end };
  const head = marker(`retrieved lines ${lines.name(shown)} of ${lines.count}`);
  if (end === span.end) return `${head}\n${lines.text.slice(span.start, end)}`;
  const next = marker(`more follows; ask again with lines="${lines.name({ start: end, end: span.end })}"`);
  return `${head}\n${quote(lines, shown)}${next}`;
}

function matches(lines: Lines, span: LineRange, find: string): string {
  const exact = blocksOf(lines, span, new RegExp(escapeRegExp(find), "g"));
  const mayLoosen = exact.total === 0 && find.trim() !== "" && find.length <= MAX_LOOSE_CHARS;
  const found = mayLoosen ? blocksOf(lines, span, loosely(find)) : exact;
  if (found.total === 0)
    return nothing(
      `no match in lines ${lines.name(span)} of ${lines.count}. ` +
        "find is a literal string, not a pattern: try a shorter one, or ask for lines",
    );
  const how = found === exact ? "" : ", ignoring case, spacing and escapes";
  const head = marker(`retrieved ${found.shown} of ${found.total} match${found.total > 1 ? "es" : ""}${how}`);
  const body = found.blocks.map((block) => `${marker(`lines ${lines.name(block)}`)}\n${quote(lines, block)}`);
  const rest = found.next === undefined ? undefined : lines.name({ start: found.next, end: span.end });
  const tail = rest ? marker(`more matches follow; ask again with the same find and lines="${rest}"`) : "";
  return `${head}\n${body.join("")}${tail}`;
}

/** A view may have unescaped or respaced the text that the model is now quoting from it. */
function loosely(find: string): RegExp {
  const pattern = find.trim().replace(/\s+|[\\"/]+|[^\s\\"/]+/g, (piece) => {
    if (/^\s/.test(piece)) return String.raw`(?:\s|\\[nrt]){1,200}`;
    return /^[\\"/]/.test(piece) ? String.raw`[\\"/]{1,64}` : escapeRegExp(piece);
  });
  return new RegExp(pattern, "gi");
}

interface Found {
  blocks: LineRange[];
  shown: number;
  total: number;
  /** Where the first match that did not fit on the page starts. */
  next?: number;
}

function blocksOf(lines: Lines, span: LineRange, pattern: RegExp): Found {
  const found: Found = { blocks: [], shown: 0, total: 0 };
  let room = PAGE_CHARS;
  for (const match of lines.text.slice(span.start, span.end).matchAll(pattern)) {
    found.total++;
    if (found.next !== undefined) continue;
    const start = span.start + match.index;
    const block = withContext(lines, { start, end: start + match[0].length });
    const last = found.blocks.at(-1);
    const joins = last !== undefined && block.start <= last.end;
    room -= joins ? block.end - last.end : block.end - block.start + BLOCK_CHARS;
    if (room < 0 && last) {
      found.next = start;
      continue;
    }
    found.shown++;
    if (joins) last.end = block.end;
    else found.blocks.push(block);
  }
  return found;
}

/** Widens a match by whole lines where they are short enough, and by characters where not. */
function withContext(lines: Lines, match: LineRange): LineRange {
  const [first, last] = [lines.lineAt(match.start), lines.lineAt(match.end - 1)];
  const [earliest, latest] = [match.start - CONTEXT_CHARS, match.end + CONTEXT_CHARS];
  const block = { start: lines.whole(earliest), end: lines.whole(latest) };
  for (let extra = 0; extra <= CONTEXT_LINES; extra++) {
    if (lines.startOf(first - extra) >= earliest) block.start = lines.startOf(first - extra);
    if (lines.endOf(last + extra) <= latest) block.end = lines.endOf(last + extra);
  }
  return block;
}
