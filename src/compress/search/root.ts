import { marker } from "../marker.ts";

const MIN_ROOT_CHARS = 16;
/** The note has to pay for itself, and for the care that the model must take with short paths. */
const MIN_SAVED_CHARS = 400;
const MAX_DEPTH = 16;
const ELLIPSIS = "…";

export interface Root {
  /** Says what the short form stands for. Empty if no folder is worth it. */
  note: string[];
  shorten(path: string): string;
}

/** Finds the folder whose repetition costs the most, so that it can be written once. */
export function rootOf(paths: readonly string[], minChars = MIN_ROOT_CHARS): Root {
  const saved = new Map<string, number>();
  for (const path of paths) {
    const slash = path.includes("/") ? "/" : "\\";
    let end = path.indexOf(slash, minChars - 1);
    for (let depth = 0; end >= 0 && depth < MAX_DEPTH; depth++, end = path.indexOf(slash, end + 1)) {
      const folder = path.slice(0, end + 1);
      saved.set(folder, (saved.get(folder) ?? -end) + end - 2 * ELLIPSIS.length);
    }
  }
  let root = "";
  // A marker cannot hold brackets or runs of spaces as they are.
  for (const [folder, chars] of saved)
    if (chars > (saved.get(root) ?? MIN_SAVED_CHARS) && !/[[\]\s]/.test(folder)) root = folder;
  if (!root || paths.some((path) => path.startsWith(ELLIPSIS))) return { note: [], shorten: (path) => path };
  const short = ELLIPSIS + root.slice(-1);
  return {
    note: [marker(`${short} stands for ${root}`)],
    shorten: (path) => (path.startsWith(root) ? short + path.slice(root.length) : path),
  };
}
