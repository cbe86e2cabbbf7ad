import type { Command } from "commander";

type Cell = string | number | boolean | null | undefined;

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}

/** Prints a command's result: the value under `--json`, otherwise the text for people. */
export function print(command: Command, value: unknown, text: string): void {
  console.log(wantsJson(command) ? JSON.stringify(value, null, 2) : text);
}

/** Progress and advice go to standard error, so that standard output can be piped. */
export function note(text: string): void {
  console.error(text);
}

/** Other people choose names, so control characters are shown rather than obeyed by the terminal. */
export function plain(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Aligns rows in columns. The first row is the heading, if one is wanted. */
export function table(rows: Cell[][]): string {
  const cells = rows.map((row) => row.map((cell) => plain(String(cell ?? "-"))));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const align = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  return cells.map((row) => row.map(align).join("  ").trimEnd()).join("\n");
}
