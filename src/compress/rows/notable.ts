import { type Column, hasMoreThan, tally } from "./column.ts";
import type { Sizes } from "./numbers.ts";
import { troubleIn } from "./trouble.ts";

/** A column with no more values than this is a set of categories. */
export const MAX_CATEGORIES = 12;

const shapeOf = (value: string): string => value.replace(/[\da-f]{8,}(?:-[\da-f]{4,})*|\d+/gi, "0");

/** Labels much rarer than that of the typical row. Among unique ids, nothing is rare. */
function rareAmong(counts: Map<string, number>, size: number, limit: number): (label: string) => boolean {
  let covered = 0;
  const typical = Uint32Array.from(counts.values())
    .sort()
    .find((count) => {
      covered += count;
      return covered >= size / 2;
    });
  const most = Math.min(limit, (typical ?? 0) / 10);
  return (label) => (counts.get(label) ?? 0) <= most;
}

/** The two extremes, and whatever lies far outside the range of the middle 80%. */
function outliersOf(sizes: number[]): number[] {
  const sorted = new Float64Array(sizes.filter((size) => !Number.isNaN(size))).sort();
  const at = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] as number;
  const reach = 3 * (at(0.9) - at(0.1));
  const [low, high] = [at(0.1) - reach, at(0.9) + reach];
  const places = [sizes.indexOf(at(0)), sizes.indexOf(at(1))];
  sizes.forEach((size, place) => {
    if (size < low || size > high) places.push(place);
  });
  return places;
}

/**
 * The rows that one column gives a reason to show. No reason has a quota, so planted look-alikes can make
 * a view longer but cannot push a real row out of it.
 */
export function notableRows({ name, rows, values }: Column, readings: Sizes[], total: number): number[] {
  const limit = Math.max(2, total / 100);
  if (rows.length <= limit) return rows;

  const [sizes] = readings;
  const isFew = !hasMoreThan(MAX_CATEGORIES, values);
  const isTrouble = troubleIn(name);
  const rowAt = (at: number): number => rows[at] as number;
  // Among measurements no value or form is rare, which spares counting them.
  if (!isFew && sizes && !sizes.includes(Number.NaN))
    return readings
      .flatMap(outliersOf)
      .map(rowAt)
      .concat(rows.filter((_, at) => isTrouble(values[at] as string)));

  const counts = tally(values);
  const notable = new Set([...counts.keys()].filter(isTrouble));
  if (isFew || !sizes) {
    const isRare = rareAmong(counts, values.length, limit);
    for (const value of counts.keys()) if (isRare(value)) notable.add(value);
  }
  if (!isFew) {
    // Values that all differ can still share a form, which "disk full" breaks among "request 17 done".
    const shapes = values.map((value, at) => (sizes && !Number.isNaN(sizes[at]) ? "0" : shapeOf(value)));
    const isRare = rareAmong(tally(shapes), values.length, limit);
    shapes.forEach((shape, at) => {
      if (isRare(shape)) notable.add(values[at] as string);
    });
  }

  const examples = isFew ? [...counts.keys()].map((value) => values.indexOf(value)) : [];
  const places = isFew || !sizes ? examples : readings.flatMap(outliersOf);
  return places.map(rowAt).concat(rows.filter((_, at) => notable.has(values[at] as string)));
}
