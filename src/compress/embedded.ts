/** Finds content that sits inside other content: text in a string literal, or JSON amid other lines. */

export interface Span {
  start: number;
  end: number;
}

export interface Literal extends Span {
  value: string;
}

const MIN_EMBEDDED_CHARS = 200;
/** More long strings than this are the fields of records, which the JSON compressor lays out better. */
const MAX_LITERALS = 4;
const MIN_LITERAL_SHARE = 0.6;
const PYTHON_BLOCK = /\bTextContent\(type='text', text=(?=["'])/g;
const PYTHON_ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };

/** The index after the quote that closes the one at `start`, or -1. */
function literalEnd(text: string, start: number): number {
  for (let at = start + 1; at < text.length && text[at] !== "\n"; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === text[start]) return at + 1;
  }
  return -1;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function jsonLiterals(text: string): Literal[] {
  if (!/^\s*["[{]/.test(text)) return [];
  const spans: Span[] = [];
  for (let start = text.indexOf('"'), end = 0; start >= 0; start = text.indexOf('"', end)) {
    end = literalEnd(text, start);
    if (end < 0 || spans.length > MAX_LITERALS) return [];
    if (end - start >= MIN_EMBEDDED_CHARS) spans.push({ start, end });
  }
  if (!dominate(spans, text) || parsed(text) === undefined) return [];
  return spans.map((span) => ({ ...span, value: parsed(text.slice(span.start, span.end)) as string }));
}

/** The Python SDK for MCP prints a result as `TextContent(type='text', text='…')`. */
function pythonLiterals(text: string): Literal[] {
  const literals: Literal[] = [];
  for (const { 0: opening, index } of text.matchAll(PYTHON_BLOCK)) {
    const start = index + opening.length;
    if (start < (literals.at(-1)?.end ?? 0)) continue;
    const end = literalEnd(text, start);
    if (end < 0) return [];
    const value = text
      .slice(start + 1, end - 1)
      .replace(/\\(x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5}|.)/g, (whole, code: string) =>
        code.length > 1
          ? String.fromCodePoint(Number.parseInt(code.slice(1), 16))
          : (PYTHON_ESCAPES[code] ?? whole),
      );
    literals.push({ start, end, value });
  }
  return literals;
}

function dominate(spans: readonly Span[], text: string): boolean {
  const chars = spans.reduce((sum, { start, end }) => sum + end - start, 0);
  return spans.length <= MAX_LITERALS && chars >= MIN_LITERAL_SHARE * text.length;
}

/** The escaped texts that make up most of an envelope, such as an MCP result or a JSON string. */
export function literalsIn(text: string): Literal[] {
  const json = jsonLiterals(text);
  const literals = (json.length ? json : pythonLiterals(text)).filter(
    // A lone surrogate is valid only while it is escaped.
    ({ start, end, value }) =>
      end - start >= MIN_EMBEDDED_CHARS && value.length + 8 < end - start && value.isWellFormed(),
  );
  return dominate(literals, text) ? literals : [];
}

/** JSON documents that start a line amid other output: on that line alone, or down to an unindented bracket. */
export function documentsIn(text: string): Span[] {
  const spans: Span[] = [];
  let open = -1;
  for (const { 0: line, index } of text.matchAll(/(?<![^\n])[[\]{}][^\r\n]*/g)) {
    if (/^[[{]{1,2} *$/.test(line)) open = index;
    else {
      const start = /^[[{]/.test(line) ? index : open;
      const end = index + line.length;
      open = -1;
      if (
        start >= 0 &&
        end - start >= MIN_EMBEDDED_CHARS &&
        /[\]}] ?$/.test(line) &&
        parsed(text.slice(start, end))
      )
        spans.push({ start, end });
    }
  }
  return spans;
}
