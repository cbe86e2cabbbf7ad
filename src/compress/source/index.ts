import { commandOf, pathsOf } from "../call.ts";
import { marker } from "../marker.ts";
import { mentionsOf } from "../mentions.ts";
import type { Call, Compressor } from "../types.ts";
import { bodiesIn } from "./bodies.ts";
import { languageOf } from "./languages.ts";

const MIN_LINES = 200;
/** The parser reads about a megabyte a second. */
const MAX_CHARS = 256 * 1024;
const MIN_BODY_LINES = 4;
const LINE_NUMBER = /^ {0,8}(\d+)(?:\t|→|: ?| ?\| ?)/;
const RANGE_ARGUMENT = /offset|limit|range|start|line/i;
const WHOLE_FILE_COMMAND = /^(?:cd \S+ && )?(?:cat(?: -n)?|nl -ba) +["']?([^\s"';|&]+)["']?$/;

/** The file, if the call asks for all of one. Whoever names a range of lines wants those lines. */
function wholeFileOf(call: Call): string | undefined {
  const command = commandOf(call);
  if (command !== undefined) return WHOLE_FILE_COMMAND.exec(command.trim())?.[1];
  const paths = pathsOf(call);
  const hasRange = Object.entries(call.input ?? {}).some(([key, value]) => RANGE_ARGUMENT.test(key) && value);
  return paths.length === 1 && !hasRange && !/write|replace$|patch|^edit$/i.test(call.name)
    ? paths[0]
    : undefined;
}

/** Each line's code, and how many lines of introduction come before line 1. */
function withoutNumbers(lines: string[]): { code: string[]; lead: number } {
  const numberAt = (at: number): number => Number(LINE_NUMBER.exec(lines[at] ?? "")?.[1]);
  const lead = [0, 1, 2, 3].find((at) => numberAt(at) === 1 && numberAt(at + 1) === 2);
  if (lead === undefined) return { code: lines, lead: 0 };
  return {
    code: lines.map((line, at) => (numberAt(at) === at - lead + 1 ? line.replace(LINE_NUMBER, "") : "")),
    lead,
  };
}

/** An outline of a large source file: every line exact, except that function bodies become line ranges. */
export const source: Compressor = {
  name: "source",
  compress(original, context) {
    if (context.level !== "aggressive" || !context.call || original.length > MAX_CHARS) return undefined;
    const language = languageOf(wholeFileOf(context.call) ?? "");
    const lines = original.split("\n");
    if (!language || lines.length < MIN_LINES) return undefined;

    const { code, lead } = withoutNumbers(lines.map((line) => line.replace(/^\uFEFF|\r$/g, "")));
    const mentioned = new Set(mentionsOf({ ...context, call: undefined }).match(/\w+/g));
    let [line, lineEnd] = [0, (code[0] as string).length];
    const lineAt = (offset: number): number => {
      while (offset > lineEnd && line < code.length) lineEnd += (code[++line]?.length ?? 0) + 1;
      return line;
    };

    const outline: string[][] = [];
    let [next, hidden] = [0, 0];
    for (const { name, from, to } of bodiesIn(code.join("\n"), language)) {
      const [first, end] = [lineAt(from) + 1, lineAt(to)];
      if (end - first < MIN_BODY_LINES || mentioned.has(name.toLowerCase())) continue;
      outline.push(lines.slice(next, first), [marker(`lines ${first + 1 - lead}-${end - lead}`)]);
      hidden += end - first;
      next = end;
    }
    if (hidden < lines.length / 4) return undefined;
    return {
      loss: "recoverable",
      text: [...outline, lines.slice(next)].flat().join("\n"),
      omitted: [`function bodies (${hidden} lines)`],
    };
  },
};
