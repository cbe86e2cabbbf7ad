/** Finds content that sits inside other content: text in a string literal, or JSON amid other lines. */

export interface CharRange {
  start: number;
  end: number;
}

export interface Literal extends CharRange {
  value: string;
  /** Whether the text ended before the literal did. */
  isCut: boolean;
}

const MIN_EMBEDDED_CHARS = 200;
/** More long strings than this are the fields of records, which the JSON compressor lays out better. */
const MAX_LITERALS = 4;
const MIN_LITERAL_SHARE = 0.6;
const PYTHON_BLOCK = /\bTextContent\(type='text', text=(?=["'])/g;
const PYTHON_ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };

/** The literal that opens at `start`. One that a client has cut ends with its line, less any half escape. */
function scan(text: string, start: number): CharRange & { isCut: boolean } {
  let lastEscape = start;
  let at = start + 1;
  for (; at < text.length && text[at] !== "\n" && text[at] !== "\r"; at++) {
    if (text[at] === text[start]) return { start, end: at + 1, isCut: false };
    if (text[at] === "\\") lastEscape = at++;
  }
  const end = Math.min(at, text.length);
  const isHalf = /^\\(?:[ux][\da-f]{0,3})?$/i.test(text.slice(lastEscape, Math.min(end, lastEscape + 7)));
  return { start, end: isHalf ? lastEscape : end, isCut: true };
}

function contentOf(text: string, { start, end, isCut }: ReturnType<typeof scan>): string {
  return text.slice(start + 1, isCut ? end : end - 1);
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function jsonLiterals(text: string): Literal[] {
  if (!/^\s{0,8}(?:"|\{\s*"|\[\s*[{"])/.test(text)) return [];
  const spans: ReturnType<typeof scan>[] = [];
  let isCut = false;
  for (let start = text.indexOf('"'); start >= 0 && !isCut && spans.length <= MAX_LITERALS; ) {
    const span = scan(text, start);
    if (span.end - start >= MIN_EMBEDDED_CHARS) spans.push(span);
    isCut = span.isCut;
    start = text.indexOf('"', span.end);
  }
  if (!dominate(spans, text) || (!isCut && parsed(text) === undefined)) return [];
  return spans.flatMap((span) => {
    const value = parsed(`"${contentOf(text, span)}"`);
    return typeof value === "string" ? { ...span, value } : [];
  });
}

/** The Python SDK for MCP prints a result as `TextContent(type='text', text='…')`. */
function pythonLiterals(text: string): Literal[] {
  const literals: Literal[] = [];
  for (const { 0: opening, index } of text.matchAll(PYTHON_BLOCK)) {
    const start = index + opening.length;
    if (start < (literals.at(-1)?.end ?? 0)) continue;
    const span = scan(text, start);
    const value = contentOf(text, span).replace(
      /\\(x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5}|.)/g,
      (whole, code: string) =>
        code.length > 1
          ? String.fromCodePoint(Number.parseInt(code.slice(1), 16))
          : (PYTHON_ESCAPES[code] ?? whole),
    );
    literals.push({ ...span, value });
  }
  return literals;
}

function dominate(spans: readonly CharRange[], text: string): boolean {
  const chars = spans.reduce((sum, { start, end }) => sum + end - start, 0);
  return spans.length <= MAX_LITERALS && chars >= MIN_LITERAL_SHARE * text.length;
}

/** Text spelled in `\u` codes stays so: a later search of the original would not find its characters. */
function isMostlyCodes(literal: string): boolean {
  return (literal.match(/(?<!\\)\\u[\da-f]{4}/gi)?.length ?? 0) > literal.length / 200;
}

/** The escaped texts that make up most of an envelope, such as an MCP result or a JSON string. */
export function literalsIn(text: string): Literal[] {
  const json = jsonLiterals(text);
  const literals = (json.length ? json : pythonLiterals(text)).filter(
    // A lone surrogate is valid only while it is escaped.
    ({ start, end, value }) =>
      end - start >= MIN_EMBEDDED_CHARS &&
      value.length + 8 < end - start &&
      !isMostlyCodes(text.slice(start, end)) &&
      value.isWellFormed(),
  );
  return dominate(literals, text) ? literals : [];
}

/**
 * What may be JSON documents amid other output: a line of its own, or from a lone opening bracket down to
 * an unindented closing one. A fenced example belongs to the document around it.
 */
export function documentsIn(text: string): CharRange[] {
  const spans: CharRange[] = [];
  let open = -1;
  for (const { 0: line, index } of text.matchAll(
    /(?<![^\n])(?<!```\w{0,8}\r?\n)(?:[[{] *(?=\r?\n)|\[?\{"[^\r\n]*|[\]}])/g,
  )) {
    if (/^[[{] *$/.test(line)) {
      open = index;
      continue;
    }
    const start = line.length > 1 ? index : open;
    if (start >= 0) spans.push({ start, end: index + line.length });
    open = -1;
  }
  if (open >= 0) spans.push({ start: open, end: text.length });
  return spans.filter(({ start, end }) => end - start >= MIN_EMBEDDED_CHARS);
}
