import { note } from "./output.ts";

const WIDTH = 30;
const REDRAW_MS = 100;

/** A bar on standard error, drawn only on a terminal. */
export class Progress {
  #drawnAt = -Infinity;

  show(share: number, label: string): void {
    const { stderr } = process;
    if (!stderr.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = performance.now();
    const done = Math.min(Math.max(share || 0, 0), 1);
    const bar = "█".repeat(Math.round(done * WIDTH)).padEnd(WIDTH, "░");
    const line = `${bar} ${String(Math.floor(done * 100)).padStart(3)}%  ${label}`;
    // A line that wraps could not be drawn over.
    stderr.write(`\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
  }

  /** Prints a line that stays, above the bar. */
  note(text: string): void {
    this.clear();
    note(text);
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) process.stderr.write("\r\x1b[K");
    this.#drawnAt = -Infinity;
  }
}
