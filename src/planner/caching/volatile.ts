import { marker } from "../../compress/marker.ts";

const MONTH =
  "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?" +
  "|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)\\b\\.?";
const WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?";
const DAY = "\\d{1,2}(?:st|nd|rd|th)?";
const TIME =
  "(?:[01]?\\d|2[0-3]):[0-5]\\d(?::\\d\\d(?:[.,]\\d{1,9})?)?(?:\\s?[AP]M)?(?:Z|[+-]\\d\\d:?\\d\\d)?";
const DATES = [
  `\\d{4}[-/.]\\d\\d?[-/.]\\d\\d?(?:T${TIME})?`,
  "\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}",
  "\\d{4}年\\d\\d?月\\d\\d?日",
  `${MONTH} {1,2}${DAY}(?:,? \\d{4})?`,
  `${DAY} ${MONTH}(?:,? \\d{4})?`,
];
const SEPARATOR = `["']?(?: is)?[ :=#]{1,4}["']?`;
const ID_LABEL = `(?:request|req|trace|span|correlation|run|session|message|invocation)[ _-]?id${SEPARATOR}`;
const COUNTED = "turn|step|iteration|attempt|round|request|message|call|timestamp|time|epoch|counter|count";
const COUNTER_LABEL = `(?:${COUNTED})(?:[ _-]?(?:number|no\\.?|count|index))?${SEPARATOR}`;
/** "Maximum attempt count: 3" is a rule, not a counter. */
const LIMIT = /\b(?:max|min|limit|at most|at least|up to)/i;

const MOMENT = `(?:${WEEKDAY}(?:${DATES.join("|")})|${TIME})`;

/** A bare number or id is never volatile: it could be a limit or an account, which the client has changed. */
const VOLATILE = new RegExp(
  [
    `(?<![A-Za-z0-9])${MOMENT}`,
    `(?<![a-z])(${ID_LABEL})[\\w.:-]{0,99}\\w`,
    // "Time: 2026-03-01T09:30" is one moment, not the counter 2026 and some text.
    `(?<![a-z])(${COUNTER_LABEL})(?!${MOMENT})\\d{1,16}(?:\\.\\d{1,9})?\\b`,
    "\\breq_\\w{6,80}",
  ].join("|"),
  "gi",
);

const CONTEXT_CHARS = 60;
const MAX_CHANGES = 12;

interface Value {
  start: number;
  end: number;
  text: string;
}

function lineBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - CONTEXT_CHARS), at);
  const whole = before.length < CONTEXT_CHARS || before.includes("\n");
  return whole ? before.slice(before.lastIndexOf("\n") + 1) : before.replace(/^\S*\s/, "");
}

function valuesIn(text: string): Value[] {
  return [...text.matchAll(VOLATILE)].flatMap(({ 0: whole, 1: idLabel, 2: counterLabel, index }) => {
    if (counterLabel && LIMIT.test(lineBefore(text, index).slice(-20))) return [];
    const start = index + (idLabel ?? counterLabel ?? "").length;
    return [{ start, end: index + whole.length, text: text.slice(start, index + whole.length) }];
  });
}

export const volatileValues = (text: string): string[] => valuesIn(text).map((value) => value.text);

/** Puts other values in the places of a text's own. */
export function withValues(text: string, values: string[]): string {
  const own = valuesIn(text);
  const pieces = own.map(({ start }, i) => text.slice(own[i - 1]?.end, start) + (values[i] ?? ""));
  return pieces.join("") + text.slice(own.at(-1)?.end);
}

/** The changed values, each after the words that lead up to it; nothing if anything else differs. */
function changesIn(first: string, current: string): string[] | undefined {
  if (first === current) return [];
  const [were, are] = [valuesIn(first), valuesIn(current)];
  if (were.length !== are.length) return undefined;
  const fixed = (text: string, values: Value[], i: number): string =>
    text.slice(values[i - 1]?.end, values[i]?.start);
  for (let i = 0; i <= are.length; i++)
    if (fixed(first, were, i) !== fixed(current, are, i)) return undefined;

  const excerpts: { start: number; end: number }[] = [];
  for (const { start, end } of are.filter((value, i) => value.text !== were[i]?.text)) {
    const from = start - lineBefore(current, start).length;
    const last = excerpts.at(-1);
    if (last && from <= last.end) last.end = end;
    else excerpts.push({ start: from, end });
  }
  return excerpts.map(({ start, end }) => current.slice(start, end).trim().toWellFormed());
}

/** Lists how a system prompt differs from the first, if it is only in dates, times, ids and counters. */
export function volatileChanges(first: string[], current: string[]): string[] | undefined {
  if (first.length !== current.length) return undefined;
  const changes = current.map((text, i) => changesIn(first[i] ?? "", text));
  if (!changes.every((list) => list !== undefined)) return undefined;
  return changes.flat().length <= MAX_CHANGES ? changes.flat() : undefined;
}

/** Each note replaces the ones before it, which may name a value that has since gone back to the first. */
export function volatileNote(changes: string[]): string {
  return marker(
    changes.length
      ? `the system prompt is current as written, except: ${changes.join(" … ")}`
      : "the system prompt is current as written; disregard earlier updates",
  );
}
