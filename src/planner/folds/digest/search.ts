// Searches and listings: how many were found, and where.
import { counted } from "../../../compress/marker.ts";
import { groupBy } from "../../../portable.ts";
import { countTokens } from "../../../tokens/index.ts";
import { clip, type Detail, excerpt, fits, listed } from "./fit.ts";
import { type KnownNames, outlineOf } from "./outline.ts";

interface Hit {
  file: string;
  number: number;
  text: string;
}

const HIT = /^(?:([^\s:]*[A-Za-z][^\s:]*):)?(\d+):(.*)/;
const CONTEXT = /^(?:[^\s:]*?\.\w+-)?(\d+)-(.*)/;
const NOT_A_RESULT = /^(?:--$|total \d+$|Found \d+ (?:files?|match(?:es)?)\b)/;
const MAX_HIT_CHARS = 120;
const MAX_PATH_CHARS = 300;

/** Returns nothing unless nearly every line is a numbered hit or its context. */
export function describeHits(output: string[], budget: number, known: KnownNames): Detail | undefined {
  const lines = output.filter((line) => !NOT_A_RESULT.test(line)).map((line) => line.slice(0, 600));
  const hits: Hit[] = [];
  const context: Omit<Hit, "file">[] = [];
  for (const line of lines) {
    const around = CONTEXT.exec(line);
    const hit = around ? undefined : HIT.exec(line);
    if (around) context.push({ number: Number(around[1]), text: around[2] ?? "" });
    if (hit) hits.push({ file: hit[1] ?? "", number: Number(hit[2]), text: hit[3] ?? "" });
  }
  if (hits.length === 0 || hits.length + context.length < lines.length * 0.9) return undefined;

  const folder = sharedFolder([...new Set(hits.map(({ file }) => file))]);
  const files = [...groupBy(hits, ({ file }) => file.slice(folder.length))];
  const spread =
    files.length > 1 ? ` in ${files.length} files${folder && folder !== "./" ? ` under ${folder}` : ""}` : "";
  const count = counted(hits.length, "hit") + spread;
  const quoted = files.flatMap(([file, own]) => [
    ...(file ? [file] : []),
    ...own.map(({ number, text }) => `${number}: ${clip(text, MAX_HIT_CHARS)}`),
  ]);
  const isQuoted = fits(quoted, budget);
  const places = files.map(([file, own]) => {
    const numbers = own.map(({ number }) => String(number));
    return `${file ? `${file}:` : "at lines "}${listed(numbers, Math.max(12, budget / files.length), ",")}`;
  });
  const phrase = isQuoted ? count : `${count}, ${listed(places, budget, "; ")}`;
  const left = budget - countTokens(isQuoted ? quoted.join("\n") : phrase);
  // A line's number means nothing without its file.
  const shown = [...(isQuoted ? [] : hits), ...context].map(({ text, number }) => ({
    text,
    number: files.length === 1 ? number : undefined,
  }));
  const outline = outlineOf(shown, Math.max(left, budget / 4), known);
  return {
    phrase: [phrase, outline && `the text ${outline}`].filter(Boolean).join("; "),
    quoted: isQuoted ? quoted : [],
  };
}

/** For a search whose lines have no numbers, so that a hit cannot be told from its context. */
export function describeMatches(lines: string[], budget: number, known: KnownNames): Detail {
  const quoted = excerpt(lines, [...lines.keys()], budget * 0.6);
  known.add(quoted.join("\n"));
  const outline = outlineOf(
    lines.map((text) => ({ text, number: undefined })),
    budget * 0.4,
    known,
  );
  return { phrase: [counted(lines.length, "line"), outline].filter(Boolean).join(", "), quoted };
}

/** The name in a line of `ls -l`, or else the line. */
function nameIn(line: string): string {
  const [, type, name] = /^([-d])[-rwxsStT]{9}\S? +(?:\S+ +){7}(\S+)$/.exec(line) ?? [];
  return name ? `${name}${type === "d" ? "/" : ""}` : line;
}

function sharedFolder(files: string[]): string {
  const [first = ""] = files;
  let folder = first.slice(0, first.lastIndexOf("/") + 1);
  while (!files.every((file) => file.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, "");
  return files.length > 1 ? folder : "";
}

/** Returns nothing unless each line is one name or path. Paths are given by folder. */
export function describeListing(output: string[], budget: number): Detail | undefined {
  const lines = output.filter((line) => !NOT_A_RESULT.test(line)).map(nameIn);
  const isPath = (line: string): boolean => !/\s/.test(line) && line.length <= MAX_PATH_CHARS;
  // A last line may say that the list was cut short.
  const remarks = lines.length > 10 && !isPath(lines.at(-1) ?? "") ? lines.splice(-1) : [];
  const paths = lines.filter((line) => line !== "./" && line !== "../");
  if (paths.length < 3 || !paths.every(isPath)) return undefined;
  const folders = groupBy(paths, (path) => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1));
  const items = [...folders].flatMap(([folder, own], at) =>
    own.map((path, i) => {
      const name = path.slice(folder.length);
      if (i > 0) return name;
      const start = own.length === 1 || !folder ? path : `in ${folder}: ${name}`;
      return at > 0 ? `| ${start}` : start;
    }),
  );
  return {
    phrase: `${paths.length} entries, ${listed(items, budget)}`,
    quoted: remarks.map((line) => clip(line, MAX_HIT_CHARS)),
  };
}
