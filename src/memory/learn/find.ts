import { countTokens } from "../../tokens/index.ts";
import { redact } from "../secrets.ts";
import { argumentLesson, headOfLine, orderLesson, pathLesson } from "./calls.ts";
import { commandLesson } from "./commands.ts";
import { type Attempt, attemptOf, changesFiles } from "./outcome.ts";
import type { Finding, Lesson, ObservedCall } from "./types.ts";
import { lesson } from "./wording.ts";

/** How many calls after a failure may hold its fix. The gateway shows `observe` a dozen at a time. */
const REACH = 8;
const LOOP_LENGTH = 3;
const QUOTE_CHARS = 300;
const ARGUMENT_CHARS = 60;
/** Calls that are meant to be repeated until something happens. */
const WAITS = /sleep|wait|poll|watch|stdin|output|status|checks|snapshot|screenshot|next|scroll|press/i;

/** The failures in a run of calls that teach something: those followed by a fix, and loops. */
export function findLessons(steps: readonly ObservedCall[]): Finding[] {
  const attempts = steps.map(attemptOf);
  return attempts.flatMap((_, index) => loopAt(attempts, index) ?? fixAfter(attempts, index) ?? []);
}

function fixAfter(attempts: Attempt[], index: number): Finding | undefined {
  const [failed, ...later] = attempts.slice(index, index + 1 + REACH);
  if (failed?.outcome !== "failed") return undefined;
  for (const [offset, worked] of later.entries()) {
    if (worked.outcome !== "worked") continue;
    const between = later.slice(0, offset);
    const isEdited = between.some((attempt) => attempt.outcome === "worked" && changesFiles(attempt));
    const order = orderLesson(failed, worked, between);
    const found =
      argumentLesson(failed, worked) ??
      order ??
      (isEdited ? undefined : (commandLesson(failed, worked) ?? pathLesson(failed, worked)));
    const fix =
      found === order ? [...between.filter((it) => it.outcome === "worked").slice(-2), worked] : [worked];
    if (found) return findingOf(found, failed, fix, index + 1 + offset);
    // It passed as it stood, so the failure was not in the call.
    if (callText(worked) === callText(failed)) return undefined;
  }
  return undefined;
}

/** The third and later of a run of calls that get the same answer, with no edit that could change it. */
function loopAt(attempts: Attempt[], index: number): Finding | undefined {
  const last = attempts[index];
  if (!last || last.outcome === "declined") return undefined;
  const subject = subjectOf(last);
  const isFailing = last.outcome === "failed";
  let repeats = 1;
  for (const earlier of attempts.slice(Math.max(0, index - REACH), index).reverse()) {
    const isRepeat = isFailing
      ? earlier.outcome === "failed" && subjectOf(earlier) === subject && gistOf(earlier) === gistOf(last)
      : earlier.said === last.said && callText(earlier) === callText(last);
    if (isRepeat) repeats++;
    else if (earlier.outcome === "worked" && (changesFiles(earlier) || subjectOf(earlier) === subject)) break;
    else if (WAITS.test(subjectOf(earlier)) || /\bsleep\b/.test(earlier.command ?? "")) break;
  }
  if (repeats < LOOP_LENGTH || (!isFailing && WAITS.test(last.command ?? last.name))) return undefined;
  const about = lesson("loop");
  const found = isFailing
    ? about`When ${subject} fails twice with the same error, stop retrying it and change approach.`
    : about`Do not repeat a ${subject} call when nothing has changed: reuse its earlier result.`;
  return found && findingOf(found, last, [], index);
}

function subjectOf({ name, command }: Attempt): string {
  return command === undefined ? name : headOfLine(command);
}

/** An error without the figures that vary between tries. A bare exit code says too little to compare. */
function gistOf(attempt: Attempt): string {
  const gist = attempt.said.replace(/\d+/g, "0").replace(/\S{40,}/g, "");
  return gist.length < 40 ? gist + callText(attempt) : gist;
}

function callText({ name, input, command }: Attempt): string {
  return `${name} ${command ?? JSON.stringify(input)}`;
}

function findingOf(found: Lesson, failed: Attempt, fix: Attempt[], index: number): Finding {
  return {
    lesson: found,
    index,
    quotes: {
      failedCall: quoteCall(failed),
      error: quote(failed.said),
      fix: fix.map(quoteCall),
    },
    callTokens: countTokens(callText(failed)),
    resultTokens: countTokens(failed.result),
  };
}

/** Each argument is cut by itself, so that a long one does not hide the one that mattered. */
function quoteCall({ name, input, command }: Attempt): string {
  const brief = (_: string, value: unknown): unknown =>
    typeof value === "string" ? quote(value, ARGUMENT_CHARS) : value;
  return quote(`${name} ${command ?? JSON.stringify(input, brief)}`);
}

/** Secrets are blanked before the cut, which could otherwise leave part of one unrecognisable. */
function quote(text: string, most = QUOTE_CHARS): string {
  const letters = [...redact(text.slice(0, 10 * QUOTE_CHARS)).replace(/\s+/g, " ")];
  if (letters.length <= most) return letters.join("");
  // A path or a command line tends to differ from its neighbours at the end.
  const tail = text.length > 10 * QUOTE_CHARS ? [] : letters.slice(-most / 3);
  return `${letters.slice(0, most - tail.length).join("")}…${tail.join("")}`;
}
