// What an edit, a new file, a patch or a diff changed.
import { pathsOf } from "../../../compress/call.ts";
import { counted } from "../../../compress/marker.ts";
import { splitLines } from "../../../compress/text.ts";
import type { Call } from "../../../compress/types.ts";
import { stringsIn } from "../../history/calls.ts";
import { clip, type Detail, excerpt, fits, listed, withoutBlanks } from "./fit.ts";
import { fieldsOf } from "./label.ts";
import { declaredIn, type KnownNames, outlineOf, type SourceLine } from "./outline.ts";
import { describeText, numberedLine } from "./source.ts";

/** The lines of a change each begin with + or -. */
interface Change {
  file: string;
  lines: string[];
}

const OLD_TEXT = /^old_?(?:str(?:ing)?|text)$/i;
const NEW_TEXT = /^(?:new_?(?:str(?:ing)?|text|source)|insert_text)$/i;
const WHOLE_TEXT = /^(?:contents?|file_?text)$/i;
const FILE_HEADER =
  /^(?:\*\*\* (?:Update File: (.+)|(Add File: .+|Delete File: .+|Move to: .+))|diff --git \S+ (?:b\/)?(.+))/;
const MIN_FILE_TOKENS = 35;
const FEW_FILES = 3;

function textIn(fields: object, name: RegExp): string | undefined {
  return Object.entries(fields).find(
    ([key, value]) => name.test(key) && typeof value === "string" && value,
  )?.[1];
}

/** The lines of `lines` that `others` lacks, counting repeats. A line that was only indented anew is not missing. */
function missingFrom(others: string[], lines: string[]): string[] {
  const spare = new Map<string, number>();
  for (const line of others) spare.set(line.trim(), (spare.get(line.trim()) ?? 0) + 1);
  return lines.filter((line) => {
    const left = spare.get(line.trim()) ?? 0;
    spare.set(line.trim(), left - 1);
    return left <= 0;
  });
}

function replacementIn(fields: object): string[] {
  const linesOf = (name: RegExp): string[] => withoutBlanks(splitLines(textIn(fields, name) ?? ""));
  const [before, after] = [linesOf(OLD_TEXT), linesOf(NEW_TEXT)];
  return [
    ...missingFrom(after, before).map((line) => `-${line}`),
    ...missingFrom(before, after).map((line) => `+${line}`),
  ];
}

/** Reads a unified diff, or a patch in the form that `apply_patch` takes. */
function changesIn(lines: string[]): Change[] {
  const changes: Change[] = [];
  for (const line of lines) {
    const file = FILE_HEADER.exec(line)?.findLast(Boolean);
    if (file) changes.push({ file: clip(file, 200), lines: [] });
    else if (/^[+-]/.test(line) && !/^(?:\+\+\+|---) (?:[ab]\/|\/dev\/null)/.test(line))
      changes.at(-1)?.lines.push(line);
  }
  return changes;
}

const signed = (lines: string[], sign: string): string[] => lines.filter((line) => line.startsWith(sign));

const sizeOf = (lines: string[]): string =>
  `+${signed(lines, "+").length} -${signed(lines, "-").length} lines`;

/** A small change is quoted whole. Of a larger one, the new code is outlined, and the declarations that went are named. */
function describeChange(changed: string[], budget: number, known: KnownNames): Detail {
  const lines = changed.map((line) => line[0] + line.slice(1).trim()).filter((line) => line.length > 1);
  const size = sizeOf(changed);
  if (fits(lines, budget)) return { phrase: size, quoted: lines };
  const sideOf = (sign: string): SourceLine[] =>
    signed(changed, sign).map((line) => ({ text: line.slice(1), number: undefined }));
  const [added, removed] = [sideOf("+"), sideOf("-")];
  const stays = new Set(added.map(declaredIn));
  const gone = [...new Set(removed.flatMap((line) => declaredIn(line) ?? []))].filter(
    (name) => !stays.has(name),
  );
  const removal = gone.length > 0 && `removes ${listed(gone, budget / 2)}`;
  if (added.some(declaredIn) && !fits(signed(lines, "+"), budget))
    return {
      phrase: [size, removal, `new text ${outlineOf(added, budget, known)}`].filter(Boolean).join("; "),
    };
  const rankOf = (line = ""): number => (/\w/.test(line) ? (line.startsWith("+") ? 0 : 1) : 2);
  const wanted = [...lines.keys()].sort((a, b) => rankOf(lines[a]) - rankOf(lines[b]));
  // The lines come from anywhere in the change, which the phrase says once for all of them.
  const quoted = excerpt(lines, wanted, budget).filter((line) => !line.startsWith("("));
  return { phrase: [removal, `${size}, among them`].filter(Boolean).join("; "), quoted };
}

/** Returns nothing unless the lines are a diff or a patch. */
export function describeDiff(lines: string[], budget: number, known: KnownNames): Detail | undefined {
  const changes = changesIn(lines);
  if (changes.length === 0) return undefined;
  const count = counted(changes.length, "file");
  if (changes.length > FEW_FILES && budget / changes.length < MIN_FILE_TOKENS) {
    const heads = changes.map(({ file, lines }) => `${file} ${sizeOf(lines)}`);
    return { phrase: `${count}, ${listed(heads, 2 * budget, "; ")}` };
  }
  const [first, ...rest] = changes.flatMap(({ file, lines }) => {
    const { phrase, quoted = [] } = describeChange(
      lines,
      Math.max(MIN_FILE_TOKENS, budget / changes.length),
      known,
    );
    return [`${file} ${phrase}`, ...quoted];
  });
  return changes.length === 1
    ? { phrase: first, quoted: rest }
    : { phrase: count, quoted: [first as string, ...rest] };
}

/** Some editors answer with the numbered lines around their change. */
function placeOf(changed: string[], output: string[]): string {
  const [first] = signed(changed, "+");
  const places = output
    .flatMap((line) => numberedLine(line) ?? [])
    .filter(({ text }) => text.trim() === first?.slice(1).trim());
  return places.length === 1 ? `at line ${places[0]?.number}, ` : "";
}

/** Returns nothing for arguments of a form that it does not know. */
export function describeEdit(
  call: Call,
  output: string[],
  budget: number,
  known: KnownNames,
): Detail | undefined {
  const fields = fieldsOf(call);
  const whole = textIn(fields, WHOLE_TEXT);
  if (whole !== undefined && pathsOf(call).length > 0) {
    const lines = splitLines(whole).map((text) => ({ text, number: undefined }));
    const { phrase, quoted } = describeText(pathsOf(call).join(" "), lines, budget, known);
    return { phrase: [counted(lines.length, "line"), phrase].filter(Boolean).join(", "), quoted };
  }
  const edits = [Array.isArray(fields.edits) ? fields.edits : fields]
    .flat()
    .filter((edit) => edit && (textIn(edit, OLD_TEXT) ?? textIn(edit, NEW_TEXT)));
  if (edits.length === 0) return describeDiff(stringsIn(call.input).flatMap(splitLines), budget, known);
  const changed = edits.flatMap(replacementIn);
  if (changed.length === 0) return { phrase: "changed only indentation, blank lines or the order of lines" };
  const place = fields.replace_all === true ? "at every occurrence, " : placeOf(changed, output);
  const { phrase, quoted } = describeChange(changed, budget, known);
  return { phrase: place + phrase, quoted };
}
