type Fields = Record<string, string | number | boolean | undefined>;

/** Writes one structured line. Fields are ids, counts and causes: never a prompt or a key. */
export function log(level: "info" | "warn" | "error", event: string, fields: Fields = {}): void {
  console[level](JSON.stringify({ level, event, ...fields }));
}

/** Describes a failure for the log. A parser's message quotes its input, so only its name is kept. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  return error instanceof SyntaxError ? error.name : `${error.name}: ${error.message.slice(0, 200)}`;
}
