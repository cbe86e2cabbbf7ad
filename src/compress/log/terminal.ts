import { commandOf } from "../call.ts";
import { counted } from "../marker.ts";
import type { Compressor } from "../types.ts";
import { isSevere } from "./kinds.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal sequences are made of control characters
const STYLING = /\x1b(?:\[[0-9;:?]{0,40}[mKhl]|\(B)/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: as above
const TO_LINE_START = /\x1b\[[01]?G/g;
const PROGRESS = /\d ?%|(?<![\d/])\d{1,9} ?\/ ?\d{1,9}(?![\d/])|[█-▏━⠀-⣿]|[=#]{3}|^[-\\|/] /;

/** A frame is spent when it shows progress, reports no problem, and the next has the same words. */
function isRedrawn(frame: string, next: string | undefined): boolean {
  const wordsOf = (text: string): string | undefined => text.match(/\p{L}{4,}/gu)?.join();
  return next !== undefined && PROGRESS.test(frame) && !isSevere(frame) && wordsOf(frame) === wordsOf(next);
}

/** Removes colour codes and, where loss is allowed, progress frames that a terminal would have drawn over. */
export const terminal: Compressor = {
  name: "log",
  compress(original, { level, call }) {
    // In a word diff, colour alone tells what was added from what was removed.
    if (call && /--color-words|--word-diff=color/.test(commandOf(call) ?? "")) return undefined;
    const plain = original.includes("\x1b") ? original.replace(STYLING, "") : original;
    const lossless = plain === original ? undefined : ({ loss: "none", text: plain } as const);
    if (level === "lossless") return lossless;
    const drawn = plain.replace(TO_LINE_START, "\r");
    if (!/\r[^\r\n]/.test(drawn)) return lossless;
    let dropped = 0;
    const lines = drawn.split("\n").map((line) => {
      const frames = line.split("\r").filter((frame) => frame.trim());
      const kept = frames.filter((frame, i) => !isRedrawn(frame, frames[i + 1]));
      dropped += frames.length - kept.length;
      return kept.join("\n");
    });
    if (dropped === 0) {
      // Carriage returns that redraw nothing and outnumber the line feeds are line endings.
      const endsLines = drawn.split(/\r(?![\r\n])/).length > 2 * lines.length;
      return endsLines ? { loss: "none", text: drawn.replace(/\r\n?/g, "\n") } : lossless;
    }
    return { loss: "recoverable", text: lines.join("\n"), omitted: [counted(dropped, "progress redraw")] };
  },
};
