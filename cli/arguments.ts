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
  const [, name, value] = text.match(/^([A-Za-z][\w.]*)=(.*)$/s) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return { ...earlier, [name]: value };
}
