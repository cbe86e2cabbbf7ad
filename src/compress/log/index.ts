import { groupBy } from "../../portable.ts";
import { isSearch } from "../call.ts";
import { clip } from "../clip.ts";
import { counted, marker } from "../marker.ts";
import { mentionsOf } from "../mentions.ts";
import { MIN_SAMPLED_ROWS } from "../rows/sample.ts";
import { hasWords, type Layout, looksLikeCode, shareOf, splitLines, viewOf } from "../text.ts";
import type { CallContext, Compressor, View } from "../types.ts";
import { contextOf } from "./context.ts";
import { type Entry, entriesOf } from "./entries.ts";
import { examplesOf } from "./examples.ts";
import { diagnosticOf, isMarked, partsOf, SEVERE, TIME } from "./kinds.ts";
import { countRuns } from "./runs.ts";
import { type Template, templatesOf, VALUE } from "./templates.ts";

/** Shorter output is not bulk. */
const MIN_BULK_CHARS = 2000;
const MIN_LOG_SHARE = 0.15;
/** With fewer levels, frames and verdicts than this, lines with times may as well be a query's rows. */
const MIN_MARKED_SHARE = 0.05;
const MAX_SPARED_CHARS = 10_000;
const MIN_UNMARKED_LINES = 50;
/** A run's verdict is at its end, in whatever words. */
const KEPT_AT_END = 3;
const KEPT_OF_LONG_LINE = 800;
const MAX_PLACES = 500;
/** An ordinary line that recurs less often gets no count of its own: the counts would bury the log. */
const MIN_COUNTED = 4;
/** In a long log the rare lines are the interesting ones, and cheap: they stay, with their own values. */
const RARE_SHARE = 0.01;
const MAX_RARE = 3;
const MAX_NAMED_ENTRIES = 20;
/** A count is about this long, and has to replace something longer. */
const COUNT_CHARS = 40;

/** Output with no times or levels is a log if it is a few sentences over and over, with changing values. */
function isMonotonous(lines: readonly string[]): boolean {
  if (lines.length < MIN_UNMARKED_LINES) return false;
  const shapes = new Set<string>();
  let sampled = 0;
  const sentences = shareOf(lines, (line) => {
    const shape = line.replace(VALUE, "#");
    shapes.add(shape);
    sampled++;
    const isHit = /^\S+[:-]#[:-]|^\S+\.\w+:#/.test(shape);
    return (
      shape !== line && !isHit && /^[^\s"{|]/.test(shape) && /\p{L}{2} .*\p{L}{2}|\p{Lo}{4}/u.test(shape)
    );
  });
  return sentences >= 0.9 && shapes.size <= sampled / 10;
}

/** Entries that hold an id or a number which the call or the person's last message also holds. */
function namedEntries(entries: readonly Entry[], context: CallContext): number[] {
  const names = new Set(
    mentionsOf(context)
      .match(VALUE)
      ?.filter((name) => name.length >= 4),
  );
  const left = new Map([...names].map((name) => [name, MAX_NAMED_ENTRIES]));
  if (left.size === 0) return [];
  return entries.flatMap(({ message }, index) => {
    const name = message
      .toLowerCase()
      .match(VALUE)
      ?.find((value) => left.get(value));
    if (name) left.set(name, (left.get(name) ?? 0) - 1);
    return name ? [index] : [];
  });
}

/** Where else a finding was made. Each place is needed to mend it, and costs far less than its line. */
function placesOf(entries: readonly Entry[]): string {
  const found = entries.flatMap(({ message }) => diagnosticOf(message) ?? []);
  const files = [...groupBy(found.slice(0, MAX_PLACES), ({ file }) => file)].map(
    ([file, all]) => `${file} ${[...new Set(all.map(({ place }) => place))].join(" ")}`,
  );
  return files.join("; ") + (found.length > MAX_PLACES ? `; and ${found.length - MAX_PLACES} more` : "");
}

function noteOn({ kind }: Template, example: Entry, dropped: readonly Entry[]): string | undefined {
  // A header that many files include is warned of at one place, over and over.
  if (kind === "diagnostic" && dropped.some(({ message }) => message !== example.message))
    return marker(`${dropped.length} more, at ${placesOf(dropped)}`);
  const isRule = !hasWords(dropped[0]?.message ?? "");
  return isRule || (kind === "plain" && dropped.length < MIN_COUNTED)
    ? undefined
    : marker(`${dropped.length} more like this`);
}

interface Care {
  /** Nothing marks the lines as a log's: they may be a query's rows, or a script's answers. */
  mayBeData: boolean;
  /** Each line is likely to be wanted, so an ordinary one goes only if it differs from another in its time alone. */
  isSparing: boolean;
}

/** Data, and lines that a search picked out, are thinned no sooner than a table is sampled. */
function careFor(original: string, lines: readonly string[], { call, level }: CallContext): Care {
  const mayBeData = shareOf(lines, isMarked) < MIN_MARKED_SHARE;
  if (lines.length >= MIN_SAMPLED_ROWS[level]) return { mayBeData, isSparing: false };
  const isPicked = mayBeData || (call !== undefined && isSearch(call));
  const isRow = (line: string): boolean => /^[,;|\t]/.test(partsOf(line).message);
  return {
    mayBeData,
    isSparing: isPicked && (original.length < MAX_SPARED_CHARS || shareOf(lines, isRow) >= 0.9),
  };
}

function thin(lines: readonly string[], context: CallContext, { mayBeData, isSparing }: Care): Layout {
  const entries = entriesOf(lines);
  const kept = new Set(namedEntries(entries, context));
  for (let back = 1; back <= KEPT_AT_END; back++) kept.add(entries.length - back);
  const templates = templatesOf(entries);
  for (const template of templates) {
    const { members } = template;
    const isRare = members.length <= Math.min(MAX_RARE, RARE_SHARE * entries.length);
    const isSpared = isSparing && template.kind !== "severe";
    const wordingOf = (index: number): string | undefined =>
      isSpared ? entries[index]?.message.replace(TIME, "") : entries[index]?.message;
    const wordings = isRare || isSpared ? groupBy(members, wordingOf).values() : [];
    for (const [first] of wordings) kept.add(first as number);
    for (const index of examplesOf(template, entries, mayBeData)) kept.add(index);
  }
  for (const index of contextOf(entries, templates, kept)) kept.add(index);
  const gone = new Set<number>();
  const notes = new Map<number, string | undefined>();
  let count = 0;
  for (const template of templates) {
    const indexes = template.members.filter((index) => !kept.has(index));
    const dropped = indexes.map((index) => entries[index] as Entry);
    const droppedLines = dropped.flatMap((entry) => entry.lines);
    if (droppedLines.reduce((chars, line) => chars + line.length, 0) < COUNT_CHARS) continue;
    for (const index of indexes) gone.add(index);
    const first = template.members[0] as number;
    notes.set(first, noteOn(template, entries[first] as Entry, dropped));
    count += droppedLines.length;
  }
  const shown: string[] = [];
  let clipped = 0;
  entries.forEach((entry, index) => {
    if (gone.has(index)) return;
    const isSpareBlank = gone.has(index - 1) && !entry.lines[0]?.trim() && !shown.at(-1)?.trim();
    if (isSpareBlank) return;
    for (const line of countRuns(entry.lines)) {
      const short =
        line.length > 2 * KEPT_OF_LONG_LINE ? clip(line, KEPT_OF_LONG_LINE, line.search(SEVERE)) : line;
      if (short !== line) clipped++;
      shown.push(short);
    }
    const note = notes.get(index);
    if (note) shown.push(note);
  });
  const omitted = [
    count && `${count} of ${lines.length} lines, each like an earlier one`,
    clipped && `parts of ${counted(clipped, "long line")}`,
  ];
  return { lines: shown, omitted };
}

/** Logs, test runs and builds: one example and a count for each repeated template. */
export const log: Compressor = {
  name: "log",
  compress(original, context): View | undefined {
    const lines = splitLines(original);
    const share = shareOf(lines, (line) => partsOf(line).isTimed || isMarked(line));
    if (share < 0.5 && (looksLikeCode(lines) || (share < MIN_LOG_SHARE && !isMonotonous(lines))))
      return undefined;
    const isBulk = context.level !== "lossless" && original.length >= MIN_BULK_CHARS;
    const thinned = isBulk
      ? viewOf(thin(lines, context, careFor(original, lines, context)), original)
      : undefined;
    if (thinned?.loss === "recoverable") return thinned;
    const shown = countRuns(lines);
    return shown.some((line, index) => line !== lines[index])
      ? viewOf({ lines: shown }, original)
      : undefined;
  },
};
