// One call and its result, as a digest tells them.
import { THINKING_TOOL } from "../../../agents/tools.ts";
import { commandOf, isSearch } from "../../../compress/call.ts";
import type { Call } from "../../../compress/types.ts";
import { stringsIn } from "../../history/calls.ts";
import { kindOf } from "../facts.ts";
import { onlyReads } from "../read-only.ts";
import { describeData } from "./data.ts";
import { describeDiff, describeEdit } from "./edit.ts";
import { type Detail, fits, withoutBlanks } from "./fit.ts";
import { fieldsOf, fileLabel, labelOf } from "./label.ts";
import { OK, type Outcome } from "./outcome.ts";
import type { KnownNames } from "./outline.ts";
import { describeOutput } from "./output.ts";
import { shortenProse } from "./prose.ts";
import { describeHits, describeListing, describeMatches } from "./search.ts";
import { describeRead, numberedLine } from "./source.ts";

export interface Answered {
  call: Call;
  lines: string[];
  outcome: Outcome;
  /** What the digest may spend on it, in tokens. */
  budget: number;
}

export interface Told extends Detail {
  label: string;
  outcome: Outcome;
}

/** A result up to this size stays word for word. */
const SHORT_TOKENS = 70;
const MIN_FAILURE_TOKENS = 120;
const ECHO_LINES = 2;
/** A report is what is left of work that the model never saw, so it keeps far more than other results. */
const REPORT_FACTOR = 3;
const CONFIRMS_EDIT =
  /\b(?:success(?:fully)?|has been (?:updated|edited)|created|wrote|written|applied)\b|^ok$/i;
const DOUBTS_EDIT = /\b(?:not|no|failed|error|unable|cannot)\b(?![\w./-])/i;

/** A search that is quiet, or whose output goes elsewhere, may have hits and print nothing. */
function printsHits(call: Call): boolean {
  const command = commandOf(call);
  return (
    isSearch(call) && (command === undefined || (onlyReads(command) && !/ -\w*q| --quiet/.test(command)))
  );
}

function diffIn(lines: string[]): string[] {
  const bare = (line: string): string => numberedLine(line)?.text ?? line;
  return bare(lines[0] ?? "").startsWith("diff --git ") ? lines.map(bare) : [];
}

/** Some tools begin by repeating the command, bare or as the JSON that they were sent. */
function withoutEcho(lines: string[], command: string | undefined): string[] {
  if (command === undefined) return lines;
  const repeats = (line: string): boolean =>
    line === command || line.includes(`": ${JSON.stringify(command)}`);
  return lines.filter((line, i) => i >= ECHO_LINES || !repeats(line));
}

/** What a result held. It does not repeat the call's arguments. */
export function describeResult({ call, lines, outcome, budget }: Answered, known: KnownNames): Detail {
  const filled = withoutBlanks(withoutEcho(lines, commandOf(call)));
  if (filled.length === 0) return { phrase: printsHits(call) && !outcome.failed ? "no hits" : "no output" };
  const kind = kindOf(call);
  if (kind === "report" && !outcome.failed) return { quoted: shortenProse(lines, REPORT_FACTOR * budget) };
  const hits = isSearch(call) && !outcome.failed ? describeHits(filled, budget, known) : undefined;
  if (fits(filled, SHORT_TOKENS)) return { phrase: hits?.phrase?.match(/^\d+ hits?/)?.[0], quoted: filled };
  if (outcome.failed) return describeOutput(filled, Math.max(budget, MIN_FAILURE_TOKENS));
  return (
    hits ??
    describeData(filled, budget) ??
    describeDiff(diffIn(filled), budget, known) ??
    (kind === "read" ? describeRead(call, lines, budget, known) : undefined) ??
    describeListing(filled, budget) ??
    (printsHits(call) ? describeMatches(filled, budget, known) : undefined) ??
    describeOutput(filled, budget)
  );
}

function tellEdit(answered: Answered, known: KnownNames): Told | undefined {
  const { call, lines, outcome, budget } = answered;
  const change = describeEdit(call, lines, budget, known);
  if (!change) return undefined;
  const label = fileLabel(call);
  const [said = ""] = withoutBlanks(lines);
  if (!outcome.failed && CONFIRMS_EDIT.test(said) && !DOUBTS_EDIT.test(said.slice(0, 80)))
    return { label, outcome: OK, ...change };
  // The change may not have been made, so the tool's own answer is what counts.
  const { quoted = [] } = describeResult(answered, known);
  const asked = outcome.failed ? [] : (change.quoted ?? []);
  return { label, outcome, phrase: `asked for ${change.phrase}`, quoted: [...asked, ...quoted] };
}

export function tell(answered: Answered, known: KnownNames, usualFolder: string | undefined): Told {
  const { call, outcome, budget } = answered;
  if (THINKING_TOOL.test(call.name)) {
    const thought = stringsIn(call.input).join("\n").split("\n");
    return { label: call.name, outcome, quoted: shortenProse(thought, REPORT_FACTOR * budget) };
  }
  const kind = kindOf(call);
  // The current plan is never folded.
  if (kind === "plan" && !outcome.failed)
    return { label: call.name, outcome, phrase: "a plan, since replaced" };
  const edit = kind === "edit" ? tellEdit(answered, known) : undefined;
  if (edit) return edit;
  const detail = describeResult(answered, known);
  // Where the result numbers its lines, the arguments that chose them add nothing.
  const saysAll = detail.phrase?.startsWith("lines ") || Object.keys(fieldsOf(call)).length === 1;
  const isPlainRead = kind === "read" && saysAll && commandOf(call) === undefined;
  return { label: isPlainRead ? fileLabel(call) : labelOf(call, usualFolder), outcome, ...detail };
}
