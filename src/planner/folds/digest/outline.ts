// What a stretch of code offers and relies on: its declarations, their members, and the names that it calls.
import { countTokens } from "../../../tokens/index.ts";
import { listed } from "./fit.ts";

export interface SourceLine {
  text: string;
  number: number | undefined;
}

const MODIFIERS =
  "(?:(?:export|default|declare|pub(?:\\(\\w+\\))?|public|private|protected|internal|static|readonly|abstract|final|async|unsafe) +)*";
const NO_KEYWORD = "(?!(?:if|else|for|while|switch|match|catch|func|function|return|go|defer)\\b)";
const DECLARATIONS = [
  `^\\s*${MODIFIERS}(?:func(?: \\([^)]*\\))?|function\\*?|def|fn|fun|class|struct|enum|interface|trait) +([A-Za-z_$][\\w$]*)\\s*(?:[(<[{:]|extends|implements|$)`,
  `^${MODIFIERS}(?:type|const|var|let|#define) +([A-Za-z_$][\\w$]*)`,
  "^([A-Z][A-Z\\d_]+)(?:: [^=]+)? = ",
  // A method, in the languages that give it no keyword.
  `^(?:\\t| {2,4})${MODIFIERS}${NO_KEYWORD}(?:[\\w<>[\\]]+ )?${NO_KEYWORD}([A-Za-z_]\\w*)\\([^()]*\\)(?:: [^=]+)? \\{$`,
].map((pattern) => new RegExp(pattern));
const COMMENT = /^\s*(?:\/\/|#|\/?\*)/;
/** A name with what qualifies it, as in `store.Load`, since that is how it would be written again. */
const IDENTIFIER = /(?<![\w\\%])(?:this\.|self\.)?([A-Za-z_]\w{0,60}(?:\.[A-Za-z_]\w{0,60}){0,3})/g;
/** An ordinary word says little. A name in code has an inner capital, an underscore or a dot. */
const IS_NAME = /[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z][_.][A-Za-z]{2}/;
/** Short-lived variables, at the place where they are introduced. */
const LOCALS =
  /^\s+(?:(?:const|let|var) +([a-z]\w*)|(?:if |for )?(\w+(?:, \w+)*) :=|([a-z]\w*(?:, \w+)*) = )/;
/** The host in an import, or a piece of a regular expression. */
const NO_NAME = /\.(?:com|org|io|dev)$|^.{1,3}$/;
const LINE_CHARS = 300;

export function declaredIn({ text }: Pick<SourceLine, "text">): string | undefined {
  const start = text.slice(0, LINE_CHARS);
  for (const pattern of DECLARATIONS) {
    const name = pattern.exec(start)?.[1];
    if (name) return name;
  }
  return undefined;
}

export const placed = (name: string, { number }: SourceLine): string => (number ? `${name}:${number}` : name);

/** This is `matchAll` without the copy of the pattern that it makes for each line. */
function identifiersIn(text: string): string[] {
  const names: string[] = [];
  for (let match = IDENTIFIER.exec(text); match; match = IDENTIFIER.exec(text))
    names.push(match[1] as string);
  return names;
}

/** The names that the model will see elsewhere after a fold, which its digests need not give again. */
export class KnownNames {
  readonly #names = new Set<string>();
  /** Declarations that this fold has given, with their line numbers. */
  readonly declarations = new Set<string>();

  add(text: string): void {
    for (const name of identifiersIn(text)) {
      this.#names.add(name);
      if (name.includes(".")) for (const member of name.split(".")) this.#names.add(member);
    }
  }

  has(name: string): boolean {
    return this.#names.has(name);
  }
}

/** Functions, types, fields and constants, the most used first. Local variables mean nothing out of their place. */
function namesUsedIn(lines: SourceLine[], known: KnownNames): string[] {
  const uses = new Map<string, number>();
  const locals = new Set<string>();
  for (const { text } of lines) {
    if (COMMENT.test(text) || text.length > LINE_CHARS) continue;
    for (const name of LOCALS.exec(text)?.findLast(Boolean)?.split(", ") ?? []) locals.add(name);
    for (const name of identifiersIn(text)) {
      if (IS_NAME.test(name) && !known.has(name) && !NO_NAME.test(name))
        uses.set(name, (uses.get(name) ?? 0) + 1);
    }
  }
  // `cfg.Mode` already tells of `Mode`.
  const members = new Set([...uses.keys()].flatMap((name) => name.split(".").slice(1)));
  return [...uses]
    .sort(([, a], [, b]) => b - a)
    .flatMap(([name]) => (locals.has(name) || members.has(name) ? [] : name));
}

/** Such as "declares Agent:13 Hook:63; mentions parseInput". It is empty for text that is not code. */
export function outlineOf(lines: SourceLine[], budget: number, known: KnownNames): string {
  const all = new Set(
    lines.flatMap((line) => {
      const name = declaredIn(line);
      return name ? placed(name, line) : [];
    }),
  );
  const fresh = [...all].filter((name) => !known.declarations.has(name));
  const repeated = all.size - fresh.length;
  const isWorthSkipping = repeated > 3;
  const names = isWorthSkipping ? fresh : [...all];
  const list = names.length > 0 ? listed(names, budget) : "";
  for (const name of list.split(" ")) known.declarations.add(name);
  const declared = [list, isWorthSkipping && `${repeated} names that another read lists`].filter(Boolean);
  const declares = declared.length > 0 ? `declares ${declared.join(" and ")}` : "";
  known.add(declares);
  const left = budget - countTokens(declares);
  const used = left > 0 ? namesUsedIn(lines, known) : [];
  const uses = used.length > 0 ? `mentions ${listed(used, left)}` : "";
  known.add(uses);
  return [declares, uses].filter(Boolean).join("; ");
}
