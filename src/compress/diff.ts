import type { CharRange } from "./embedded.ts";
import { counted, marker } from "./marker.ts";
import { shareOf } from "./text.ts";
import type { Compressor } from "./types.ts";

const FILE_START = /^diff --git /;
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const SIGNED = /^[-+@ \\]/;
const LOCK_FILE =
  /\/(?:[\w.-]+\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum|go\.work\.sum|Package\.resolved|[\w.-]*\.lockfile|\.terraform\.lock\.hcl)"?$/;
const GENERATED_FILE =
  /(?:\.min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|\.g\.dart|[._]generated\.\w+)"?$/;
/** Counts only on a file's first lines: further down it is a generator's own source. */
const GENERATED_HEADER = /^[+ ]\s*(?:\/\/|#|\/?\*+) *(?:Code generated .* DO NOT EDIT|@generated\b)/;
/** A small change to a lock file, such as one version, is worth reading. */
const MIN_COUNTED_LINES = 20;

/** Where a hunk ends by its own line counts, or sooner if the client has cut it. */
function hunkEnd(lines: readonly string[], start: number): number {
  const [, before = "1", after = "1"] = HUNK.exec(lines[start] ?? "") ?? [];
  let [old, fresh] = [Number(before), Number(after)];
  let end = start + 1;
  for (; end < lines.length && (old > 0 || fresh > 0 || lines[end]?.startsWith("\\")); end++) {
    const sign = lines[end]?.[0]?.replace("\r", " ") ?? " ";
    // Past a client's cut may lie another file's changes.
    if (!" +-\\".includes(sign) || /\d+ (?:tokens|chars|characters|lines) truncated/.test(lines[end] ?? ""))
      break;
    if (sign === " " || sign === "-") old--;
    if (sign === " " || sign === "+") fresh--;
  }
  return end;
}

function isGenerated(file: readonly string[], firstHunk: number): boolean {
  const heading = file[0]?.slice(-300).trimEnd() ?? "";
  if (LOCK_FILE.test(heading) || GENERATED_FILE.test(heading)) return true;
  const top = file.slice(firstHunk, firstHunk + 6);
  return / \+1[, ]/.test(top[0] ?? "") && top.some((line) => GENERATED_HEADER.test(line.slice(0, 300)));
}

/** One file's part of a diff with its hunks as a count, if no person wrote them. */
function countGenerated(file: readonly string[]): string[] | undefined {
  const start = file.findIndex((line) => HUNK.test(line));
  if (start < 0 || !isGenerated(file, start)) return undefined;
  let end = start;
  while (HUNK.test(file[end] ?? "")) end = hunkEnd(file, end);
  const hunks = file.slice(start, end);
  if (hunks.length < MIN_COUNTED_LINES && hunks.join("").length < 100 * MIN_COUNTED_LINES) return undefined;
  const count = (sign: string): number => hunks.filter((line) => line.startsWith(sign)).length;
  const note = marker(`generated file: ${counted(count("+"), "line")} added, ${count("-")} removed`);
  return [...file.slice(0, start), note, ...file.slice(end)];
}

/** Git names a changed file twice over. The `---` and `+++` lines say all that its first line does. */
function withoutHeading(file: readonly string[]): readonly string[] {
  const [heading, index, before, after] = file.slice(0, 4).map((line) => line.trimEnd());
  const isPlain = index?.startsWith("index ") && before?.startsWith("--- ") && after?.startsWith("+++ ");
  return isPlain && heading === `diff --git ${before?.slice(4)} ${after?.slice(4)}` ? file.slice(1) : file;
}

/** From a diff's first line to the last that can be part of one. A test report that quotes a hunk is no diff. */
export function diffIn(text: string): CharRange | undefined {
  const start = text.search(/^diff --git /m);
  if (start < 0) {
    const isBare =
      /^@@ -\d+(?:,\d+)? \+\d/m.test(text) && shareOf(text.split("\n"), (line) => SIGNED.test(line)) >= 0.8;
    return isBare ? { start: 0, end: text.length } : undefined;
  }
  const lines = text.slice(start).split("\n");
  const after = lines.slice(lines.findLastIndex((line) => SIGNED.test(line) || FILE_START.test(line)) + 1);
  return { start, end: text.length - after.join("\n").length };
}

/** Diffs keep every changed line of source. Lock files and generated files become a count. */
export const diff: Compressor = {
  name: "diff",
  compress(original, { level }) {
    // A carriage return may be the very change that the diff shows, so it stays on its line.
    const lines = original.split("\n");
    const starts = lines.flatMap((line, index) => (index === 0 || FILE_START.test(line) ? [index] : []));
    let generated = 0;
    const shown = starts.flatMap((start, i) => {
      const file = lines.slice(start, starts[i + 1]);
      const short = level === "lossless" ? undefined : countGenerated(file);
      if (short) generated++;
      return withoutHeading(short ?? file);
    });
    const text = shown.join("\n");
    if (!generated) return { loss: "none", text };
    return { loss: "recoverable", text, omitted: [`the changes to ${counted(generated, "generated file")}`] };
  },
};
