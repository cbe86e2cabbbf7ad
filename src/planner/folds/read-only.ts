import { commandOf, matchesGlob } from "../../compress/call.ts";
import type { Call } from "../../compress/types.ts";
import { READ_ONLY_COMMANDS } from "../policy.ts";

const MAX_COMMAND_CHARS = 2000;
const READERS =
  /^(?:cat|nl|head|tail|wc|ls|pwd|cd|echo|stat|file|cut|tr|jq|[ef]?grep|rg|find|fd|sed|sort|git)$/;
const GIT_READS =
  /^git (?:--no-pager |-C \S+ )*(?:status|diff|log|show|grep|blame|ls-files|rev-parse)(?: |$)/;
/** Options through which a reader writes a file or runs another program. */
const WRITING_OPTIONS: Record<string, RegExp> = {
  find: / -(?:delete|exec|ok|fprint|fls)/,
  fd: / (?:-[a-zA-Z]*[xX]|--exec)/,
  rg: / --pre/,
  sort: / (?:-[a-zA-Z]*o|--output|--compress)/,
  git: / (?:--output|-O|--open-files)/,
};
/** The one use of sed that is surely a read: printing ranges of lines. */
const SED_PRINTS = /^sed -n (['"]?)(?:\d+(?:,(?:\d+|\$))?p;?)+\1(?: (?!-)\S+)*$/;

function stepOnlyReads(step: string): boolean {
  const program = step.split(" ", 1)[0] ?? "";
  if (!READERS.test(program) || WRITING_OPTIONS[program]?.test(step.replace(/['"\\]/g, ""))) return false;
  return program === "sed" ? SED_PRINTS.test(step) : program !== "git" || GIT_READS.test(step);
}

/** Errs towards "no": anything that it does not fully understand may have changed something. */
export function onlyReads(command: string): boolean {
  if (command.length > MAX_COMMAND_CHARS) return false;
  const line = command.replace(/ 2>(?:&1|\s?\/dev\/null)/g, "");
  const steps = [""];
  for (const [token] of line.matchAll(/'[^']*'|"(?:[^"\\]|\\.)*"|\\.|./gs)) {
    if (!token.startsWith("'") && /`|\$\(|^[<>()'"]$/.test(token)) return false;
    if (/^[;&|\n]$/.test(token)) steps.push("");
    else steps[steps.length - 1] += token;
  }
  const commands = steps.map((step) => step.trim().replace(/\s+/g, " ")).filter(Boolean);
  return commands.length > 0 && commands.every(stepOnlyReads);
}

/** Whether a call is known to have changed nothing, by its tool or by its arguments. */
export function isCollapsible(call: Call, tools: readonly string[]): boolean {
  if (tools.some((glob) => matchesGlob(glob, call.name))) return true;
  if (!tools.includes(READ_ONLY_COMMANDS)) return false;
  const command = commandOf(call);
  if (command !== undefined)
    return /bash|sh(?:ell)?(?:$|_)|exec|command|terminal/i.test(call.name) && onlyReads(command);
  return /edit/.test(call.name) && (call.input as { command?: unknown } | undefined)?.command === "view";
}
