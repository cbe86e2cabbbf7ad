import { commandOf } from "../call.ts";
import { shareOf } from "../text.ts";
import type { Call } from "../types.ts";

/** `cat -n` and `nl` pad a line's number to six columns, and put a tab after it. */
const PADDING = /(?<![^\n])(?=[ \d]{6}\t) +(?=[1-9]\d*\t)/g;
const NUMBERED = /^ *\d+\t/;
const NUMBERS_LINES = /(?:^|[\s;|&("'])(?:nl\b|cat(?: +-[\w-]+)* +-(?:[a-zA-Z]*[nb]|-number))/;
const MAX_COMMAND_CHARS = 20_000;

/** Whether the numbers in a text were put there by the tool. A file's own padding is part of the file. */
export function hasGutter(text: string, call: Call | undefined): boolean {
  if (text.search(PADDING) < 0) return false;
  const command = call && commandOf(call);
  if (command !== undefined) return NUMBERS_LINES.test(command.slice(0, MAX_COMMAND_CHARS));
  const lines = text.split("\n");
  const numbers = lines.flatMap((line) => (NUMBERED.test(line) ? Number.parseInt(line, 10) : []));
  const consecutive = numbers.filter((number, at) => numbers[at - 1] === number - 1).length;
  return consecutive >= 0.8 * numbers.length && shareOf(lines, (line) => NUMBERED.test(line)) >= 0.5;
}

/** The number, its tab and everything after them stay exact. */
export function withoutPadding(text: string): string {
  return text.replace(PADDING, "");
}
