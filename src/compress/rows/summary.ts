import { counted } from "../marker.ts";
import { type Column, hasMoreThan, isConstant, tally } from "./column.ts";
import { MAX_CATEGORIES } from "./notable.ts";
import type { Sizes } from "./numbers.ts";

const MAX_QUOTED_CHARS = 60;
const MAX_COLUMNS = 40;
const ISO_DATE = /^\d{4}-\d\d-\d\d/;
const ZONE = /:\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?|[A-Z]{3,4})$/;

const isQuotable = (value: string): boolean => value.length <= MAX_QUOTED_CHARS && !/[\r\n]/.test(value);

function describeNumbers(values: string[], sizes: Sizes): string {
  let [least, most] = [-1, -1];
  const others: string[] = [];
  sizes.forEach((size, at) => {
    if (Number.isNaN(size)) others.push(values[at] as string);
    else {
      if (!(size >= (sizes[least] as number))) least = at;
      if (!(size <= (sizes[most] as number))) most = at;
    }
  });
  const range = least < 0 ? [] : [`${values[least]} to ${values[most]}`];
  return (others.length > 0 ? [...range, counted(others.length, "other value")] : range).join(", ");
}

function describe(values: string[], readings: Sizes[]): string {
  const isFew = !hasMoreThan(MAX_CATEGORIES, values);
  const ranges = isFew ? [] : readings.map((sizes) => describeNumbers(values, sizes));
  // A range is stated only if it is true however the numbers are read.
  if (ranges[0] && isConstant(ranges)) return ranges[0];
  const isDated = !isFew && values.every((value) => ISO_DATE.test(value) && isQuotable(value));
  // Times sort as text only within one time zone.
  if (isDated && isConstant(values.map((value) => ZONE.exec(value)?.[1]))) {
    const sorted = values.toSorted();
    return `${sorted[0]} to ${sorted.at(-1)}`;
  }
  const counts = tally(values);
  const common = [...counts]
    .filter(([value, count]) => isQuotable(value) && (isFew || count >= Math.max(2, values.length / 20)))
    .sort(([, a], [, b]) => b - a);
  const listed = common.map(([value, count]) => `${value || '""'} ×${count}`);
  const unlisted = counts.size - listed.length;
  if (unlisted > 0) listed.push(`${unlisted} ${listed.length > 0 ? "other" : "distinct"}`);
  return listed.join(", ");
}

/** Counts and ranges of the rows that are left out, with every value in its own spelling. */
export function summarise(columns: Column[], readings: Sizes[][], isKept: Uint8Array): string[] {
  const lines = columns.flatMap(({ name, rows, values }, index) => {
    const isLeftOut = (_: unknown, at: number): boolean => isKept[rows[at] as number] === 0;
    const rest = values.filter(isLeftOut);
    return rest.length > 0
      ? [
          `${name}: ${describe(
            rest,
            (readings[index] ?? []).map((sizes) => sizes.filter(isLeftOut)),
          )}`,
        ]
      : [];
  });
  if (lines.length <= MAX_COLUMNS) return lines;
  return [...lines.slice(0, MAX_COLUMNS), `and ${lines.length - MAX_COLUMNS} more fields`];
}
