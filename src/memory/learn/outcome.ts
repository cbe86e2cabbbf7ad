import { commandOf } from "../../compress/call.ts";
import type { ObservedCall } from "./types.ts";

/** A step, with what can be read off it. */
export interface Attempt extends ObservedCall {
  /** A call that a person declined or interrupted teaches nothing about the tools. */
  outcome: "worked" | "failed" | "declined";
  command: string | undefined;
  fields: Record<string, unknown>;
  /** The two ends of the result, where errors are. */
  said: string;
}

const END_CHARS = 1500;
const DECLINED =
  /^.{0,40}(?:user doesn't want to|(?:rejected|aborted|interrupted|cancell?ed|denied) by (?:the )?user|User denied)/i;
const EXIT_CODE = /(?:^(?:Process |Command )?exit(?:ed with)? code:? |"exit_code": ?)(-?\d+)/im;
/** Codex's own lines about a command, which differ on every run. */
const PREAMBLE = /^(?:(?:Command|Chunk ID|Wall time|Original token count|Process Group PGID):.*\n?)+/gm;
const ERROR_OPENING =
  /^(?:[A-Z]+:\s+)?(?:<tool_use_error>|(?:error|fatal)(?::|\s(?:from|executing|running|calling)\b))/i;
/** A pipe hides a command's exit code, but not the complaint that its output then starts with. */
const SHELL_COMPLAINT =
  /^[\w/().-]+:[^\n]{0,300}(?:command not found|No such file or directory|(?:unknown|unrecognized|invalid|illegal) option)/i;

export function attemptOf(step: ObservedCall): Attempt {
  const { input, result } = step;
  const ends =
    result.length > 2 * END_CHARS ? `${result.slice(0, END_CHARS)}\n${result.slice(-END_CHARS)}` : result;
  const said = ends.replace(PREAMBLE, "").trim();
  const fields = typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {};
  const command = commandInScript(typeof input === "string" ? input : fields.input) ?? commandOf(step);
  return { ...step, command, fields, said, outcome: outcomeOf(step, said, command !== undefined) };
}

/** Codex can call its shell from a script. A script that runs just one command stands for it. */
function commandInScript(script: unknown): string | undefined {
  if (typeof script !== "string") return undefined;
  const [only, ...more] = script.matchAll(
    /\bexec_command\(\{[^}]{0,200}?\bcmd"?: ?"((?:[^"\\]|\\.){0,4000})"/g,
  );
  return more.length > 0
    ? undefined
    : only?.[1]?.replace(/\\(.)/g, (_, char) => (char === "n" ? "\n" : char));
}

function outcomeOf(step: ObservedCall, said: string, isShell: boolean): Attempt["outcome"] {
  if (DECLINED.test(said)) return "declined";
  if (step.failed || ERROR_OPENING.test(said)) return "failed";
  if (!isShell) return "worked";
  const output = said.replace(/^(?:.{0,80}\n){0,4}?Output:\s*/, "");
  return Number(EXIT_CODE.exec(said)?.[1] ?? 0) !== 0 || SHELL_COMPLAINT.test(output) ? "failed" : "worked";
}

const EDITS = /edit|write|patch|replace|create|insert/i;
const SHELL_EDITS = /\bsed +-i|\bapply_patch\b|\btee\b|^edit |(?<![\d&=-])>>? *(?!\/dev\/null|&)[\w./~"]/;

/** What a call does, in the tool's own word: editors with several uses take it as `command`. */
export function verbOf({ name, fields, command }: Attempt): string {
  return command === undefined && typeof fields.command === "string" ? fields.command : name;
}

/** After an edit, a command may pass for that reason alone. */
export function changesFiles(attempt: Attempt): boolean {
  if (attempt.command !== undefined) return SHELL_EDITS.test(attempt.command.slice(0, 2000));
  return EDITS.test(verbOf(attempt)) && !/todo/i.test(attempt.name);
}

export const NOT_FOUND =
  /no such file|does not exist|(?:file|path) not found|cannot find the (?:file|path)|ENOENT/i;

/** Whether the error names a word as a whole, and not as part of a longer one. */
export function mentions(attempt: Attempt, word: string): boolean {
  const pieces = word ? attempt.said.split(word) : [];
  return pieces
    .slice(1)
    .some((after, index) => !/[\w-]/.test(`${pieces[index]?.slice(-1)}${after.slice(0, 1)}`));
}
