/** One simple command of a command line. */
export interface Invocation {
  /** The program and its arguments, without quotes. */
  words: string[];
  /** The words that were quoted. */
  quoted: Set<string>;
  /** The names of the variables set for it. Their values are never kept. */
  variables: string[];
  /** Where an earlier `cd` on the line went. */
  folder: string | undefined;
}

const MAX_CHARS = 2000;
const TOKEN = /(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\d?>&\d|[^\s;&|"'\\])+|[;&|\n]+/gs;
const ASSIGNMENT = /^([A-Za-z_]\w*)=/;
const REDIRECTION = /^\d?[<>]/;

/** Splits a command line well enough to compare two. It reads no further than a here-document. */
export function invocationsOf(commandLine: string): Invocation[] {
  const line = commandLine.slice(0, MAX_CHARS).split("<<")[0] ?? "";
  const groups: string[][] = [[]];
  for (const token of line.replaceAll("\\\n", " ").match(TOKEN) ?? []) {
    if (/^[;&|\n]/.test(token)) groups.push([]);
    else if (!REDIRECTION.test(token)) groups.at(-1)?.push(token);
  }

  const invocations: Invocation[] = [];
  const exported: string[] = [];
  let folder: string | undefined;
  for (const tokens of groups) {
    const start = tokens.findIndex(
      (token) => !ASSIGNMENT.test(token) && token !== "export" && token !== "env",
    );
    const variables = tokens
      .slice(0, start === -1 ? undefined : start)
      .flatMap((t) => ASSIGNMENT.exec(t)?.[1] ?? []);
    const words = start === -1 ? [] : tokens.slice(start).map(unquote);
    if (words.length === 0) exported.push(...variables);
    else if (words[0] === "cd") folder = words[1];
    else {
      const quoted = new Set(tokens.filter((token) => token !== unquote(token)).map(unquote));
      invocations.push({ words, quoted, variables: [...exported, ...variables], folder });
    }
  }
  return invocations;
}

function unquote(token: string): string {
  return token.replace(/"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/gs, "$1$2$3");
}

const SUBCOMMAND = /^[a-z][a-z:-]{0,24}$/;
/** Programs whose arguments are data, however much they look like subcommands. */
const NO_SUBCOMMANDS =
  /^(?:[ef]?grep|rg|cat|ls|find|echo|printf|head|tail|which|sed|awk|wc|mkdir|rm|cp|mv|sshpass)$/;

/** The program and up to two subcommands, such as "gh pr list". */
export function headOf({ words, quoted }: Invocation): string {
  const [program = "", ...rest] = words;
  const end = rest.findIndex((word) => !SUBCOMMAND.test(word) || quoted.has(word));
  const count = NO_SUBCOMMANDS.test(program) ? 0 : Math.min(2, end === -1 ? rest.length : end);
  return [program, ...rest.slice(0, count)].join(" ");
}

/** Flags without their values. `-pWORD` is left out, because that is how some programs take a password. */
export function flagsOf({ words }: Invocation): string[] {
  return words.flatMap(
    (word) => /^(--[a-z][a-z\d-]{0,40}|-[A-Za-z]|-(?!p)[a-z]{2,12})(?:=|$)/.exec(word)?.[1] ?? [],
  );
}

const ONLY_LOOKS =
  /^(?:[ef]?grep|rg|cat|ls|find|echo|printf|head|tail|which|sed|awk|wc|pwd|sleep|sort|jq|test|true|git (?:status|diff|log|show|branch))(?: |$)/;

export function onlyLooks(invocation: Invocation): boolean {
  return (
    ONLY_LOOKS.test(headOf(invocation)) ||
    flagsOf(invocation).some((flag) => /^--(?:help|version)$/.test(flag))
  );
}
