// Ways to fit text into a budget of tokens. Each of them shows where it has cut.

import { counted } from "../../../compress/marker.ts";
import { hasWords } from "../../../compress/text.ts";
import { countTokens } from "../../../tokens/index.ts";

/** What a digest says of one call: a phrase for its own line, and lines quoted beneath that. */
export interface Detail {
  phrase?: string | undefined;
  quoted?: string[];
}

/** No text has more characters to a token than this, in practice, so longer text need not be counted. */
const MAX_CHARS_PER_TOKEN = 8;
const CHARS_PER_TOKEN = 4;
/** Quoted lines are cut here, unless they are so few that the budget allows more. */
const MAX_LINE_CHARS = 200;

/** One line, cut between whole characters. */
export function clip(text: string, length: number): string {
  const line = text
    .slice(0, 4 * length)
    .replace(/\s+/g, " ")
    .trim();
  const isCut = line.length > length || text.length > 4 * length;
  return isCut ? `${line.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

export function fits(lines: string[], budget: number): boolean {
  const text = lines.join("\n");
  return text.length <= budget * MAX_CHARS_PER_TOKEN && countTokens(text) + lines.length <= budget;
}

/** The first items that fit, and always one, followed by the number of the rest. */
export function listed(items: string[], budget: number, separator = " "): string {
  let [left, shown] = [budget, 0];
  for (const item of items) {
    left -= countTokens(` ${item}`);
    if (left < 0 && shown > 0) break;
    shown++;
  }
  // The last item costs no more than saying that there is one.
  if (shown >= items.length - 1) return items.join(separator);
  return `${items.slice(0, shown).join(separator)} (+${items.length - shown} more)`;
}

/** Long lines share whatever room the short ones would leave. */
function lineLength(lines: string[], budget: number): number {
  const short = lines.filter((line) => line.length <= MAX_LINE_CHARS);
  const room = CHARS_PER_TOKEN * budget - short.join("\n").length;
  return Math.max(MAX_LINE_CHARS, Math.round(room / (lines.length - short.length || 1)));
}

/**
 * Takes lines by the indexes in `wanted` while they fit, and gives them in their own order. The first
 * `least` are taken whatever they cost. A line of brackets or rules alone is not worth its place.
 */
export function excerpt(lines: string[], wanted: number[], budget: number, least = 1): string[] {
  const chosen = new Map<number, string>();
  const texts = new Set<string>();
  const length = lineLength(lines, budget);
  let left = budget;
  for (const index of wanted) {
    const line = clip(lines[index] ?? "", length);
    if (!hasWords(line) || texts.has(line)) continue;
    left -= countTokens(line) + 2;
    if (left < 0 && chosen.size >= least) break;
    chosen.set(index, line);
    texts.add(line);
  }
  const shown: string[] = [];
  let next = 0;
  const skipTo = (index: number): void => {
    if (index > next) shown.push(`(+${counted(index - next, "line")})`);
    next = index + 1;
  };
  for (const [index, line] of [...chosen].sort(([a], [b]) => a - b)) {
    skipTo(index);
    shown.push(line);
  }
  skipTo(lines.length);
  return shown;
}

/** Indexes from both ends towards the middle, with `lead` from the start for each one from the end. */
export function endsFirst(length: number, lead: number): number[] {
  const order: number[] = [];
  for (let [first, last] = [0, length - 1]; first <= last; last--) {
    for (let i = 0; i < lead && first < last; i++) order.push(first++);
    order.push(last);
  }
  return order;
}

export const withoutBlanks = (lines: string[]): string[] => lines.filter((line) => line.trim());
