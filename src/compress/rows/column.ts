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

const QUANTITY = /^([$€£¥]?)([-+]?(?:\d[\d.,]*|\.\d+)(?:e[-+]?\d+)?)( ?[%\p{L}]{0,3})$/iu;
const GROUPED = /^[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$/;
const GROUP_GAP = /(?<=\d)[\s'’](?=\d{3}(?!\d))/g;
const MAX_NUMBER_CHARS = 40;
/** The share of a column's values that must be numbers for it to count as numeric. */
const NUMERIC_SHARE = 0.8;

/**
 * The size of each number in a numeric column; nothing for any other column. A unit is allowed if it is
 * the same throughout, since "9s" and "2m" cannot be ranked. Other values map to NaN.
 */
export function magnitudesOf(values: readonly string[], decimalComma: boolean): number[] | undefined {
  const plain = values.map((value) => (/^-?[\d.]+$/.test(value) ? Number(value) : Number.NaN));
  if (!plain.some(Number.isNaN)) return plain;

  const matches = values.map((value) =>
    value.length > MAX_NUMBER_CHARS ? null : QUANTITY.exec(value.replace(GROUP_GAP, "")),
  );
  const found = matches.filter((match) => match !== null);
  if (found.length < NUMERIC_SHARE * values.length) return undefined;
  if (!isConstant(found.map(([, sign, , unit]) => `${sign} ${unit}`))) return undefined;

  const withComma = found.map(([, , digits = ""]) => digits).filter((digits) => digits.includes(","));
  const commaIsPoint =
    withComma.length > 0 && (decimalComma || !withComma.every((text) => GROUPED.test(text)));
  const sizes = matches.map((match) => {
    const digits = match?.[2] ?? "none";
    return Number(commaIsPoint ? digits.replaceAll(".", "").replace(",", ".") : digits.replaceAll(",", ""));
  });
  return sizes.filter(Number.isNaN).length > (1 - NUMERIC_SHARE) * values.length ? undefined : sizes;
}
