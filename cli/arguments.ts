import { InvalidArgumentError } from "commander";

/** An HTTP address with no trailing slash, so that paths can be appended. */
export function address(text: string): string {
  const url = URL.parse(text.trim());
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError(
      "Expected an address such as http://127.0.0.1:8787, with no login or query.",
    );
  }
  return url.href.replace(/\/+$/, "");
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
  };
}

/** Collects repeated `NAME=VALUE` arguments. */
export function assignments(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = text.match(/^([A-Za-z][\w.-]*)=(.*)$/s) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return { ...earlier, [name]: value };
}

/** Lets an option that takes a value also be cleared. Commander would turn a null into "". */
export const NONE = "none";

export function orNone<T>(parse: (text: string) => T): (text: string) => T | typeof NONE {
  return (text) => (text === NONE ? NONE : parse(text));
}

export function dollars(text: string): number {
  if (/^\$?\d+(\.\d+)?$/.test(text)) return Number(text.replace("$", ""));
  throw new InvalidArgumentError("Expected an amount in dollars, such as 50 or 2.50.");
}

const SECONDS_IN = { s: 1, m: 60, h: 3_600, d: 86_400 };

export function seconds(text: string): number {
  const [, count, unit = "s"] = text.match(/^(\d{1,6})([smhd])$/) ?? text.match(/^(0)$/) ?? [];
  if (count === undefined)
    throw new InvalidArgumentError("Expected a length of time such as 30m, 12h or 90d.");
  return Number(count) * SECONDS_IN[unit as keyof typeof SECONDS_IN];
}

export function day(text: string): string {
  // Through a Date and back, so that 31 February is refused rather than read as March.
  if (/^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text)) return text;
  throw new InvalidArgumentError("Expected a day such as 2027-01-31.");
}

export function commaList(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

export function matching(pattern: RegExp, expected: string): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text;
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
}
