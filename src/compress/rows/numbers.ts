/** Reads the numbers of a column, whose locale nobody has stated. */
import { type Column, isConstant } from "./column.ts";

/** The size of each of a column's values, under one way to read them. A value that is no number has NaN. */
export type Sizes = number[];

const QUANTITY = /^([$€£¥]?)([-+]?(?:\d[\d.,]*|\.\d+)(?:e[-+]?\d+)?)( ?[%$€£¥\p{L}]{0,3})$/iu;
const GROUP_GAP = /(?<=\d)[\s'’](?=\d{3}(?!\d))/g;
/** In accounts, a negative amount stands in brackets or has its sign behind it. */
const NEGATIVE = /^(?:\(([$€£¥]?)(.+)\)|[-−]([$€£¥]?)(.+)|([$€£¥]?)(.+)-)$/;
const MAX_NUMBER_CHARS = 40;
/** The share of a column's values that must be numbers for it to count as numeric. */
const NUMERIC_SHARE = 0.8;
/** In such a column, 1.10 comes after 1.9. */
const NUMBERING = /version|release|section|chapter|^ver$/i;

const LOCALES = [
  {
    form: /^[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d+)?(?:e[-+]?\d+)?$/i,
    plain: (digits: string): string => digits.replaceAll(",", ""),
  },
  {
    form: /^[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?(?:e[-+]?\d+)?$/i,
    plain: (digits: string): string => digits.replaceAll(".", "").replace(",", "."),
  },
];

/** The digits of each value, if the unit is the same throughout: "9s" and "2m" cannot be ranked. */
function digitsOf(values: readonly string[]): (string | undefined)[] | undefined {
  const matches = values.map((value) =>
    value.length > MAX_NUMBER_CHARS
      ? null
      : QUANTITY.exec(value.replace(GROUP_GAP, "").replace(NEGATIVE, "$1$3$5-$2$4$6")),
  );
  const found = matches.filter((match) => match !== null);
  if (found.length < NUMERIC_SHARE * values.length) return undefined;
  const hasOneUnit = isConstant(found.map(([, sign, , unit]) => `${sign} ${unit}`));
  return hasOneUnit ? matches.map((match) => match?.[2]) : undefined;
}

/**
 * Every plausible reading of a numeric column, and none for any other column. There are two when nothing in it
 * settles whether "12.400" is twelve or twelve thousand. With `hasEnglishCommas`, "12,400" is the latter.
 */
export function readingsOf({ name, values }: Column, hasEnglishCommas: boolean): Sizes[] {
  if (NUMBERING.test(name) && values.some((value) => value.includes("."))) return [];
  if (values.every((value) => /^-?\d+(?:\.\d+)?$/.test(value))) {
    const fractions = values.filter((value) => value.includes("."));
    const mayBeGrouped = fractions.length > 0 && fractions.every((value) => value.at(-4) === ".");
    if (!mayBeGrouped) return [values.map(Number)];
  }

  const digits = digitsOf(values);
  if (!digits) return [];
  const readings = LOCALES.map(({ form, plain }) => {
    const sizes = digits.map((text) => (text && form.test(text) ? Number(plain(text)) : Number.NaN));
    return { sizes, unread: sizes.filter(Number.isNaN).length };
  });
  const fewest = Math.min(...readings.map(({ unread }) => unread));
  if (fewest > (1 - NUMERIC_SHARE) * values.length) return [];
  const best = readings.filter(({ unread }) => unread === fewest).map(({ sizes }) => sizes);
  return hasEnglishCommas && values.some((value) => value.includes(",")) ? best.slice(0, 1) : best;
}
