// What a call asked for, in one line.
import { commandOf, pathsOf } from "../../../compress/call.ts";
import type { Call } from "../../../compress/types.ts";
import { clip, withoutBlanks } from "./fit.ts";

const MAX_COMMAND_CHARS = 240;
const MAX_VALUE_CHARS = 100;
const MAX_ARGUMENTS_CHARS = 240;
/** Arguments that shape how a result is delivered, and say nothing of what was asked. */
const INCIDENTAL = /^(?:-[nABC]|output_mode|timeout\w*|yield_time_ms|max_output_tokens)$/;

export function fieldsOf({ input }: Call): Record<string, unknown> {
  return input && typeof input === "object" ? (input as Record<string, unknown>) : {};
}

export function folderOf(call: Call): string | undefined {
  const { workdir, cwd, dir_path } = fieldsOf(call);
  const folder = commandOf(call) === undefined ? undefined : (workdir ?? cwd ?? dir_path);
  return typeof folder === "string" ? folder : undefined;
}

/** A long command keeps its end as well, where a script's last step or a pipe's filter stands. */
function commandLabel(command: string): string {
  const line = withoutBlanks(command.split("\n"))
    .map((each) => each.trim())
    .join(" ⏎ ");
  if (line.length <= MAX_COMMAND_CHARS) return line;
  return `${clip(line, MAX_COMMAND_CHARS * 0.7)} ${line.slice(-MAX_COMMAND_CHARS * 0.3).toWellFormed()}`;
}

function argumentsLabel(fields: Record<string, unknown>): string {
  const pairs = Object.entries(fields)
    .filter(([name, value]) => !INCIDENTAL.test(name) && value !== "" && value !== null)
    .map(([name, value]) => {
      const text = clip(typeof value === "string" ? value : JSON.stringify(value), MAX_VALUE_CHARS);
      return `${name}=${typeof value === "string" && text.includes(" ") ? `"${text}"` : text}`;
    });
  return clip(pairs.join(" "), MAX_ARGUMENTS_CHARS);
}

/** A call by its tool and the files that it names. */
export function fileLabel(call: Call): string {
  const { command } = fieldsOf(call);
  const verb = typeof command === "string" ? clip(command, MAX_VALUE_CHARS) : "";
  return [call.name, verb, clip(pathsOf(call).join(" "), MAX_ARGUMENTS_CHARS)].filter(Boolean).join(" ");
}

/** A command is given as it ran, with its `cd`, and with its folder unless that is `usualFolder`. */
export function labelOf(call: Call, usualFolder?: string): string {
  const command = commandOf(call);
  if (command !== undefined) {
    const folder = folderOf(call);
    const place = folder && folder !== usualFolder ? ` in ${clip(folder, MAX_COMMAND_CHARS)}` : "";
    return `${call.name} \`${commandLabel(command)}\`${place}`;
  }
  if (typeof call.input === "string") return `${call.name} \`${commandLabel(call.input)}\``;
  const { pattern, ...others } = fieldsOf(call);
  const rest = argumentsLabel(typeof pattern === "string" ? others : fieldsOf(call));
  const subject = typeof pattern === "string" ? `\`${clip(pattern, MAX_COMMAND_CHARS)}\`` : "";
  return [call.name, subject, rest].filter(Boolean).join(" ");
}
