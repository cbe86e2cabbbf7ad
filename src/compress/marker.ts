import { hash } from "node:crypto";

/** The content-derived name of an original: 64 bits, in decimal because digits cost the fewest tokens. */
export function refOf(original: string): string {
  return `r${hash("sha256", original, "buffer").readBigUInt64BE().toString().padStart(20, "0")}`;
}

/** The ref in what a model passed to the retrieve tool, which may include the marker's `ref=` and bracket. */
export function bareRef(given: string): string {
  return given.trim().replace(/^ref=|\]$/g, "");
}

export const REF_PATTERN = /^r\d{20}$/;

/** The one marker grammar. Brackets and line breaks in the note would end it early, so they go. */
export function marker(note: string, ref?: string): string {
  const plain = note.replaceAll("[", "(").replaceAll("]", ")").replace(/\s+/g, " ");
  return `[trimtab: ${plain}${ref ? ` ref=${ref}` : ""}]`;
}

/** "1 line", "2 lines". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
