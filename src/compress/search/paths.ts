/** What tells a file's path from other text with slashes or colons in it: dates, ratios, calls and keys. */

export const HAS_EXTENSION = /\.[A-Za-z]\w{0,9}$/;
const ROOTED = /^(?:\.{1,2}|~)\/|^\/.*\p{L}/u;
/** Some frameworks name folders `[id]` or `(shop)`, but a name never leaves a bracket open. */
const BRACKETED = /\([^()/]*\)|\[[^[\]/]*\]|\{[^{}/]*\}/g;

export function closesBrackets(path: string): boolean {
  return !/[()[\]{}]/.test(path) || !/[()[\]{}]/.test(path.replace(BRACKETED, "").replace(BRACKETED, ""));
}

/** Whether names that share what stands before their last slash are the files of a folder. */
export function isFolderOf(folder: string, names: readonly string[]): boolean {
  if (ROOTED.test(folder)) return true;
  return names.filter((name) => HAS_EXTENSION.test(name) || name.endsWith("/")).length >= names.length / 2;
}
