// JSON.parse would respell numbers, reorder integer keys, drop repeated keys and refuse a text that the
// client has cut short.

/** A scalar is its own JSON text, so that a string keeps its quotes and a number its spelling. */
export type Json = string | JsonArray | JsonObject | Embedded;

interface Container {
  values: Json[];
  /** The text stopped being JSON before this closed. */
  isCut: boolean;
}
export interface JsonArray extends Container {
  kind: "array";
}
export interface JsonObject extends Container {
  kind: "object";
  keys: string[];
}
/** A string that holds a JSON object on one line, as log shippers and queues send. */
export interface Embedded {
  kind: "embedded";
  value: Json;
}

/** From this depth on the text is left as it is. */
const MAX_DEPTH = 64;
const MIN_EMBEDDED_CHARS = 60;

/** With NaN and Infinity, which Python writes. */
export const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|NaN|-?Infinity/;
const NEXT_LITERAL = new RegExp(`(?:${LITERAL.source})(?=[\\s,\\]}])`, "y");

export const isObject = (node: Json | undefined): node is JsonObject =>
  typeof node === "object" && node.kind === "object";
export const isArray = (node: Json | undefined): node is JsonArray =>
  typeof node === "object" && node.kind === "array";
export const isString = (node: Json | undefined): node is string =>
  typeof node === "string" && node[0] === '"';
export const isCut = (node: Json | undefined): boolean => (isObject(node) || isArray(node)) && node.isCut;

/** A scalar as a reader would quote it: a string without its quotes, but still escaped. */
export const unquoted = (scalar: string): string => (scalar[0] === '"' ? scalar.slice(1, -1) : scalar);

class Reader {
  readonly #text: string;
  #at: number;
  /** Where the last thing that was understood ends. */
  end: number;

  constructor(text: string, start: number) {
    this.#text = text;
    this.#at = start;
    this.end = start;
  }

  value(depth: number): Json | undefined {
    const first = this.#peek();
    if (first === "{" || first === "[") return depth < MAX_DEPTH ? this.#container(first, depth) : undefined;
    const scalar = first === '"' ? this.#string() : this.#literal();
    if (scalar === undefined) return undefined;
    this.end = this.#at;
    return embeddedIn(scalar, depth) ?? scalar;
  }

  #peek(): string | undefined {
    let code = this.#text.charCodeAt(this.#at);
    while (code === 32 || code === 10 || code === 13 || code === 9) code = this.#text.charCodeAt(++this.#at);
    return this.#text[this.#at];
  }

  #takes(symbol: string): boolean {
    if (this.#peek() !== symbol) return false;
    this.#at++;
    return true;
  }

  #literal(): string | undefined {
    NEXT_LITERAL.lastIndex = this.#at;
    const literal = NEXT_LITERAL.exec(this.#text)?.[0];
    this.#at += literal?.length ?? 0;
    return literal;
  }

  #string(): string | undefined {
    const text = this.#text;
    let hasEscapes = false;
    let end = this.#at + 1;
    for (let code = text.charCodeAt(end); code !== 34; code = text.charCodeAt(++end)) {
      if (!(code >= 32)) return undefined;
      if (code !== 92) continue;
      hasEscapes = true;
      end++;
    }
    const source = text.slice(this.#at, end + 1);
    this.#at = end + 1;
    try {
      // Writing it again turns \u00e9 and \/ back into the characters that they stand for.
      return hasEscapes ? JSON.stringify(JSON.parse(source)) : source;
    } catch {
      return undefined;
    }
  }

  #container(opener: string, depth: number): JsonArray | JsonObject {
    const node: JsonArray | JsonObject =
      opener === "["
        ? { kind: "array", values: [], isCut: true }
        : { kind: "object", keys: [], values: [], isCut: true };
    const closer = opener === "[" ? "]" : "}";
    this.end = ++this.#at;
    while (!this.#takes(closer)) {
      if (node.values.length > 0 && !this.#takes(",")) return node;
      const key = node.kind === "object" && this.#peek() === '"' ? this.#string() : undefined;
      if (node.kind === "object" && (key === undefined || !this.#takes(":"))) return node;
      const value = this.value(depth + 1);
      if (value === undefined) return node;
      if (node.kind === "object") node.keys.push(key as string);
      node.values.push(value);
      if (isCut(value)) return node;
    }
    this.end = this.#at;
    node.isCut = false;
    return node;
  }
}

function embeddedIn(scalar: string, depth: number): Embedded | undefined {
  if (scalar.length < MIN_EMBEDDED_CHARS || !scalar.startsWith('"{\\"') || !scalar.endsWith('}"'))
    return undefined;
  const text: string = JSON.parse(scalar);
  // Several lines suggest a file's content, whose layout an edit would have to match.
  if (text.includes("\n")) return undefined;
  const { value, end } = parse(text, 0, depth + 1);
  return value && !isCut(value) && end === text.length ? { kind: "embedded", value } : undefined;
}

/** Reads one value, or as much of it as is well formed. `end` is where the text that it stands for stops. */
export function parse(text: string, start: number, depth = 0): { value: Json | undefined; end: number } {
  const reader = new Reader(text, start);
  return { value: reader.value(depth), end: reader.end };
}
