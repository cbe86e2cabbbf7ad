// The output of a command, or of a tool that we know nothing about.

import { counted } from "../../../compress/marker.ts";
import { hasWords } from "../../../compress/text.ts";
import { groupBy } from "../../../portable.ts";
import { clip, type Detail, endsFirst, excerpt } from "./fit.ts";
import { isFailureVerdict } from "./outcome.ts";

const COMPLAINT =
  /\b(?:error|fatal|panic|exception)\b[:[ "]|\b(?:ERROR|FATAL|FAIL(?:ED)?)\b|^E {2,}\S|^(?:\[\S+\] +)?\s*[\w./{}-]+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\)): (?!\w*[Ww]arning)\S/;
const NOTABLE =
  /\b(?:Error|\w*Warning|WARN(?:ING)?|warning)\b|^\s*"?(?:state|status|reason|exit code|message)"?:/i;
const TALLY =
  /\b\d+ (?:passed|passing|failed|failing|issues?|errors?|warnings?|files? changed)\b|^Ran \d+ tests?|^# (?:pass|fail) \d/;
/** Lines that only say that one more thing went well, and what to call them when they are counted. */
const ROUTINE: [line: RegExp, noun: string | undefined][] = [
  [/^(?:\[\S+\] +)?ok\s+\S+\s+(?:\(cached\)|[\d.]+s)/, "package"],
  [/^\s*--- PASS: |\sPASSED\b|^test \S+ \.\.\. ok$/, "test"],
  [/^(?:\[\S+\] +)?\?\s+\S+\s+\[no test files\]|^=== (?:RUN|PAUSE|CONT|NAME) |^PASS$/, undefined],
];
/** A runtime's advice about its own future. It goes to stderr, so it often comes after the program's last word. */
const ADVICE = /\b(?:Deprecation|Future|Experimental)Warning: |^\(Use `node --trace-|^npm notice\b/;
const LINE_CHARS = 300;

const isComplaint = (line: string): boolean => COMPLAINT.test(line) || isFailureVerdict(line);

/** The line's place in `ROUTINE`, or -1. */
const kindOf = (line: string): number =>
  ROUTINE.findIndex(([pattern]) => pattern.test(line.slice(0, LINE_CHARS)));

function passesIn(kinds: number[]): string[] {
  return ROUTINE.flatMap(([, noun], kind) => {
    const count = kinds.filter((each) => each === kind).length;
    return noun && count > 0 ? `${counted(count, noun)} shown as passing` : [];
  });
}

/** Some tools print a whole document as one string, with its line breaks escaped, even twice over. */
function unescaped(line: string): string[] {
  const lines = line.split(/\\{1,8}n/);
  return lines.length > 5 ? lines.map((each) => each.replace(/\\{1,8}(?=["'])/g, "")) : [line];
}

/** How a run came out, in a few words: the tally that it printed, or the reason for its failure. */
export function verdictOf(output: string[], failed: boolean): string {
  const lines = output.map((line) => line.slice(0, LINE_CHARS));
  const reason = failed ? (lines.find(isComplaint) ?? lines.at(-1)) : undefined;
  const tallies = lines.findLast((line) => TALLY.test(line))?.match(new RegExp(TALLY, "g")) ?? [];
  return [...passesIn(lines.map(kindOf)), ...tallies, ...(reason ? [`"${clip(reason, 160)}"`] : [])].join(
    ", ",
  );
}

/** Of lines that differ only in their numbers, only the first. */
function unlike(indexes: number[], lines: string[]): number[] {
  const shapeOf = (index: number): string =>
    (lines[index] ?? "").slice(0, LINE_CHARS).replace(/[\d\s]+[hms]?/g, "");
  return [...groupBy(indexes, shapeOf).values()].map(([first]) => first as number);
}

/** Python quotes the line of source under its warning. */
function isAdvice(lines: string[], index: number): boolean {
  const [above = "", line = ""] = [lines[index - 1], lines[index]].map((each) => each?.slice(0, LINE_CHARS));
  return ADVICE.test(line) || (ADVICE.test(above) && /^ {2}\S/.test(line));
}

/** Keeps the first complaint and the last line, then tallies and complaints, then both ends. Passes are only counted. */
export function describeOutput(printed: string[], budget: number): Detail {
  const output = printed.length === 1 ? unescaped(printed[0] as string) : printed;
  const kinds = output.map(kindOf);
  const lines = output.filter((_, i) => kinds[i] === -1);
  const own = [...lines.keys()].filter((i) => !isAdvice(lines, i));
  const where = (test: (line: string) => boolean): number[] =>
    own.filter((i) => test((lines[i] as string).slice(0, LINE_CHARS)));
  const complaints = unlike(where(isComplaint), lines);
  const wanted = [
    ...complaints.slice(0, 1),
    ...where(hasWords).slice(-1),
    ...where((line) => TALLY.test(line)).slice(-3),
    ...endsFirst(complaints.length, 2).map((i) => complaints[i] as number),
    ...unlike(where((line) => NOTABLE.test(line)).reverse(), lines).slice(0, 8),
    ...complaints.map((index) => index + 1),
    ...endsFirst(own.length, 2).map((i) => own[i] as number),
    ...lines.keys(),
  ];
  return { phrase: passesIn(kinds).join(", "), quoted: excerpt(lines, wanted, budget, 2) };
}
