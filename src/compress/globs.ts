/** The patterns by which a policy names tools and paths. */

/** One entry stands for at most this many patterns, however many braces it has. */
const MAX_ALTERNATIVES = 256;
const BRACES = /\{([^{}]*,[^{}]*)\}/;

/** `*` matches any run of characters and `?` any one. Never a regular expression, which could backtrack. */
export function matchesGlob(glob: string, text: string): boolean {
  let at = 0;
  let star = -1;
  let retry = 0;
  for (let i = 0; i < text.length; ) {
    if (glob[at] === "*") [star, retry] = [at++, i];
    else if (glob[at] === "?" || glob[at] === text[i]) [at, i] = [at + 1, i + 1];
    else if (star < 0) return false;
    else [at, i] = [star + 1, ++retry];
  }
  return /^\**$/.test(glob.slice(at));
}

/** `*.{sql,csv}` as `*.sql` and `*.csv`. Braces past the limit become `*`, which matches more and never less. */
export function withoutBraces(text: string): string[] {
  let forms = [text];
  while (forms.some((form) => BRACES.test(form))) {
    const expanded = forms.flatMap((form) => {
      const choices = BRACES.exec(form)?.[1]?.split(",");
      return choices ? choices.map((choice) => form.replace(BRACES, () => choice)) : form;
    });
    forms = expanded.length > MAX_ALTERNATIVES ? forms.map((form) => form.replace(BRACES, "*")) : expanded;
  }
  return forms;
}

/**
 * The patterns in a list's entries. People type several into one entry, as `*.sql, audit/**`, and copy the quotes
 * of a shell command with them. A name may itself hold a comma or a space, so the whole entry counts too.
 */
export function patternsIn(entries: readonly string[]): string[] {
  const patterns = entries.flatMap(withoutBraces).flatMap((entry) => [entry, ...entry.split(/[,;\r\n]/)]);
  return [...new Set(patterns.map((pattern) => pattern.replace(/^[\s"']+|[\s"']+$/g, "")))].filter(Boolean);
}

/** A test for paths. A pattern matches from any folder on, and covers a folder together with all beneath it. */
export function pathMatcher(glob: string): (path: string) => boolean {
  const pattern = glob.replaceAll("\\", "/").replace(/^[.~]?\/|(?:\/\*+)*\/?$/g, "");
  const forms = [...new Set([pattern, pattern.replaceAll("**/", "")])].map((form) => `*/${form}/*`);
  return (path) => forms.some((form) => matchesGlob(form, `/${path}/`));
}
