import type { Column } from "./column.ts";
import type { Sizes } from "./numbers.ts";

/** A series is shown at this many even steps. */
const STEPS = 16;
const DATE_OR_TIME =
  /^(?:\d{4}[-/.](?:\d\d?|[QW]\d+)\b|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d|(?:\d\d?[ -])?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w*[ -]\d)/;
const CLOCK_NAME =
  /time|date|year|month|week|day|hour|epoch|step|iter|tick|frame|(?:^|[._])(?:t|ts|x)$|^\[0\]$/i;

function isClock({ name, values }: Column, sizes: Sizes | undefined): boolean {
  // Not the first and the last, which may be a row of units and a total.
  const probes = [values[values.length >> 3], values.at(-1 - (values.length >> 3))];
  if (probes[0] === probes[1]) return false;
  if (probes.every((value = "") => DATE_OR_TIME.test(value))) return true;
  return sizes !== undefined && CLOCK_NAME.test(name);
}

/**
 * Rows at even steps, if the list holds readings over time or is nothing but numbers. Its ends and extremes alone
 * would hide a rise, a dip or a season in between.
 */
export function seriesRows(
  columns: readonly Column[],
  readings: readonly Sizes[][],
  total: number,
): number[] {
  const clock = columns.findIndex((column, at) => isClock(column, readings[at]?.[0]));
  const measures = readings.filter((found, at) => found.length > 0 && at !== clock).length;
  if (measures === 0 || (clock < 0 && measures < columns.length)) return [];
  return Array.from({ length: STEPS - 1 }, (_, step) => Math.round(((step + 1) * (total - 1)) / STEPS));
}
