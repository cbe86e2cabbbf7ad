import { textOf } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import { callOf, stringsIn } from "../history/calls.ts";
import type { DraftText, DraftTurn } from "../history/draft.ts";
import { forwardedTextOf } from "../views.ts";

const WORD = /[\p{L}\p{N}_][\p{L}\p{N}_.-]{2,78}[\p{L}\p{N}_]/gu;
/** Ordinary words need no reminder. A name has an inner capital, a digit or a joining mark. */
const IS_NAME = /\p{Ll}\p{Lu}|[_.]|\p{L}.*\p{N}|\p{N}.*\p{L}|^\p{N}{5,}$/u;
const DEFINITION =
  /\b(?:func(?: \([^)\n]{0,80}\))?|function|def|fn|class|struct|enum|interface|trait|type|const|var|let) +([A-Za-z_]\w{3,60})/g;
const DEFINITION_BONUS = 2;
/** Names are taken from this much of a text. */
const MAX_CHARS = 200_000;

function wordsIn(text: string): string[] {
  return text.slice(0, MAX_CHARS).match(WORD) ?? [];
}

/** Hands out the names that a text holds, leaving out any that the model can still see elsewhere. */
export class Names {
  readonly #visible = new Set<string>();

  see(text: string): void {
    for (const word of wordsIn(text)) this.#add(word);
  }

  seeTurn({ source, calls, texts }: DraftTurn, except: DraftText[]): void {
    this.see(textOf(source));
    for (const { part } of calls) this.see(stringsIn(callOf(part).input).join("\n"));
    for (const text of texts) if (!except.includes(text)) this.see(forwardedTextOf(text));
  }

  /** Definitions first, then what is mentioned most, within a budget of tokens. In the text's own order. */
  take(text: string, budget: number): string[] {
    const scores = new Map<string, number>();
    for (const word of wordsIn(text)) {
      if (!this.#visible.has(word) && IS_NAME.test(word)) scores.set(word, (scores.get(word) ?? 0) + 1);
    }
    for (const [, name = ""] of text.slice(0, MAX_CHARS).matchAll(DEFINITION)) {
      const mentions = scores.get(name);
      if (mentions) scores.set(name, mentions + DEFINITION_BONUS);
    }
    const ranked = [...scores].map(([name, score]) => ({ name, score, tokens: countTokens(` ${name}`) }));
    const chosen = new Set<string>();
    let left = budget;
    for (const { name, tokens } of ranked.sort((a, b) => b.score / b.tokens - a.score / a.tokens)) {
      if (tokens > left || this.#visible.has(name)) continue;
      left -= tokens;
      chosen.add(name);
      this.#add(name);
    }
    return [...scores.keys()].filter((name) => chosen.has(name));
  }

  #add(word: string): void {
    this.#visible.add(word);
    if (word.includes(".")) for (const member of word.split(".")) this.#visible.add(member);
  }
}
