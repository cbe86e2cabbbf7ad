import type { CallContext } from "./types.ts";

/** Of a long message or call, the two ends are read: a question comes before or after what was pasted. */
const MAX_END_CHARS = 2000;
const MAX_ARGUMENT_DEPTH = 4;

function ends(text: string): string {
  return text.length > 2 * MAX_END_CHARS
    ? `${text.slice(0, MAX_END_CHARS)}\n${text.slice(-MAX_END_CHARS)}`
    : text;
}

function valuesOf(input: unknown, depth: number): string {
  if (typeof input !== "object" || input === null) return ends(String(input ?? ""));
  if (depth === MAX_ARGUMENT_DEPTH) return "";
  return ends(
    Object.values(input)
      .map((value) => valuesOf(value, depth + 1))
      .join("\n"),
  );
}

/** What the call and the user's last message say, in lower case: the best sign of what the reader is after. */
export function mentionsOf({ call, userText = "" }: CallContext): string {
  return `${valuesOf(call?.input, 0)}\n${ends(userText)}`.trim().toLowerCase();
}
