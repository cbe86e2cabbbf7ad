import { type Column, hasMoreThan, tally } from "./column.ts";
import { MAX_CATEGORIES } from "./notable.ts";

const MAX_QUOTED_CHARS = 60;
const MAX_COLUMNS = 40;
const ISO_DATE = /^\d{4}-\d\d-\d\d/;

const isQuotable = (value: string): boolean => value.length <= MAX_QUOTED_CHARS && !/[\r\n]/.test(value);

function describeNumbers(values: string[], sizes: number[]): string[] {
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
  return others.length > 0 ? [...range, `${others.length} not numbers`] : range;
}

function describe(values: string[], sizes: number[] | undefined): string {
  const isFew = !hasMoreThan(MAX_CATEGORIES, values);
  if (sizes && !isFew) return describeNumbers(values, sizes).join(", ");
  if (!isFew && values.every((value) => ISO_DATE.test(value) && isQuotable(value))) {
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
export function summarise(columns: Column[], sizes: (number[] | undefined)[], isKept: Uint8Array): string[] {
  const lines = columns.flatMap(({ name, rows, values }, index) => {
    const isLeftOut = (_: unknown, at: number): boolean => isKept[rows[at] as number] === 0;
    const rest = values.filter(isLeftOut);
    return rest.length > 0 ? [`${name}: ${describe(rest, sizes[index]?.filter(isLeftOut))}`] : [];
  });
  if (lines.length <= MAX_COLUMNS) return lines;
  return [...lines.slice(0, MAX_COLUMNS), `and ${lines.length - MAX_COLUMNS} more fields`];
}
