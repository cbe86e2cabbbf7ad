import type { PartialParse, SyntaxNode, Tree } from "@lezer/common";
import type { Language } from "./languages.ts";

/** A function's body. `from` and `to` lie on the last line before it and the first line after it. */
export interface Body {
  name: string;
  from: number;
  to: number;
}

const BODY = /^(?:Block|Body|ConstructorBody|CompoundStatement)$/;
/** A longer callback is a suite or a module in all but name, so the functions inside it are outlined. */
const MAX_CALLBACK_CHARS = 2500;
/** Grammars lag behind their languages, so a few errors are borne. More mean that this is something else. */
const CHARS_PER_ERROR = 1000;
const MAX_RECOVERY_STEPS = 1000;
/** About fifty levels of nested blocks. */
const MAX_STACK = 600;
const MAX_DOCSTRING_CHARS = 400;

/** Fields that Lezer keeps but does not declare. */
interface Progress extends PartialParse {
  recovering?: number;
  stacks?: { stack: unknown[] }[];
}

/** Lezer is a hundred times slower after an error or deep in nesting, and has no public way to bound either. */
function treeOf(code: string, language: Language): Tree | undefined {
  const parse: Progress = language.parser().startParse(language.respell?.(code) ?? code);
  for (let steps = 0; steps <= MAX_RECOVERY_STEPS; steps += parse.recovering ? 1 : 0) {
    const tree = parse.advance();
    if (tree) return tree;
    if (parse.stacks?.some(({ stack }) => stack.length > MAX_STACK)) break;
  }
  return undefined;
}

function nameOf(node: SyntaxNode, body: SyntaxNode, code: string): string {
  const lead = code.slice(Math.max(0, node.from - 100), node.from);
  const signature =
    lead.slice(lead.lastIndexOf("\n") + 1) + code.slice(node.from, Math.min(body.from, node.from + 300));
  const names = Array.from(signature.matchAll(/\b(\w+) ?[(<=]/g), ([, name]) => name as string);
  return names.find((name) => !/^(?:func|function|async|pub|template)$/.test(name)) ?? "";
}

function bodyOf(node: SyntaxNode, body: SyntaxNode, code: string): Body {
  const name = nameOf(node, body, code);
  if (body.name !== "Body") return { name, from: body.from, to: body.to - 1 };
  // Python has no closing line, and a short docstring belongs with the signature.
  const first = body.getChild("Statement");
  const isDocstring = first?.firstChild?.name === "String" && first.to - first.from <= MAX_DOCSTRING_CHARS;
  const end = body.from + code.slice(body.from, body.to).trimEnd().length;
  return { name, from: isDocstring ? first.to - 1 : body.from, to: code.indexOf("\n", end) + 1 };
}

/** The outermost function bodies that parsed without an error; none if the file is mostly not understood. */
export function bodiesIn(source: string, language: Language): Body[] {
  const code = `${source}\n`;
  const tree = treeOf(code, language);
  if (!tree) return [];
  const errors: number[] = [];
  for (const cursor = tree.cursor(); cursor.next(); ) if (cursor.type.isError) errors.push(cursor.from);
  if (errors.length > code.length / CHARS_PER_ERROR) return [];

  const bodies: Body[] = [];
  tree.iterate({
    enter(cursor) {
      if (!language.functions.includes(cursor.name)) return true;
      const { node } = cursor;
      const body = node.lastChild;
      if (!body || !BODY.test(body.name) || errors.some((at) => at >= body.from && at <= body.to))
        return true;
      if (node.parent?.name === "ArgList" && body.to - body.from > MAX_CALLBACK_CHARS) return true;
      bodies.push(bodyOf(node, body, code));
      return false;
    },
  });
  return bodies;
}
