import { pathsInCommand, resolvePath } from "./command-paths.ts";
import { matchesGlob, pathMatcher, patternsIn } from "./globs.ts";
import type { Call, CallContext } from "./types.ts";

export { matchesGlob };

const COMMAND_KEYS = ["command", "cmd", "script", "commandLine", "CommandLine"];
const PATH_KEY = /path|file|dir|folder|^cwd$|^ur[il]s?$/i;
/** Such as `file_text`, which holds a file and does not name one. */
const CONTENT_KEY = /file_?(?:text|contents?)$/i;
const GLOB_KEY = /^(?:glob|include)/i;
const FOLDER_KEYS = ["workdir", "cwd", "Cwd", "directory", "dir_path", "working_directory", "path"];
const MAX_ARGUMENT_DEPTH = 4;
const SHELL = /(?:^|\/)(?:ba|z|da|k)?sh$|(?:powershell|pwsh)(?:\.exe)?$/;
const EDITOR_VERBS = new Set(["view", "create", "str_replace", "insert", "undo_edit"]);
/** Commands are read only this far: a here-document can be megabytes long. */
const MAX_COMMAND_CHARS = 20_000;

function fieldsOf(call: Call): Record<string, unknown> {
  return call.input && typeof call.input === "object" ? (call.input as Record<string, unknown>) : {};
}

/** The shell command of a call, whatever the client's spelling. */
export function commandOf(call: Call): string | undefined {
  if (typeof call.input === "string")
    return /sh(?:ell)?$|exec|terminal/i.test(call.name) ? call.input : undefined;
  const fields = fieldsOf(call);
  const command = COMMAND_KEYS.map((key) => fields[key]).find((value) => value !== undefined);
  // Anthropic's editor tool also has a `command`, which holds a verb.
  if (typeof command === "string") return EDITOR_VERBS.has(command) ? undefined : command;
  if (!Array.isArray(command) || !command.every((word) => typeof word === "string")) return undefined;
  return command.length >= 3 && SHELL.test(command[0] ?? "") ? command.at(-1) : command.join(" ");
}

/** The paths that a call's arguments name outright. */
export function pathsOf(call: Call): string[] {
  return Object.entries(fieldsOf(call))
    .flatMap(([key, value]) => (PATH_KEY.test(key) && !CONTENT_KEY.test(key) ? [value].flat() : []))
    .filter((value) => typeof value === "string");
}

function wordsOf(command: string): string[] {
  return command.slice(0, MAX_COMMAND_CHARS).match(/[^\s"'`;|&<>()=]+/g) ?? [];
}

/** The strings under keys that name a path or a pattern of paths, in lists and objects too. */
function nestedPaths(value: unknown, isPath: boolean, depth: number): string[] {
  if (typeof value === "string") return isPath ? [value] : [];
  if (!value || typeof value !== "object" || depth > MAX_ARGUMENT_DEPTH) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    nestedPaths(child, Array.isArray(value) ? isPath : PATH_KEY.test(key) || GLOB_KEY.test(key), depth + 1),
  );
}

/** Every path that a call may have touched if it began in `start`, resolved against the folder that it worked in. */
function pathsTouchedBy(call: Call, start: string): string[] {
  const fields = fieldsOf(call);
  const stated = FOLDER_KEYS.map((key) => fields[key]).find((value) => typeof value === "string");
  const folder = resolvePath(start, stated ?? "");
  const command = commandOf(call) ?? "";
  // What follows a long here-document is a command again.
  const ends = [
    command.slice(0, MAX_COMMAND_CHARS),
    command.slice(MAX_COMMAND_CHARS).slice(-MAX_COMMAND_CHARS),
  ];
  const named = nestedPaths(fields, false, 0);
  return [
    ...named.flatMap((path) => [resolvePath("", path), resolvePath(folder, path)]),
    ...pathsInCommand(ends.join("\n"), folder),
  ];
}

/** Whether the tenant has asked for this call's result to be left alone. */
export function isProtected(call: Call, protect: CallContext["protect"]): boolean {
  if (!protect) return false;
  if (patternsIn(protect.tools).some((glob) => matchesGlob(glob, call.name))) return true;
  if (protect.paths.length === 0) return false;
  // Some shells start afresh for each call, and nothing in a request says which.
  const paths = [...new Set(["", call.shellFolder ?? ""])].flatMap((start) => pathsTouchedBy(call, start));
  return patternsIn(protect.paths).some((glob) => paths.some(pathMatcher(glob)));
}

const READING_TOOL = /read|view|open|edit|write|replace|patch|(?:^|_)cat$|file_?contents?/i;
const PRINTS_FILE =
  /^(?:\w+=\S* +|sudo +|do +|then +|xargs +)*(?:cat|bat|nl|sed|awk|head|tail|less|more|type|Get-Content) /;
const FILE_NAME = /^(?!-)(?:.*\.[A-Za-z]\w{0,9}|.*\/[\w.-]+|[A-Z]\w*file|\$.+)$/;
/** Files that programs write and nobody edits. */
const MACHINE_FILE =
  /\.(?:log|out|output|csv|tsv|ndjson|jsonl|diff|patch|b64)(?:\.\d+)?$|(?:^|\/)(?:logs?|proc|dev)\/[^.]*$/i;

/** Whether a call shows a file that the model may go on to edit, and so must see exactly. */
export function showsEditableFile(call: Call): boolean {
  const isEditable = (path: string): boolean => !MACHINE_FILE.test(path) && !/^https?:/.test(path);
  const command = commandOf(call);
  if (command === undefined) return READING_TOOL.test(call.name) && pathsOf(call).some(isEditable);
  return command
    .slice(0, MAX_COMMAND_CHARS)
    .replace(/'[^'\n]*'|"[^"\n]*"/g, (quoted) => quoted.replace(/[;|&]/g, " "))
    .split(/[;|&\n(]/)
    .map((step) => step.trim())
    .some((step) => {
      if (/^git\b.* show +\S*:\S/.test(step.slice(0, 500))) return true;
      if (!PRINTS_FILE.test(step) || /<<|^sed +-i|[^2]>/.test(step)) return false;
      return wordsOf(step).some((word) => FILE_NAME.test(word) && isEditable(word));
    });
}

/** Whether a call searches the content of files. */
export function isSearch(call: Call): boolean {
  const command = commandOf(call);
  if (command === undefined) return /grep|search_?(?:file|code|dir)/i.test(call.name);
  // After a pipe, `grep` only filters another program's output.
  return /(?:^|[;&\n(]|\|\||xargs(?: -\S+)*|-exec|git) {0,8}(?:[ef]?grep|rg|ag|ack) /.test(
    command.slice(0, MAX_COMMAND_CHARS),
  );
}

/** The first plain word of what a call searches for, or an empty string. */
export function patternOf(call: Call): string {
  const { pattern, query } = fieldsOf(call);
  const quoted = commandOf(call)
    ?.slice(0, MAX_COMMAND_CHARS)
    .match(/["'](.*)/)?.[1];
  return String(pattern ?? query ?? quoted ?? "").match(/\w{3,}/)?.[0] ?? "";
}

const MAX_LABEL_CHARS = 70;

/** A call in a few words, for a model that cannot see call ids: its tool, and its command or path. */
export function describeCall(call: Call): string {
  const { pattern, query } = fieldsOf(call);
  const path = pathsOf(call)[0]?.split(/[\\/]/).slice(-2).join("/");
  const command = commandOf(call)?.replace(/^cd \S+ && /, "");
  const subject = command ?? [pattern, query, path].find((value) => typeof value === "string");
  if (!subject) return call.name;
  const letters = [...subject.slice(0, 4 * MAX_LABEL_CHARS).replace(/\s+/g, " ")];
  const label = letters.slice(0, MAX_LABEL_CHARS).join("") + (letters.length > MAX_LABEL_CHARS ? "…" : "");
  return `${call.name} \`${label}\``;
}
