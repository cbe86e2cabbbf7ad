import { pathsOf } from "../../compress/call.ts";
import { type Attempt, changesFiles, mentions, NOT_FOUND, verbOf } from "./outcome.ts";
import { headOf, invocationsOf, onlyLooks } from "./shell.ts";
import type { Lesson } from "./types.ts";
import { lesson } from "./wording.ts";

const UNREAD = /not been read|read (?:it|the file) (?:first|before)|must read/i;
const STALE =
  /modified since|to replace not found|did not appear verbatim|0 occurrences|failed to find expected lines/i;
const AMBIGUOUS =
  /(?:found|expected 1 \w+ but found) \d+ matches|multiple (?:occurrences|matches)|but found \d+/i;
const TOO_LARGE = /exceeds? (?:the )?max|too (?:large|long|many)/i;
const BAD_VALUE = /invalid|must be one of|not (?:a )?valid|unsupported|allowed values/i;

/** The files and folders that a call's arguments name. */
function targetsOf(attempt: Attempt): string[] {
  return pathsOf(attempt).filter((path) => path !== attempt.fields.file_text);
}

/** The paths that a call names, in its arguments or on its command line. */
function pathsIn(attempt: Attempt): string[] {
  if (attempt.command === undefined) return targetsOf(attempt);
  // What find is given is a pattern, which shows nothing to exist.
  const words = invocationsOf(attempt.command).flatMap(({ words }) => (words[0] === "find" ? [] : words));
  return words.filter((word) => /^[\w.~/-]*(?:\/|\w\.[a-z])[\w./-]*$/i.test(word));
}

function segmentsOf(path: string): string[] {
  return path.split(/[\\/]/).filter((segment) => segment && segment !== ".");
}

/** A file was looked for in one place and found in another, or under another extension. */
export function pathLesson(failed: Attempt, worked: Attempt): Lesson | undefined {
  const isAbsolute = (path: string): boolean => /^(?:[/~]|[A-Za-z]:)/.test(path);
  const [wrongs, rights] = [pathsIn(failed), pathsIn(worked)];
  if (failed.command === undefined && /absolute/i.test(failed.said) && worked.name === failed.name)
    return rights.some(
      (right) => isAbsolute(right) && wrongs.some((it) => right.endsWith(it.replace(/^\.\//, ""))),
    )
      ? lesson("path", failed.name)`Give {subjects} absolute paths.`
      : undefined;
  if (!NOT_FOUND.test(failed.said) || changesFiles(failed) || changesFiles(worked)) return undefined;

  const blamed = wrongs.length === 1 ? wrongs : wrongs.filter((path) => failed.said.includes(path));
  for (const wrong of blamed.filter((path) => !rights.includes(path)))
    for (const right of rights) {
      const [from, to] = [segmentsOf(wrong), segmentsOf(right)];
      // One path may be the other seen from a different folder, which says nothing about the file.
      if (isAbsolute(wrong) !== isAbsolute(right) || from.join() === to.join()) continue;
      const stemOf = (segments: string[]): string => segments.join("/").replace(/\.\w+$/, "");
      if (from.at(-1) !== to.at(-1) && stemOf(from) !== stemOf(to)) continue;
      // Absolute paths differ between checkouts, so they are cut to where they part.
      const parting = from.findIndex((segment, index) => segment !== to[index]);
      const start = isAbsolute(wrong) ? Math.max(0, parting - 1) : 0;
      return lesson("path")`There is no ${from.slice(start).join("/")}; use ${to.slice(start).join("/")}.`;
    }
  return undefined;
}

function isRetry(failed: Attempt, worked: Attempt): boolean {
  const isSameTool = worked.name === failed.name && verbOf(worked) === verbOf(failed);
  return isSameTool && targetsOf(worked).join() === targetsOf(failed).join();
}

/** A tool's call worked once an argument was added, dropped, renamed or changed. */
export function argumentLesson(failed: Attempt, worked: Attempt): Lesson | undefined {
  if (failed.command !== undefined || !isRetry(failed, worked)) return undefined;
  const about = lesson("argument", failed.name);
  if (changesFiles(failed) && AMBIGUOUS.test(failed.said))
    return about`With {subjects}, quote enough surrounding lines to match one place only, unless you ask to replace all.`;

  const [before, after] = [failed.fields, worked.fields];
  const dropped = Object.keys(before).filter((key) => !(key in after));
  const added = Object.keys(after).filter((key) => !(key in before));
  const changed = Object.keys(before).filter(
    (key) => key in after && String(before[key]) !== String(after[key]),
  );
  if (TOO_LARGE.test(failed.said)) {
    const lowered = changed.find(
      (key) => Number(after[key]) < Number(before[key]) && /limit|max|page|size|count/i.test(key),
    );
    const bound = lowered ?? added.find((key) => /limit|max|page|range|lines/i.test(key));
    return about`Large results from {subjects} are refused: keep them small with ${bound}.`;
  }

  const wrong = dropped.find((key) => mentions(failed, key));
  const renamed = added.find((key) => dropped.some((old) => String(before[old]) === String(after[key])));
  const old = dropped.find((key) => String(before[key]) === String(after[renamed ?? ""]));
  if (renamed && (wrong || mentions(failed, renamed))) return about`{subjects} takes ${renamed}, not ${old}.`;
  if (wrong && /director/i.test(failed.said)) return about`Do not give {subjects} ${wrong} for a directory.`;
  // An argument whose value was out of range is not wrong in itself.
  if (wrong && /unknown|unexpected|unrecognized|not allowed|not supported/i.test(failed.said))
    return about`Do not give {subjects} ${wrong}.`;
  const missing = added.find((key) => mentions(failed, key));
  if (missing && /required|missing/i.test(failed.said)) return about`Always give {subjects} ${missing}.`;

  const [key = "", ...others] = changed;
  const [from, to] = [before[key], after[key]].map((it) =>
    /^[a-z_-]{1,20}$/i.test(String(it)) ? String(it) : undefined,
  );
  if (others.length > 0 || !from || !BAD_VALUE.test(failed.said) || /pass|secret|token|key/i.test(key))
    return undefined;
  return about`With {subjects}, set ${key} to ${to}, not ${from}.`;
}

/** The same call worked once something else had been done first. */
export function orderLesson(failed: Attempt, worked: Attempt, between: Attempt[]): Lesson | undefined {
  const done = between.filter((attempt) => attempt.outcome === "worked");
  const about = lesson("order", failed.name);
  const [path] = targetsOf(failed);
  const isOnPath = (attempt: Attempt): boolean => path !== undefined && targetsOf(attempt).includes(path);
  const reader = done.findLast((attempt) => !changesFiles(attempt) && isOnPath(attempt));
  // Having seen the file, an agent often goes on with another of its editing tools.
  if (UNREAD.test(failed.said) && changesFiles(worked) && isOnPath(worked))
    return about`Open an existing file with ${reader?.name} before you use {subjects} on it.`;

  if (done.length === 0 || !isRetry(failed, worked) || failed.command !== worked.command) return undefined;
  const invocations = done.flatMap((attempt) => invocationsOf(attempt.command ?? ""));

  if (failed.command !== undefined) {
    const [first, ...others] = invocations.filter((invocation) => !onlyLooks(invocation)).map(headOf);
    const head = headOfLine(failed.command);
    if (others.length > 0 || first === head || done.some(changesFiles)) return undefined;
    return lesson("order", head)`If {subjects} fails, run ${first} first.`;
  }

  if (changesFiles(failed) && STALE.test(failed.said))
    return (
      reader &&
      about`Before you use {subjects}, read the lines again if the file may have changed, and quote them exactly.`
    );
  if (NOT_FOUND.test(failed.said) && invocations.some(({ words }) => words[0] === "mkdir"))
    return about`{subjects} does not create folders: run ${"mkdir -p"} first.`;
  const named = done.find((attempt) => attempt.name !== failed.name && mentions(failed, attempt.name));
  return about`Call ${named?.name} before {subjects}.`;
}

/** What a command line is for: its first command that does more than look, or else its first. */
export function headOfLine(commandLine: string): string {
  const invocations = invocationsOf(commandLine);
  const main = invocations.find((invocation) => !onlyLooks(invocation)) ?? invocations[0];
  return main ? headOf(main) : "";
}
