import { compress, fingerprintsOf } from "../../src/compress/index.ts";
import type { Call, CallContext, Source } from "../../src/compress/types.ts";

export const shell = (command: string): Call => ({ name: "Bash", input: { command } });
export const read = (path: string): Call => ({ name: "Read", input: { file_path: path } });

export const times = <T>(count: number, make: (i: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));

/** A word without digits that no other number gives. */
export const word = (n: number) => `q${[...String(n)].map((digit) => "ghijklmnop"[Number(digit)]).join("")}`;

export const program = (count: number) =>
  times(count, (i) => `\tconst ${word(i)} = await load("${word(i * 7)}", options);`);

export const numbered = (lines: string[], first = 1, separator = "→") =>
  lines.map((line, i) => `${String(first + i).padStart(6)}${separator}${line}`).join("\n");

export function source(callId: string, call: Call, text: string, kind: Source["kind"] = "result"): Source {
  return {
    id: `${kind} of ${callId}`,
    kind,
    callsSince: () => [],
    fingerprints: fingerprintsOf(text),
    call: () => call,
    text: () => text,
  };
}

/** What the model is shown: the view, or the original where there is none. */
export function shown(original: string, context: Partial<CallContext> = {}): string {
  const onFailure = (_: string, error: unknown) => {
    throw error;
  };
  return compress(original, { level: "balanced", onFailure, ...context })?.text ?? original;
}

/** The lines of a view that are not the gateway's own. */
export const keptLines = (view: string) => view.split("\n").filter((line) => !line.startsWith("[trimtab: "));
