import { type Attempt, mentions } from "./outcome.ts";
import { flagsOf, headOf, type Invocation, invocationsOf, onlyLooks } from "./shell.ts";
import type { Lesson } from "./types.ts";
import { lesson } from "./wording.ts";

type Comparison = (before: Invocation, after: Invocation, failed: Attempt) => Lesson | undefined;

const NO_PROGRAM = /command not found|: not found|is not recognized as|No module named|not installed/i;
const MISUSE =
  /usage:|unknown (?:option|flag|command|argument|switch)|unrecognized|invalid (?:option|choice)|illegal option|unexpected argument|no such (?:option|command)|not support|not defined|missing script|no rule to make|is not a \w+ command|required/i;
const GLOB_CHARACTER = /[()[\]*?&]/;

/** What was changed in a shell command to make it work. */
export function commandLesson(failed: Attempt, worked: Attempt): Lesson | undefined {
  const [befores, afters] = [invocationsIn(failed), invocationsIn(worked)];
  for (const compare of [program, quoting, flag, valuePrefix, subcommand, surroundings])
    for (const before of befores)
      for (const after of afters) {
        const found = compare(before, after, failed);
        if (found) return found;
      }
  return undefined;
}

/** Codex and Gemini CLI name the folder in an argument of its own, where others use `cd`. */
function invocationsIn({ command = "", fields }: Attempt): Invocation[] {
  const folder = [fields.workdir, fields.cwd, fields.dir_path].find((value) => typeof value === "string");
  return invocationsOf(command).map((invocation) => ({ ...invocation, folder: invocation.folder ?? folder }));
}

function same(a: string[], b: string[]): boolean {
  return a.length === b.length && a.every((word, index) => word === b[index]);
}

/** The same arguments, given to another program or through a runner: `pytest` → `uv run pytest`. */
const program: Comparison = (before, after, failed) => {
  const [name = "", ...rest] = before.words;
  const replacement = after.words.slice(0, Math.max(0, after.words.length - rest.length));
  if (!same(after.words.slice(replacement.length), rest) || replacement.length === 0) return undefined;
  if (replacement[0] === name || onlyLooks(after) !== onlyLooks(before)) return undefined;
  const isRelated = replacement.some((word) => word.split("/").at(-1)?.includes(name));
  const isMissing = NO_PROGRAM.test(failed.said) && mentions(failed, name);
  // With no arguments in common, only the name ties the two commands together.
  if (!isRelated && !(rest.length > 0 && replacement.length === 1 && (isMissing || !onlyLooks(before))))
    return undefined;
  return lesson("command")`Run ${replacement.join(" ")}, not ${name}.`;
};

const quoting: Comparison = (before, after) => {
  if (!same(before.words, after.words)) return undefined;
  const word = before.words.find(
    (it) => GLOB_CHARACTER.test(it) && after.quoted.has(it) && !before.quoted.has(it),
  );
  if (word === undefined) return undefined;
  return lesson(
    "command",
  )`Quote URLs and other shell arguments that contain ${GLOB_CHARACTER.exec(word)?.[0]}.`;
};

const flag: Comparison = (before, after, failed) => {
  const head = headOf(before);
  if (head !== headOf(after) || !MISUSE.test(failed.said) || flagsOf(after).includes("--help"))
    return undefined;
  const dropped = flagsOf(before).filter((it) => !flagsOf(after).includes(it));
  const added = flagsOf(after).filter((it) => !flagsOf(before).includes(it));
  const isAlone = dropped.length + added.length === 1;
  const wrong = dropped.find((it) => mentions(failed, it)) ?? (isAlone ? dropped[0] : undefined);
  const about = lesson("flag", head);
  if (wrong === undefined)
    return isAlone && mentions(failed, added[0] ?? "") ? about`Pass ${added[0]} to {subjects}.` : undefined;
  if (added.length === 1 && dropped.length === 1)
    return about`With {subjects}, use ${added[0]}, not ${wrong}.`;
  return about`Do not pass ${wrong} to {subjects}.`;
};

/** A label copied along with its value: `--id id=7` → `--id 7`. */
const valuePrefix: Comparison = (before, after) => {
  const changed = before.words.filter((word, index) => word !== after.words[index]);
  const [word = ""] = changed;
  const [prefix] = /^[a-z]{1,12}[=:]|^@/.exec(word) ?? [];
  if (!prefix || changed.length > 1 || before.words.length !== after.words.length) return undefined;
  if (after.words[before.words.indexOf(word)] !== word.slice(prefix.length)) return undefined;
  return lesson("argument", headOf(before))`With {subjects}, give values without the ${prefix} prefix.`;
};

const subcommand: Comparison = (before, after, failed) => {
  const [wrong, right] = [headOf(before), headOf(after)];
  if (before.words[0] !== after.words[0] || wrong === right || !MISUSE.test(failed.said)) return undefined;
  const [wrongWords, rightWords] = [wrong.split(" "), right.split(" ")];
  const isBlamed = wrongWords.some((word) => !rightWords.includes(word) && mentions(failed, word));
  const [oldRest, newRest] = [before.words.slice(wrongWords.length), after.words.slice(rightWords.length)];
  if (!isBlamed || rightWords.length === 1 || onlyLooks(after) || rightWords.includes("help"))
    return undefined;
  if (same(oldRest, newRest)) return lesson("command")`Run ${right}, not ${wrong}.`;
  // The subcommand exists, but cannot do what one of its flags asked for.
  const unsupported = flagsOf(before).find((it) => mentions(failed, it) && !flagsOf(after).includes(it));
  return lesson("command")`Run ${right}, not ${unsupported && `${wrong} ${unsupported}`}.`;
};

/** The same command, from another folder or with a variable set. */
const surroundings: Comparison = (before, after) => {
  if (!same(before.words, after.words) || onlyLooks(before)) return undefined;
  const about = lesson("command", headOf(before));
  const variable = after.variables.find((name) => !before.variables.includes(name));
  if (variable) return about`Set ${variable} when you run {subjects}.`;
  if (after.folder === undefined || after.folder === before.folder) return undefined;
  // An absolute folder differs between checkouts, so only its own name is kept.
  const folder = /^[/~]/.test(after.folder) ? after.folder.split("/").findLast(Boolean) : after.folder;
  return about`Run {subjects} from the folder ${folder}.`;
};
