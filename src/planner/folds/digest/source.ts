// What a read showed: which lines of the file, and what they hold.
import { commandOf, pathsOf } from "../../../compress/call.ts";
import { counted } from "../../../compress/marker.ts";
import type { Call } from "../../../compress/types.ts";
import { clip, type Detail, endsFirst, excerpt, listed, withoutBlanks } from "./fit.ts";
import { fieldsOf } from "./label.ts";
import { declaredIn, type KnownNames, outlineOf, placed, type SourceLine } from "./outline.ts";

const NUMBERED = /^ *(\d+)(?:→|\t|: ?|\| ?|$)/;
const HEADING = /^#{1,4} +(\S.*)/;
const PROSE_FILE = /\.(?:mdx?|markdown)\b/i;
const LINE_CHARS = 300;
/** One line from the top of a file says nothing of it. */
const MIN_EXCERPT_TOKENS = 25;

export function numberedLine(line: string): SourceLine | undefined {
  const match = NUMBERED.exec(line);
  return match ? { number: Number(match[1]), text: line.slice(match[0].length) } : undefined;
}

/** The number of the first line that a call asked for, where its arguments leave no doubt of it. */
function firstLineOf(call: Call): number | undefined {
  const command = commandOf(call);
  if (command === undefined) {
    const isWhole = Object.keys(fieldsOf(call)).every((name) => !/offset|range|line|start|tail/i.test(name));
    return isWhole && pathsOf(call).length === 1 ? 1 : undefined;
  }
  const match = /^(?:cat|sed -n ['"]?(\d+),\d+p['"]?) [^\s;|&*]+$/.exec(command);
  return match ? Number(match[1] ?? 1) : undefined;
}

/** Such as "1-80, 200-240". */
function rangesOf(lines: SourceLine[]): string[] {
  const ranges: [number, number][] = [];
  for (const { number = 0 } of lines) {
    const last = ranges.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`));
}

/** The outline of a file's text, or else its first and last lines. `name` tells what kind of file it is. */
export function describeText(name: string, lines: SourceLine[], budget: number, known: KnownNames): Detail {
  const headings = PROSE_FILE.test(name) ? headingsIn(lines) : [];
  if (headings.length > 1) return { phrase: `headings ${listed(headings, budget, ", ")}` };
  const texts = withoutBlanks(lines.map(({ text }) => text));
  const isCode =
    lines.some(declaredIn) || texts.filter((text) => /[;{}():]$/.test(text)).length > texts.length / 3;
  const phrase = isCode && !PROSE_FILE.test(name) ? outlineOf(lines, budget, known) : "";
  return phrase || budget < MIN_EXCERPT_TOKENS
    ? { phrase }
    : { quoted: excerpt(texts, endsFirst(texts.length, 4), budget) };
}

function headingsIn(lines: SourceLine[]): string[] {
  let isFenced = false;
  return lines.flatMap((line) => {
    if (line.text.startsWith("```")) isFenced = !isFenced;
    const title = isFenced ? undefined : HEADING.exec(line.text)?.[1];
    return title ? placed(`"${clip(title, 60)}"`, line) : [];
  });
}

export function describeRead(call: Call, output: string[], budget: number, known: KnownNames): Detail {
  const numbered = output.flatMap((line) => numberedLine(line) ?? []);
  const isNumbered = numbered.length > output.length * 0.7;
  const first = firstLineOf(call);
  // Past a line that says that the client cut the text, counting no longer gives a line's number.
  const cut = output.findIndex((line) => /\btruncated\b/i.test(line.slice(0, LINE_CHARS)));
  const lines = isNumbered
    ? numbered
    : output.map((text, i) => ({ text, number: first && (cut < 0 || i < cut) ? first + i : undefined }));
  const extent = isNumbered
    ? `lines ${listed(rangesOf(numbered), 20, ", ")}`
    : counted(output.length, "line");
  const { phrase, quoted } = describeText(commandOf(call) ?? pathsOf(call).join(" "), lines, budget, known);
  return { phrase: [extent, phrase].filter(Boolean).join(", "), quoted };
}
