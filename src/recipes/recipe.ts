import type { Provider, Routes } from "./route.ts";

/** An undefined value takes the variable out of the client's environment. */
export type Variables = Record<string, string | undefined>;

export const THEIR_KEY = "THEIR_OWN_TRIMTAB_KEY";

/** One piece of lasting configuration. */
export interface Snippet {
  where: string;
  text: string;
  /** Why it will not work as things stand. */
  warning?: string;
}

/** What Trimtab knows about one client. */
export interface Recipe {
  title: string;
  /** The providers whose upstreams it calls. */
  providers: Provider[];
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
    .filter((line) => line.trim() && !/^\s*x-trimtab-(key|mode|repo|branch|run)\s*:/i.test(line));
  const ours = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return [...theirs, ...ours].join(separator) || undefined;
}
