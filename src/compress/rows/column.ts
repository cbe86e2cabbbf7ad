/** One field of a table. It lists only the rows that have a value, so ragged data stays linear in size. */
export interface Column {
  name: string;
  rows: number[];
  values: string[];
}

export function tally(values: Iterable<string>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** Whether more than `limit` of the values differ. It stops as soon as it knows, as a tally cannot. */
export function hasMoreThan(limit: number, values: readonly string[]): boolean {
  const seen = new Set<string>();
  return values.some((value) => seen.add(value).size > limit);
}

export function isConstant<T>(values: readonly T[]): boolean {
  return values.every((value) => value === values[0]);
}
