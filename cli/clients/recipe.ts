import { readFileSync } from "node:fs";
import type { Routes } from "./route.ts";

/** An undefined value takes the variable out of the client's environment. */
export type Variables = Record<string, string | undefined>;

export interface Launch {
  env: Variables;
  /** Put before the user's own arguments. */
  args?: string[];
}

export interface LaunchContext {
  routes: Routes;
  /** Writes a private file that lasts as long as the client runs, and returns its path. */
  temporaryFile(name: string, contents: string): string;
  stateFolder: string;
}

/** One piece of lasting configuration. */
export interface Snippet {
  where: string;
  text: string;
}

/** What Trimtab knows about one client. */
export interface Recipe {
  launch?(context: LaunchContext): Launch;
  setup(routes: Routes): Snippet[];
  /** Settings for a whole fleet, which hold nobody's key. */
  managed?(routes: Routes): Snippet[];
}

export function jsonSnippet(where: string, value: object): Snippet {
  return { where, text: JSON.stringify(value, null, 2) };
}

export function shellSnippet(variables: Variables): Snippet {
  const lines = Object.entries(variables).map(([name, value]) =>
    value === undefined ? `unset ${name}` : `export ${name}='${value.replaceAll("'", "'\\''")}'`,
  );
  return { where: "your shell's profile", text: lines.join("\n") };
}

/** Adds headers to the list in a variable, and keeps those that the user has put there. */
export function headerList(
  headers: Record<string, string>,
  separator: string,
  existing = "",
): string | undefined {
  const theirs = existing
    .split(separator)
    .filter((line) => line.trim() && !/^\s*x-trimtab-(key|mode)\s*:/i.test(line));
  const ours = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return [...theirs, ...ours].join(separator) || undefined;
}

/** A client's settings file, or nothing if it is missing or unreadable: the client reports that itself. */
// biome-ignore lint/suspicious/noExplicitAny: another program's settings, read with optional chaining.
export function settingsIn(file: string): any {
  try {
    const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
    // Comments go, but not what only looks like one inside a string.
    return JSON.parse(text.replace(/("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g, "$1"));
  } catch {
    return undefined;
  }
}
