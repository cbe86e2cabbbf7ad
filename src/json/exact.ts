// `JSON.rawJSON` and the reviver's third argument are standard, but not yet in TypeScript's library.
const json = JSON as unknown as {
  rawJSON(text: string): unknown;
  parse(
    text: string,
    reviver: (key: string, value: unknown, context?: { source?: string }) => unknown,
  ): unknown;
};

/** The start of a number that JavaScript might spell another way. It also matches some text in strings. */
const FRAGILE_NUMBER = /(?:^|[:,[\s])(?:-0|-?\d{1,15}[.eE]|-?\d{16})/;

/** Parses JSON that will be serialised again, keeping the spelling of big integers and of `1.0`. */
export function parseExact<T>(text: string): T {
  // A reviver makes parsing several times slower.
  if (!FRAGILE_NUMBER.test(text)) return JSON.parse(text);
  return json.parse(text, (_, value, context) => {
    const source = context?.source;
    return typeof value === "number" && source && String(value) !== source ? json.rawJSON(source) : value;
  }) as T;
}

/** Parses a provider's event or body, or returns nothing where it is not a JSON object. */
export function parseObject<T extends object>(
  text: string,
  parse: (text: string) => unknown = JSON.parse,
): T | undefined {
  try {
    const value = parse(text);
    return typeof value === "object" && value !== null ? (value as T) : undefined;
  } catch {
    return undefined;
  }
}
